"""Parsing the spellings of a venue into its short name, such as `iclr2025`."""

import re
from collections.abc import Collection, Iterable
from functools import cache, lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from peerscope.core.errors import InputError
from peerscope.core.shipped import read_families

_SHORT = re.compile(r"([a-z]+)[ _-]?((?:19|20)\d\d)((?:-[a-z0-9_]+)*)")
_WORD_AND_YEAR = re.compile(r"([a-z]+)[ _-]?(20\d\d)(?!\d)")
_YEAR = re.compile(r"(?:19|20)\d\d")
_PER_PAPER = re.compile(r"/(?:Paper|Submission)\d+$", re.IGNORECASE)


@cache
def journals() -> frozenset[str]:
    """Return the names of the venues that have no years, such as `tmlr`."""
    families = read_families().items()
    return frozenset(name for name, f in families if "{year}" not in f.get("group", "{year}"))


def parse_venue(spelling: str) -> str | None:
    """Return the short name of `ICLR 2025` or `ICLR.cc/2025/Conference`, or None if invalid."""
    text = spelling.strip().lower().rstrip("/")
    if text in journals():
        return text
    if "/" not in text:
        short = _SHORT.fullmatch(text)
        return "".join(short.groups()) if short else None
    parts = [re.sub(r"[^a-z0-9_.]+", "_", part) for part in text.split("/")]
    year_at = next((i for i, part in enumerate(parts) if i and _YEAR.fullmatch(part)), None)
    if year_at is None:
        return None
    family = re.sub(r"[^a-z]", "", parts[year_at - 1].split(".")[0])
    track = [
        part.replace(".", "_") for part in parts[year_at + 1 :] if part not in ("conference", "")
    ]
    return "-".join([family + parts[year_at], *track]) if family else None


def venue_name(spelling: str) -> str:
    """Return a venue's short name as `parse_venue` does, but raise if it is invalid."""
    if name := parse_venue(spelling):
        return name
    raise InputError(
        f"'{spelling}' is not a venue. Spell it like iclr2025 or ICLR.cc/2025/Conference."
    )


def require_venues(spellings: Iterable[str], available: Collection[str]) -> list[str]:
    """Return the sorted short names of the venues, or raise if one is not `available`."""
    names = sorted(set(map(venue_name, spellings)))
    if absent := [name for name in names if name not in available]:
        listing = ", ".join(available) or "nothing yet"
        raise InputError(f"The workspace has no {', '.join(absent)}. It holds: {listing}.")
    return names


def _validate_venue(spelling: str) -> str:
    try:
        return venue_name(spelling)
    except InputError as error:
        raise ValueError(str(error)) from None


def _split_commas(value: Any) -> Any:
    return [part for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Venue = Annotated[str, AfterValidator(_validate_venue)]
"""The type of a config field that takes any spelling, and holds the short name."""
Venues = Annotated[
    tuple[Venue, ...],
    BeforeValidator(_split_commas),
    AfterValidator(lambda v: tuple(sorted(set(v)))),
]
"""The type of a config field of venues, given as a list or separated by commas."""


def parse_invitation_venue(invitation: str) -> str | None:
    group, _, rest = invitation.partition("/-/")
    # 2014 names the track after the dash: ICLR.cc/2014/-/submission/workshop/review.
    track = "/workshop" if rest.startswith("submission/workshop/") else ""
    return _parse_group(_PER_PAPER.sub("", group) + track)


_parse_group = lru_cache(maxsize=256)(parse_venue)


def find_venue(text: str, families: Collection[str]) -> str | None:
    """Return the only venue of these series (`families`) in a text like `ICLR 2026 Poster`."""
    names = {name + year for name, year in _WORD_AND_YEAR.findall(text.lower()) if name in families}
    return names.pop() if len(names) == 1 and "workshop" not in text.lower() else None


def find_family(text: str, families: Collection[str]) -> str | None:
    """Return the only one of `families` that a text mentions, with or without a year, or None."""
    names = {word for word in re.findall("[a-z]+", text.lower()) if word in families}
    return names.pop() if len(names) == 1 else None


def get_year(venue: str) -> int:
    """Return the year in a short name, or 0 for a journal."""
    year = _YEAR.search(venue)
    return int(year[0]) if year else 0


def get_family(venue: str) -> str:
    """Return a venue's family (its conference series): `iclr` for `iclr2025-workshop-x`."""
    return _YEAR.split(venue)[0]
