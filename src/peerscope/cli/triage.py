"""`triage`, for programme chairs."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.cli.options import (
    Input,
    Json,
    Model,
    Phase,
    Seed,
    Source,
    Workspace,
    fetched_model,
    open_corpus,
)
from peerscope.cli.printing import show, show_json, show_table, show_wrapped
from peerscope.cli.results import show_audit
from peerscope.core.errors import InputError
from peerscope.core.text import count

if TYPE_CHECKING:
    from peerscope.evaluation.thresholds import Cut
    from peerscope.studies.acceptance.triage import Triage

_SHOWN = 5


def triage(
    venue: Annotated[str, typer.Argument(help="The venue whose papers are ranked.")],
    max_error: Annotated[
        float, typer.Option(help="The most wrong calls, among acceptances and among rejections.")
    ] = 0.05,
    confidence: Annotated[float, typer.Option(help="How surely that error must hold.")] = 0.95,
    acceptance_rate: Annotated[
        float | None, typer.Option(help="The venue's; by default that of the held-out years.")
    ] = None,
    model: Model = "auto",
    inputs: Input = "features",
    phase: Phase = None,
    source: Source = None,
    seed: Seed = 0,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="The sheet, as .csv or .xlsx."),
    ] = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Rank a venue's papers, and say which can be called.

    A model learns from earlier years, and its thresholds are set on papers that it hasn't seen.
    Often no threshold holds, and every paper is left for review.
    """
    corpus = open_corpus(workspace, needs_data=True)
    if output and output.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"The sheet {output} must end in .csv or .xlsx.")

    from peerscope.reports.export import write_sheet
    from peerscope.studies.acceptance import triage as triaging
    from peerscope.studies.acceptance.config import TriageConfig

    aim = {"max_error": max_error, "confidence": confidence, "acceptance_rate": acceptance_rate}
    choice = {"input": inputs, "phase": phase, "source": source, "seed": seed}
    asked = {"venue": venue, "model": fetched_model(model, workspace), **aim, **choice}
    result = triaging.triage(corpus, TriageConfig.parse(asked, "The options"))
    sheet = output or corpus.workspace.reports / f"triage-{result.config.venue}.csv"
    marks = {"audit": str(result.audit.verdict)} | (
        {"data": "synthetic"} if result.synthetic else {}
    )
    marks |= {"notes": " ".join(result.notes)} if result.notes else {}
    write_sheet(result.papers.round(4).assign(**marks), sheet)
    if as_json:
        show_json(_as_json(result) | {"sheet": str(sheet)})
    else:
        _show(result)
        show(f"\nSheet: {sheet}")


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
        "papers": result.papers.to_dict("records"),
        "dropped": result.dropped.counts(),
        "dropped_earlier": result.dropped_earlier.counts(),
        "audit": result.audit.as_json(),
        "notes": result.notes,
    }


def _show(result: "Triage") -> None:
    from peerscope.reports import wording

    config, papers = result.config, result.papers
    train, held, later = (", ".join(venues) for venues in result.sides.values())
    synthetic = " (SYNTHETIC data)" * result.synthetic
    show(f"Triage of {config.venue}: {count(len(papers), 'paper')}{synthetic}")
    for note in result.notes:
        show_wrapped(f"Note: {note}", "  ")
    show_wrapped(
        f"Model: {wording.method_name(result.method)}{f', trained on {train}' * bool(train)}. "
        f"Thresholds from {result.held_out:,} held-out papers of {held}, for an error of "
        f"{config.max_error:.1%} at most, with {100 * config.confidence:g}% confidence, where "
        f"{result.acceptance_rate:.0%} of papers are accepted.",
        "  ",
    )
    for cut in result.cuts:
        called = int((papers["call"] == cut.side).sum())
        failed = " It failed its check." * (cut.side in result.broken)
        show_wrapped(f"Likely {cut.side}s: {_cut_in_words(cut, called)}{failed}", "  ", hang="  ")
    show(f"  Left for review: {count(int((papers['call'] == 'review').sum()), 'paper')}.")
    for reason, n, _ in wording.drops(result.dropped):
        show_wrapped(f"Not ranked: {n:,}, {reason}.", "  ")
    for reason, n, _ in wording.drops(result.dropped_earlier):
        show_wrapped(f"Left out of earlier years: {n:,}, {reason}.", "  ")
    _show_check(result, later)
    show()
    show_audit(result.audit)
    show("\nThe surest predictions, which support a chair and decide nothing")
    rows = [
        (
            *(paper["paper_id"], paper["call"], f"{paper['probability']:.2f}"),
            f"{paper['expected_error']:.0%}",
            textwrap.shorten(paper["title"], 50, placeholder="..."),
        )
        for paper in papers.head(_SHOWN).fillna({"title": ""}).to_dict("records")
    ]
    show_table([("paper", "call", "probability", "expected error", "title"), *rows], "  ")


def _cut_in_words(cut: "Cut", called: int) -> str:
    evidence = f"was wrong on {cut.wrong:,} of {count(cut.n, 'held-out paper')}"
    if cut.score is None:
        return f"none. The best threshold {evidence}; its error may reach {cut.bound:.1%}."
    return (
        f"{count(called, 'paper')}, with a probability of {cut.score:.3f} or "
        f"{'more' if cut.side == 'accept' else 'less'}. That threshold {evidence}; for "
        f"papers like those, at this acceptance rate, its error is under {cut.bound:.1%}."
    )


def _show_check(result: "Triage", later: str) -> None:
    check = result.check
    if check.empty:
        show("  No later year with decisions was left to check the thresholds on.")
        return
    called = check[check["called"] > 0]
    if called.empty:
        show_wrapped(f"Checked on {later}, they call no paper.", "  ")
        return
    show(f"\nHow they held on {later}")
    header = ("domain", "papers", "call", "called", "wrong")
    rows = [
        (
            *(row[name] for name in header),
            "{error:.1%} ({error_low:.1%} to {error_high:.1%})".format_map(row),
            f"{row['error_at_rate']:.1%}",
        )
        for row in called.to_dict("records")
    ]
    at_rate = f"if {result.acceptance_rate:.0%} were accepted"
    show_table([(*header, "error (95% interval)", at_rate), *rows], "  ")
