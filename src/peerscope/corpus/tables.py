"""The folder of derived Parquet tables: `tables/<table>/<venue>.parquet`."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from peerscope.core import atomic

Tables = Mapping[str, pa.Table]
_STAMP = b"peerscope.stamp"


class TableStore:
    """Each file carries a stamp of what it was made from, so a half-made set is seen as stale."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stamps: dict[tuple[str, str], tuple[tuple[int, int, int], bytes | None]] = {}

    def is_current(self, venue: str, names: Iterable[str], stamp: str) -> bool:
        try:
            return all(self._stamp(name, venue) == stamp.encode() for name in names)
        except (OSError, pa.ArrowInvalid):
            return False

    def last_written(self, venue: str, names: Iterable[str]) -> Tables:
        """These tables, current or not, if they are whole and were made together; else none."""
        try:
            tables = {name: pq.ParquetFile(self._path(name, venue)).read() for name in names}
        except (OSError, pa.ArrowInvalid):
            return {}
        stamps = {(table.schema.metadata or {}).get(_STAMP) for table in tables.values()}
        return tables if len(stamps) == 1 else {}

    def write(self, venue: str, tables: Tables, stamp: str) -> None:
        for name, table in tables.items():
            with atomic.replacing(self._path(name, venue)) as scratch:
                self._stamps.pop((name, venue), None)
                stamped = table.replace_schema_metadata({_STAMP: stamp})
                pq.write_table(stamped, scratch, compression="zstd")

    def read(
        self,
        name: str,
        schema: pa.Schema,
        venues: Iterable[str],
        columns: list[str] | None = None,
        papers: pa.Array | None = None,
    ) -> pa.Table:
        """`papers` keeps to their rows, venue by venue, so the rest is never in memory at once."""
        parts = []
        for venue in venues:
            part = (file := pq.ParquetFile(self._path(name, venue))).read(columns)
            if papers is not None and "paper_id" in schema.names:
                part = part.filter(pc.is_in(file.read(["paper_id"])["paper_id"], papers))
            parts.append(part)
        empty = schema.empty_table()
        return pa.concat_tables([empty.select(columns) if columns else empty, *parts])

    def remove(self, venue: str) -> None:
        """Delete all of a venue's tables, and the scratch files of interrupted writes."""
        for pattern in (f"*/{venue}.parquet", "*/.*.tmp"):
            for path in self._folder.glob(pattern):
                path.unlink()

    def keep_only(self, venues: Collection[str]) -> None:
        for venue in {path.stem for path in self._folder.glob("*/*.parquet")} - set(venues):
            self.remove(venue)

    def _stamp(self, name: str, venue: str) -> bytes | None:
        """Every read asks for every table's stamp, so a file is opened only if it has changed."""
        status = os.stat(f"{self._folder}/{name}/{venue}.parquet")  # noqa: PTH116
        version = (status.st_ino, status.st_size, status.st_ctime_ns)
        known, stamp = self._stamps.get((name, venue), (None, None))
        if known != version:
            stamp = (pq.read_schema(self._path(name, venue)).metadata or {}).get(_STAMP)
            self._stamps[name, venue] = version, stamp
        return stamp

    def _path(self, name: str, venue: str) -> Path:
        return self._folder / name / f"{venue}.parquet"
