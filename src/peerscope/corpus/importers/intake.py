"""What every importer needs: the open batch, the user's word, and a place for complaints."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from peerscope.core.errors import Problem
from peerscope.core.text import count
from peerscope.corpus.importers.file_names import name_pattern
from peerscope.corpus.importers.manifest import ScoreList, Source
from peerscope.corpus.importers.tally import Tally
from peerscope.corpus.phases import Phase, milliseconds
from peerscope.corpus.record.batch import Batch
from peerscope.corpus.record.entries import Kind, Origin, Payload, Sighting
from peerscope.corpus.titles import is_title_key
from peerscope.corpus.venues import family_in, parse_venue, venue_in
from peerscope.readers.streams import UnreadableError

_SUFFIXES = re.compile(r"(_?(content_list(_v2)?|middle|layout))?(\.[A-Za-z]\w{1,7})*$")
SAVED_PDF = re.compile(r"pdf(?:\?|%3F|@)id=([\w-]+)")
"""Such is the name that wget gives to a paper that it downloads from OpenReview."""
_LABELS: ContextVar[tuple[tuple[Path, Path], ...]] = ContextVar("labels", default=())
_NO_NAME = {"", "paper", "full", "main", "auto", "txt", "ocr", "vlm", "hybrid_auto"}


class SameNameError(UnreadableError):
    """Two files in different folders would become one paper."""


def shown(path: Path) -> str:
    """The path as short as it can be written from the current folder."""
    for folder, label in _LABELS.get():
        if path.is_relative_to(folder):
            return str(label / path.relative_to(folder))
    return min(os.path.relpath(path), os.path.abspath(path), key=len)  # noqa: PTH100


@contextmanager
def shown_as(folder: Path, label: str) -> Iterator[None]:
    """Make messages name a temporary folder by what it is a copy of."""
    token = _LABELS.set(((folder, Path(label)), *_LABELS.get()))
    try:
        yield
    finally:
        _LABELS.reset(token)


@dataclass
class Claims:
    """What the sources named together have taken so far, so that no file counts twice."""

    files: set[Path] = field(default_factory=set)
    """Those that a table has named, resolved."""
    folders: set[Path] = field(default_factory=set)
    """Those that hold such a table."""
    names: dict[str, Path] = field(default_factory=dict)
    """The folder of each file whose name stands in for an id."""
    replies: dict[str, str] = field(default_factory=dict)
    """The paper of each reply that was saved with an id but no forum."""


@dataclass
class Intake:
    """The import of one source."""

    batch: Batch
    source: Source
    problems: list[Problem]
    remarks: list[str]
    claims: Claims
    given_ids: dict[str, set[str]]
    """For each venue, the papers' ids that came from tables and files' names."""
    tally: Tally
    families: Collection[str]
    """The names by which a file's name or a label can mention a venue."""
    venues_with_notes: set[str] = field(default_factory=set)
    venues_with_rows: set[str] = field(default_factory=set)
    _subjects: set[tuple[Path, str]] = field(default_factory=set)
    _remarked: dict[str, tuple[int, list[Path]]] = field(default_factory=dict)
    _venues_by_name: dict[Path, str] = field(default_factory=dict)
    _families_by_name: dict[Path, str] = field(default_factory=dict)

    def complain(self, path: Path, place: str | None, message: str) -> None:
        self.problems.append(Problem(shown(path), message, place))

    def remark(self, message: str) -> None:
        if message not in self.remarks:
            self.remarks.append(message)

    def remark_on(self, path: Path, message: str) -> None:
        self.remark_once(path, message, message)

    def remark_once(self, path: Path, subject: str, message: str) -> None:
        """Remark on a file, unless it has had a remark on this subject.

        The files of a source that get the same remark share one line.
        """
        if (path, subject) in self._subjects:
            return
        self._subjects.add((path, subject))
        if message in self._remarked:
            at, paths = self._remarked[message]
            others = count(len(paths), "other file")
            self.remarks[at] = f"{shown(paths[0])}, like {others}: {message}"
            paths.append(path)
        else:
            self.remark(line := f"{shown(path)}: {message}")
            self._remarked[message] = self.remarks.index(line), [path]

    def stored_id(self, venue: str, given: str) -> str:
        """Return what the record calls an id from a table or a file's name."""
        return f"{venue}-{given}" if self.source.local_ids else given

    def wants(self, venue: str) -> bool:
        return not self.source.only_venues or venue in self.source.only_venues

    def named(self, path: Path) -> dict[str, str]:
        """Return what the source's `file_names` reads in a path; nothing if it doesn't fit."""
        pattern, top = self.source.file_names, self.source.path
        if not pattern or not path.is_relative_to(top):
            return {}
        found = name_pattern(pattern).fullmatch(path.relative_to(top).as_posix())
        return found.groupdict() if found else {}

    def default_venue(self, path: Path) -> str:
        """The venue of content that doesn't state one: the user's, or the one in its name."""
        if self.source.venue:
            return self.source.venue
        if venue := parse_venue(self.named(path).get("venue", "")):
            return venue
        if path not in self._venues_by_name:
            for place in self._telling_places(path):
                if venue := venue_in(place.name, self.families):
                    self.remark(f"{shown(place)}: taken as {venue}, from its name.")
                    self._venues_by_name[path] = venue
                    break
            else:
                raise UnreadableError("it doesn't say which venue it is from; add --venue")
        return self._venues_by_name[path]

    def default_family(self, path: Path) -> str:
        """Return the family of a table that states only years: the one in its name, or ICLR."""
        if path not in self._families_by_name:
            named = (family_in(place.name, self.families) for place in self._telling_places(path))
            found = next(filter(None, named), None)
            self._families_by_name[path] = family = found or "iclr"
            if found != "iclr":
                self.remark(f"{shown(path)}: its years are taken as those of {family.upper()}.")
        return self._families_by_name[path]

    def _telling_places(self, path: Path) -> list[Path]:
        """Return the file, its folder, and the other folders of the source that it lies in."""
        full, top = path.resolve(), self.source.path.resolve().parent
        return [full, *(p for p in full.parents if p == full.parent or top in p.parents)]

    def id_from_name(self, path: Path) -> str:
        """The file's name without endings; for a name such as `paper.md`, its folder's."""
        if paper := self.named(path).get("paper_id"):
            return paper
        if address := SAVED_PDF.match(path.name):
            return address[1]
        names = [path.name, *(folder.name for folder in path.absolute().parents)]
        stems = (_SUFFIXES.sub("", name, count=1) for name in names)
        paper = re.sub(r"\s+", "_", next((s for s in stems if s not in _NO_NAME), path.name))
        folder = path.resolve().parent
        if (first := self.claims.names.setdefault(paper, folder)) != folder:
            raise SameNameError(
                f"a file in {shown(first)} has the same name, '{paper}', which stands in for an "
                "id; give ids in a labels.csv, or import two versions of a paper one by one"
            )
        return paper

    def add(
        self,
        kind: Kind,
        payload: Payload,
        venue: str,
        paper: str,
        *,
        item: str | None = None,
        written_at: int | None = None,
        content: bytes | None = None,
        dated_by: ScoreList | None = None,
    ) -> None:
        """Add a sighting under the source's name, date and phase, or those of `dated_by`."""
        if not self.wants(venue):
            return
        source = self.source
        word = dated_by if dated_by and (dated_by.seen or dated_by.phase) else source
        seen = word.seen or source.seen
        seen_at = milliseconds(seen) if seen else None
        phase = None if word.phase == Phase.UNKNOWN.value else word.phase
        if kind != Kind.NOTE and paper and not is_title_key(paper):
            paper, item = self.stored_id(venue, paper), item and self.stored_id(venue, item)
            self.given_ids.setdefault(venue, set()).add(paper)
        origin = Origin(source.name, source.origin, source.licence)
        sighting = Sighting(
            kind, payload, origin, venue, paper, item or paper, written_at, seen_at, phase
        )
        self.add_sighting(sighting, content)
        if kind == Kind.NOTE:
            self.venues_with_notes.add(venue)
        elif kind == Kind.ROW:
            self.venues_with_rows.add(venue)

    def add_sighting(self, sighting: Sighting, content: bytes | None = None) -> None:
        """Add a sighting that has its own source and dates."""
        if self.wants(sighting.venue) and self.batch.add(sighting, content):
            self.tally.add(sighting)
