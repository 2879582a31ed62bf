"""A workspace's record, with the tables that follow from it."""

import copy
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from peerscope.core import progress
from peerscope.core.chunks import chunks
from peerscope.core.digests import fingerprint
from peerscope.core.errors import InputError, WorkspaceError
from peerscope.core.venue_facts import VenueFacts
from peerscope.core.workspace import Workspace
from peerscope.corpus import extraction, schemas
from peerscope.corpus.derive import withheld
from peerscope.corpus.derive.context import Visibility
from peerscope.corpus.derive.files import document_table
from peerscope.corpus.derive.withheld import Hiding
from peerscope.corpus.derived import NOTHING, DerivedTables, State
from peerscope.corpus.importers.run import ImportResult, import_paths
from peerscope.corpus.record.entries import BatchInfo
from peerscope.corpus.record.store import Record
from peerscope.corpus.tables import TableStore
from peerscope.corpus.venues import among_held
from peerscope.corpus.view import View
from peerscope.documents.model import Document

T = TypeVar("T")
FILES_PER_BATCH = 100
_PRIVATE: Hiding = frozenset({Visibility.PRIVATE})


class Corpus:
    """The record of a workspace. Its tables are brought up to date whenever they are read.

    Its views hold public notes alone, unless it is `with_private`.
    """

    def __init__(self, workspace: str | Path | Workspace | None = None) -> None:
        self.workspace = workspace if isinstance(workspace, Workspace) else Workspace(workspace)
        self.record = Record(self.workspace)
        self.extraction = extraction.Extraction(self.workspace, self.record.files)
        self._tables = DerivedTables(self.workspace, self.record)
        self._hiding = _PRIVATE
        self._papers: pa.Array | None = None
        self._is_named_by_path = isinstance(workspace, str | Path)

    def import_paths(self, *paths: str | Path, **said: object) -> ImportResult:
        """Import files, folders and manifests as one batch.

        The keywords are those of a manifest's source, such as `venue`, `phase`, `seen`, `name`.
        """
        result = import_paths(self.workspace, self.record, [Path(path) for path in paths], said)
        self.refresh()
        return result

    def undo(self, batch: int | None = None) -> BatchInfo:
        """Retract a batch; by default the last one that stands."""
        retracted = self.record.retract(batch)
        self.refresh()
        return retracted

    def forget(self, item: str) -> int:
        """Erase a note, or a paper with its notes and files, for good. Returns the sightings."""
        from peerscope.corpus.forgetting.run import forget

        erased = forget(self.workspace, item).erased
        self.refresh()
        return erased

    def venues(self) -> list[str]:
        with self.record.snapshot() as snapshot:
            return list(snapshot.venue_states())

    def narrowed(self, papers: Iterable[str]) -> "Corpus":
        """A copy whose tables and views hold only these papers. It is not for their documents."""
        narrow = copy.copy(self)
        narrow._papers = pa.array(list(papers), pa.string())
        return narrow

    def with_private(self, wanted: bool = True) -> "Corpus":
        """Return a copy whose views hold private notes too, or one whose views don't."""
        other = copy.copy(self)
        other._hiding = self._hiding - _PRIVATE if wanted else self._hiding | _PRIVATE
        return other

    def without_vanished(self) -> "Corpus":
        """Return a copy whose views lack the notes that OpenReview no longer shows."""
        other = copy.copy(self)
        other._hiding = self._hiding | {Visibility.VANISHED}
        return other

    def private_venues(self) -> list[str]:
        """Return the venues of which the record holds anything private."""
        state = self.refresh()
        return sorted(set(self._withheld(state, list(state.stamps), _PRIVATE)["venue"]))

    @property
    def includes_private(self) -> bool:
        return Visibility.PRIVATE not in self._hiding

    @property
    def shows_private(self) -> bool:
        """It says whether private notes are included, and the record has any."""
        return self.includes_private and bool(self.private_venues())

    def withheld(self, venues: str | Iterable[str] | None = None) -> pd.DataFrame:
        """Return `venue`, `paper_id`, `item` and `table` of each item that its views lack."""
        state = self._state_to_read()
        return self._withheld_items(state, self._chosen(state, venues))

    def view(
        self, phase: str, venues: str | Iterable[str] | None = None, source: str | None = None
    ) -> View:
        """The tables as they stood in `phase`, or with the last of everything for `latest`.

        `source` keeps the inputs to one named import. Outcomes come from every source.
        """
        state = self._state_to_read()
        chosen = self._chosen(state, venues)
        if source is not None:
            sources = self._read(state, list(state.stamps), NOTHING, "sources")["source"]
            if source not in (known := sorted(set(sources.to_pylist()))):
                raise InputError(f"No import is named '{source}'. There are: {', '.join(known)}.")
        read = partial(self._read, state, chosen, self._hiding)
        hidden = partial(self._withheld_items, state, chosen)
        return View(read, hidden, phase, chosen, source, state.batch)

    def table(
        self,
        name: str,
        venues: str | Iterable[str] | None = None,
        columns: list[str] | None = None,
    ) -> pd.DataFrame:
        """A whole derived table, for looking at. It has private notes, and ignores phases."""
        return self._frame(name, venues, columns, NOTHING)

    def visible(
        self,
        name: str,
        venues: str | Iterable[str] | None = None,
        columns: list[str] | None = None,
    ) -> pd.DataFrame:
        """Return a table as `table` does, with only the notes that a `view` may hold."""
        return self._frame(name, venues, columns, self._hiding)

    def refresh(self) -> State:
        """Derive the tables of each venue whose part of the record has changed."""
        return self._tables.refresh()

    def unparsed_files(self, venues: Iterable[str] | None = None) -> list[dict[str, str]]:
        """The files that no one has parsed yet, in batches of formats by hash."""
        return self._unparsed(self.table("files", venues, ["sha256", "format"]))

    def documents(self, hashes: Iterable[str]) -> dict[str, Document]:
        """Return the readable ones of these files. What the cache has lost is parsed again."""
        return self._parsed(self.extraction.documents, hashes)

    def ensure_table(
        self, name: str, venue: str, version: object, build: Callable[[], pa.Table]
    ) -> None:
        """Keep a table that a later stage makes from a venue's others, under its `version`."""
        with self._tables.lock():
            self._ensure(self._tables.whole, self.refresh(), name, venue, version, build)

    def _parsed(
        self, read: Callable[[Iterable[str]], dict[str, T]], hashes: Iterable[str]
    ) -> dict[str, T]:
        found = read(wanted := set(hashes))
        if lacking := wanted - found.keys():
            files = self.table("files", columns=["sha256", "format"])
            batches = self._unparsed(files[files["sha256"].isin(lacking)])
            for batch in progress.in_batches("Parsing papers", batches):
                self.extraction.extract(batch)
            found |= read(lacking)
        return found

    def _unparsed(self, files: pd.DataFrame) -> list[dict[str, str]]:
        formats = dict(zip(files["sha256"], files["format"], strict=True))
        batches = chunks(self.extraction.missing(formats), FILES_PER_BATCH)
        return [{sha256: formats[sha256] for sha256 in batch} for batch in batches]

    def _ensure(
        self,
        store: TableStore,
        state: State,
        name: str,
        venue: str,
        version: object,
        build: Callable[[], pa.Table],
    ) -> None:
        stamp = fingerprint([state.stamps[venue], self.extraction.stamp, version])
        if not store.is_current(venue, [name], stamp):
            assert self._papers is None, "A narrowed corpus would store a partial table."
            store.write(venue, {name: build()}, stamp)

    def _state_to_read(self) -> State:
        """A path to nothing is taken for a slip. A `Workspace` may be one that is yet to fill."""
        if self._is_named_by_path and not self.workspace.root.exists():
            raise WorkspaceError(
                f"There is no workspace at {self.workspace.root}. Check the path, or import "
                "data to start one."
            )
        return self.refresh()

    def _frame(
        self,
        name: str,
        venues: str | Iterable[str] | None,
        columns: list[str] | None,
        hiding: Hiding,
    ) -> pd.DataFrame:
        if name not in (names := [*schemas.FROM_RECORD, "documents"]):
            raise InputError(f"'{name}' is not a table. There are: {', '.join(names)}.")
        state = self._state_to_read()
        chosen = self._chosen(state, venues)
        return schemas.to_frame(self._read(state, chosen, hiding, name, columns))

    def _withheld(self, state: State, venues: Sequence[str], hiding: Hiding) -> pd.DataFrame:
        table = self._read(state, venues, NOTHING, withheld.NAME)
        reasons = pa.array(sorted(hiding), pa.string())
        return schemas.to_frame(table.filter(pc.is_in(table["reason"], reasons)))

    def _withheld_items(self, state: State, venues: Sequence[str]) -> pd.DataFrame:
        found = self._withheld(state, venues, self._hiding)
        return found.drop(columns="reason").dropna().drop_duplicates()

    def _read(
        self,
        state: State,
        venues: Sequence[str],
        hiding: Hiding,
        name: str,
        columns: list[str] | None = None,
    ) -> pa.Table:
        def take(venue: str, store: TableStore) -> pa.Table:
            if name == "documents":
                build = partial(self._document_table, store, venue)
                self._ensure(store, state, name, venue, None, build)
            return store.read(name, venue, columns, self._papers)

        others = {withheld.NAME: withheld.SCHEMA, "documents": schemas.DOCUMENTS}
        empty = (schemas.FROM_RECORD | others)[name].empty_table()
        parts = [empty.select(columns) if columns else empty]
        if venues:
            with self._tables.lock():
                parts += [self._tables.read(state, v, hiding, partial(take, v)) for v in venues]
        return pa.concat_tables(parts)

    def _document_table(self, store: TableStore, venue: str) -> pa.Table:
        files, [facts] = store.read("files", venue), store.read("venues", venue).to_pylist()
        summaries = self._parsed(self.extraction.summaries, files["sha256"].to_pylist())
        dates = {name: facts[name] for name in ("review", "discussion", "decision", "double_blind")}
        return document_table(files, summaries, VenueFacts(**dates))

    @staticmethod
    def _chosen(state: State, venues: str | Iterable[str] | None) -> list[str]:
        if venues is None:
            return list(state.stamps)
        return among_held([venues] if isinstance(venues, str) else venues, state.stamps)
