"""What is described of a venue before any of it is recorded: by peerscope, and by the user."""

from collections.abc import Iterable, Mapping
from functools import cache
from itertools import combinations
from typing import Any

from peerscope.core.config import overlaid
from peerscope.core.digests import fingerprint
from peerscope.core.errors import InputError
from peerscope.core.settings import Settings
from peerscope.core.shipped import read_families
from peerscope.core.venue_facts import PHASE_STARTS, VenueFamily, VenueYear
from peerscope.corpus.venues import family_of, parse_venue, venue_name, year_of

Layer = Mapping[str, Any]
"""The keys of `VenueYear` that one origin states."""

_OF_ONE_SCALE = ("accept_from", "rating_labels", "rating_counts", "mean_rating_counts")


@cache
def shipped_families() -> dict[str, VenueFamily]:
    return {name: VenueFamily(**family) for name, family in read_families().items()}


def family_names(settings: Settings) -> set[str]:
    """Return the name of every family that peerscope or the settings know, such as `iclr`."""
    return {*settings.families, *map(family_of, described_venues(settings)), *shipped_families()}


def described_venues(settings: Settings) -> list[str]:
    """Return the short name of every venue that a family or the settings describe."""
    families = [*shipped_families().items(), *settings.families.items()]
    names = {f"{name}{year}" for name, family in families for year in family.years}
    return sorted(names | {name for name, _ in _single_venues(settings)})


@cache
def latest_rating_counts(scale: tuple[float, ...], accept_from: float) -> Mapping[float, int]:
    """Return the counts of first ratings in ICLR's last year with this scale and line, if any."""
    for _, year in sorted(shipped_families()["iclr"].years.items(), reverse=True):
        if year.rating_counts and (year.scale, year.accept_from) == (scale, accept_from):
            return year.rating_counts
    return {}


def describe(venue: str, settings: Settings, recorded: Iterable[Layer] = ()) -> VenueYear:
    """Return a venue's dates, scale, form and format rules. What nobody states is left empty.

    The user's settings stand over what the record states (`recorded`), and that over the families
    that ship with peerscope.
    """
    merged: dict[str, Any] = {}
    configured = _configured(venue, settings)
    for layer in (*_family_layers(shipped_families(), venue), *recorded, *configured):
        merged = overlaid(_still_true(merged, layer), layer)
    origin = ", with those in peerscope.toml" if configured else ""
    return VenueYear.parse(merged, f"The facts of {venue}{origin}")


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
        _check_group(family.group, name)
        for year, facts in family.years.items():
            _check_group(facts.group, name, year)
    by_name = (facts for name, facts in _single_venues(settings) if name == venue)
    stated = [facts.model_dump(exclude_unset=True) for facts in by_name]
    return [*_family_layers(settings.families, venue), *stated]


def _check_group(group: str | None, family: str, year: int | None = None) -> None:
    """Refuse a group whose notes would be recorded under another family or another year."""
    if group is None or group.lower() == family:  # A journal's group is its name.
        return
    some_year = str(year or 2000)
    if not (parse_venue(group.replace("{year}", some_year)) or "").startswith(family + some_year):
        raise InputError(
            f"peerscope.toml: the group of the family '{family}' must have that name just before "
            f"the year, like {family.upper()}.cc/{year or '{year}'}/Conference, or be "
            f"{family.upper()} alone for a journal. It is '{group}'."
        )


def _single_venues(settings: Settings) -> list[tuple[str, VenueYear]]:
    """Return the settings' `venues` with their short names, which two spellings may share."""
    try:
        return [(venue_name(spelling), facts) for spelling, facts in settings.venues.items()]
    except InputError as error:
        raise InputError(f"peerscope.toml, under [venues]: {error}") from None


def _family_layers(families: Mapping[str, VenueFamily], venue: str) -> list[Layer]:
    """A track that is not the year's group, such as a workshop, shares only `every_year`."""
    name, year = family_of(venue), year_of(venue)
    if not (family := families.get(name)):
        return []
    layers: list[Layer] = [family.every_year.model_dump(exclude_unset=True)]
    of_year = family.years.get(year)
    group = ((of_year and of_year.group) or family.group or "").replace("{year}", str(year))
    if venue in (name, f"{name}{year}", parse_venue(group)):
        if family.blind_since and year >= family.blind_since:
            layers.append({"double_blind": True})
        if of_year:
            layers.append(of_year.model_dump(exclude_unset=True))
        if group:
            layers.append({"group": group})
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


def why_frozen(venue: str, settings: Settings) -> str:
    because = describe(venue, settings).frozen_because or "its facts say `scores_frozen`"
    return (
        f"The scores of {venue} were frozen: {because}. An unchanged rating there says nothing "
        "about the rebuttal."
    )


def require_changeable_scores(venues: Iterable[str], settings: Settings) -> None:
    """Refuse a venue whose scores were frozen, even before any of it is recorded."""
    for venue in venues:
        if describe(venue, settings).scores_frozen:
            raise InputError(why_frozen(venue, settings))
