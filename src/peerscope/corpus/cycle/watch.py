"""The schedule of a watched conference: when each year is crawled, and which jobs follow.

A sweep is one complete crawl of a venue's forums. A tick is the scheduler's polling interval.
"""

import datetime as dt
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from peerscope.core import clock
from peerscope.core.digests import fingerprint
from peerscope.core.settings import Settings
from peerscope.core.venue_facts import VenueFacts
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.facts import venue_facts
from peerscope.corpus.families import describe_venue
from peerscope.corpus.journal import Journal
from peerscope.corpus.record.snapshot import Snapshot
from peerscope.corpus.venues import venue_name

JobKind = Literal["papers", "rebuttals", "retrain", "train"]
STUDIES, TRAINING = "studies", "training"
"""The two job queues. Each runs one job at a time, so it needs the memory of its largest job."""
_MIN_DECIDED_SHARE = 0.5
DAY = dt.timedelta(days=1)
_RUSH_INTERVAL, _QUIET_INTERVAL = dt.timedelta(hours=3), 30 * DAY
_NEVER = dt.datetime.max.replace(tzinfo=dt.UTC)
_YEARS_BACK = 10


@dataclass(frozen=True)
class WatchedVenue:
    """A `WatchedVenue` is one year of the conference, with the dates that set its crawl rate."""

    venue: str
    group: str
    """The venue's OpenReview group id."""
    facts: VenueFacts
    """The venue's dates as they are stated, or else as the crawls have observed them."""
    release: dt.datetime | None
    """When the reviews are expected: this year's date, or one projected from an earlier year."""
    sweeps: list[dt.datetime]
    public_by: dt.datetime
    """The crawl is overdue if OpenReview shows no papers for the venue by this time."""
    released: dt.datetime | None = None
    """When the reviews really came out, if a crawl could tell."""
    awaits_reviews: bool = False
    """True until a crawl sees the reviews' release, or a rebuttal near or after its due date."""

    def next_after(self, sweep: dt.datetime, *, settled: bool = True) -> dt.datetime:
        """Return when the next crawl is due. It is at least daily until decisions are settled."""
        intervals = [(sweep, DAY)]
        if rush := self._rush_period():
            intervals += [(rush[0], _RUSH_INTERVAL), (rush[1], DAY)]
        if self.facts.decision and settled:
            quiet_from = max(self.facts.decision + 14 * DAY, *(start for start, _ in intervals))
            intervals.append((quiet_from, _QUIET_INTERVAL))
        return min(
            due
            for (start, interval), (end, _) in pairwise([*intervals, (_NEVER, DAY)])
            if (due := max(start, sweep + interval)) < end
        )

    def _rush_period(self) -> tuple[dt.datetime, dt.datetime] | None:
        """Return the period in which first ratings can be overwritten. Late reviews extend it."""
        if not (release := self.released or self.release):
            return None
        start = min(self.release - 5 * DAY, release) if self.release else release
        opened = None if self.awaits_reviews else self.facts.discussion
        return start, max(opened or release + 18 * DAY, release) + 3 * DAY

    def late_after(
        self, sweep: dt.datetime, tick: dt.timedelta, *, settled: bool = True
    ) -> dt.datetime:
        """Return when the next crawl is overdue, allowing for queueing and for one failure."""
        due = self.next_after(sweep, settled=settled)
        return due + max(min((due - sweep) / 4, 2 * DAY), 2 * tick)

    def gaps(self, tick: dt.timedelta) -> list[tuple[dt.datetime, dt.datetime]]:
        """Return the pairs of consecutive sweeps of which the second was overdue."""
        return [(a, b) for a, b in pairwise(self.sweeps) if b > self.late_after(a, tick)]


@dataclass(frozen=True)
class CycleJob:
    """A `CycleJob` is work that new data triggers: extracting papers, a study or a training run."""

    kind: JobKind
    venue: str
    target: str = ""
    """The study or the recipe to train."""
    cause: str = ""
    """A hash of the data that triggers the job, so that new data makes a new job."""

    @property
    def key(self) -> str:
        return f"{self.kind}-{self.venue}-{fingerprint([self.target, self.cause])[:12]}"

    def __str__(self) -> str:
        return {
            "papers": f"extraction of {self.venue}",
            "rebuttals": f"the rebuttal study of {self.venue}",
        }.get(self.kind, f"retraining of {self.target} after {self.venue}")


class Watch:
    """A `Watch` gives the due crawls and jobs of the watched venues, as of when it was created."""

    def __init__(self, corpus: Corpus) -> None:
        self.now, self.journal = clock.now(), Journal(corpus.workspace)
        self._corpus, self._settings = corpus, corpus.workspace.settings.cycle
        self.tick = dt.timedelta(minutes=self._settings.tick_minutes)
        with corpus.record.snapshot() as snapshot:
            self.venues = _watched_venues(snapshot, corpus.workspace.settings, self.now)

    def next_crawl(self, year: WatchedVenue) -> dt.datetime:
        """Return when the venue's next crawl is due.

        It is due now after a failure or while PDFs still arrive, and daily until papers are public.
        """
        entry = self.journal.venue(year.venue)
        if entry.error or (entry.pdfs_owed and entry.new_pdfs):
            return self.now
        if not year.sweeps:
            return entry.looked_at + DAY - self.tick / 2 if entry.looked_at else self.now
        return year.next_after(year.sweeps[-1], settled=self.is_settled(year)) - self.tick / 2

    def is_settled(self, year: WatchedVenue) -> bool:
        """Return whether the sweeps have shown the same decisions for `settle_days`."""
        since = self.journal.venue(year.venue).decisions_since
        wait = self._settings.settle_days * DAY
        return bool(since and year.sweeps and year.sweeps[-1] >= since + wait)

    def update_decisions(self) -> None:
        """Save in the journal a fingerprint of each venue's decisions, and when it last changed."""
        for year in (year for year in self.venues if year.sweeps):
            papers = self._corpus.table("papers", year.venue, ["paper_id", "decision", "withdrawn"])
            papers = papers[papers["decision"].notna() | ~papers["withdrawn"].fillna(False)]
            decided = papers.dropna(subset="decision").sort_values("paper_id")
            digest = None
            if len(decided) > _MIN_DECIDED_SHARE * len(papers):
                digest = fingerprint([list(decided["paper_id"]), list(decided["decision"])])
            if digest != self.journal.venue(year.venue).decisions:
                since = year.sweeps[-1] if digest else None
                self.journal.update_venue(year.venue, decisions=digest, decisions_since=since)

    def jobs(self) -> list[CycleJob]:
        """Return every job that the crawled data triggers, whether it has been done or not."""
        return [job for year in self.venues if year.sweeps for job in self._venue_jobs(year)]

    def _venue_jobs(self, year: WatchedVenue) -> list[CycleJob]:
        settings, entry, jobs = self._settings, self.journal.venue(year.venue), []
        if files := sorted(set(self._corpus.table("files", year.venue, ["sha256"])["sha256"])):
            jobs.append(CycleJob("papers", year.venue, cause=fingerprint(files)))
        opened = year.facts.discussion
        has_ended = opened and year.sweeps[-1] >= opened + settings.discussion_days * DAY
        if has_ended and not year.facts.scores_frozen:
            jobs.append(CycleJob("rebuttals", year.venue))
        if self.is_settled(year) and not (entry.pdfs_owed and (entry.new_pdfs or entry.error)):
            cause = entry.decisions or ""
            jobs += [CycleJob("retrain", year.venue, study, cause) for study in settings.retrain]
            jobs += [CycleJob("train", year.venue, recipe, cause) for recipe in settings.recipes]
        return jobs


def _watched_venues(snapshot: Snapshot, settings: Settings, now: dt.datetime) -> list[WatchedVenue]:
    """Return the latest year that has opened, and the year before if it was ever crawled."""
    latest = next(y for y in range(now.year + 1, 0, -1) if _opening_date(settings, y) <= now)
    venues = []
    for year in (latest, latest - 1):
        venue = venue_name(group := settings.cycle.group(year))
        sweeps = list(map(clock.from_milliseconds, snapshot.sweep_times(venue)))
        if sweeps or year == latest:
            resolved = venue_facts(snapshot, venue, settings)
            expected = _expected_release(settings, year)
            released = clock.from_milliseconds(resolved.release.start) if resolved.release else None
            first_rebuttal = clock.from_milliseconds(resolved.observed.get("discussion", 0))
            is_answered = expected is not None and first_rebuttal > expected - 5 * DAY
            facts, public_by = resolved.facts, _opening_date(settings, year) + 61 * DAY
            awaits_reviews = not released and not is_answered
            dates = (expected, sweeps, public_by, released)
            venues.append(WatchedVenue(venue, group, facts, *dates, awaits_reviews))
    return venues


def _opening_date(settings: Settings, year: int) -> dt.datetime:
    release = _expected_release(settings, year)
    return release - 75 * DAY if release else dt.datetime(year - 1, 9, 1, tzinfo=dt.UTC)


def _expected_release(settings: Settings, year: int) -> dt.datetime | None:
    for back in range(_YEARS_BACK):
        venue = venue_name(settings.cycle.group(year - back))
        if release := describe_venue(venue, settings).review:
            return release + round(365.25 * back) * DAY
    return None
