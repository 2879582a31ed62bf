"""The rebuttal study's own tables on the terminal."""

import math
from typing import TYPE_CHECKING, Any

from peerscope.cli.printing import show, show_table, show_wrapped

if TYPE_CHECKING:
    from peerscope.studies.result import StudyResult


def show_rebuttal_tables(result: "StudyResult") -> None:
    effects = result.tables["effects"].query("venue == 'all'").to_dict("records")
    show("  Points added to the chance of a rise, among answers of equal length (95% intervals):")
    rows = [
        (
            row["choice"].replace("_", " "),
            *(_points(row, design) for design in ("adjusted", "within", "placebo")),
            str(row["verdict"]).partition(":")[0],
        )
        for row in effects
    ]
    show_table([("", "doubly robust", "within a paper", "placebo", "as guidance"), *rows], "    ")
    for row in (own for own in effects if own["verdict"].startswith("refused")):
        show_wrapped(f"{row['wording']} is {row['verdict']}.", "    ")
    show("  Negative controls, which should have no effect:")
    rows = [
        (row["wording"], _points(row, "adjusted"), _points(row, "within"), row["verdict"])
        for row in result.tables["controls"].query("venue == 'all'").to_dict("records")
    ]
    show_table([("", "doubly robust", "within a paper", "the control"), *rows], "    ")
    replication = result.tables.get("replication")
    for row in [] if replication is None else replication.to_dict("records"):
        show_wrapped(
            "{venue} has no recorded discussion. Of its {n:,} ratings {rose:.0%} rose, and the "
            "first ratings alone tell which with AUC {auc:.3f}.".format_map(row),
            "  ",
        )
    show("  The published takeaways, among all answered reviews:")
    for row in result.tables["takeaways"].to_dict("records"):
        show_wrapped("({number}) {claim}: {answered}.".format_map(row), "    ", hang="  ")


def _points(row: dict[Any, Any], design: str) -> str:
    value, low, high = (100 * row[design + end] for end in ("", "_low", "_high"))
    return "" if math.isnan(value) else f"{value:+5.1f} ({low:+.1f} to {high:+.1f})"
