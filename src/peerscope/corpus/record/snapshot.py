"""Reading the record as it stands at one moment."""

import sqlite3
from collections.abc import Iterator

import orjson
import zstandard

from peerscope.core.digests import fingerprint
from peerscope.corpus.record.entries import BatchInfo, Kind, Origin, Sighting, Sweep
from peerscope.corpus.record.spans import standing_sightings

_STANDING = "batch_venues JOIN batches ON id = batch WHERE retracted_at IS NULL"


class Snapshot:
    """One read transaction: a writer's later batches don't show in it."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def last_batch(self) -> int | None:
        (last,) = self._db.execute(f"SELECT max(id) FROM {_STANDING}").fetchone()
        return None if last is None else int(last)

    def venue_states(self) -> dict[str, str]:
        """For each venue, a value that changes whenever its sightings do."""
        tokens: dict[str, list[str]] = {}
        for venue, token in self._db.execute(f"SELECT venue, token FROM {_STANDING} ORDER BY id"):
            tokens.setdefault(venue, []).append(token)
        return {venue: fingerprint(tokens[venue]) for venue in sorted(tokens)}

    def batches(self) -> list[BatchInfo]:
        rows = self._db.execute(
            "SELECT id, description, added_at, retracted_at IS NOT NULL,"
            " (SELECT sum(last - first + 1) FROM spans WHERE batch = id),"
            " (SELECT group_concat(venue) FROM batch_venues WHERE batch = id)"
            " FROM batches ORDER BY id"
        )
        return [
            BatchInfo(number, text, added, bool(retracted), size, tuple(sorted(venues.split(","))))
            for number, text, added, retracted, size, venues in rows
        ]

    def sightings(self, venue: str, paper: str | None = None) -> Iterator[Sighting]:
        """A venue's standing sightings, by paper; or all of one paper's, retracted ones too."""
        standing = standing_sightings(self._db)
        sources = {row[0]: Origin(*row[1:]) for row in self._db.execute("SELECT * FROM sources")}
        unpack = zstandard.ZstdDecompressor().decompress
        rows = self._db.execute(
            "SELECT s.id, kind, payload, source, paper, item, written_at, seen_at, stated_phase"
            " FROM sightings s JOIN versions v ON v.id = s.version"
            f" WHERE venue = ? {'' if paper is None else 'AND paper = ?'} ORDER BY paper",
            (venue,) if paper is None else (venue, paper),
        )
        for number, kind, payload, source, *rest in rows:
            if paper is not None or number in standing:
                content = orjson.loads(unpack(payload))
                yield Sighting(Kind(kind), content, sources[source], venue, *rest)

    def last_sweep(self, venue: str) -> Sweep | None:
        (swept_at,) = self._db.execute(
            f"SELECT max(swept_at) FROM {_STANDING} AND venue = ?", (venue,)
        ).fetchone()
        if swept_at is None:
            return None
        notes = self._db.execute(
            "SELECT item FROM spans CROSS JOIN sightings s ON s.id BETWEEN first AND last"
            " JOIN versions v ON v.id = s.version WHERE kind = ? AND +s.venue = ?"
            f" AND batch IN (SELECT id FROM {_STANDING} AND venue = ? AND swept_at = ?)",
            (Kind.NOTE, venue, venue, swept_at),
        )
        return Sweep(swept_at, frozenset(item for (item,) in notes))

    def venues_naming(self, name: str) -> list[str]:
        """The venues with a paper or note of this id, in retracted batches too."""
        query = "SELECT DISTINCT venue FROM sightings WHERE ? IN (paper, item)"
        return [venue for (venue,) in self._db.execute(query, (name,))]
