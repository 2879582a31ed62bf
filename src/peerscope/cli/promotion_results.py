"""The ruling on a candidate, on the terminal."""

from typing import TYPE_CHECKING

from peerscope.cli.printing import show, show_table, show_wrapped

if TYPE_CHECKING:
    from peerscope.tracking.promotion import Promotion

_SHIFTS_SHOWN = 8


def promotion_as_json(promotion: "Promotion") -> dict[str, object]:
    ruling = promotion.ruling
    tables = {name: table.to_dict("records") for name, table in ruling.tables.items()}
    return vars(ruling) | {"uri": promotion.version.uri, "tables": tables}


def show_promotion(promotion: "Promotion") -> None:
    ruling = promotion.ruling
    show(f"\n{promotion.version.uri} is {'the champion' if ruling.promoted else 'refused'}.")
    show_wrapped(ruling.reason, "  ")
    if not ruling.tables:
        return
    show("  Calibration on each cycle's hold-out:")
    rows = [
        (
            *(row["model"], row["venue"], row["n"], f"{row['predicted']:.1%}"),
            "{observed:.1%} ({low:.1%} to {high:.1%})".format_map(row) + " off" * row["drifted"],
        )
        for row in ruling.tables["drift_calibration"].to_dict("records")
    ]
    show_table([("model", "venue", "n", "predicted", "observed"), *rows], "    ")
    shifts = ruling.tables["drift_features"].query("drifted").sort_values("shift", key=abs)
    show(f"  Features that drifted from one cycle to the next: {len(shifts) or 'none'}")
    for row in shifts.to_dict("records")[::-1][:_SHIFTS_SHOWN]:
        show("    {feature}: {shift:+.2f} deviations from {since} to {venue}".format_map(row))
