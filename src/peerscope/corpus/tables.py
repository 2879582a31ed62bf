"""The folder of derived Parquet tables: `tables/<table>/<venue>.parquet`."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from peerscope.core import atomic

_STAMP = b"peerscope.stamp"


class TableStore:
    """Each file carries a stamp of what it was made from, so a half-made set is seen as stale."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def is_current(self, venue: str, names: Iterable[str], stamp: str) -> bool:
        try:
            found = [pq.read_schema(self._path(name, venue)).metadata or {} for name in names]
        except (OSError, pa.ArrowInvalid):
            return False
        return all(metadata.get(_STAMP) == stamp.encode() for metadata in found)

    def write(self, venue: str, tables: Mapping[str, pa.Table], stamp: str) -> None:
        for name, table in tables.items():
            with atomic.replacing(self._path(name, venue)) as scratch:
                stamped = table.replace_schema_metadata({_STAMP: stamp})
                pq.write_table(stamped, scratch, compression="zstd")

    def read(
        self, name: str, schema: pa.Schema, venues: Iterable[str], columns: list[str] | None = None
    ) -> pa.Table:
        parts = [pq.ParquetFile(self._path(name, venue)).read(columns) for venue in venues]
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

    def _path(self, name: str, venue: str) -> Path:
        return self._folder / name / f"{venue}.parquet"
