"""The types in the record (the store of raw data): sightings, sources, batches and sweeps."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

Payload = dict[str, Any]
UNNAMED = "unnamed"
ALL_ACCEPTED = "all_accepted"
"""The payload key that marks a source as listing all of a venue's accepted papers."""


class Kind(StrEnum):
    """A `Kind` says what a sighting's payload is."""

    NOTE = "note"
    """An OpenReview submission, review or comment, without its modification time and `details`."""
    REVISION = "revision"
    """An earlier state of a note: a reference on API v1, an edit on v2."""
    ROW = "row"
    """An imported table's row about a paper: its raw cells, keyed by role, such as `title`."""
    SCORES = "scores"
    """A paper's ratings at one date."""
    FILE = "file"
    """The hash and format of a paper's PDF or text; if crawled, its note's `pdf` field."""
    VENUE = "venue"
    """A venue's dates, rating scale and names."""


@dataclass(frozen=True, slots=True)
class SourceInfo:
    """A `SourceInfo` names the source of a sighting, with its origin and licence for credit."""

    name: str = UNNAMED
    origin: str = ""
    licence: str = ""


@dataclass(frozen=True, slots=True)
class Sighting:
    """A `Sighting` says that a source showed this version of an item.

    Times are milliseconds since 1970 in UTC. They come from the source or the user, never
    from the clock of the import.
    """

    kind: Kind
    payload: Payload
    source: SourceInfo
    venue: str
    paper: str
    """The paper's OpenReview id, a hash of its title, or empty for facts about the venue."""
    item: str
    """The id of the note that the payload holds or rates, or else the same as `paper`."""
    written_at: int | None = None
    seen_at: int | None = None
    stated_phase: str | None = None


@dataclass(frozen=True)
class BatchInfo:
    """A `BatchInfo` describes one batch in the record, such as an import or a step of a crawl."""

    id: int
    description: str
    added_at: int
    retracted: bool
    sightings: int
    venues: tuple[str, ...]


@dataclass(frozen=True)
class Sweep:
    """A `Sweep` is a complete crawl: the ids of all notes and papers a venue showed at one time."""

    swept_at: int
    notes: frozenset[str]
    papers: frozenset[str]
