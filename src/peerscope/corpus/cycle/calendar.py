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

    def next_after(self, sweep: dt.datetime, *, settled: bool = True) -> dt.datetime:
        """Until its decisions are `settled`, a venue never falls to the rare pace."""
        paces = [(sweep, DAY)]
        if self.release:
            ends = (self.facts.discussion or self.release + 18 * DAY) + 3 * DAY
            paces += [(self.release - 5 * DAY, _RUSH), (max(ends, self.release + 3 * DAY), DAY)]
        if self.facts.decision and settled:
            paces.append(
                (max(self.facts.decision + 14 * DAY, *(at for at, _ in paces[1:]), sweep), _RARELY)
            )
        return min(
            due
            for (start, pace), (end, _) in pairwise([*paces, (_NEVER, DAY)])
            if (due := max(start, sweep + pace)) < end
        )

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
            facts = venue_facts(snapshot, venue, settings).facts
            public_by = _opening(settings, year) + 61 * DAY
            found.append(Watched(venue, group, facts, _release(settings, year), sweeps, public_by))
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
