"""Which years of the series are watched, and how often each is crawled."""

import datetime as dt
from dataclasses import dataclass
from itertools import pairwise

from peerscope.core.clock import moment
from peerscope.core.settings import Settings
from peerscope.core.venue_facts import VenueFacts
from peerscope.corpus.facts import venue_facts
from peerscope.corpus.families import describe
from peerscope.corpus.record.snapshot import Snapshot
from peerscope.corpus.venues import venue_name

DAY = dt.timedelta(days=1)
_RUSH, _RARELY = dt.timedelta(hours=3), 30 * DAY
_NEVER = dt.datetime.max.replace(tzinfo=dt.UTC)
_YEARS_BACK = 10


@dataclass(frozen=True)
class Watched:
    venue: str
    group: str
    facts: VenueFacts
    """As stated, or else as the crawls have seen."""
    release: dt.datetime | None
    """Of the reviews: as stated for this year, or else for the last that has a date."""
    sweeps: list[dt.datetime]
    public_by: dt.datetime
    """A venue that can't be found by then is overdue."""
    released: dt.datetime | None = None
    """When the reviews really came out, if a crawl could tell."""
    awaits_reviews: bool = False
    """No crawl has seen the reviews come out, nor a rebuttal since they were expected."""

    def next_after(self, sweep: dt.datetime, *, settled: bool = True) -> dt.datetime:
        """Until its decisions are `settled`, a venue never falls to the rare pace."""
        paces = [(sweep, DAY)]
        if rush := self._rush():
            paces += [(rush[0], _RUSH), (rush[1], DAY)]
        if self.facts.decision and settled:
            paces.append(
                (max(self.facts.decision + 14 * DAY, *(at for at, _ in paces[1:]), sweep), _RARELY)
            )
        return min(
            due
            for (start, pace), (end, _) in pairwise([*paces, (_NEVER, DAY)])
            if (due := max(start, sweep + pace)) < end
        )

    def _rush(self) -> tuple[dt.datetime, dt.datetime] | None:
        """Return the days in which first ratings can be lost. They last while reviews are late."""
        if not (release := self.released or self.release):
            return None
        start = min(self.release - 5 * DAY, release) if self.release else release
        opened = None if self.awaits_reviews else self.facts.discussion
        return start, max(opened or release + 18 * DAY, release) + 3 * DAY

    def late_after(
        self, sweep: dt.datetime, tick: dt.timedelta, *, settled: bool = True
    ) -> dt.datetime:
        """A crawl may wait for its turn, and fail once."""
        due = self.next_after(sweep, settled=settled)
        return due + max(min((due - sweep) / 4, 2 * DAY), 2 * tick)

    def gaps(self, tick: dt.timedelta) -> list[tuple[dt.datetime, dt.datetime]]:
        return [(a, b) for a, b in pairwise(self.sweeps) if b > self.late_after(a, tick)]


def watched(snapshot: Snapshot, settings: Settings, now: dt.datetime) -> list[Watched]:
    """The latest cycle that has opened, and the one before it if that was ever crawled."""
    latest = next(year for year in range(now.year + 1, 0, -1) if _opening(settings, year) <= now)
    found = []
    for year in (latest, latest - 1):
        venue = venue_name(group := settings.cycle.group(year))
        sweeps = list(map(moment, snapshot.sweep_times(venue)))
        if sweeps or year == latest:
            resolved, expected = venue_facts(snapshot, venue, settings), _release(settings, year)
            released = moment(resolved.release.start) if resolved.release else None
            first_rebuttal = moment(resolved.observed.get("discussion", 0))
            is_answered = expected is not None and first_rebuttal > expected - 5 * DAY
            found.append(
                Watched(
                    venue,
                    group,
                    resolved.facts,
                    expected,
                    sweeps,
                    public_by=_opening(settings, year) + 61 * DAY,
                    released=released,
                    awaits_reviews=not released and not is_answered,
                )
            )
    return found


def _opening(settings: Settings, year: int) -> dt.datetime:
    release = _release(settings, year)
    return release - 75 * DAY if release else dt.datetime(year - 1, 9, 1, tzinfo=dt.UTC)


def _release(settings: Settings, year: int) -> dt.datetime | None:
    for back in range(_YEARS_BACK):
        venue = venue_name(settings.cycle.group(year - back))
        if release := describe(venue, settings).review:
            return release + round(365.25 * back) * DAY
    return None
