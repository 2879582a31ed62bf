"""An SQLite cache of per-item results. Only missing items rerun, so it is safe to delete."""

import hashlib
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import orjson
import zstandard

from peerscope.core import progress
from peerscope.core.chunks import chunks
from peerscope.core.errors import READ_ONLY, is_damage, why_unwritable
from peerscope.core.workspace import Workspace

T = TypeVar("T")
_CREATE_TABLE = "CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, value BLOB)"
_UNSAVED: dict[Path, dict[str, bytes]] = {}
"""The values that this process computed but could not save, since the workspace is read-only."""


class StageCache:
    """A `StageCache` stores one pipeline stage's JSON results, keyed by their input's content.

    `version` names the stage's code and config. Bump it by hand when the output changes. A file
    that turns out to be damaged is deleted, and the cache then reads as empty.
    """

    def __init__(self, workspace: Workspace, stage: str, version: object) -> None:
        self._path = workspace.cache / "stages" / f"{stage}-{version}.sqlite"
        self._workspace = workspace

    def missing(self, keys: Iterable[str]) -> list[str]:
        stored = self._read(lambda db: dict(db.execute("SELECT key, NULL FROM items")))
        return sorted(set(keys) - stored.keys() - _UNSAVED.get(self._path, {}).keys())

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        decompress, key_list = zstandard.ZstdDecompressor().decompress, list(keys)

        def look_up(db: sqlite3.Connection) -> dict[str, Any]:
            db.execute("BEGIN")  # One lock for all the lookups.
            return {
                key: orjson.loads(decompress(value))
                for key in key_list
                for (value,) in db.execute("SELECT value FROM items WHERE key = ?", (key,))
            }

        unsaved = _UNSAVED.get(self._path, {})
        in_memory = {
            key: orjson.loads(decompress(unsaved[key])) for key in key_list if key in unsaved
        }
        return self._read(look_up) | in_memory

    def put(self, values: Mapping[str, object]) -> None:
        compress = zstandard.ZstdCompressor(write_checksum=True).compress
        rows = {key: compress(orjson.dumps(value)) for key, value in values.items()}
        try:
            self._write(rows)
        except (OSError, sqlite3.Error) as error:
            if why_unwritable(error) == READ_ONLY:
                _UNSAVED.setdefault(self._path, {}).update(rows)
            elif is_damage(error):
                self._discard()
                self._write(rows)
            else:
                raise

    def get_or_compute(self, key: str, compute: Callable[[], object]) -> Any:
        """Return the value under `key`, computing and storing it if there is none yet."""
        if not (cached := self.get([key])):
            cached = {key: compute()}
            with suppress(OSError, sqlite3.OperationalError):  # A full disk only costs time here.
                self.put(cached)
        return cached[key]

    def get_or_fill(
        self, keys: Iterable[str], fill: Callable[[list[str]], None], label: str, batch_size: int
    ) -> dict[str, Any]:
        """Return the values of `keys`. `fill` gets batches of missing keys, and must `put` them."""
        values = self.get(key_set := set(keys))
        for missing_keys in progress.in_batches(
            label, chunks(sorted(key_set - values.keys()), batch_size)
        ):
            fill(missing_keys)
            values |= self.get(missing_keys)
        return values

    def map_texts(
        self, texts: Collection[str], func: Callable[[str], object], label: str, batch: int = 1000
    ) -> Iterator[Any]:
        """Yield `func(text)` for each text, calling it only for texts that are not cached.

        Only one batch is in memory at a time. The bar `label` starts at the first that needs work.
        """
        remaining, left, advance = iter(texts), len(texts), None
        with ExitStack() as stack:
            while part := list(islice(remaining, batch)):
                keys = [hashlib.sha256(text.encode()).hexdigest() for text in part]
                values = self.get(keys)
                if new := {k: text for k, text in zip(keys, part, strict=True) if k not in values}:
                    advance = advance or stack.enter_context(progress.bar(label, left))
                    self.put({key: func(text) for key, text in new.items()})
                    values |= self.get(new)
                if advance:
                    advance(len(part))
                left -= len(part)
                yield from map(values.__getitem__, keys)

    def delete_other_versions(self) -> None:
        """Delete the stage's other files, for a stage whose version follows its input."""
        stage = self._path.stem.rpartition("-")[0]
        for path in self._path.parent.glob("*.sqlite"):
            if path != self._path and path.stem.rpartition("-")[0] == stage:
                with suppress(OSError):  # In a read-only workspace they stay.
                    path.unlink()

    def _read(self, query: Callable[[sqlite3.Connection], dict[str, T]]) -> dict[str, T]:
        if not self._path.exists():
            return {}
        try:
            with closing(self._connect()) as db:
                has_table = db.execute("SELECT 1 FROM sqlite_master").fetchone()
                return query(db) if has_table else {}
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
        except (zstandard.ZstdError, orjson.JSONDecodeError, TypeError):
            pass
        self._discard()
        return {}

    def _write(self, rows: Mapping[str, bytes]) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with closing(self._connect()) as db, db:
            db.execute(_CREATE_TABLE)
            db.executemany("INSERT OR REPLACE INTO items VALUES (?, ?)", rows.items())

    def _connect(self) -> sqlite3.Connection:
        wait = max(self._workspace.settings.lock_wait_seconds, 10)
        db = sqlite3.connect(self._path, timeout=wait)
        db.text_factory = lambda key: key.decode(errors="replace")  # A damaged key matches none.
        return db

    def _discard(self) -> None:
        progress.say(f"The cache {self._path} is damaged, and is made again.")
        try:
            for suffix in ("-journal", ""):
                self._path.with_name(self._path.name + suffix).unlink(missing_ok=True)
        except OSError as error:
            if why_unwritable(error) != READ_ONLY:
                raise
