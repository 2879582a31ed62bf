"""What `triage` found, on the terminal."""

import textwrap
from typing import TYPE_CHECKING

from peerscope.cli.printing import show, show_table, show_wrapped
from peerscope.cli.results import show_audit
from peerscope.core.marks import in_brackets, mark_of
from peerscope.core.text import count

if TYPE_CHECKING:
    from peerscope.tools.triage.calls import Triage
    from peerscope.tools.triage.panels import Panels
    from peerscope.tools.triage.thresholds import Cut

_SHOWN = 5


def show_ranking(result: "Triage", *, with_surest: bool) -> None:
    from peerscope.reports import wording

    config, papers = result.config, result.papers
    train, held, later = (", ".join(venues) for venues in result.sides.values())
    mark = in_brackets(mark_of(result.synthetic, result.private).upper())
    show(f"Triage of {config.venue}: {count(len(papers), 'paper')}{mark}")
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
    if not with_surest:
        return
    show("\nThe surest predictions, which support a chair and decide nothing")
    rows = [
        (
            *(paper["paper_id"], paper["call"], f"{paper['probability']:.2f}"),
            f"{paper['expected_error']:.0%}",
            _short(paper["title"]),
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
        show_wrapped(f"Checked on {later}, the thresholds call no paper.", "  ")
        return
    show(f"\nHow the thresholds held on {later}")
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


def show_panels(reviewed: "Panels") -> None:
    found = reviewed.summary()
    show(f"\nFrom the reviews of {count(found['papers'], 'paper')}; the sheet names each")
    for note in reviewed.notes:
        show_wrapped(f"Note: {note}", "  ")
    if reviewed.learnt_from:
        show_wrapped(
            f"By their ratings, as decided in {', '.join(reviewed.learnt_from)}: "
            "{likely:,} likely to be accepted, {open:,} open (10% to 90%), "
            "{unlikely:,} unlikely.".format_map(found),
            "  ",
        )
    for key, label in (
        ("split_panels", "Split panels, with a clear reject and a clear accept"),
        ("texts_disagreeing", "Reviews whose text reads as the other side of their score"),
        ("unanswered_rebuttals", "Rebuttals that no reviewer has answered"),
    ):
        show(f"  {label}: {'no data' if found[key] is None else format(found[key], ',')}")
    first = reviewed.to_look_at().head(2 * _SHOWN).fillna({"title": ""})
    rows = [
        (row["paper_id"], row["ratings"], row["flags"], _short(row["title"]))
        for row in first.to_dict("records")
    ]
    if rows:
        show("\nThe panels to look at first")
        show_table([("paper", "ratings", "because of", "title"), *rows], "  ")


def _short(title: str) -> str:
    return textwrap.shorten(title, 45, placeholder="...")
