"""Venue names, and what is known of each ICLR cycle."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from peerscope.core.errors import InputError
from peerscope.core.settings import VenueFacts

_SHORT = re.compile(r"([a-z]+)[ _-]?((?:19|20)\d\d)((?:-[a-z0-9_]+)*)")
_IN_FILE_NAME = re.compile(r"(?<![a-z])(iclr|neurips|icml|colm)[ _-]?(20\d\d)(?!\d)")
_YEAR = re.compile(r"(?:19|20)\d\d")
_PER_PAPER = re.compile(r"/(?:Paper|Submission)\d+$", re.IGNORECASE)
_GROUP_ROOTS = {
    "iclr": "ICLR.cc",
    "neurips": "NeurIPS.cc",
    "icml": "ICML.cc",
    "colm": "colmweb.org/COLM",
}

_TEN_POINTS = tuple(range(1, 11))
_SIX_POINTS = (1, 3, 5, 6, 8, 10)
# Starts of review, discussion and decision. Discussion starts once the bulk edit that releases
# the reviews is over. docs/record.md says where the dates come from.
_ICLR = {
    2017: ("2016-11-28", "2016-12-22", "2017-02-06", _TEN_POINTS),
    2018: ("2017-11-27", "2017-12-05", "2018-01-29", _TEN_POINTS),
    2019: ("2018-11-05", "2018-11-07", "2018-12-21", _TEN_POINTS),
    2020: ("2019-11-05", "2019-11-06", "2019-12-19", (1, 3, 6, 8)),
    2021: ("2020-11-10", "2020-11-11", "2021-01-12", _TEN_POINTS),
    2022: ("2021-11-08", "2021-11-10", "2022-01-20", _SIX_POINTS),
    2023: ("2022-11-04", "2022-11-06", "2023-01-20", _SIX_POINTS),
    2024: ("2023-11-10", "2023-11-11", "2024-01-15", _SIX_POINTS),
    2025: ("2024-11-12", "2024-11-14", "2025-01-22", _SIX_POINTS),
    2026: ("2025-11-11", "2025-11-13", "2026-01-22", (0, 2, 4, 6, 8, 10)),
}
FROZEN_BECAUSE = {
    "iclr2026": "after reviewers' identities leaked on 27 November 2025, ICLR put every review "
    "back to its state before the discussion"
}
KNOWN_FACTS = {
    f"iclr{year}": VenueFacts.model_validate(
        dict(zip(("review", "discussion", "decision", "scale"), facts, strict=True))
        | {"scores_frozen": f"iclr{year}" in FROZEN_BECAUSE}
    )
    for year, facts in _ICLR.items()
}


def parse_venue(spelling: str) -> str | None:
    """The short name of `iclr2025`, `ICLR 2025` or `ICLR.cc/2025/Conference`; None for others."""
    text = spelling.strip().lower().rstrip("/")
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


def group_id(spelling: str) -> str:
    """OpenReview's id of a venue. A short name will do only for a few well-known conferences."""
    name = venue_name(spelling)
    if name == "iclr2017":
        return "ICLR.cc/2017/conference"
    if root := _GROUP_ROOTS.get(name[:-4]):
        return f"{root}/{name[-4:]}/Conference"
    if "/" not in spelling:
        raise InputError(
            f"Give the whole id of {name}, as in the address of its page on OpenReview: "
            "ICLR.cc/2025/Workshop/Name."
        )
    return spelling.strip().rstrip("/")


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


def venue_in(text: str) -> str | None:
    """The one conference that a file name or a label such as `ICLR 2026 Poster` mentions."""
    found = {"".join(match) for match in _IN_FILE_NAME.findall(text.lower())}
    return found.pop() if len(found) == 1 and "workshop" not in text.lower() else None


def year_of(venue: str) -> int:
    return int(_YEAR.findall(venue)[0])
