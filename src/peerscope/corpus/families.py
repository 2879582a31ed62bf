"""What is described of a venue before any of it is recorded: by peerscope, and by the user."""

from collections.abc import Iterable, Mapping
from functools import cache
from itertools import combinations
from typing import Any

from peerscope.core.config import overlaid
from peerscope.core.digests import fingerprint
from peerscope.core.errors import InputError
from peerscope.core.settings import Settings
from peerscope.core.venue_facts import PHASE_STARTS, VenueFamily, VenueYear
from peerscope.corpus.shipped import shipped_toml
from peerscope.corpus.venues import family_of, parse_venue, venue_name, year_of

Layer = Mapping[str, Any]
"""The keys of `VenueYear` that one origin states."""

_OF_ONE_SCALE = ("accept_from", "rating_labels", "rating_counts")


@cache
def shipped_families() -> dict[str, VenueFamily]:
    return {name: VenueFamily(**family) for name, family in shipped_toml("families").items()}


def described_venues(settings: Settings) -> list[str]:
    """Return the short name of every venue that a family or the settings describe."""
    families = [*shipped_families().items(), *settings.families.items()]
    names = {f"{name}{year}" for name, family in families for year in family.years}
    return sorted(names | set(map(venue_name, settings.venues)))


def describe(venue: str, settings: Settings, recorded: Iterable[Layer] = ()) -> VenueYear:
    """Return a venue's dates, scale, form and format rules. What nobody states is left empty.

    The user's settings stand over what the record states (`recorded`), and that over the families
    that ship with peerscope.
    """
    merged: dict[str, Any] = {}
    for layer in (
        *_family_layers(shipped_families(), venue),
        *recorded,
        *_configured(venue, settings),
    ):
        merged = overlaid(_still_true(merged, layer), layer)
    return VenueYear.parse(merged, f"The facts of {venue}")


def description_fingerprint(venue: str, settings: Settings) -> str:
    """Return a value that changes whenever the shipped families or the settings of a venue do."""
    return fingerprint(
        repr([_family_layers(shipped_families(), venue), _configured(venue, settings)])
    )


def _still_true(below: Layer, above: Layer) -> Layer:
    """Drop what belongs to a scale that `above` replaces, and dates that its dates contradict."""
    outdated: set[str] = set()
    if below.get("scale") and above.get("scale", below["scale"]) != below["scale"]:
        outdated.update(_OF_ONE_SCALE)
    for first, second in combinations(PHASE_STARTS, 2):
        if below.get(first) and above.get(second) and below[first] > above[second]:
            outdated.add(first)
        if above.get(first) and below.get(second) and above[first] > below[second]:
            outdated.add(second)
    return {key: value for key, value in below.items() if key not in outdated}


def _configured(venue: str, settings: Settings) -> list[Layer]:
    """Return what the settings state of a venue, under `families` and then under `venues`."""
    for name, family in settings.families.items():
        pattern = family.group or f"{name}/{{year}}"
        if (
            "{year}" not in pattern
            or parse_venue(pattern.replace("{year}", "2000")) != name + "2000"
        ):
            raise InputError(
                f"peerscope.toml: the group of the family '{name}' must have that name just "
                f"before {{year}}, like {name.upper()}.cc/{{year}}/Conference. It is '{pattern}'."
            )
    by_name = (year for name, year in settings.venues.items() if venue_name(name) == venue)
    stated = [year.model_dump(exclude_unset=True) for year in by_name]
    return [*_family_layers(settings.families, venue), *stated]


def _family_layers(families: Mapping[str, VenueFamily], venue: str) -> list[Layer]:
    """A track, such as a workshop, shares only its family's `every_year`."""
    name, year = family_of(venue), year_of(venue)
    if not (family := families.get(name)):
        return []
    layers: list[Layer] = [family.every_year.model_dump(exclude_unset=True)]
    if venue in (name, f"{name}{year}"):
        if family.group:
            layers.append({"group": family.group.replace("{year}", str(year))})
        if family.blind_since and year >= family.blind_since:
            layers.append({"double_blind": True})
        if year in family.years:
            layers.append(family.years[year].model_dump(exclude_unset=True))
    return layers


def group_id(spelling: str, settings: Settings) -> str:
    """Return OpenReview's id of a venue. A short name will do only for a described family."""
    name = venue_name(spelling)
    if group := describe(name, settings).group:
        return group
    if "/" not in spelling:
        raise InputError(
            f"Give the whole id of {name}, as in the address of its page on OpenReview: "
            "ICLR.cc/2025/Workshop/Name."
        )
    return spelling.strip().rstrip("/")


def why_frozen(venue: str) -> str:
    because = describe(venue, Settings()).frozen_because or "its facts say `scores_frozen`"
    return (
        f"The scores of {venue} were frozen: {because}. An unchanged rating there says nothing "
        "about the rebuttal."
    )


def require_changeable_scores(venues: Iterable[str], settings: Settings) -> None:
    """Refuse a venue whose scores were frozen, even before any of it is recorded."""
    for venue in venues:
        if describe(venue, settings).scores_frozen:
            raise InputError(why_frozen(venue))
