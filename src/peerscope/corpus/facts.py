"""A venue's dates, scale and names, from everything that states them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from peerscope.core.clock import moment
from peerscope.core.errors import InputError
from peerscope.core.settings import Settings, VenueFacts
from peerscope.corpus.documents.cues import ICLR_BLIND_SINCE
from peerscope.corpus.forms import Form
from peerscope.corpus.record.snapshot import Snapshot
from peerscope.corpus.venues import FROZEN_BECAUSE, KNOWN_FACTS, venue_name, year_of

_PHASES = ("review", "discussion", "decision")


@dataclass(frozen=True)
class Resolved:
    facts: VenueFacts
    form: Form
    conflicts: dict[str, object]
    """What was taken, for each fact that two imports state differently."""


def own_facts(settings: Settings, venue: str) -> VenueFacts | None:
    return next((f for name, f in settings.venues.items() if venue_name(name) == venue), None)


def why_frozen(venue: str) -> str:
    because = FROZEN_BECAUSE.get(venue, "its facts say `scores_frozen`")
    return (
        f"The scores of {venue} were frozen: {because}. An unchanged rating there says nothing "
        "about the rebuttal."
    )


def require_changeable_scores(venues: Iterable[str], settings: Settings) -> None:
    """By what is known of a venue even before any of it is recorded."""
    for venue in venues:
        stated = (own_facts(settings, venue), KNOWN_FACTS.get(venue))
        facts = next((f for f in stated if f and "scores_frozen" in f.model_fields_set), None)
        if facts and facts.scores_frozen:
            raise InputError(why_frozen(venue))


def venue_facts(snapshot: Snapshot, venue: str, settings: Settings) -> Resolved:
    """The settings stand over a manifest, and that over what peerscope knows of ICLR.

    A date that none of them gives is taken from complete crawls: when the first review, rebuttal
    or decision was written. That is never later than its release, so it errs toward lateness.
    """
    known = KNOWN_FACTS.get(venue, VenueFacts()).model_dump(exclude_defaults=True)
    stated: dict[str, set[Any]] = {}
    observed: dict[str, int] = {}
    names: list[tuple[str, Any]] = []
    for sighting in snapshot.sightings(venue, papers=[""]):
        payload = dict(sighting.payload)
        names += payload.pop("form", {}).items()
        for phase, time in payload.pop("observed", {}).items():
            observed[phase] = min(time, observed.get(phase, time))
        for name, value in (
            VenueFacts.model_validate(payload).model_dump(exclude_defaults=True).items()
        ):
            stated.setdefault(name, set()).add(value)
    known |= {name: min(values) for name, values in stated.items()}
    if own := own_facts(settings, venue):
        known |= own.model_dump(exclude_unset=True)
    for at, phase in enumerate(_PHASES):
        if phase in observed and not known.get(phase):
            date = moment(observed[phase])
            before, after = (
                [known[p] for p in part if known.get(p)] for part in (_PHASES[:at], _PHASES[at:])
            )
            known[phase] = min([max([date, *before]), *after])
    known.setdefault("synthetic", venue.startswith("demo2"))
    is_blind_iclr = venue[:-4] == "iclr" and year_of(venue) >= ICLR_BLIND_SINCE
    known.setdefault("double_blind", is_blind_iclr or venue.startswith("demo2"))
    return Resolved(
        VenueFacts.parse(known, f"The dates of {venue}"),
        Form.model_validate(dict(sorted(names))),
        {name: known[name] for name, values in stated.items() if len(values) > 1},
    )
