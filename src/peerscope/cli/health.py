"""How the watch stands, for `status`."""

from typing import TYPE_CHECKING

from peerscope.cli.printing import show, show_table, show_wrapped
from peerscope.core.clock import format_time

if TYPE_CHECKING:
    from peerscope.corpus.cycle.health import Health

_GAPS_SHOWN = 5


def show_health(health: "Health") -> None:
    rows = [
        (
            venue,
            format_time(own.last_snapshot) if own.last_snapshot else "none",
            "OVERDUE"
            if own.overdue
            else format_time(own.next_crawl)
            if own.next_crawl
            else "by hand",
            len(own.gaps),
            "" if own.pdfs_owed is None else own.pdfs_owed,
        )
        for venue, own in health.venues.items()
    ]
    show_table([("crawled", "last snapshot", "next crawl", "gaps", "PDFs owed"), *rows])
    for venue, own in health.venues.items():
        for start, end in own.gaps[-_GAPS_SHOWN:]:
            show(
                f"Gap in {venue}: no snapshot between {format_time(start)} and {format_time(end)}."
            )
    for job in health.jobs:
        if job.state not in ("done", "failed"):
            show_wrapped(f"{job.state.capitalize()}: {job.job}. {job.note}", hang="  ")
    for fault in health.faults or ["Nothing is overdue, and nothing has failed."]:
        show_wrapped(fault, hang="  ")
