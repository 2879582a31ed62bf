"""Venue descriptions, merged from built-in families (conference series) and user settings."""

from collections.abc import Iterable, Mapping
from functools import cache
from itertools import combinations
from typing import Any

from peerscope.core.config import deep_merge
from peerscope.core.digests import fingerprint
from peerscope.core.errors import InputError
from peerscope.core.settings import Settings
from peerscope.core.shipped import read_families
from peerscope.core.venue_facts import PHASE_STARTS, VenueFamily, VenueYear
from peerscope.corpus.venues import get_family, get_year, parse_venue, venue_name

Layer = Mapping[str, Any]
"""A layer holds the fields of `VenueYear` that one source states. Later layers take priority."""

_SCALE_DEPENDENT = ("accept_from", "rating_labels", "rating_counts", "mean_rating_counts")


@cache
def shipped_families() -> dict[str, VenueFamily]:
    return {name: VenueFamily(**family) for name, family in read_families().items()}


def family_names(settings: Settings) -> set[str]:
    """Return the name of every family that peerscope or the settings know, such as `iclr`."""
    return {*settings.families, *map(get_family, described_venues(settings)), *shipped_families()}


def described_venues(settings: Settings) -> list[str]:
    """Return the short name of every venue that a family or the settings describe."""
    families = [*shipped_families().items(), *settings.families.items()]
    names = {f"{name}{year}" for name, family in families for year in family.years}
    return sorted(names | {name for name, _ in _settings_venues(settings)})


@cache
def latest_rating_counts(scale: tuple[float, ...], accept_from: float) -> Mapping[float, int]:
    """Return pre-rebuttal rating counts of the last ICLR with this scale and threshold, or {}."""
    for _, year in sorted(shipped_families()["iclr"].years.items(), reverse=True):
        if year.rating_counts and (year.scale, year.accept_from) == (scale, accept_from):
            return year.rating_counts
    return {}


def describe_venue(venue: str, settings: Settings, recorded: Iterable[Layer] = ()) -> VenueYear:
    """Return a venue's dates, scale, form and format rules. Unknown values are left empty.

    The user's settings override the record's layers (`recorded`), which override shipped families.
    """
    merged: dict[str, Any] = {}
    configured = _settings_layers(venue, settings)
    for layer in (*_family_layers(shipped_families(), venue), *recorded, *configured):
        merged = deep_merge(_drop_contradicted(merged, layer), layer)
    origin = ", with those in peerscope.toml" if configured else ""
    return VenueYear.parse(merged, f"The facts of {venue}{origin}")


def description_fingerprint(venue: str, settings: Settings) -> str:
    """Return a value that changes whenever the shipped families or the settings of a venue do."""
    layers = [_family_layers(shipped_families(), venue), _settings_layers(venue, settings)]
    return fingerprint(repr(layers))


def _drop_contradicted(base: Layer, override: Layer) -> Layer:
    """If `override` changes the scale, drop the old scale's fields. Drop dates now out of order."""
    outdated: set[str] = set()
    if base.get("scale") and override.get("scale", base["scale"]) != base["scale"]:
        outdated.update(_SCALE_DEPENDENT)
    for first, second in combinations(PHASE_STARTS, 2):
        if base.get(first) and override.get(second) and base[first] > override[second]:
            outdated.add(first)
        if override.get(first) and base.get(second) and override[first] > base[second]:
            outdated.add(second)
    return {key: value for key, value in base.items() if key not in outdated}


def _settings_layers(venue: str, settings: Settings) -> list[Layer]:
    """Return what the settings state of a venue, under `families` and then under `venues`."""
    for name, family in settings.families.items():
        _check_group(family.group, name)
        for year, facts in family.years.items():
            _check_group(facts.group, name, year)
    by_name = (facts for name, facts in _settings_venues(settings) if name == venue)
    stated = [facts.model_dump(exclude_unset=True) for facts in by_name]
    return [*_family_layers(settings.families, venue), *stated]


def _check_group(group: str | None, family: str, year: int | None = None) -> None:
    """Raise if the OpenReview id `group` would file its data under another family or year."""
    if group is None or group.lower() == family:  # A journal's group is its name.
        return
    sample_year = str(year or 2000)
    if not (parse_venue(group.replace("{year}", sample_year)) or "").startswith(
        family + sample_year
    ):
        raise InputError(
            f"peerscope.toml: the group of the family '{family}' must have that name just before "
            f"the year, like {family.upper()}.cc/{year or '{year}'}/Conference, or be "
            f"{family.upper()} alone for a journal. It is '{group}'."
        )


def _settings_venues(settings: Settings) -> list[tuple[str, VenueYear]]:
    """Return the settings' `venues` with their short names, which two spellings may share."""
    try:
        return [(venue_name(spelling), facts) for spelling, facts in settings.venues.items()]
    except InputError as error:
        raise InputError(f"peerscope.toml, under [venues]: {error}") from None


def _family_layers(families: Mapping[str, VenueFamily], venue: str) -> list[Layer]:
    """Return a venue's layers. A side track, such as a workshop, gets only `every_year`."""
    name, year = get_family(venue), get_year(venue)
    if not (family := families.get(name)):
        return []
    layers: list[Layer] = [family.every_year.model_dump(exclude_unset=True)]
    year_facts = family.years.get(year)
    group = ((year_facts and year_facts.group) or family.group or "").replace("{year}", str(year))
    if venue in (name, f"{name}{year}", parse_venue(group)):
        if family.blind_since and year >= family.blind_since:
            layers.append({"double_blind": True})
        if year_facts:
            layers.append(year_facts.model_dump(exclude_unset=True))
        if group:
            layers.append({"group": group})
    return layers


def group_id(spelling: str, settings: Settings) -> str:
    """Return a venue's OpenReview id. A short name works only if its family is described."""
    name = venue_name(spelling)
    if group := describe_venue(name, settings).group:
        return group
    if "/" not in spelling:
        raise InputError(
            f"Give the whole id of {name}, as in the address of its page on OpenReview: "
            "ICLR.cc/2025/Workshop/Name."
        )
    return spelling.strip().rstrip("/")


def why_frozen(venue: str, settings: Settings) -> str:
    because = describe_venue(venue, settings).frozen_because or "its facts say `scores_frozen`"
    return (
        f"The scores of {venue} were frozen: {because}. An unchanged rating there says nothing "
        "about the rebuttal."
    )


def require_changeable_scores(venues: Iterable[str], settings: Settings) -> None:
    """Refuse a venue whose scores were frozen, even before any of it is recorded."""
    for venue in venues:
        if describe_venue(venue, settings).scores_frozen:
            raise InputError(why_frozen(venue, settings))
