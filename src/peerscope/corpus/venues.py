"""The names of venues, and their spellings."""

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
    """The short name of `iclr2025`, `ICLR 2025` or `ICLR.cc/2025/Conference`; None for others."""
    text = spelling.strip().lower().rstrip("/")
    if text in journals():
        return text
    if "/" not in text:
        short = _SHORT.fullmatch(text)
        return "".join(short.groups()) if short else None
    parts = [re.sub(r"[^a-z0-9_.]+", "_", part) for part in text.split("/")]
    at = next((i for i, part in enumerate(parts) if i and _YEAR.fullmatch(part)), None)
    if at is None:
        return None
    family = re.sub(r"[^a-z]", "", parts[at - 1].split(".")[0])
    track = [part.replace(".", "_") for part in parts[at + 1 :] if part not in ("conference", "")]
    return "-".join([family + parts[at], *track]) if family else None


def venue_name(spelling: str) -> str:
    """As `parse_venue`, for a spelling that must be a venue."""
    if name := parse_venue(spelling):
        return name
    raise InputError(
        f"'{spelling}' is not a venue. Spell it like iclr2025 or ICLR.cc/2025/Conference."
    )


def among_held(spellings: Iterable[str], held: Collection[str]) -> list[str]:
    """The short names, sorted. Each must be one of the venues that the workspace holds."""
    names = sorted(set(map(venue_name, spellings)))
    if absent := [name for name in names if name not in held]:
        holds = ", ".join(held) or "nothing yet"
        raise InputError(f"The workspace has no {', '.join(absent)}. It holds: {holds}.")
    return names


def _validated(spelling: str) -> str:
    try:
        return venue_name(spelling)
    except InputError as error:
        raise ValueError(str(error)) from None


def _separated(value: Any) -> Any:
    return [part for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Venue = Annotated[str, AfterValidator(_validated)]
"""A field of a config that takes any spelling, and holds the short name."""
Venues = Annotated[
    tuple[Venue, ...], BeforeValidator(_separated), AfterValidator(lambda v: tuple(sorted(set(v))))
]
"""As `Venue`, from a list or from names separated by commas."""


def venue_of_invitation(invitation: str) -> str | None:
    group, _, rest = invitation.partition("/-/")
    # 2014 names the track after the dash: ICLR.cc/2014/-/submission/workshop/review.
    track = "/workshop" if rest.startswith("submission/workshop/") else ""
    return _venue_of_group(_PER_PAPER.sub("", group) + track)


_venue_of_group = lru_cache(maxsize=256)(parse_venue)


def venue_in(text: str, families: Collection[str]) -> str | None:
    """Return the one venue of these families in a file name or a label like `ICLR 2026 Poster`."""
    found = {name + year for name, year in _WORD_AND_YEAR.findall(text.lower()) if name in families}
    return found.pop() if len(found) == 1 and "workshop" not in text.lower() else None


def family_in(text: str, families: Collection[str]) -> str | None:
    """Return the one of these families that a text mentions, with or without a year."""
    found = {word for word in re.findall("[a-z]+", text.lower()) if word in families}
    return found.pop() if len(found) == 1 else None


def year_of(venue: str) -> int:
    """Return the year in a short name, or 0 for a journal."""
    year = _YEAR.search(venue)
    return int(year[0]) if year else 0


def family_of(venue: str) -> str:
    """Return the letters that a short name starts with: `iclr` for `iclr2025-workshop-x`."""
    return _YEAR.split(venue)[0]
