"""A workspace's record, with the tables that follow from it."""

import copy
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from peerscope.core import progress
from peerscope.core.chunks import chunks
from peerscope.core.digests import fingerprint
from peerscope.core.errors import InputError, WorkspaceError
from peerscope.core.venue_facts import VenueFacts
from peerscope.core.workspace import Workspace
from peerscope.corpus import schemas
from peerscope.corpus.derive import venue as derivation
from peerscope.corpus.derive.files import document_table
from peerscope.corpus.documents import extraction
from peerscope.corpus.families import description_fingerprint
from peerscope.corpus.importers.run import ImportResult, import_paths
from peerscope.corpus.record.entries import BatchInfo
from peerscope.corpus.record.snapshot import Snapshot
from peerscope.corpus.record.store import Record
from peerscope.corpus.tables import Tables, TableStore
from peerscope.corpus.titles import title_key
from peerscope.corpus.venues import among_held
from peerscope.corpus.view import View

FILES_PER_BATCH = 100


@dataclass(frozen=True)
class State:
    """What the tables were made from."""

    batch: int | None
    stamps: dict[str, str]
    """For each venue, a value that changes whenever its tables would."""


class Corpus:
    """The record of a workspace. Its tables are brought up to date whenever they are read."""

    def __init__(self, workspace: str | Path | Workspace | None = None) -> None:
        self.workspace = workspace if isinstance(workspace, Workspace) else Workspace(workspace)
        self.record = Record(self.workspace)
        self.extraction = extraction.Extraction(self.workspace, self.record.files)
        self._store = TableStore(self.workspace.tables)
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
        with self.record.snapshot() as snapshot:
            names = {}
            for venue in snapshot.venues_naming(item):
                shown = list(snapshot.sightings(venue, papers=[item], retracted_too=True))
                names[venue] = {item, *map(title_key, derivation.titles_in(shown))}
        if not names:
            raise InputError(f"The record has no note or paper with the id '{item}'.")
        with self._tables_lock():
            shutil.rmtree(self.workspace.cache / "stages", ignore_errors=True)
            for tokens in self.workspace.training.glob("*/examples.arrow"):
                tokens.unlink()
            for venue in names:
                self._store.remove(venue)
            erased = sum(self.record.erase(venue, names[venue]) for venue in names)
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

    def view(
        self, phase: str, venues: str | Iterable[str] | None = None, source: str | None = None
    ) -> View:
        """The tables as they stood in `phase`, or with the last of everything for `latest`.

        `source` keeps the inputs to one named import. Outcomes come from every source.
        """
        state = self._state_to_read()
        chosen = self._chosen(state, venues)
        read = partial(self._read, state, chosen)
        if source is not None:
            known = sorted(
                set(self._read(state, list(state.stamps), "sources")["source"].to_pylist())
            )
            if source not in known:
                raise InputError(f"No import is named '{source}'. There are: {', '.join(known)}.")
        return View(read, phase, chosen, source, state.batch)

    def table(
        self,
        name: str,
        venues: str | Iterable[str] | None = None,
        columns: list[str] | None = None,
    ) -> pd.DataFrame:
        """A whole derived table, for looking at. It ignores phases: a study takes a `view`."""
        if name not in (names := [*schemas.FROM_RECORD, "documents"]):
            raise InputError(f"'{name}' is not a table. There are: {', '.join(names)}.")
        state = self._state_to_read()
        return schemas.to_frame(self._read(state, self._chosen(state, venues), name, columns))

    def refresh(self) -> State:
        """Derive the tables of each venue whose part of the record has changed."""
        if not self.workspace.record.exists():
            return State(None, {})
        with self._tables_lock(), self.record.snapshot() as snapshot:
            settings, stamps = self.workspace.settings, {}
            for venue, content in self._venue_states(snapshot).items():
                facts = description_fingerprint(venue, settings)
                stamps[venue] = fingerprint([content, derivation.VERSION, facts])
            self._store.keep_only(stamps)
            stale = [
                v for v in stamps if not self._store.is_current(v, schemas.FROM_RECORD, stamps[v])
            ]
            with progress.bar("Deriving tables by venue", len(stale)) as advance:
                for venue in stale:
                    earlier = self._store.last_written(venue, derivation.BY_PAPER)
                    self._store.remove(venue)
                    self._store.write(venue, self._derive(snapshot, venue, earlier), stamps[venue])
                    advance(1)
            return State(snapshot.last_batch(), stamps)

    def unparsed_files(self, venues: Iterable[str] | None = None) -> list[dict[str, str]]:
        """The files that no one has parsed yet, in batches of formats by hash."""
        files = self.table("files", venues, ["sha256", "format"])
        formats = dict(zip(files["sha256"], files["format"], strict=True))
        missing = self.extraction.missing(formats)
        return [
            {sha256: formats[sha256] for sha256 in batch}
            for batch in chunks(missing, FILES_PER_BATCH)
        ]

    def parse_files(self, venues: Iterable[str]) -> None:
        for batch in progress.in_batches("Parsing papers", self.unparsed_files(venues)):
            self.extraction.extract(batch)

    def ensure_table(
        self, name: str, venue: str, version: object, build: Callable[[], pa.Table]
    ) -> None:
        """Keep a table that a later stage makes from a venue's others, under its `version`."""
        with self._tables_lock():
            stamp = fingerprint([self.refresh().stamps[venue], self.extraction.stamp, version])
            if not self._store.is_current(venue, [name], stamp):
                assert self._papers is None, "A narrowed corpus would store a partial table."
                self._store.write(venue, {name: build()}, stamp)

    def _state_to_read(self) -> State:
        """A path to nothing is taken for a slip. A `Workspace` may be one that is yet to fill."""
        if self._is_named_by_path and not self.workspace.root.exists():
            raise WorkspaceError(
                f"There is no workspace at {self.workspace.root}. Check the path, or import "
                "data to start one."
            )
        return self.refresh()

    def _venue_states(self, snapshot: Snapshot) -> dict[str, str]:
        return snapshot.venue_states()

    def _derive(self, snapshot: Snapshot, venue: str, earlier: Tables) -> Tables:
        return derivation.derive_venue(snapshot, venue, self.workspace.settings, earlier)

    def _read(
        self, state: State, venues: Sequence[str], name: str, columns: list[str] | None = None
    ) -> pa.Table:
        schema = schemas.FROM_RECORD.get(name, schemas.DOCUMENTS)
        if not venues:
            return self._store.read(name, schema, [], columns)
        with self._tables_lock():
            if not all(self._store.is_current(v, ["papers"], state.stamps[v]) for v in venues):
                raise WorkspaceError("The record changed while it was being read. Try again.")
            for venue in venues if name == "documents" else ():
                self.ensure_table(name, venue, None, partial(self._document_table, venue))
            return self._store.read(name, schema, venues, columns, self._papers)

    def _document_table(self, venue: str) -> pa.Table:
        self.parse_files([venue])
        files = self._store.read("files", schemas.FROM_RECORD["files"], [venue])
        facts = self._store.read("venues", schemas.FROM_RECORD["venues"], [venue]).to_pylist()[0]
        summaries = self.extraction.summaries(files["sha256"].to_pylist())
        dates = {name: facts[name] for name in ("review", "discussion", "decision", "double_blind")}
        return document_table(files, summaries, VenueFacts(**dates))

    def _tables_lock(self) -> AbstractContextManager[None]:
        return self.workspace.lock("tables", "deriving the tables")

    @staticmethod
    def _chosen(state: State, venues: str | Iterable[str] | None) -> list[str]:
        if venues is None:
            return list(state.stamps)
        return among_held([venues] if isinstance(venues, str) else venues, state.stamps)
