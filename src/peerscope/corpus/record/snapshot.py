"""Reading the record as it stands at one moment."""

import sqlite3
from collections.abc import Collection, Iterator
from itertools import groupby
from operator import itemgetter

import orjson
import zstandard

from peerscope.core.digests import fingerprint
from peerscope.corpus.record.entries import BatchInfo, Kind, Origin, Sighting, Sweep
from peerscope.corpus.record.erase import id_hash
from peerscope.corpus.record.spans import standing_sightings

_STANDING = "batch_venues JOIN batches ON id = batch WHERE retracted_at IS NULL"
_AMONG = "paper IN (SELECT value FROM json_each(:papers))"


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

    def sightings(
        self,
        venue: str,
        *,
        papers: Collection[str] | None = None,
        kind: Kind | None = None,
        submissions_only: bool = False,
        retracted_too: bool = False,
    ) -> Iterator[Sighting]:
        """A venue's sightings, grouped by paper. `submissions_only` leaves replies out."""
        standing = standing_sightings(self._db)
        sources = {row[0]: Origin(*row[1:]) for row in self._db.execute("SELECT * FROM sources")}
        unpack = zstandard.ZstdDecompressor().decompress
        conditions = {
            "venue = :venue": True,
            _AMONG: papers is not None,
            "kind = :kind": kind is not None,
            "item = paper": submissions_only or kind == Kind.FILE,
        }
        rows = self._db.execute(
            "SELECT s.id, kind, payload, source, paper, item, written_at, seen_at, stated_phase"
            " FROM sightings s JOIN versions v ON v.id = s.version"
            f" WHERE {' AND '.join(c for c, used in conditions.items() if used)} ORDER BY paper",
            {"venue": venue, "papers": orjson.dumps(list(papers or ())).decode(), "kind": kind},
        )
        for number, found, payload, source, *rest in rows:
            if retracted_too or number in standing:
                content = orjson.loads(unpack(payload))
                yield Sighting(Kind(found), content, sources[source], venue, *rest)

    def tokens(self, venue: str) -> list[str]:
        """Those of the venue's standing batches."""
        query = f"SELECT token FROM {_STANDING} AND venue = ? ORDER BY id"
        return [token for (token,) in self._db.execute(query, (venue,))]

    def papers_touched(self, venue: str, since: Collection[str]) -> set[str] | None:
        """The papers in the batches that have come or gone since those of these tokens stood.

        None if any paper may have changed: one of them was a sweep, or a token is unknown.
        """
        query = "SELECT token, id, swept_at FROM batch_venues JOIN batches ON id = batch"
        known = {row[0]: row[1:] for row in self._db.execute(f"{query} WHERE venue = ?", (venue,))}
        changed = [known.get(token) for token in set(since) ^ set(self.tokens(venue))]
        batches = [own[0] for own in changed if own and own[1] is None]
        if len(batches) < len(changed):
            return None
        rows = self._db.execute(
            "SELECT DISTINCT paper FROM spans CROSS JOIN sightings ON id BETWEEN first AND last"
            " WHERE +venue = ? AND batch IN (SELECT value FROM json_each(?))",
            (venue, orjson.dumps(batches).decode()),
        )
        return {paper for (paper,) in rows}

    def paper_marks(
        self, venue: str, sweep: Sweep | None, salt: str, papers: Collection[str] | None
    ) -> dict[str, str]:
        """For each paper, a value that changes with its sightings, or with what `sweep` missed.

        It reads no content.
        """
        standing = standing_sightings(self._db)
        sources = {row[0]: fingerprint(row) for row in self._db.execute("SELECT * FROM sources")}
        rows = self._db.execute(
            "SELECT paper, id, item, source, hex(key), seen_at, stated_phase FROM sightings"
            f" WHERE venue = :venue AND paper != '' AND {'1' if papers is None else _AMONG}"
            " ORDER BY paper, id",
            {"venue": venue, "papers": orjson.dumps(list(papers or ())).decode()},
        )
        marks = {}
        for paper, group in groupby((row for row in rows if row[1] in standing), itemgetter(0)):
            own = [
                (sources[source], sweep and item not in sweep.notes and sweep.swept_at, *rest)
                for _, _, item, source, *rest in group
            ]
            marks[paper] = fingerprint([salt, own])
        return marks

    def datings(self, venue: str) -> Iterator[tuple[str, int | None, int | None, str | None]]:
        """The item, both times and the stated phase of each sighting, without its content."""
        standing = standing_sightings(self._db)
        rows = self._db.execute(
            "SELECT id, item, written_at, seen_at, stated_phase FROM sightings WHERE venue = ?",
            (venue,),
        )
        return (row[1:] for row in rows if row[0] in standing)

    def sweep_times(self, venue: str) -> list[int]:
        query = f"SELECT DISTINCT swept_at FROM {_STANDING} AND venue = ? AND swept_at ORDER BY 1"
        return [time for (time,) in self._db.execute(query, (venue,))]

    def last_sweep(self, venue: str) -> Sweep | None:
        (swept_at,) = self._db.execute(
            f"SELECT max(swept_at) FROM {_STANDING} AND venue = ?", (venue,)
        ).fetchone()
        if swept_at is None:
            return None
        notes = self._db.execute(
            "SELECT item, paper FROM spans CROSS JOIN sightings s ON s.id BETWEEN first AND last"
            " JOIN versions v ON v.id = s.version WHERE kind = ? AND +s.venue = ?"
            f" AND batch IN (SELECT id FROM {_STANDING} AND venue = ? AND swept_at = ?)",
            (Kind.NOTE, venue, venue, swept_at),
        ).fetchall()
        return Sweep(swept_at, frozenset(n for n, _ in notes), frozenset(p for _, p in notes))

    def papers_among(self, venue: str, papers: Collection[str]) -> set[str]:
        standing = standing_sightings(self._db)
        rows = self._db.execute(
            "SELECT id, paper FROM sightings"
            " WHERE venue = ? AND paper IN (SELECT value FROM json_each(?))",
            (venue, orjson.dumps(list(papers)).decode()),
        )
        return {paper for number, paper in rows if number in standing}

    def papers_naming(self, name: str) -> list[tuple[str, str]]:
        """Return the venue and the paper of each note or paper of this id, even if retracted."""
        query = "SELECT DISTINCT venue, paper FROM sightings WHERE ? IN (paper, item)"
        return self._db.execute(query, (name,)).fetchall()

    def is_forgotten(self, item: str) -> bool:
        query = "SELECT 1 FROM forgotten WHERE id_hash = ?"
        return bool(self._db.execute(query, (id_hash("", item),)).fetchone())
