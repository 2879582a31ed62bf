"""A venue's dates, scale and form, from everything that states them."""

import datetime as dt
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from peerscope.core.clock import moment
from peerscope.core.config import overlaid
from peerscope.core.settings import Settings
from peerscope.core.venue_facts import PHASE_STARTS, Form, VenueFacts, VenueYear
from peerscope.corpus.families import describe
from peerscope.corpus.record.entries import ALL_ACCEPTED
from peerscope.corpus.record.snapshot import Snapshot

_AN_HOUR = 3600 * 1000
_LONGEST_SLIP = dt.timedelta(days=14)
"""A bulk edit that comes longer after the stated date may follow a discussion held in private."""

Dates = dict[str, dt.datetime | None]


class Release(NamedTuple):
    """The times between which a bulk edit made the reviews public, in milliseconds."""

    start: int
    end: int


@dataclass(frozen=True)
class Resolved:
    facts: VenueYear
    conflicts: dict[str, object]
    """What was taken, for each fact that the record states in two ways."""
    accepted_list: str | None
    """The name of a source that lists every accepted paper."""
    observed: dict[str, int]
    """When the first review, rebuttal and decision that any crawl saw were written."""
    release: Release | None


def venue_facts(snapshot: Snapshot, venue: str, settings: Settings) -> Resolved:
    """Return what `describe` does, with what manifests and crawls have put in the record.

    The venue's review invitation, as it was last read, stands over a manifest. A date that nobody
    states is taken from complete crawls: the release of the reviews, or else when the first
    review, rebuttal or decision was written, which errs toward lateness.
    """
    stated: dict[str, set[Any]] = {}
    observed: dict[str, int] = {}
    releases: list[Release] = []
    form: dict[str, Any] = {}
    invitation: dict[str, Any] = {}
    lines: dict[tuple[float, ...], set[float]] = {}
    accepted_list = None
    sightings = snapshot.sightings(venue, papers=[""])
    for sighting in sorted(sightings, key=lambda s: (s.seen_at or 0, str(s.payload))):
        payload = dict(sighting.payload)
        if payload.pop(ALL_ACCEPTED, False):
            accepted_list = sighting.source.name
        if payload.pop("invitation", None):
            invitation = VenueYear(**payload).model_dump(exclude_defaults=True)
            continue
        form = overlaid(form, Form(**payload.pop("form", {})).model_dump(exclude_defaults=True))
        for phase, time in payload.pop("observed", {}).items():
            observed[phase] = min(time, observed.get(phase, time))
        if "release" in payload:
            releases.append(Release(*payload.pop("release")))
        own = VenueFacts(**payload)
        if own.accept_from is not None:
            lines.setdefault(own.scale, set()).add(own.accept_from)
        for name, value in own.model_dump(exclude_defaults=True).items():
            stated.setdefault(name, set()).add(value)
    recorded = {name: min(values) for name, values in stated.items()}
    recorded["form"] = form
    # A line between reject and accept means something only on the scale that came with it.
    recorded.pop("accept_from", None)
    if on_this_scale := lines.get(recorded.get("scale", ())) or lines.get(()):
        recorded["accept_from"] = min(on_this_scale)
    if "scale" in invitation:
        stated.setdefault("scale", set()).add(invitation["scale"])
    is_demo = venue.startswith("demo2")
    demo = {"synthetic": True, "double_blind": True} if is_demo else {}
    facts = describe(venue, settings, [demo, recorded, invitation])
    release = _first_release(releases, facts)
    facts = facts.model_copy(update=_dates(facts, observed, release))
    conflicts = {name: getattr(facts, name) for name, values in stated.items() if len(values) > 1}
    return Resolved(facts, conflicts, accepted_list, observed, release)


def _first_release(seen: Iterable[Release], facts: VenueFacts) -> Release | None:
    """Join what several sweeps saw of one bulk edit, and drop it if the stated dates forbid it."""
    release = None
    for part in sorted(seen):
        if release is None:
            release = part
        elif part.start <= release.end + _AN_HOUR:
            release = Release(release.start, max(release.end, part.end))
    planned = facts.review or facts.discussion
    if release and planned and moment(release.start) > planned + _LONGEST_SLIP:
        return None
    if release and facts.decision and moment(release.end) >= facts.decision:
        return None
    return release


def _dates(facts: VenueFacts, observed: Mapping[str, int], release: Release | None) -> Dates:
    """Return the stated dates, moved to fit the release, and the observed ones where none is."""
    dates: Dates = {phase: getattr(facts, phase) for phase in PHASE_STARTS}
    if release:
        start, end = moment(release.start), release.end
        dates["review"] = min(facts.review or start, start)
        if not facts.discussion or facts.discussion < moment(end):
            dates["discussion"] = None
            observed = {**observed, "discussion": max(observed.get("discussion", end), end)}
    for at, phase in enumerate(PHASE_STARTS):
        if phase in observed and not dates[phase]:
            before = filter(None, (dates[earlier] for earlier in PHASE_STARTS[:at]))
            after = filter(None, (dates[later] for later in PHASE_STARTS[at:]))
            dates[phase] = min([max([moment(observed[phase]), *before]), *after])
    return dates
