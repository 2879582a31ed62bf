"""The plan for erasing a paper, review or comment, and the search for its traces in text."""

import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import orjson

from peerscope.core import atomic
from peerscope.corpus.derive.venue import known_titles
from peerscope.corpus.record.entries import Kind
from peerscope.corpus.record.snapshot import Snapshot
from peerscope.corpus.titles import title_key

ERASED = "(erased)"
_DISTINCTIVE_ID = re.compile(r"(?=.*[A-Za-z])(?=.*\d|.+[A-Z]).{6,}")
_MIN_TITLE_LENGTH = 20


@dataclass
class ErasurePlan:
    """An `ErasurePlan` lists what to erase. It is saved first, so that an erasure can resume."""

    item: str
    names: dict[str, list[str]] = field(default_factory=dict)
    """For each venue, the id and the title keys under which the record holds the item."""
    ids: list[str] = field(default_factory=list)
    """The ids of the item and of any replies to a paper, and their codes in labelling sheets."""
    papers: list[str] = field(default_factory=list)
    """The item's id if it is a paper, or else the id of the paper that it belongs to."""
    titles: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)

    @classmethod
    def for_item(cls, snapshot: Snapshot, item: str) -> Self:
        names, ids, titles, files = {}, {item}, set[str](), set[str]()
        locations = snapshot.locate_item(item)
        for venue in {venue for venue, _ in locations}:
            sightings = list(snapshot.sightings(venue, papers=[item], retracted_too=True))
            titles |= (venue_titles := known_titles(sightings))
            names[venue] = sorted({item, *map(title_key, venue_titles)})
            for sighting in snapshot.sightings(venue, papers=names[venue], retracted_too=True):
                ids.add(sighting.item)
                if sighting.kind == Kind.FILE:
                    files.add(sighting.payload["sha256"])
        papers = sorted({paper for _, paper in locations} or {item})
        return cls(item, names, sorted(ids), papers, sorted(titles), sorted(files))

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(**orjson.loads(path.read_bytes()))

    def write(self, path: Path) -> None:
        atomic.write_bytes(path, orjson.dumps(asdict(self)), durable=True)


class Traces:
    """`Traces` finds an erased item's ids and titles in text.

    A common id such as `12` or `draft` matches only in id fields, a distinctive id anywhere.
    """

    def __init__(self, plan: ErasurePlan) -> None:
        self.ids = frozenset(plan.ids)
        self._distinctive_ids = [id_ for id_ in plan.ids if _DISTINCTIVE_ID.fullmatch(id_)]
        self.titles = [title for title in plan.titles if len(title) >= _MIN_TITLE_LENGTH]
        any_id = "|".join(map(re.escape, self._distinctive_ids))
        self._pattern = re.compile(rf"(?<![A-Za-z0-9])(?:{any_id})(?![A-Za-z0-9])")

    def scrub(self, text: str) -> str:
        """Return the text without the ids. A title stays, since another paper may share it."""
        has_id = any(id_ in text for id_ in self._distinctive_ids)
        return self._pattern.sub(ERASED, text) if has_id else text

    def needles(self, *, with_titles: bool = False) -> list[bytes]:
        """Return the byte strings to search files for: distinctive ids, and titles if asked for."""
        titles = self.titles if with_titles else []
        return [text.encode() for text in (*self._distinctive_ids, *titles)]
