"""Whether the watch is doing its work. It reads the workspace alone, so it needs no server."""

import datetime as dt
from dataclasses import dataclass, field

from peerscope.core.clock import moment, shown
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.cycle.calendar import DAY, Watched
from peerscope.corpus.cycle.journal import UNFINISHED
from peerscope.corpus.cycle.watch import Watch

_FEW = 0.05
"""So many of a venue's PDFs may be refused for good."""


@dataclass(frozen=True)
class VenueHealth:
    last_snapshot: dt.datetime | None
    pdfs_owed: int | None
    next_crawl: dt.datetime | None = None
    """None for a venue that was crawled by hand, and is not watched."""
    gaps: list[tuple[dt.datetime, dt.datetime]] = field(default_factory=list)
    overdue: bool = False


@dataclass(frozen=True)
class JobHealth:
    job: str
    state: str
    note: str


@dataclass(frozen=True)
class Health:
    started: bool
    """Whether anything was ever crawled or looked for."""
    venues: dict[str, VenueHealth]
    jobs: list[JobHealth]
    faults: list[str]


def health_of(corpus: Corpus) -> Health:
    watch, venues, jobs, faults = Watch(corpus), {}, [], []
    with corpus.record.snapshot() as snapshot:
        for name in watch.journal.venues():
            if times := snapshot.sweep_times(name):
                venues[name] = VenueHealth(moment(times[-1]), watch.journal.venue(name).pdfs_owed)
    for own in watch.venues:
        entry, late = watch.journal.venue(own.venue), _why_overdue(watch, own)
        last, due = max(own.sweeps, default=None), watch.next_crawl(own)
        venues[own.venue] = VenueHealth(
            last, entry.pdfs_owed, due, own.gaps(watch.tick), bool(late)
        )
        faults += [f"The crawl of {own.venue} is overdue: {late}."] * bool(late)
        if entry.error and not (entry.error == UNFINISHED and corpus.workspace.is_locked("watch")):
            faults.append(f"The last crawl of {own.venue} failed: {entry.error}")
        is_stalled = (entry.pdfs_owed or 0) > _FEW * entry.papers and not entry.new_pdfs
        if is_stalled and corpus.workspace.settings.cycle.pdfs and not watch.is_settled(own):
            faults.append(
                f"{own.venue} is owed {entry.pdfs_owed:,} PDFs, and its last crawl got none."
            )
    for job in watch.jobs():
        noted = watch.journal.job(job.key)
        state, note = (noted.state, noted.note) if noted else ("owed", "")
        if state == "running" and not corpus.workspace.is_locked(job.key):
            state, note = "failed", "Its process is gone."
        jobs.append(JobHealth(str(job), state, note if state != "running" else ""))
        if state == "failed":
            faults.append(f"A job failed, {job}: {note}")
        elif noted and state == "owed" and watch.now > noted.at + DAY:
            faults.append(f"No worker has taken up {job} since {shown(noted.at)}.")
        elif (
            noted
            and state == "running"
            and watch.now > noted.at + (14 if job.kind == "train" else 2) * DAY
        ):
            faults.append(f"Since {shown(noted.at)}, {job} has been running.")
    return Health(bool(watch.journal.venues()), dict(sorted(venues.items())), jobs, faults)


def _why_overdue(watch: Watch, own: Watched) -> str | None:
    looked_at = watch.journal.venue(own.venue).looked_at
    if own.sweeps:
        late = own.late_after(own.sweeps[-1], watch.tick, settled=watch.is_settled(own))
        return f"its last snapshot is of {shown(own.sweeps[-1])}" if watch.now > late else None
    if not looked_at:
        return "it has never been crawled; `peerscope up` does that on a schedule"
    if watch.now > own.public_by:
        return f"OpenReview still shows no papers for {own.group}"
    if watch.now > looked_at + 2 * DAY:
        return f"it was last looked for on {shown(looked_at)}"
    return None
