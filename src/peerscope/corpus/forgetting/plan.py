"""What is to be erased. It is saved before the first deletion, so that a kill can't lose it."""

import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import orjson

from peerscope.core import atomic
from peerscope.corpus.derive.venue import titles_in
from peerscope.corpus.record.entries import Kind
from peerscope.corpus.record.snapshot import Snapshot
from peerscope.corpus.titles import title_key

ERASED = "(erased)"
_TELLING_ID = re.compile(r"(?=.*[A-Za-z])(?=.*\d|.+[A-Z]).{6,}")
_TELLING_TITLE = 20


@dataclass
class Plan:
    item: str
    names: dict[str, list[str]] = field(default_factory=dict)
    """For each venue, the id and the title keys under which the record holds the item."""
    ids: list[str] = field(default_factory=list)
    """They are those of the item, of a paper's notes, and their codes in sheets."""
    papers: list[str] = field(default_factory=list)
    """It holds the item, or the paper that the item is a note of."""
    titles: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, snapshot: Snapshot, item: str) -> Self:
        names, ids, titles, files = {}, {item}, set[str](), set[str]()
        owners = snapshot.papers_naming(item)
        for venue in {venue for venue, _ in owners}:
            own = titles_in(list(snapshot.sightings(venue, papers=[item], retracted_too=True)))
            names[venue] = sorted({item, *map(title_key, own)})
            titles |= own
            for sighting in snapshot.sightings(venue, papers=names[venue], retracted_too=True):
                ids.add(sighting.item)
                files.update([sighting.payload["sha256"]] if sighting.kind == Kind.FILE else ())
        papers = sorted({paper for _, paper in owners} or {item})
        return cls(item, names, sorted(ids), papers, sorted(titles), sorted(files))

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(**orjson.loads(path.read_bytes()))

    def write(self, path: Path) -> None:
        atomic.write_bytes(path, orjson.dumps(asdict(self)), durable=True)


class Traces:
    """An id such as `12` or `draft` counts only in a place for ids. Others count in any text."""

    def __init__(self, plan: Plan) -> None:
        self.ids = frozenset(plan.ids)
        self._telling = [own for own in plan.ids if _TELLING_ID.fullmatch(own)]
        self.titles = [title for title in plan.titles if len(title) >= _TELLING_TITLE]
        any_id = "|".join(map(re.escape, self._telling))
        self._pattern = re.compile(rf"(?<![A-Za-z0-9])(?:{any_id})(?![A-Za-z0-9])")

    def scrubbed(self, text: str) -> str:
        """Return the text without the ids. A title stays, since another paper may share it."""
        return (
            self._pattern.sub(ERASED, text) if any(own in text for own in self._telling) else text
        )

    def needles(self, *, with_titles: bool = False) -> list[bytes]:
        return [own.encode() for own in (*self._telling, *self.titles * with_titles)]
