"""Resolving a venue's dates, scale and review form from settings, raw data and built-in facts."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from peerscope.core.clock import from_milliseconds
from peerscope.core.config import deep_merge
from peerscope.core.settings import Settings
from peerscope.core.venue_facts import PHASE_STARTS, Form, VenueFacts, VenueYear
from peerscope.corpus.families import describe_venue
from peerscope.corpus.record.entries import ALL_ACCEPTED
from peerscope.corpus.record.snapshot import Snapshot

_HOUR_MS = 3600 * 1000
_MAX_RELEASE_DELAY = dt.timedelta(days=14)
"""A release later than this after the stated date is ignored: it may follow private discussion."""
Dates = dict[str, dt.datetime | None]


class Release(NamedTuple):
    """A `Release` holds the start and end, in ms, of the bulk edit that made reviews public."""

    start: int
    end: int


@dataclass(frozen=True)
class ResolvedFacts:
    """`ResolvedFacts` holds a venue's facts, with the evidence that the record has for them."""

    facts: VenueYear
    conflicts: dict[str, object]
    """The value chosen for each fact on which the record's sources conflict."""
    accepted_list: str | None
    """The name of a source that lists every accepted paper."""
    observed: dict[str, int]
    """The times at which the first crawled review, rebuttal and decision were written."""
    release: Release | None


def venue_facts(snapshot: Snapshot, venue: str, settings: Settings) -> ResolvedFacts:
    """Return a venue's description, combined with what manifests and crawls put in the record.

    The latest review invitation (OpenReview's form definition) overrides an import manifest. A
    missing date is taken from complete crawls: the release of the reviews, or else when the first
    review, rebuttal or decision was written, which errs toward lateness.
    """
    stated: dict[str, set[Any]] = {}
    observed: dict[str, int] = {}
    releases: list[Release] = []
    form: dict[str, Any] = {}
    invitation: dict[str, Any] = {}
    thresholds: dict[tuple[float, ...], set[float]] = {}
    accepted_list = None
    sightings = snapshot.sightings(venue, papers=[""])
    for sighting in sorted(sightings, key=lambda s: (s.seen_at or 0, str(s.payload))):
        payload = dict(sighting.payload)
        if payload.pop(ALL_ACCEPTED, False):
            accepted_list = sighting.source.name
        if payload.pop("invitation", None):
            invitation = VenueYear(**payload).model_dump(exclude_defaults=True)
            continue
        form = deep_merge(form, Form(**payload.pop("form", {})).model_dump(exclude_defaults=True))
        for phase, time in payload.pop("observed", {}).items():
            observed[phase] = min(time, observed.get(phase, time))
        if "release" in payload:
            releases.append(Release(*payload.pop("release")))
        sighted = VenueFacts(**payload)
        if sighted.accept_from is not None:
            thresholds.setdefault(sighted.scale, set()).add(sighted.accept_from)
        for name, value in sighted.model_dump(exclude_defaults=True).items():
            stated.setdefault(name, set()).add(value)
    recorded = {name: min(values) for name, values in stated.items()}
    recorded["form"] = form
    # An acceptance threshold means something only on the scale that came with it.
    recorded.pop("accept_from", None)
    if on_this_scale := thresholds.get(recorded.get("scale", ())) or thresholds.get(()):
        recorded["accept_from"] = min(on_this_scale)
    if "scale" in invitation:
        stated.setdefault("scale", set()).add(invitation["scale"])
    demo = {"synthetic": True, "double_blind": True} if venue.startswith("demo2") else {}
    facts = describe_venue(venue, settings, [demo, recorded, invitation])
    release = _first_release(releases, facts)
    facts = facts.model_copy(update=_resolve_dates(facts, observed, release))
    conflicts = {name: getattr(facts, name) for name, values in stated.items() if len(values) > 1}
    return ResolvedFacts(facts, conflicts, accepted_list, observed, release)


def _first_release(releases: Iterable[Release], facts: VenueFacts) -> Release | None:
    """Merge crawls' intervals of the first release. Return None if stated dates rule it out."""
    release = None
    for part in sorted(releases):
        if release is None:
            release = part
        elif part.start <= release.end + _HOUR_MS:
            release = Release(release.start, max(release.end, part.end))
    planned = facts.review or facts.discussion
    if release and planned and from_milliseconds(release.start) > planned + _MAX_RELEASE_DELAY:
        return None
    if release and facts.decision and from_milliseconds(release.end) >= facts.decision:
        return None
    return release


def _resolve_dates(facts: VenueFacts, observed: dict[str, int], release: Release | None) -> Dates:
    """Return the stated phase dates, adjusted to the release. Observed dates fill any gaps."""
    dates: Dates = {phase: getattr(facts, phase) for phase in PHASE_STARTS}
    if release:
        start, end = from_milliseconds(release.start), release.end
        dates["review"] = min(facts.review or start, start)
        if not facts.discussion or facts.discussion < from_milliseconds(end):
            dates["discussion"] = None
            observed = {**observed, "discussion": max(observed.get("discussion", end), end)}
    for index, phase in enumerate(PHASE_STARTS):
        if phase in observed and not dates[phase]:
            before = filter(None, (dates[earlier] for earlier in PHASE_STARTS[:index]))
            after = filter(None, (dates[later] for later in PHASE_STARTS[index:]))
            dates[phase] = min([max([from_milliseconds(observed[phase]), *before]), *after])
    return dates
