"""What every importer needs: the open batch, the user's word, and a place for complaints."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from peerscope.core.errors import Problem
from peerscope.corpus.importers.manifest import ScoreList, Source
from peerscope.corpus.phases import Phase, milliseconds
from peerscope.corpus.readers.streams import UnreadableError
from peerscope.corpus.record.batch import Batch
from peerscope.corpus.record.entries import Kind, Origin, Payload, Sighting
from peerscope.corpus.venues import venue_in


def shown(path: Path) -> str:
    """The path as short as it can be written from the current folder."""
    return min(os.path.relpath(path), os.path.abspath(path), key=len)  # noqa: PTH100


@dataclass
class Intake:
    """The import of one source."""

    batch: Batch
    source: Source
    problems: list[Problem]
    remarks: list[str]
    claimed: set[Path] = field(default_factory=set)
    """Files that a table has named, resolved."""
    labelled_folders: set[Path] = field(default_factory=set)
    _venues_by_name: dict[Path, str] = field(default_factory=dict)

    def complain(self, path: Path, place: str | None, message: str) -> None:
        self.problems.append(Problem(shown(path), message, place))

    def remark(self, message: str) -> None:
        if message not in self.remarks:
            self.remarks.append(message)

    def wants(self, venue: str) -> bool:
        return not self.source.only_venues or venue in self.source.only_venues

    def default_venue(self, path: Path) -> str:
        """The venue of content that doesn't state one: the user's, or the one in its name."""
        if self.source.venue:
            return self.source.venue
        if path not in self._venues_by_name:
            full, top = path.resolve(), self.source.path.resolve().parent
            places = [full, *(p for p in full.parents if p == full.parent or top in p.parents)]
            for place in places:
                if venue := venue_in(place.name):
                    self.remark(f"{shown(place)}: taken as {venue}, from its name.")
                    self._venues_by_name[path] = venue
                    break
            else:
                raise UnreadableError("it doesn't say which venue it is from; add --venue")
        return self._venues_by_name[path]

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
        origin = Origin(source.name, source.origin, source.licence)
        self.batch.add(
            Sighting(
                kind, payload, origin, venue, paper, item or paper, written_at, seen_at, phase
            ),
            content,
        )
        if source.complete and seen_at and kind == Kind.NOTE:
            self.batch.mark_sweep(venue, seen_at)
