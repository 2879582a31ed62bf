"""The command `triage`, which ranks a venue's papers for its programme chairs.

A call is a paper's verdict: likely accept, likely reject, or review. A panel is its reviewers.
"""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.cli.loading import open_corpus, resolve_champion, resolve_model_uri
from peerscope.cli.options import (
    IncludePrivate,
    Input,
    Json,
    Phase,
    Seed,
    Source,
    Workspace,
    require_sheet,
)
from peerscope.cli.printing import show, show_json, show_table, show_wrapped
from peerscope.cli.results import show_audit
from peerscope.core.data_flags import data_flags_suffix, format_data_flags
from peerscope.core.errors import InputError
from peerscope.core.text import count

if TYPE_CHECKING:
    from peerscope.corpus.corpus import Corpus
    from peerscope.tools.triage.panels import Panels
    from peerscope.tools.triage.ranking import Ranking
    from peerscope.tools.triage.thresholds import Threshold

_ROWS_SHOWN = 5


def triage(
    venue: Annotated[str, typer.Argument(help="The venue whose papers are ranked.")],
    max_error: Annotated[
        float, typer.Option(help="Error rate allowed in likely accepts, and rejects: 0.05 is 5%.")
    ] = 0.05,
    confidence: Annotated[float, typer.Option(help="Confidence level of that bound.")] = 0.95,
    acceptance_rate: Annotated[
        float | None, typer.Option(help="Expected rate. Default: that of the held-out years.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            help="auto (fast), best (a slower stack), another acceptance method, or a model's "
            "folder or MLflow URI. Default: the champion if trained on earlier years, else auto."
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
    """Rank a venue's papers, and mark the likely accepts and likely rejects.

    A model is trained on earlier years, and its thresholds are set on held-out papers. Often no
    threshold meets --max-error, and every paper is left for review. Once reviews are in, the sheet
    adds the chance of acceptance given the ratings, and flags reviewers who disagree, reviews at
    odds with their own rating, and rebuttals that no reviewer has answered.

    \b
    Examples:
      peerscope triage iclr2026 --max-error 0.05
      peerscope triage iclr2026 --model best -o sheet.xlsx
    """
    corpus = open_corpus(workspace, needs_data=True).with_private(include_private)
    require_sheet(output)

    from peerscope.corpus.venues import require_venues
    from peerscope.reports.spreadsheets import write_sheet
    from peerscope.tools.triage.dataset import TriageConfig
    from peerscope.tools.triage.sheet import build_sheet

    [name] = require_venues([venue], corpus.venues())
    model, remarks = _choose_model(corpus, name, model, inputs)
    options = {"venue": venue, "model": model, "max_error": max_error, "confidence": confidence}
    options |= {"acceptance_rate": acceptance_rate, "input": inputs, "phase": phase}
    options |= {"source": source, "seed": seed, "include_private": include_private}
    sheet = build_sheet(corpus, TriageConfig.from_options(options), remarks)
    suffix = "-private" if sheet.private else ""
    path = output or corpus.workspace.reports / f"triage-{name}{suffix}.csv"
    write_sheet(sheet.export_table(), path)
    if as_json:
        show_json(sheet.as_json(path))
        return
    data_kind = data_flags_suffix(format_data_flags(sheet.synthetic, sheet.private).upper())
    if ranking := sheet.ranking:
        show(f"Triage of {name}: {count(len(ranking.papers), 'paper')}{data_kind}")
        _show_ranking(ranking, with_surest=sheet.panels is None)
    else:
        show(f"Triage of {name}{data_kind}")
    for note in sheet.remarks:
        show_wrapped(f"Note: {note}", "  ")
    if sheet.panels:
        _show_panels(sheet.panels)
    show(f"\nSheet: {path}")


def _choose_model(
    corpus: "Corpus", venue: str, option: str | None, inputs: str
) -> tuple[str, list[str]]:
    """Return the method or model folder to use, and a note on the champion if there is one."""
    from peerscope.corpus.venues import get_year

    model = option or ("auto" if inputs != "features" else None)
    if not (champion := resolve_champion(model, corpus.workspace, "acceptance")):
        return resolve_model_uri(model or "auto", corpus.workspace.root), []
    if champion.synthetic != corpus.visible("venues", venue)["synthetic"].item():
        reason = f"Only one of the champion and {venue} is synthetic."
    elif any(get_year(name) >= get_year(venue) for name in champion.venues):
        reason = f"The champion was trained on {venue} or a later year."
    else:
        return str(champion.folder), [champion.note]
    if option:
        raise InputError(f"{reason} Leave --model out.")
    return "auto", [f"{reason} A model is fitted anew."]


def _show_ranking(ranking: "Ranking", *, with_surest: bool) -> None:
    from peerscope.models.specs import model_label
    from peerscope.reports import wording

    config, data, papers = ranking.config, ranking.dataset, ranking.papers
    train, calibration, test = map(", ".join, data.venues_by_split().values())
    for note in ranking.notes:
        show_wrapped(f"Note: {note}", "  ")
    model = model_label(ranking.method) + (f", trained on {train}" if train else "")
    show_wrapped(
        f"Model: {model}. Thresholds from {len(data.calibration):,} held-out papers of "
        f"{calibration}, for an error of {config.max_error:.1%} at most, with "
        f"{100 * config.confidence:g}% confidence, where {ranking.acceptance_rate:.0%} of papers "
        "are accepted.",
        "  ",
    )
    for threshold in ranking.thresholds:
        text = _describe_threshold(threshold, ranking.count_calls(threshold.side))
        failed = " It failed its check." if threshold.side in ranking.failed_calls else ""
        show_wrapped(f"Likely {threshold.side}s: {text}{failed}", "  ", hang="  ")
    show(f"  Left for review: {count(ranking.count_calls('review'), 'paper')}.")
    for reason, n, _ in wording.summarise_dropped(data.dropped):
        show_wrapped(f"Not ranked: {n:,}, {reason}.", "  ")
    for reason, n, _ in wording.summarise_dropped(data.dropped_earlier):
        show_wrapped(f"Left out of earlier years: {n:,}, {reason}.", "  ")
    _show_check(ranking, test)
    show()
    show_audit(ranking.audit)
    if not with_surest:
        return
    show("\nThe surest predictions, which support a chair and decide nothing")
    rows = []
    for paper in papers.head(_ROWS_SHOWN).fillna({"title": ""}).to_dict("records"):
        numbers = f"{paper['probability']:.2f}", f"{paper['expected_error']:.0%}"
        rows.append((paper["paper_id"], paper["call"], *numbers, _shorten(paper["title"])))
    show_table([("paper", "call", "probability", "expected error", "title"), *rows], "  ")


def _describe_threshold(threshold: "Threshold", called: int) -> str:
    evidence = f"was wrong on {threshold.wrong:,} of {count(threshold.n, 'held-out paper')}"
    if threshold.score is None:
        return f"none. The best threshold {evidence}; its error may reach {threshold.bound:.1%}."
    return (
        f"{count(called, 'paper')}, with a probability of {threshold.score:.3f} or "
        f"{'more' if threshold.side == 'accept' else 'less'}. That threshold {evidence}; for "
        f"papers like those, at this acceptance rate, its error is under {threshold.bound:.1%}."
    )


def _show_check(ranking: "Ranking", venues: str) -> None:
    check = ranking.check
    if check.empty:
        show("  No later year with decisions was left to check the thresholds on.")
        return
    called = check[check["called"] > 0]
    if called.empty:
        show_wrapped(f"Checked on {venues}, the thresholds call no paper.", "  ")
        return
    show(f"\nHow the thresholds held on {venues}")
    header = ("domain", "papers", "call", "called", "wrong")
    rows = []
    for row in called.to_dict("records"):
        error = "{error:.1%} ({error_low:.1%} to {error_high:.1%})".format_map(row)
        rows.append((*(row[name] for name in header), error, f"{row['error_at_rate']:.1%}"))
    at_rate = f"if {ranking.acceptance_rate:.0%} were accepted"
    show_table([(*header, "error (95% interval)", at_rate), *rows], "  ")


def _show_panels(panels: "Panels") -> None:
    counts = panels.summary()
    show(f"\nFrom the reviews of {count(counts['papers'], 'paper')}; the sheet names each")
    for note in panels.notes:
        show_wrapped(f"Note: {note}", "  ")
    if panels.training_venues:
        show_wrapped(
            f"By their ratings, as decided in {', '.join(panels.training_venues)}: "
            "{likely:,} likely to be accepted, {open:,} open (10% to 90%), "
            "{unlikely:,} unlikely.".format_map(counts),
            "  ",
        )
    for key, label in (
        ("split_panels", "Split panels, with a clear reject and a clear accept"),
        ("texts_disagreeing", "Reviews whose text reads as the other side of their score"),
        ("unanswered_rebuttals", "Rebuttals that no reviewer has answered"),
    ):
        show(f"  {label}: {'no data' if counts[key] is None else format(counts[key], ',')}")
    first = panels.flagged_papers().head(2 * _ROWS_SHOWN).fillna({"title": ""})
    rows = [
        (row["paper_id"], row["ratings"], row["flags"], _shorten(row["title"]))
        for row in first.to_dict("records")
    ]
    if rows:
        show("\nThe panels to look at first")
        show_table([("paper", "ratings", "because of", "title"), *rows], "  ")


def _shorten(title: str) -> str:
    return textwrap.shorten(title, 45, placeholder="...")
