"""Finished work, item by item. It decides what reruns, and can be deleted at any time."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import orjson
import zstandard

from peerscope.core.workspace import Workspace


class StageCache:
    """JSON values of one stage, keyed by the content of their input.

    `version` names the stage's code and config. Raise it by hand when the output changes.
    """

    def __init__(self, workspace: Workspace, stage: str, version: object) -> None:
        self._path = workspace.cache / "stages" / f"{stage}-{version}.sqlite"
        self._workspace = workspace

    def missing(self, keys: Iterable[str]) -> list[str]:
        with self._connect() as db:
            have = {key for (key,) in db.execute("SELECT key FROM items")}
        return sorted(set(keys) - have)

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        unpack = zstandard.ZstdDecompressor().decompress
        with self._connect() as db, db:
            db.execute("BEGIN")  # One lock for all the lookups.
            return {
                key: orjson.loads(unpack(value))
                for key in keys
                for (value,) in db.execute("SELECT value FROM items WHERE key = ?", (key,))
            }

    def put(self, values: Mapping[str, object]) -> None:
        pack = zstandard.ZstdCompressor().compress
        rows = [(key, pack(orjson.dumps(value))) for key, value in values.items()]
        with self._connect() as db, db:
            db.executemany("INSERT OR REPLACE INTO items VALUES (?, ?)", rows)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        wait = max(self._workspace.settings.lock_wait_seconds, 10)
        with closing(sqlite3.connect(self._path, timeout=wait)) as db:
            db.execute("CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, value BLOB)")
            yield db
