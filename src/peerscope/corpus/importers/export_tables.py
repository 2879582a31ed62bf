"""The tables of a folder that `peerscope export` wrote."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from peerscope.corpus.schemas import FROM_RECORD
from peerscope.readers.streams import UnreadableError
from peerscope.readers.table import unguarded

CARD, LIST, PACKAGE_NAME = "README.md", "datapackage.json", "peerscope-export"
_KEYS = {"reviews": "review_id", "comments": "comment_id", "ratings": "kind", "papers": "paper_id"}


def exported_files(folder: Path) -> list[Path] | None:
    """Return the tables that an export lists, or None if the folder holds no export."""
    try:
        package = orjson.loads((folder / LIST).read_bytes())
        paths = [folder / resource["path"] for resource in package["resources"]]
        return paths if package["name"] == PACKAGE_NAME else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def exported_rows(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the rows of an exported table as they were, with times in milliseconds."""
    schema = FROM_RECORD.get(path.stem, FROM_RECORD["papers"])
    try:
        is_csv = path.suffix == ".csv"
        table = _read_csv(path, schema) if is_csv else pyarrow.parquet.read_table(path)
        for at, field in enumerate(table.schema):
            if pa.types.is_timestamp(field.type):
                times = table[at].cast(pa.timestamp("ms", "UTC")).cast(pa.int64())
                table = table.set_column(at, field.name, times)
        for name in {"venue", _KEYS.get(path.stem.removeprefix("earlier_"), "venue")}:
            if name not in table.column_names or table[name].null_count:
                raise ValueError(f"its column '{name}' is missing or has gaps")
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UnreadableError(
            f"{path.name} is not as `peerscope export` wrote it ({str(error)[:200]}). Export "
            "again, or import a table that you have edited by naming it"
        ) from None
    for batch in table.to_batches(1000):
        for row in batch.to_pylist():
            texts = {name: cell for name, cell in row.items() if is_csv and isinstance(cell, str)}
            yield row | {name: unguarded(cell) for name, cell in texts.items()}


def _read_csv(path: Path, schema: pa.Schema) -> pa.Table:
    exact = pa.timestamp("us", "UTC")
    types = {f.name: exact if pa.types.is_timestamp(f.type) else f.type for f in schema}
    return pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(block_size=1 << 24),
        pyarrow.csv.ParseOptions(newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True),
    )
