"""A folder of derived Parquet tables: `<table>/<venue>.parquet`."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from peerscope.core import atomic, progress
from peerscope.core.disk import why_unwritable
from peerscope.core.errors import WorkspaceError

Tables = Mapping[str, pa.Table]
_STAMP = b"peerscope.stamp"


class DamagedTableError(WorkspaceError):
    """A table's file can't be read, or doesn't match its checksums."""


class TableStore:
    """Each file carries a stamp of what it was made from, so a half-made set is seen as stale.

    A table that can't be saved, on a full or a read-only disk, is kept in memory.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stamps: dict[tuple[str, str], tuple[tuple[int, int, int], bytes | None]] = {}
        self._unsaved: dict[tuple[str, str], pa.Table] = {}
        self._has_complained = False

    def is_current(self, venue: str, names: Iterable[str], stamp: str) -> bool:
        try:
            return all(self._stamp(name, venue) == stamp.encode() for name in names)
        except (OSError, pa.ArrowException):
            return False

    def last_written(self, venue: str, names: Iterable[str]) -> Tables:
        """These tables, current or not, if they are whole and were made together; else none."""
        try:
            tables = {name: self.read(name, venue) for name in names}
        except DamagedTableError:
            return {}
        stamps = {(table.schema.metadata or {}).get(_STAMP) for table in tables.values()}
        return tables if len(stamps) == 1 else {}

    def write(self, venue: str, tables: Tables, stamp: str) -> None:
        for name, table in tables.items():
            self._stamps.pop((name, venue), None)
            self._unsaved[name, venue] = stamped = table.replace_schema_metadata({_STAMP: stamp})
            with self._if_writable(), atomic.replacing(self._path(name, venue)) as scratch:
                pq.write_table(stamped, scratch, compression="zstd", write_page_checksum=True)
                del self._unsaved[name, venue]

    def read(
        self,
        name: str,
        venue: str,
        columns: list[str] | None = None,
        papers: pa.Array | None = None,
    ) -> pa.Table:
        """`papers` keeps to their rows, in a table that is about papers."""
        path = self._path(name, venue)
        try:
            if (unsaved := self._unsaved.get((name, venue))) is not None:
                names, take = unsaved.column_names, unsaved.select
            else:
                file = pq.ParquetFile(path, page_checksum_verification=True)
                names, take = file.schema_arrow.names, file.read
            table = take(columns or names)
            if papers is None or "paper_id" not in names:
                return table
            return table.filter(pc.is_in(take(["paper_id"])["paper_id"], papers))
        except (OSError, pa.ArrowInvalid) as error:
            raise DamagedTableError(f"The table {path} is damaged.") from error

    def remove(self, venue: str) -> None:
        """Delete all of a venue's tables, and the scratch files of interrupted writes."""
        self._unsaved = {key: table for key, table in self._unsaved.items() if key[1] != venue}
        for pattern in (f"*/{venue}.parquet", "*/.*.tmp"):
            for path in self._folder.glob(pattern):
                with self._if_writable():
                    path.unlink()

    def keep_only(self, venues: Collection[str]) -> None:
        for venue in {path.stem for path in self._folder.glob("*/*.parquet")} - set(venues):
            self.remove(venue)

    @contextmanager
    def _if_writable(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not (why := why_unwritable(error)):
                raise
            if not self._has_complained:
                progress.say(f"The tables stay in memory. {self._folder} can't take them: {why}.")
            self._has_complained = True

    def _stamp(self, name: str, venue: str) -> bytes | None:
        """Every read asks for every table's stamp, so a file is opened only if it has changed."""
        if (unsaved := self._unsaved.get((name, venue))) is not None:
            return bytes(unsaved.schema.metadata[_STAMP])
        status = os.stat(f"{self._folder}/{name}/{venue}.parquet")  # noqa: PTH116
        version = (status.st_ino, status.st_size, status.st_ctime_ns)
        known, stamp = self._stamps.get((name, venue), (None, None))
        if known != version:
            stamp = (pq.read_schema(self._path(name, venue)).metadata or {}).get(_STAMP)
            self._stamps[name, venue] = version, stamp
        return stamp

    def _path(self, name: str, venue: str) -> Path:
        return self._folder / name / f"{venue}.parquet"
