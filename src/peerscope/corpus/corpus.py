"""`Corpus`, the entry point to a workspace's data: importing it, and reading tables and views.

Tables derive from the record, an append-only store of raw data in which each import is a batch.
A note is an OpenReview submission, review or comment.
"""

import copy
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib import import_module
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
from peerscope.corpus.derive.papers import document_table
from peerscope.corpus.derive.withheld import HiddenReasons
from peerscope.corpus.importers.run import ImportResult, import_paths
from peerscope.corpus.record.entries import BatchInfo
from peerscope.corpus.record.store import Record
from peerscope.corpus.tables import HIDE_NOTHING, DerivedTables, TablesState, TableStore
from peerscope.corpus.venues import require_venues
from peerscope.corpus.view import View
from peerscope.documents.document import Document

T = TypeVar("T")
VenueNames = str | Iterable[str] | None
FILES_PER_BATCH = 100
_PRIVATE: HiddenReasons = frozenset({Visibility.PRIVATE})
_COMPUTED_TABLES = {
    "features": "peerscope.features.table",
    "resubmissions": "peerscope.features.resubmissions",
}
"""Each of these modules, from the layer above, has a `SCHEMA` and `build_table(corpus, venues)`."""


class Corpus:
    """A `Corpus` holds a workspace's record, and derives its tables whenever they are stale.

    Args:
        workspace: The folder. The default is `$PEERSCOPE_WORKSPACE` or `peerscope-workspace`.

    Example:
        >>> corpus = Corpus("peerscope-workspace")
    """

    def __init__(self, workspace: str | Path | Workspace | None = None) -> None:
        self.workspace = workspace if isinstance(workspace, Workspace) else Workspace(workspace)
        self.record = Record(self.workspace)
        self.extraction = extraction.Extraction(self.workspace, self.record.files)
        self._tables = DerivedTables(self.workspace, self.record)
        self._hide = _PRIVATE
        self._papers: pa.Array | None = None
        self._sources: pa.Array | None = None
        self._is_named_by_path = isinstance(workspace, str | Path)

    def import_paths(self, *paths: str | Path, **options: object) -> ImportResult:
        """Import data as one batch.

        Args:
            paths: Files, folders and manifests.
            options: The keys of a manifest's source, such as `venue`, `phase`, `seen` and `name`.

        Example:
            >>> corpus.import_paths("papers/", venue="iclr2025", phase="submission")
        """
        result = import_paths(self.workspace, self.record, [Path(path) for path in paths], options)
        self.refresh()
        return result

    def undo(self, batch: int | None = None) -> BatchInfo:
        """Retract an imported batch, and return its description.

        Args:
            batch: The batch's number. The default is the last one that is not retracted.

        Example:
            >>> corpus.undo(corpus.import_paths("wrong.jsonl").batch)
        """
        retracted = self.record.retract(batch)
        self.refresh()
        return retracted

    def forget(self, item: str) -> int:
        """Erase an item permanently, and return the number of sightings (stored copies) erased.

        Args:
            item: The id of a note, or of a paper, whose notes and files are erased with it.

        Example:
            >>> corpus.forget("rJl0r3R9KX")
        """
        from peerscope.corpus.forgetting.run import forget

        erased = forget(self.workspace, item).erased
        self.refresh()
        return erased

    def venues(self) -> list[str]:
        """Return the short names of the venues in the record, such as `["iclr2024"]`."""
        with self.record.snapshot() as snapshot:
            return list(snapshot.venue_fingerprints())

    def select_papers(self, papers: Iterable[str]) -> "Corpus":
        """Return a copy that reads only these papers' rows. It can't build `documents`."""
        subset = copy.copy(self)
        subset._papers = pa.array(list(papers), pa.string())
        return subset

    def select_sources(self, sources: Iterable[str]) -> "Corpus":
        """Return a copy whose views take inputs only from these imports, and outcomes from all."""
        subset = copy.copy(self)
        subset._sources = pa.array(list(sources), pa.string())
        return subset

    def with_private(self, wanted: bool = True) -> "Corpus":
        """Return a copy whose views include private notes, which are hidden by default.

        Args:
            wanted: If false, the copy leaves private notes out again.

        Example:
            >>> reviews = corpus.with_private().view("latest").reviews
        """
        corpus = copy.copy(self)
        corpus._hide = self._hide - _PRIVATE if wanted else self._hide | _PRIVATE
        return corpus

    def without_vanished(self) -> "Corpus":
        """Return a copy whose views lack the notes that OpenReview no longer shows."""
        corpus = copy.copy(self)
        corpus._hide = self._hide | {Visibility.VANISHED}
        return corpus

    def private_venues(self) -> list[str]:
        """Return the venues that have any private data in the record."""
        state = self.refresh()
        return sorted(set(self._withheld_rows(state, list(state.fingerprints), _PRIVATE)["venue"]))

    @property
    def includes_private(self) -> bool:
        return Visibility.PRIVATE not in self._hide

    @property
    def shows_private(self) -> bool:
        """Whether private notes are included and the record has any."""
        return self.includes_private and bool(self.private_venues())

    def withheld(self, venues: VenueNames = None) -> pd.DataFrame:
        """Return `venue`, `paper_id`, `item` and `table` of each item hidden from views."""
        state = self._refresh_existing()
        return self._withheld_items(state, self._select_venues(state, venues))

    def view(self, phase: str, venues: VenueNames = None, source: str | None = None) -> View:
        """Return a `View` of the tables as they stood at the end of a phase.

        Args:
            phase: `submission`, `review`, `discussion` or `decision`; `latest` for last versions.
            venues: One or several venues. The default is all.
            source: The name of the one import to take inputs from. Outcomes come from all.

        Example:
            >>> first_reviews = corpus.view("review", "iclr2020").reviews
        """
        state = self._refresh_existing()
        selected = self._select_venues(state, venues)
        if source is not None:
            sources = self._read(state, list(state.fingerprints), HIDE_NOTHING, "sources")["source"]
            if source not in (names := sorted(set(sources.to_pylist()))):
                raise InputError(f"No import is named '{source}'. There are: {', '.join(names)}.")
        read = partial(self._read_for_view, state, selected)
        hidden = partial(self._withheld_items, state, selected)
        return View(read, hidden, phase, selected, source, state.batch)

    def table(
        self, name: str, venues: VenueNames = None, columns: list[str] | None = None
    ) -> pd.DataFrame:
        """Return a whole table, for exploration. It mixes phases and includes private notes.

        Args:
            name: The table's name, such as `papers`, `reviews`, `features` or `resubmissions`.
            venues: One or several venues. The default is all.
            columns: The columns to read. The default is all.

        Example:
            >>> corpus.table("papers", "iclr2024", ["paper_id", "decision"])
        """
        return self._read_frame(name, venues, columns, HIDE_NOTHING)

    def visible(
        self, name: str, venues: VenueNames = None, columns: list[str] | None = None
    ) -> pd.DataFrame:
        """Return a table without the notes that views hide. It takes the arguments of `table`."""
        return self._read_frame(name, venues, columns, self._hide)

    def venue_facts(self, venues: VenueNames = None) -> pd.DataFrame:
        """Return the table `venues`, whose dates and scales are the same in every phase."""
        return self.visible("venues", venues)

    def refresh(self) -> TablesState:
        """Derive the tables of each venue whose part of the record has changed."""
        return self._tables.refresh()

    def unparsed_files(self, venues: Iterable[str] | None = None) -> list[dict[str, str]]:
        """Return the files that are not parsed yet, in batches that map SHA-256 to format."""
        return self._unparsed_batches(self.table("files", venues, ["sha256", "format"]))

    def documents(self, hashes: Iterable[str]) -> dict[str, Document]:
        """Return the readable files' documents by SHA-256, parsing those that are not cached."""
        return self._read_parsed(self.extraction.documents, hashes)

    def ensure_table(
        self, name: str, venue: str, version: object, build: Callable[[], pa.Table]
    ) -> None:
        """Store `build()` as a venue's table, unless the venue and `version` are unchanged."""
        with self._tables.lock():
            key = self._table_key(self.refresh(), venue, version)
            self._write_if_stale(self._tables.full_store, name, venue, key, build)

    def _read_parsed(
        self, read: Callable[[Iterable[str]], dict[str, T]], hashes: Iterable[str]
    ) -> dict[str, T]:
        """Return `read(hashes)`, after parsing any files that the cache lacks."""
        parsed = read(hash_set := set(hashes))
        if missing := hash_set - parsed.keys():
            files = self.table("files", columns=["sha256", "format"])
            batches = self._unparsed_batches(files[files["sha256"].isin(missing)])
            for batch in progress.in_batches("Parsing papers", batches):
                self.extraction.extract(batch)
            parsed |= read(missing)
        return parsed

    def _unparsed_batches(self, files: pd.DataFrame) -> list[dict[str, str]]:
        formats = dict(zip(files["sha256"], files["format"], strict=True))
        batches = chunks(self.extraction.missing(formats), FILES_PER_BATCH)
        return [{sha256: formats[sha256] for sha256 in batch} for batch in batches]

    def _table_key(self, state: TablesState, venue: str, version: object) -> str:
        return fingerprint([state.fingerprints[venue], self.extraction.fingerprint, version])

    def _write_if_stale(
        self, store: TableStore, name: str, venue: str, key: str, build: Callable[[], pa.Table]
    ) -> None:
        if not store.is_current(venue, [name], key):
            assert self._papers is None, "A selection of papers would store a partial table."
            store.write(venue, {name: build()}, key)

    def _refresh_existing(self) -> TablesState:
        """Refresh the tables. Raise if the workspace was given as a path that doesn't exist."""
        if self._is_named_by_path and not self.workspace.root.exists():
            raise WorkspaceError(
                f"There is no workspace at {self.workspace.root}. Check the path, or import "
                "data to start one."
            )
        return self.refresh()

    def _read_for_view(
        self, state: TablesState, venues: Sequence[str], name: str, columns: list[str] | None = None
    ) -> pa.Table:
        read = partial(self._read, state, venues, self._hide, name)
        schema = schemas.FROM_RECORD.get(name, schemas.DOCUMENTS)
        if self._sources is None or "source" not in schema.names:
            return read(columns)
        names = columns or schema.names
        table = read(list(dict.fromkeys([*names, "source"])))
        return table.filter(pc.is_in(table["source"], self._sources)).select(names)

    def _read_frame(
        self, name: str, venues: VenueNames, columns: list[str] | None, hide: HiddenReasons
    ) -> pd.DataFrame:
        stored = schemas.FROM_RECORD | {"documents": schemas.DOCUMENTS}
        if name not in (names := [*stored, *_COMPUTED_TABLES]):
            raise InputError(f"'{name}' is not a table. There are: {', '.join(names)}.")
        module = None if name in stored else import_module(_COMPUTED_TABLES[name])
        known = (module.SCHEMA if module else stored[name]).names
        if unknown := [column for column in columns or () if column not in known]:
            raise InputError(f"'{unknown[0]}' is no column of {name}. It has: {', '.join(known)}.")
        state = self._refresh_existing()
        selected = self._select_venues(state, venues)
        if module is None:
            return schemas.to_frame(self._read(state, selected, hide, name, columns))
        corpus = copy.copy(self)
        corpus._hide = hide
        return schemas.to_frame(module.build_table(corpus, selected).select(columns or known))

    def _withheld_rows(
        self, state: TablesState, venues: Sequence[str], hide: HiddenReasons
    ) -> pd.DataFrame:
        table = self._read(state, venues, HIDE_NOTHING, withheld.NAME)
        reasons = pa.array(sorted(hide), pa.string())
        return schemas.to_frame(table.filter(pc.is_in(table["reason"], reasons)))

    def _withheld_items(self, state: TablesState, venues: Sequence[str]) -> pd.DataFrame:
        rows = self._withheld_rows(state, venues, self._hide)
        return rows.drop(columns="reason").dropna().drop_duplicates()

    def _read(
        self,
        state: TablesState,
        venues: Sequence[str],
        hide: HiddenReasons,
        name: str,
        columns: list[str] | None = None,
    ) -> pa.Table:
        def read_venue(venue: str, store: TableStore) -> pa.Table:
            if name == "documents":
                build = partial(self._document_table, store, venue)
                self._write_if_stale(store, name, venue, self._table_key(state, venue, None), build)
            return store.read(name, venue, columns, self._papers)

        other_schemas = {withheld.NAME: withheld.SCHEMA, "documents": schemas.DOCUMENTS}
        empty = (schemas.FROM_RECORD | other_schemas)[name].empty_table()
        parts = [empty.select(columns) if columns else empty]
        if venues:
            with self._tables.lock():
                parts += [self._tables.read(state, v, hide, partial(read_venue, v)) for v in venues]
        return pa.concat_tables(parts)

    def _document_table(self, store: TableStore, venue: str) -> pa.Table:
        files, [facts] = store.read("files", venue), store.read("venues", venue).to_pylist()
        summaries = self._read_parsed(self.extraction.summaries, files["sha256"].to_pylist())
        dates = {name: facts[name] for name in ("review", "discussion", "decision", "double_blind")}
        return document_table(files, summaries, VenueFacts(**dates))

    @staticmethod
    def _select_venues(state: TablesState, venues: VenueNames) -> list[str]:
        if venues is None:
            return list(state.fingerprints)
        return require_venues([venues] if isinstance(venues, str) else venues, state.fingerprints)
