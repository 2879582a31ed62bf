"""Hold the state that all importers share: the open batch, the options, problems and remarks.

A batch is one transaction on the raw data store. A sighting is one observed version of an item.
"""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from peerscope.core.errors import Problem
from peerscope.core.text import count
from peerscope.corpus.importers.counts import ItemCounter
from peerscope.corpus.importers.manifest import ScoreList, Source, name_pattern
from peerscope.corpus.phases import Phase, milliseconds
from peerscope.corpus.record.batch import Batch
from peerscope.corpus.record.entries import Kind, Payload, Sighting, SourceInfo
from peerscope.corpus.titles import is_title_key
from peerscope.corpus.venues import find_family, find_venue, parse_venue
from peerscope.readers.streams import UnreadableError

_SUFFIXES = re.compile(r"(_?(content_list(_v2)?|middle|layout))?(\.[A-Za-z]\w{1,7})*$")
SAVED_PDF = re.compile(r"pdf(?:\?|%3F|@)id=([\w-]+)")
"""This matches the name that wget gives to a paper that it downloads from OpenReview."""
_FOLDER_LABELS: ContextVar[tuple[tuple[Path, Path], ...]] = ContextVar("labels", default=())
_GENERIC_NAMES = {"", "paper", "full", "main", "auto", "txt", "ocr", "vlm", "hybrid_auto"}


class SameNameError(UnreadableError):
    """Two files in different folders would become one paper."""


def short_path(path: Path) -> str:
    """Return a path for messages, as short as it can be written from the current folder."""
    for folder, label in _FOLDER_LABELS.get():
        if path.is_relative_to(folder):
            return str(label / path.relative_to(folder))
    return min(os.path.relpath(path), os.path.abspath(path), key=len)  # noqa: PTH100


@contextmanager
def label_folder(folder: Path, label: str) -> Iterator[None]:
    """Make `short_path` show a temporary folder as `label`, such as the archive unpacked there."""
    token = _FOLDER_LABELS.set(((folder, Path(label)), *_FOLDER_LABELS.get()))
    try:
        yield
    finally:
        _FOLDER_LABELS.reset(token)


@dataclass
class Claims:
    """`Claims` tracks the files and ids that an import has used, so that none is imported twice."""

    files: set[Path] = field(default_factory=set)
    """These are the resolved paths of the files that a table has named."""
    folders: set[Path] = field(default_factory=set)
    """These folders hold a table that names files."""
    names: dict[str, Path] = field(default_factory=dict)
    """This maps each file name that serves as an id to the file's folder."""
    replies: dict[str, str] = field(default_factory=dict)
    """This maps the id of each reply that was saved without a forum id to its paper's id."""


@dataclass
class ImportContext:
    """An `ImportContext` adds one source's sightings to a batch, and collects its messages."""

    batch: Batch
    source: Source
    problems: list[Problem]
    remarks: list[str]
    claims: Claims
    given_ids: dict[str, set[str]]
    """This has, for each venue, the paper ids that came from tables and file names."""
    counter: ItemCounter
    families: Collection[str]
    """These are the conference series, such as `iclr`, to look for in file names and labels."""
    venues_with_notes: set[str] = field(default_factory=set)
    venues_with_rows: set[str] = field(default_factory=set)
    _remarked: set[tuple[Path, str]] = field(default_factory=set)
    _remark_files: dict[str, tuple[int, list[Path]]] = field(default_factory=dict)
    _venues_by_name: dict[Path, str] = field(default_factory=dict)
    _families_by_name: dict[Path, str] = field(default_factory=dict)

    def on_error(self, path: Path, place: str | None, message: str) -> None:
        self.problems.append(Problem(short_path(path), message, place))

    def remark(self, message: str) -> None:
        if message not in self.remarks:
            self.remarks.append(message)

    def remark_on(self, path: Path, message: str) -> None:
        self.remark_once(path, message, message)

    def remark_once(self, path: Path, subject: str, message: str) -> None:
        """Add a remark about a file, at most once for each `subject`.

        The files of a source that get the same remark share one line.
        """
        if (path, subject) in self._remarked:
            return
        self._remarked.add((path, subject))
        if message in self._remark_files:
            index, paths = self._remark_files[message]
            others = count(len(paths), "other file")
            self.remarks[index] = f"{short_path(paths[0])}, like {others}: {message}"
            paths.append(path)
        else:
            self.remark(line := f"{short_path(path)}: {message}")
            self._remark_files[message] = self.remarks.index(line), [path]

    def stored_id(self, venue: str, given: str) -> str:
        """Return the record's id for an id from a table or a file name."""
        return f"{venue}-{given}" if self.source.local_ids else given

    def wants_venue(self, venue: str) -> bool:
        return not self.source.only_venues or venue in self.source.only_venues

    def match_path(self, path: Path) -> dict[str, str]:
        """Return the ids and venue that `file_names` matches in a path, or an empty dict."""
        pattern, top = self.source.file_names, self.source.path
        if not pattern or not path.is_relative_to(top):
            return {}
        match = name_pattern(pattern).fullmatch(path.relative_to(top).as_posix())
        return match.groupdict() if match else {}

    def default_venue(self, path: Path) -> str:
        """Return the venue to use if a file states none: the user's option, else its path's."""
        if self.source.venue:
            return self.source.venue
        if venue := parse_venue(self.match_path(path).get("venue", "")):
            return venue
        if path not in self._venues_by_name:
            for place in self._file_and_folders(path):
                if venue := find_venue(place.name, self.families):
                    self.remark(f"{short_path(place)}: taken as {venue}, from its name.")
                    self._venues_by_name[path] = venue
                    break
            else:
                raise UnreadableError("it doesn't say which venue it is from; add --venue")
        return self._venues_by_name[path]

    def default_family(self, path: Path) -> str:
        """Return the conference series for a table with only years: from its path, else ICLR."""
        if path not in self._families_by_name:
            names = (place.name for place in self._file_and_folders(path))
            stated = next(filter(None, (find_family(name, self.families) for name in names)), None)
            self._families_by_name[path] = family = stated or "iclr"
            if stated != "iclr":
                self.remark(
                    f"{short_path(path)}: its years are taken as those of {family.upper()}."
                )
        return self._families_by_name[path]

    def _file_and_folders(self, path: Path) -> list[Path]:
        """Return the paths whose names may give the venue: the file's and its folders'."""
        full, top = path.resolve(), self.source.path.resolve().parent
        return [full, *(p for p in full.parents if p == full.parent or top in p.parents)]

    def id_from_name(self, path: Path) -> str:
        """Return a paper id: the file's stem, or its folder's name for one like `paper.md`."""
        if paper := self.match_path(path).get("paper_id"):
            return paper
        if download := SAVED_PDF.match(path.name):
            return download[1]
        names = [path.name, *(folder.name for folder in path.absolute().parents)]
        stems = (_SUFFIXES.sub("", name, count=1) for name in names)
        paper = re.sub(r"\s+", "_", next((s for s in stems if s not in _GENERIC_NAMES), path.name))
        folder = path.resolve().parent
        if (first := self.claims.names.setdefault(paper, folder)) != folder:
            raise SameNameError(
                f"a file in {short_path(first)} has the same name, '{paper}', which stands in for "
                "an id; give ids in a labels.csv, or import two versions of a paper one by one"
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
        """Add a sighting under the source's name, date and phase. `dated_by` overrides the dating.

        `item` is the id of a review or comment, `written_at` is in ms, and `content` is a file.
        """
        if not self.wants_venue(venue):
            return
        source = self.source
        dating = dated_by if dated_by and (dated_by.seen or dated_by.phase) else source
        seen = dating.seen or source.seen
        seen_at = milliseconds(seen) if seen else None
        phase = None if dating.phase == Phase.UNKNOWN.value else dating.phase
        if kind != Kind.NOTE and paper and not is_title_key(paper):
            paper, item = self.stored_id(venue, paper), item and self.stored_id(venue, item)
            self.given_ids.setdefault(venue, set()).add(paper)
        origin = SourceInfo(source.name, source.origin, source.licence)
        dates = (written_at, seen_at, phase)
        sighting = Sighting(kind, payload, origin, venue, paper, item or paper, *dates)
        self.add_sighting(sighting, content)
        if kind == Kind.NOTE:
            self.venues_with_notes.add(venue)
        elif kind == Kind.ROW:
            self.venues_with_rows.add(venue)

    def add_sighting(self, sighting: Sighting, content: bytes | None = None) -> None:
        """Add a sighting that already has its source and dates."""
        if self.wants_venue(sighting.venue) and self.batch.add(sighting, content):
            self.counter.add(sighting)
