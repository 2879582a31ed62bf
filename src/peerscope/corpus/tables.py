"""Storing tables derived from the raw data as `<table>/<venue>.parquet`, and refreshing them."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from peerscope.core import atomic, progress
from peerscope.core.digests import fingerprint
from peerscope.core.errors import WorkspaceError, why_unwritable
from peerscope.core.workspace import Workspace
from peerscope.corpus.derive import venue as derivation
from peerscope.corpus.derive import withheld
from peerscope.corpus.derive.context import Visibility
from peerscope.corpus.derive.withheld import HiddenReasons
from peerscope.corpus.families import description_fingerprint
from peerscope.corpus.record.snapshot import Snapshot
from peerscope.corpus.record.store import Record
from peerscope.corpus.schemas import FROM_RECORD

Reader = Callable[["TableStore"], pa.Table]
_KEY_FIELD = b"peerscope.stamp"
HIDE_NOTHING: HiddenReasons = frozenset()
_DERIVED_NAMES = (*FROM_RECORD, withheld.NAME)
_RECORD_CHANGED = "The record changed while it was being read. Try again."


class DamagedTableError(WorkspaceError):
    """A table's file can't be read, or doesn't match its checksums."""


class TableStore:
    """A `TableStore` reads and writes one folder of Parquet tables.

    Each file's metadata has a key, the fingerprint of its inputs, so a half-written set is seen as
    stale. A table that can't be saved, on a full or a read-only disk, is kept in memory.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._cached_keys: dict[tuple[str, str], tuple[tuple[int, int, int], bytes | None]] = {}
        self._unsaved: dict[tuple[str, str], pa.Table] = {}
        self._has_warned = False

    def is_current(self, venue: str, names: Iterable[str], key: str) -> bool:
        try:
            return all(self._stored_key(name, venue) == key.encode() for name in names)
        except (OSError, pa.ArrowException):
            return False

    def last_written(self, venue: str, names: Iterable[str]) -> dict[str, pa.Table]:
        """Return these tables, stale or not, if they are intact and were written together."""
        try:
            tables = {name: self.read(name, venue) for name in names}
        except DamagedTableError:
            return {}
        keys = {(table.schema.metadata or {}).get(_KEY_FIELD) for table in tables.values()}
        return tables if len(keys) == 1 else {}

    def write(self, venue: str, tables: Mapping[str, pa.Table], key: str) -> None:
        for name, table in tables.items():
            self._cached_keys.pop((name, venue), None)
            self._unsaved[name, venue] = keyed = table.replace_schema_metadata({_KEY_FIELD: key})
            with self._skip_if_unwritable():
                with atomic.replacing(self._path(name, venue)) as scratch:
                    pq.write_table(keyed, scratch, compression="zstd", write_page_checksum=True)
                del self._unsaved[name, venue]

    def read(
        self,
        name: str,
        venue: str,
        columns: list[str] | None = None,
        papers: pa.Array | None = None,
    ) -> pa.Table:
        """Read a table. If `papers` is given and it has `paper_id`, keep only their rows."""
        path = self._path(name, venue)
        try:
            if (unsaved := self._unsaved.get((name, venue))) is not None:
                names, select = unsaved.column_names, unsaved.select
            else:
                file = pq.ParquetFile(path, page_checksum_verification=True)
                names, select = file.schema_arrow.names, file.read
            table = select(columns or names)
            if papers is None or "paper_id" not in names:
                return table
            return table.filter(pc.is_in(select(["paper_id"])["paper_id"], papers))
        except (OSError, pa.ArrowInvalid) as error:
            raise DamagedTableError(f"The table {path} is damaged.") from error

    def remove(self, venue: str) -> None:
        """Delete all of a venue's tables, and the scratch files of interrupted writes."""
        self._unsaved = {at: table for at, table in self._unsaved.items() if at[1] != venue}
        for pattern in (f"*/{venue}.parquet", "*/.*.tmp"):
            for path in self._folder.glob(pattern):
                with self._skip_if_unwritable():
                    path.unlink()

    def keep_only(self, venues: Collection[str]) -> None:
        for venue in {path.stem for path in self._folder.glob("*/*.parquet")} - set(venues):
            self.remove(venue)

    @contextmanager
    def _skip_if_unwritable(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not (reason := why_unwritable(error)):
                raise
            if not self._has_warned:
                progress.say(f"Can't save to {self._folder}: {reason}. The tables stay in memory.")
            self._has_warned = True

    def _stored_key(self, name: str, venue: str) -> bytes | None:
        """Return a table's key, cached until its file changes, since every read checks all keys."""
        if (unsaved := self._unsaved.get((name, venue))) is not None:
            return bytes(unsaved.schema.metadata[_KEY_FIELD])
        status = os.stat(f"{self._folder}/{name}/{venue}.parquet")  # noqa: PTH116
        version = (status.st_ino, status.st_size, status.st_ctime_ns)
        cached_version, key = self._cached_keys.get((name, venue), (None, None))
        if cached_version != version:
            key = (pq.read_schema(self._path(name, venue)).metadata or {}).get(_KEY_FIELD)
            self._cached_keys[name, venue] = version, key
        return key

    def _path(self, name: str, venue: str) -> Path:
        return self._folder / name / f"{venue}.parquet"


@dataclass(frozen=True)
class TablesState:
    """A `TablesState` identifies the version of the record that the tables reflect."""

    batch: int | None
    fingerprints: dict[str, str]
    """Each venue's fingerprint, which changes whenever its tables would."""


class DerivedTables:
    """`DerivedTables` keeps the tables up to date with the record.

    A venue with notes to hide is derived a second time without them, into `cache/tables`. Filtering
    the full tables would not do: a decision or a count can reveal a hidden note.
    """

    def __init__(self, workspace: Workspace, record: Record) -> None:
        self._workspace, self._record = workspace, record
        self.full_store = TableStore(workspace.tables)
        self._stores = {HIDE_NOTHING: self.full_store}
        self._reasons: dict[tuple[str, str], HiddenReasons] = {}

    def lock(self) -> AbstractContextManager[None]:
        return self._workspace.lock("tables", "deriving the tables", only_reads=True)

    def refresh(self) -> TablesState:
        """Derive the full tables of each venue whose part of the record has changed."""
        if not self._record.exists():
            self._record.check()
            return TablesState(None, {})
        with self.lock(), self._record.snapshot() as snapshot:
            fingerprints = self._fingerprints(snapshot)
            self.full_store.keep_only(fingerprints)
            is_current = self.full_store.is_current
            stale = [v for v, key in fingerprints.items() if not is_current(v, _DERIVED_NAMES, key)]
            with progress.bar("Deriving tables by venue", len(stale)) as advance:
                for venue in stale:
                    self._derive(snapshot, venue, HIDE_NOTHING, fingerprints[venue])
                    advance(1)
            return TablesState(snapshot.last_batch(), fingerprints)

    def read(self, state: TablesState, venue: str, hide: HiddenReasons, reader: Reader) -> pa.Table:
        """Call `reader` on the store without the notes to `hide`. The caller holds `lock`."""
        try:
            return reader(self._store_for(state, venue, hide))
        except DamagedTableError as error:
            progress.say(f"{error} It is derived again.")
            for store in self._stores.values():
                store.remove(venue)
            self.refresh()
            return reader(self._store_for(state, venue, hide))

    def _store_for(self, state: TablesState, venue: str, hide: HiddenReasons) -> TableStore:
        key = state.fingerprints[venue]
        if not self.full_store.is_current(venue, ["papers"], key):
            raise WorkspaceError(_RECORD_CHANGED)
        if hide and (venue, key) not in self._reasons:
            reasons = self.full_store.read(withheld.NAME, venue, ["reason"])["reason"].unique()
            self._reasons[venue, key] = frozenset(map(Visibility, reasons.to_pylist()))
        hide &= self._reasons.get((venue, key), HIDE_NOTHING)
        if not hide:
            return self.full_store
        folder = self._workspace.cache / "tables" / "-".join(["without", *sorted(hide)])
        store = self._stores.setdefault(hide, TableStore(folder))
        if not store.is_current(venue, _DERIVED_NAMES, key):
            with self._record.snapshot() as snapshot:
                if self._fingerprints(snapshot).get(venue) != key:
                    raise WorkspaceError(_RECORD_CHANGED)
                self._derive(snapshot, venue, hide, key)
        return store

    def _fingerprints(self, snapshot: Snapshot) -> dict[str, str]:
        settings, version = self._workspace.settings, derivation.VERSION
        return {
            venue: fingerprint([state, version, description_fingerprint(venue, settings)])
            for venue, state in snapshot.venue_fingerprints().items()
        }

    def _derive(self, snapshot: Snapshot, venue: str, hide: HiddenReasons, key: str) -> None:
        store, settings = self._stores[hide], self._workspace.settings
        previous = store.last_written(venue, derivation.BY_PAPER)
        tables = derivation.derive_venue(snapshot, venue, settings, previous, hide)
        store.remove(venue)
        store.write(venue, tables, key)
