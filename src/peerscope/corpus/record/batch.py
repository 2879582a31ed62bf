"""Writing a batch (one import or crawl step) to the record, the append-only store of raw data.

A batch lists its sightings (versions of items, as a source showed them) as ranges of row ids.
"""

import hashlib
import sqlite3
import time
import uuid
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator

import zstandard

from peerscope.core.digests import canonical_json
from peerscope.corpus.record.entries import Kind, Payload, Sighting, SourceInfo
from peerscope.corpus.record.erase import id_hash
from peerscope.corpus.record.files import FileStore, version_digest


class Batch:
    """A `Batch` collects sightings inside the transaction that `Record.batch` opens."""

    def __init__(self, db: sqlite3.Connection, files: FileStore, description: str) -> None:
        self.description = description
        self.id: int | None = None
        """The id is set on commit, unless the batch brought nothing new."""
        self.new: Counter[Kind] = Counter()
        self.known = 0
        self.forgotten = 0
        self.venues: set[str] = set()
        self.new_files: set[str] = set()
        """The hashes of the files that the batch stored. They are removed if it fails."""
        self._db = db
        self._files = files
        self._active = active_sightings(db)
        self._tombstones = {row[0] for row in db.execute("SELECT id_hash FROM forgotten")}
        self._compress = zstandard.ZstdCompressor(level=3, write_checksum=True).compress
        self._sources: dict[SourceInfo, int] = {}
        self._sightings: set[int] = set()
        self._sweeps: dict[str, int] = {}

    def add(self, sighting: Sighting, content: bytes | None = None, *, once: bool = False) -> bool:
        """Add a sighting, unless its item was forgotten. Return whether it was added.

        A file's `content` is stored, and its hash joins the payload. With `once`, a source that
        shows the same version with the same time of writing again adds no row: this batch then
        shares the first sighting. That keeps a daily crawl to the size of what changed.
        """
        s = sighting
        if self._tombstones and self._is_forgotten(s):
            self.forgotten += 1
            return False
        payload = s.payload if content is None else {**s.payload, **self._store(content)}
        body = canonical_json(payload)
        digest = version_digest(s.kind, body)
        facts = (self._source_id(s.source), s.venue, s.paper, s.item)
        times = (s.written_at, s.seen_at, s.stated_phase)
        distinct = times[:1] if once and s.written_at else times
        key = hashlib.sha256(digest + canonical_json(facts + distinct)).digest()[:16]
        row_id = self._select_id("SELECT id FROM sightings WHERE key = ?", key)
        if row_id is None:
            version = self._select_id("SELECT id FROM versions WHERE digest = ?", digest)
            version = version or self._insert("versions", digest, s.kind, self._compress(body))
            row_id = self._insert("sightings", key, version, *facts, *times)
        if row_id in self._sightings:
            return True
        self._sightings.add(row_id)
        self.venues.add(s.venue)
        if row_id in self._active:
            self.known += 1
        else:
            self.new[s.kind] += 1
        return True

    def mark_sweep(self, venue: str, swept_at: int) -> None:
        """Declare that this batch holds every note that the venue showed at that time."""
        self._sweeps[venue] = swept_at

    def finish(self) -> bool:
        """Write the rows that describe the batch. Return False if it would change nothing."""
        if not self.new and not any(self._is_new_sweep(*sweep) for sweep in self._sweeps.items()):
            return False
        now = round(time.time() * 1000)
        self.id = self._insert("batches", uuid.uuid4().hex, self.description, now, None)
        self._db.executemany(
            "INSERT INTO spans VALUES (?, ?, ?)",
            [(self.id, *run) for run in Spans((n, n) for n in self._sightings)],
        )
        self._db.executemany(
            "INSERT INTO batch_venues VALUES (?, ?, ?)",
            [(self.id, venue, self._sweeps.get(venue)) for venue in self.venues],
        )
        return True

    def _is_forgotten(self, sighting: Sighting) -> bool:
        names = (sighting.paper, sighting.item)
        return any(id_hash(sighting.venue, name) in self._tombstones for name in names)

    def _store(self, content: bytes) -> Payload:
        self.new_files.add(sha256 := self._files.put(content))
        return {"sha256": sha256, "bytes": len(content)}

    def _is_new_sweep(self, venue: str, swept_at: int) -> bool:
        return venue in self.venues and not self._select_id(
            "SELECT id FROM batches JOIN batch_venues ON batch = id "
            "WHERE retracted_at IS NULL AND venue = ? AND swept_at = ?",
            venue,
            swept_at,
        )

    def _source_id(self, source: SourceInfo) -> int:
        if source not in self._sources:
            values = (source.name, source.origin, source.licence)
            self._sources[source] = self._select_id(
                "SELECT id FROM sources WHERE name = ? AND origin = ? AND licence = ?", *values
            ) or self._insert("sources", *values)
        return self._sources[source]

    def _select_id(self, query: str, *values: object) -> int | None:
        row = self._db.execute(query, values).fetchone()
        return int(row[0]) if row else None

    def _insert(self, table: str, *values: object) -> int:
        statement = f"INSERT INTO {table} VALUES (NULL{', ?' * len(values)})"
        return self._db.execute(statement, values).lastrowid or 0


class Spans:
    """`Spans` is a set of ids stored as inclusive ranges, merged where they touch or overlap."""

    def __init__(self, runs: Iterable[tuple[int, int]]) -> None:
        self._firsts: list[int] = []
        self._lasts: list[int] = []
        for first, last in sorted(runs):
            if self._lasts and first <= self._lasts[-1] + 1:
                self._lasts[-1] = max(self._lasts[-1], last)
            else:
                self._firsts.append(first)
                self._lasts.append(last)

    def __contains__(self, value: int) -> bool:
        index = bisect_right(self._firsts, value) - 1
        return index >= 0 and value <= self._lasts[index]

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return zip(self._firsts, self._lasts, strict=True)


def active_sightings(db: sqlite3.Connection) -> Spans:
    """Return the ids of the sightings in every batch that has not been retracted."""
    return Spans(
        db.execute(
            "SELECT first, last FROM spans JOIN batches ON id = batch WHERE retracted_at IS NULL"
        )
    )
