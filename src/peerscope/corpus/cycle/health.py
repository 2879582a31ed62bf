"""The health check of scheduled crawls and jobs. It reads only the workspace, with no server."""

import datetime as dt
from dataclasses import dataclass, field

from peerscope.core.clock import format_time, from_milliseconds
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.cycle.watch import DAY, Watch, WatchedVenue
from peerscope.corpus.journal import UNFINISHED

_MISSING_SHARE = 0.05
"""Up to this fraction of a venue's PDFs may stay missing without counting as a fault."""


@dataclass(frozen=True)
class VenueHealth:
    """A `VenueHealth` says when a venue was last crawled, and whether its crawls are on time."""

    last_snapshot: dt.datetime | None
    pdfs_owed: int | None
    next_crawl: dt.datetime | None = None
    """This is None for a venue that was crawled manually and is not on the schedule."""
    gaps: list[tuple[dt.datetime, dt.datetime]] = field(default_factory=list)
    overdue: bool = False


@dataclass(frozen=True)
class JobHealth:
    """A `JobHealth` gives a job's state, and why it failed or was skipped."""

    job: str
    state: str
    note: str


@dataclass(frozen=True)
class Health:
    """`Health` holds the state of each venue and job, and a sentence for each fault."""

    started: bool
    """Whether a crawl of any venue was ever attempted."""
    venues: dict[str, VenueHealth]
    jobs: list[JobHealth]
    faults: list[str]


def check_health(corpus: Corpus) -> Health:
    watch, venues, jobs, faults = Watch(corpus), {}, [], []
    with corpus.record.snapshot() as snapshot:
        for name in watch.journal.venues():
            if times := snapshot.sweep_times(name):
                venues[name] = VenueHealth(
                    from_milliseconds(times[-1]), watch.journal.venue(name).pdfs_owed
                )
    for year in watch.venues:
        entry, late = watch.journal.venue(year.venue), _why_overdue(watch, year)
        last, gaps = max(year.sweeps, default=None), year.gaps(watch.tick)
        due = watch.next_crawl(year)
        venues[year.venue] = VenueHealth(last, entry.pdfs_owed, due, gaps, bool(late))
        if late:
            faults.append(f"The crawl of {year.venue} is overdue: {late}.")
        if entry.error and not (entry.error == UNFINISHED and corpus.workspace.is_locked("watch")):
            faults.append(f"The last crawl of {year.venue} failed: {entry.error}")
        is_stalled = (entry.pdfs_owed or 0) > _MISSING_SHARE * entry.papers and not entry.new_pdfs
        if is_stalled and corpus.workspace.settings.cycle.pdfs and not watch.is_settled(year):
            faults.append(
                f"{year.venue} is owed {entry.pdfs_owed:,} PDFs, and its last crawl got none."
            )
    for job in watch.jobs():
        job_entry = watch.journal.job(job.key)
        state, note = (job_entry.state, job_entry.note) if job_entry else ("owed", "")
        if state == "running" and not corpus.workspace.is_locked(job.key):
            state, note = "failed", "Its process is gone."
        jobs.append(JobHealth(str(job), state, note if state != "running" else ""))
        time_limit = (14 if job.kind == "train" else 2) * DAY
        if state == "failed":
            faults.append(f"A job failed, {job}: {note}")
        elif job_entry and state == "owed" and watch.now > job_entry.at + DAY:
            faults.append(f"No worker has taken up {job} since {format_time(job_entry.at)}.")
        elif job_entry and state == "running" and watch.now > job_entry.at + time_limit:
            faults.append(f"Since {format_time(job_entry.at)}, {job} has been running.")
    return Health(bool(watch.journal.venues()), dict(sorted(venues.items())), jobs, faults)


def _why_overdue(watch: Watch, year: WatchedVenue) -> str | None:
    looked_at = watch.journal.venue(year.venue).looked_at
    if year.sweeps:
        late = year.late_after(year.sweeps[-1], watch.tick, settled=watch.is_settled(year))
        return (
            f"its last snapshot is of {format_time(year.sweeps[-1])}" if watch.now > late else None
        )
    if not looked_at:
        return "it has never been crawled; `peerscope up` does that on a schedule"
    if watch.now > year.public_by:
        return f"OpenReview still shows no papers for {year.group}"
    if watch.now > looked_at + 2 * DAY:
        return f"it was last looked for on {format_time(looked_at)}"
    return None
