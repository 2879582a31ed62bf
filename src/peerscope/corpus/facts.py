"""A venue's dates, scale and form, from everything that states them."""

from dataclasses import dataclass
from typing import Any

from peerscope.core.clock import moment
from peerscope.core.config import overlaid
from peerscope.core.settings import Settings
from peerscope.core.venue_facts import PHASE_STARTS, Form, VenueFacts, VenueYear
from peerscope.corpus.families import describe
from peerscope.corpus.record.entries import ALL_ACCEPTED
from peerscope.corpus.record.snapshot import Snapshot


@dataclass(frozen=True)
class Resolved:
    facts: VenueYear
    conflicts: dict[str, object]
    """What was taken, for each fact that two imports state differently."""
    accepted_list: str | None
    """The name of a source that lists every accepted paper."""


def venue_facts(snapshot: Snapshot, venue: str, settings: Settings) -> Resolved:
    """Return what `describe` does, with what manifests and crawls have put in the record.

    A date that nobody states is taken from complete crawls: when the first review, rebuttal
    or decision was written. That is never later than its release, so it errs toward lateness.
    """
    stated: dict[str, set[Any]] = {}
    observed: dict[str, int] = {}
    form: dict[str, Any] = {}
    accepted_list = None
    sightings = snapshot.sightings(venue, papers=[""])
    for sighting in sorted(sightings, key=lambda s: (s.seen_at or 0, str(s.payload))):
        payload = dict(sighting.payload)
        if payload.pop(ALL_ACCEPTED, False):
            accepted_list = sighting.source.name
        form = overlaid(form, Form(**payload.pop("form", {})).model_dump(exclude_defaults=True))
        for phase, time in payload.pop("observed", {}).items():
            observed[phase] = min(time, observed.get(phase, time))
        for name, value in VenueFacts(**payload).model_dump(exclude_defaults=True).items():
            stated.setdefault(name, set()).add(value)
    recorded = {name: min(values) for name, values in stated.items()} | {"form": form}
    is_demo = venue.startswith("demo2")
    demo = {"synthetic": True, "double_blind": True} if is_demo else {}
    facts = describe(venue, settings, [demo, recorded])
    dates = {phase: getattr(facts, phase) for phase in PHASE_STARTS}
    for at, phase in enumerate(PHASE_STARTS):
        if phase in observed and not dates[phase]:
            before = filter(None, (dates[earlier] for earlier in PHASE_STARTS[:at]))
            after = filter(None, (dates[later] for later in PHASE_STARTS[at:]))
            dates[phase] = min([max([moment(observed[phase]), *before]), *after])
    facts = facts.model_copy(update=dates)
    conflicts = {name: getattr(facts, name) for name, values in stated.items() if len(values) > 1}
    return Resolved(facts, conflicts, accepted_list)
