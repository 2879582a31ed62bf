"""Finished work, item by item. It decides what reruns, and can be deleted at any time."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import orjson
import zstandard

from peerscope.core import progress
from peerscope.core.chunks import chunks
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

    def get_or_make(self, key: str, make: Callable[[], object]) -> Any:
        """Return the value under `key`, which `make` gives if there is none yet."""
        if not (found := self.get([key])):
            self.put(found := {key: make()})
        return found[key]

    def of_texts(
        self, texts: Iterable[str], work: Callable[[str], object], label: str, batch: int = 1000
    ) -> list[Any]:
        """`work` of each text, done only for those that are new."""
        keyed = [(hashlib.sha256(text.encode()).hexdigest(), text) for text in texts]
        by_key = dict(keyed)
        for keys in progress.in_batches(label, chunks(self.missing(by_key), batch)):
            self.put({key: work(by_key[key]) for key in keys})
        stored = self.get(by_key)
        return [stored[key] for key, _ in keyed]

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        wait = max(self._workspace.settings.lock_wait_seconds, 10)
        with closing(sqlite3.connect(self._path, timeout=wait)) as db:
            db.execute("CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, value BLOB)")
            yield db
