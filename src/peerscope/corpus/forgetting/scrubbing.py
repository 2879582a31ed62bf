"""Taking an erased item out of one file, in each format that peerscope writes."""

import csv
import html
import mmap
import re
import sqlite3
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from peerscope.core import atomic
from peerscope.corpus.forgetting.plan import ERASED, Traces

_ID_LISTS = {"train", "test", "ids", "examples", "training_ids", "pretraining_ids", "training_keys"}
_AS_IT_IS: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape", "newline": ""}


def holds(path: Path, needles: Collection[bytes], *, as_words: bool = False) -> bool:
    """Say whether the file has any of the needles. With `as_words`, not inside a longer word."""
    if not (needles and path.exists() and path.stat().st_size):
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return any(
            not as_words or re.search(rb"(?<![^\W_])%b(?![^\W_])" % re.escape(needle), content)
            for needle in needles
            if content.find(needle) >= 0
        )


def _names_an_item(column: object) -> bool:
    name = str(column).removeprefix("\ufeff")
    return name.endswith("_id") or name in ("code", "reply_to")


def _parquet(path: Path, traces: Traces) -> int:
    table = pq.read_table(path)
    rows, has_changed = table.num_rows, False
    texts = [own for own in table.schema if own.type in (pa.string(), pa.large_string())]
    for column in (own for own in texts if _names_an_item(own.name)):
        is_erased = pc.is_in(table[column.name], pa.array(traces.ids, column.type))
        table = table.filter(pc.invert(is_erased))
    for column in texts:
        cells = table[column.name]
        if any(pc.any(pc.match_substring(cells, own)).as_py() for own in traces.needles()):
            cells = pa.array(
                [own and traces.scrubbed(own) for own in cells.to_pylist()], column.type
            )
            table = table.set_column(table.schema.get_field_index(column.name), column, cells)
            has_changed = True
    if has_changed or table.num_rows < rows:
        with atomic.replacing(path) as scratch:
            pq.write_table(table, scratch, compression="zstd")
    return int(rows - table.num_rows)


def _is_about(header: Sequence[object], row: Iterable[object], traces: Traces) -> bool:
    return any(
        cell in traces.ids and _names_an_item(name) for name, cell in zip(header, row, strict=False)
    )


def _csv(path: Path, traces: Traces) -> int:
    if not holds(path, [own.encode() for own in traces.ids]):
        return 0
    csv.field_size_limit(sys.maxsize)
    dropped = 0
    with (
        atomic.replacing(path) as scratch,
        path.open(**_AS_IT_IS) as source,
        scratch.open("w", **_AS_IT_IS) as target,
    ):
        target.write(first := source.readline())
        delimiter = max(",;\t", key=first.count)  # A person may have filled a sheet in, in place.
        [header] = csv.reader([first], delimiter=delimiter)
        writer = csv.writer(target, delimiter=delimiter, lineterminator="\n")
        for row in csv.reader(source, delimiter=delimiter):
            if _is_about(header, row, traces):
                dropped += 1
            else:
                writer.writerow(map(traces.scrubbed, row))
    return dropped


def _workbook(path: Path, traces: Traces) -> int:
    from openpyxl import load_workbook

    workbook, dropped, has_changed = load_workbook(path), 0, False
    for sheet in workbook:
        header = next(sheet.values, ())
        for row in reversed(list(sheet.iter_rows(min_row=2))):
            if _is_about(header, (cell.value for cell in row), traces):
                sheet.delete_rows(row[0].row)
                dropped += 1
                continue
            for cell in (own for own in row if isinstance(own.value, str)):
                if (text := traces.scrubbed(cell.value)) != cell.value:
                    cell.value, has_changed = text, True
    if dropped or has_changed:
        with atomic.replacing(path) as scratch:
            workbook.save(scratch)
    return dropped


def _json(path: Path, traces: Traces) -> int:
    def without(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            gone = traces.ids if key == "codes" else ()
            return {k: without(own, k) for k, own in value.items() if k not in gone}
        if isinstance(value, list):
            gone = traces.ids if key in {*_ID_LISTS, "with_reply"} else ()
            return [without(own) for own in value if not (isinstance(own, str) and own in gone)]
        return traces.scrubbed(value) if isinstance(value, str) else value

    if holds(path, [orjson.dumps(own)[1:-1] for own in traces.ids]):
        before = orjson.loads(path.read_bytes())
        if (after := without(before)) != before:
            atomic.write_bytes(path, orjson.dumps(after, option=orjson.OPT_INDENT_2), durable=True)
    return 0


def _page(path: Path, traces: Traces) -> int:
    """A page that names the paper may show its pictures too, so all of the page goes."""
    escaped = [html.escape(title, quote=False).encode() for title in traces.titles]
    if holds(path, [*traces.needles(with_titles=True), *escaped], as_words=True):
        path.unlink()
    return 0


def _text(path: Path, traces: Traces) -> int:
    """It writes in place, since a running service may have the log open."""
    if holds(path, traces.needles(with_titles=True)):
        with path.open("r+", **_AS_IT_IS) as file:
            text = traces.scrubbed(file.read())
            for title in traces.titles:
                text = text.replace(title, ERASED)
            file.seek(0)
            file.write(text)
            file.truncate()
    return 0


def _database(path: Path, traces: Traces) -> int:
    if not any(holds(path.with_name(path.name + end), traces.needles()) for end in ("", "-wal")):
        return 0
    with closing(sqlite3.connect(path, isolation_level=None, timeout=60)) as db:
        db.create_function("scrubbed", 1, traces.scrubbed, deterministic=True)
        columns = db.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
            " WHERE t.type = 'table'"
        )
        for table, name in columns.fetchall():
            db.execute(
                f'UPDATE OR IGNORE "{table}" SET "{name}" = scrubbed("{name}") WHERE'
                f' CASE typeof("{name}") WHEN \'text\' THEN "{name}" != scrubbed("{name}") END'
            )
        db.execute("VACUUM")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return 0


SCRUBBERS: dict[str, Callable[[Path, Traces], int]] = {
    ".parquet": _parquet,
    ".csv": _csv,
    ".xlsx": _workbook,
    ".json": _json,
    ".html": _page,
    ".db": _database,
    **dict.fromkeys((".log", ".md", ".tex", ".txt"), _text),
}
"""By suffix. Each returns the number of a table's rows that it took out."""
