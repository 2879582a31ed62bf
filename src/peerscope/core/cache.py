"""Finished work, item by item. It decides what reruns, and can be deleted at any time."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

import orjson
import zstandard

from peerscope.core import progress
from peerscope.core.chunks import chunks
from peerscope.core.disk import READ_ONLY, is_damage, why_unwritable
from peerscope.core.workspace import Workspace

T = TypeVar("T")
_TABLE = "CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, value BLOB)"
_UNSAVED: dict[Path, dict[str, bytes]] = {}
"""It holds what this process has worked out in a read-only workspace."""


class StageCache:
    """JSON values of one stage, keyed by the content of their input.

    `version` names the stage's code and config. Raise it by hand when the output changes. A file
    that turns out to be damaged is deleted, and the cache then reads as empty.
    """

    def __init__(self, workspace: Workspace, stage: str, version: object) -> None:
        self._path = workspace.cache / "stages" / f"{stage}-{version}.sqlite"
        self._workspace = workspace

    def missing(self, keys: Iterable[str]) -> list[str]:
        stored = self._read(lambda db: dict(db.execute("SELECT key, NULL FROM items")))
        return sorted(set(keys) - stored.keys() - _UNSAVED.get(self._path, {}).keys())

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        unpack, wanted = zstandard.ZstdDecompressor().decompress, list(keys)

        def look_up(db: sqlite3.Connection) -> dict[str, Any]:
            db.execute("BEGIN")  # One lock for all the lookups.
            return {
                key: orjson.loads(unpack(value))
                for key in wanted
                for (value,) in db.execute("SELECT value FROM items WHERE key = ?", (key,))
            }

        unsaved = _UNSAVED.get(self._path, {})
        kept = {key: orjson.loads(unpack(unsaved[key])) for key in wanted if key in unsaved}
        return self._read(look_up) | kept

    def put(self, values: Mapping[str, object]) -> None:
        pack = zstandard.ZstdCompressor(write_checksum=True).compress
        rows = {key: pack(orjson.dumps(value)) for key, value in values.items()}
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

    def get_or_make(self, key: str, make: Callable[[], object]) -> Any:
        """Return the value under `key`, which `make` gives if there is none yet."""
        if not (found := self.get([key])):
            found = {key: make()}
            with suppress(OSError, sqlite3.OperationalError):  # A full disk only costs time here.
                self.put(found)
        return found[key]

    def filled(
        self, keys: Iterable[str], fill: Callable[[list[str]], None], label: str, batch: int
    ) -> dict[str, Any]:
        """Return the values of these keys. `fill` must `put` those of the keys that it is given."""
        found = self.get(wanted := set(keys))
        for lacking in progress.in_batches(label, chunks(sorted(wanted - found.keys()), batch)):
            fill(lacking)
            found |= self.get(lacking)
        return found

    def of_texts(
        self, texts: Iterable[str], work: Callable[[str], object], label: str, batch: int = 1000
    ) -> list[Any]:
        """`work` of each text, done only for those that are new."""
        keyed = [(hashlib.sha256(text.encode()).hexdigest(), text) for text in texts]
        by_key = dict(keyed)
        stored = self.filled(
            by_key, lambda keys: self.put({key: work(by_key[key]) for key in keys}), label, batch
        )
        return [stored[key] for key, _ in keyed]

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
            db.execute(_TABLE)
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
