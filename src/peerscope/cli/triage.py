"""`triage`, for programme chairs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.cli.options import (
    IncludePrivate,
    Input,
    Json,
    Phase,
    Seed,
    Source,
    Workspace,
    champion_for,
    fetched_model,
    open_corpus,
    require_sheet,
)
from peerscope.cli.printing import show, show_json, show_wrapped
from peerscope.cli.triage_results import show_panels, show_ranking
from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.core.marks import PRIVATE_NOTE, in_brackets, mark_of
from peerscope.core.text import count

if TYPE_CHECKING:
    from peerscope.corpus.corpus import Corpus
    from peerscope.tools.triage.calls import Triage


def triage(
    venue: Annotated[str, typer.Argument(help="The venue whose papers are ranked.")],
    max_error: Annotated[
        float, typer.Option(help="The share of wrong calls allowed on each side: 0.05 is 5%.")
    ] = 0.05,
    confidence: Annotated[float, typer.Option(help="How surely that error must hold.")] = 0.95,
    acceptance_rate: Annotated[
        float | None, typer.Option(help="The venue's; by default that of the held-out years.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            help="A method of the acceptance study, or a trained model's folder or MLflow URI. By "
            "default the champion if it learnt from earlier years, or else auto."
        ),
    ] = None,
    inputs: Input = "features",
    phase: Phase = None,
    source: Source = None,
    seed: Seed = 0,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="The sheet, as .csv or .xlsx."),
    ] = None,
    include_private: IncludePrivate = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Rank a venue's papers, and say which can be called.

    A model learns from earlier years, and its thresholds are set on papers that it hasn't seen.
    Often no threshold holds, and every paper is left for review. Once reviews are in, it adds
    the chance from the ratings, split panels, texts at odds with their score, and rebuttals that
    no reviewer has answered.

    \b
    Examples:
      peerscope triage iclr2026 --max-error 0.05
      peerscope triage iclr2026 --model best -o sheet.xlsx
    """
    corpus = open_corpus(workspace, needs_data=True).with_private(include_private)
    require_sheet(output)

    from peerscope.corpus.venues import among_held
    from peerscope.reports.spreadsheets import write_sheet
    from peerscope.studies.private import naming_private_notes
    from peerscope.tools.triage import calls as triaging
    from peerscope.tools.triage.config import TriageConfig
    from peerscope.tools.triage.panels import panels, with_panels

    aim = {"max_error": max_error, "confidence": confidence, "acceptance_rate": acceptance_rate}
    choice = {"input": inputs, "phase": phase, "source": source, "seed": seed}
    choice["include_private"] = include_private
    [held] = among_held([venue], corpus.venues())
    chosen, remarks = _model(corpus, held, model, inputs)
    config = TriageConfig.from_options({"venue": venue, "model": chosen, **aim, **choice})
    result, reviewed = None, panels(corpus, held, config.phase or "latest", seed)
    try:
        with naming_private_notes(corpus, include_private):
            result = triaging.triage(corpus, config)
    except NotEnoughDataError as error:
        if reviewed is None:
            raise
        remarks = [f"Papers are not ranked by their own content. {error}"]
    table = with_panels(result.papers if result else None, reviewed)
    synthetic = result.synthetic if result else bool(reviewed and reviewed.synthetic)
    private = result.private if result else corpus.shows_private
    remarks += _left_out(corpus, held) + [PRIVATE_NOTE] * (private and not result)
    notes = [*remarks, *(result.notes if result else ()), *(reviewed.notes if reviewed else ())]
    marks = {"audit": str(result.audit.verdict)} if result else {}
    marks |= {"data": mark} if (mark := mark_of(synthetic, private)) else {}
    marks |= {"notes": " ".join(notes)} if notes else {}
    sheet = output or corpus.workspace.reports / f"triage-{held}{'-private' * private}.csv"
    write_sheet(table.round(4).assign(**marks), sheet)
    if as_json:
        own = (
            _as_json(result) if result else {"config": config.model_dump(), "synthetic": synthetic}
        )
        rest: dict[str, object] = {
            "papers": table.to_dict("records"),
            "notes": notes,
            "sheet": str(sheet),
        }
        rest["private"] = private
        show_json(own | rest | {"reviews": reviewed and reviewed.summary()})
        return
    if result:
        show_ranking(result, with_surest=reviewed is None)
    else:
        show(f"Triage of {held}{in_brackets(mark.upper())}")
    for note in remarks:
        show_wrapped(f"Note: {note}", "  ")
    if reviewed:
        show_panels(reviewed)
    show(f"\nSheet: {sheet}")


def _left_out(corpus: "Corpus", venue: str) -> list[str]:
    if not (hidden := len(corpus.withheld(venue))):
        return []
    return [f"It leaves out {count(hidden, 'private note')}, which --include-private reads."]


def _model(corpus: "Corpus", venue: str, asked: str | None, inputs: str) -> tuple[str, list[str]]:
    """With a note on the champion, if there is one."""
    from peerscope.corpus.venues import year_of

    wanted = asked or ("auto" if inputs != "features" else None)
    if not (champion := champion_for(wanted, corpus.workspace, "acceptance")):
        return fetched_model(wanted or "auto", corpus.workspace.root), []
    if champion.synthetic != corpus.visible("venues", venue)["synthetic"].item():
        why = f"Only one of the champion and {venue} is synthetic."
    elif any(year_of(own) >= year_of(venue) for own in champion.venues):
        why = f"The champion has learnt from {venue} or a later year."
    else:
        return str(champion.folder), [champion.note]
    if asked:
        raise InputError(f"{why} Leave --model out.")
    return "auto", [f"{why} A model is fitted anew."]


def _as_json(result: "Triage") -> dict[str, object]:
    calls = result.papers["call"]
    return {
        "config": result.config.model_dump(),
        "method": result.method,
        "synthetic": result.synthetic,
        "sides": result.sides,
        "held_out": result.held_out,
        "acceptance_rate": result.acceptance_rate,
        "thresholds": {cut.side: cut for cut in result.cuts},
        "decided": {cut.side: int((calls == cut.side).sum()) for cut in result.cuts},
        "broken": result.broken,
        "check": result.check.to_dict("records"),
        "dropped": result.dropped.counts(),
        "dropped_earlier": result.dropped_earlier.counts(),
        "audit": result.audit.as_json(),
    }
