"""Reading the record, the append-only store of raw data, as it stands at one moment.

A sighting is one observed version of an item, a batch is one import, and a sweep is a full crawl.
"""

import sqlite3
from collections.abc import Collection, Iterator
from itertools import groupby
from operator import itemgetter

import orjson
import zstandard

from peerscope.core.digests import fingerprint
from peerscope.corpus.record.batch import active_sightings
from peerscope.corpus.record.entries import BatchInfo, Kind, Sighting, SourceInfo, Sweep
from peerscope.corpus.record.erase import id_hash

_ACTIVE = "batch_venues JOIN batches ON id = batch WHERE retracted_at IS NULL"
_IN_PAPERS = "paper IN (SELECT value FROM json_each(:papers))"


class Snapshot:
    """A `Snapshot` is one read transaction, so batches that are written later don't show in it."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def last_batch(self) -> int | None:
        (last,) = self._db.execute(f"SELECT max(id) FROM {_ACTIVE}").fetchone()
        return None if last is None else int(last)

    def venue_fingerprints(self) -> dict[str, str]:
        """Return for each venue a fingerprint that changes whenever its sightings do."""
        tokens: dict[str, list[str]] = {}
        for venue, token in self._db.execute(f"SELECT venue, token FROM {_ACTIVE} ORDER BY id"):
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
        """Yield a venue's sightings, grouped by paper. `submissions_only` leaves replies out."""
        active = active_sightings(self._db)
        sources = {
            row[0]: SourceInfo(*row[1:]) for row in self._db.execute("SELECT * FROM sources")
        }
        decompress = zstandard.ZstdDecompressor().decompress
        conditions = {
            "venue = :venue": True,
            _IN_PAPERS: papers is not None,
            "kind = :kind": kind is not None,
            "item = paper": submissions_only or kind == Kind.FILE,
        }
        rows = self._db.execute(
            "SELECT s.id, kind, payload, source, paper, item, written_at, seen_at, stated_phase"
            " FROM sightings s JOIN versions v ON v.id = s.version"
            f" WHERE {' AND '.join(c for c, used in conditions.items() if used)} ORDER BY paper",
            {"venue": venue, "papers": orjson.dumps(list(papers or ())).decode(), "kind": kind},
        )
        for number, row_kind, payload, source, *rest in rows:
            if retracted_too or number in active:
                content = orjson.loads(decompress(payload))
                yield Sighting(Kind(row_kind), content, sources[source], venue, *rest)

    def tokens(self, venue: str) -> list[str]:
        """Return the random tokens of the venue's batches that are not retracted."""
        query = f"SELECT token FROM {_ACTIVE} AND venue = ? ORDER BY id"
        return [token for (token,) in self._db.execute(query, (venue,))]

    def changed_papers(self, venue: str, since: Collection[str]) -> set[str] | None:
        """Return the papers of the batches added or retracted since `tokens` returned `since`.

        Return None if any paper may have changed: a batch was a sweep, or a token is unknown.
        """
        query = "SELECT token, id, swept_at FROM batch_venues JOIN batches ON id = batch"
        known = {row[0]: row[1:] for row in self._db.execute(f"{query} WHERE venue = ?", (venue,))}
        changed = [known.get(token) for token in set(since) ^ set(self.tokens(venue))]
        batches = [row[0] for row in changed if row and row[1] is None]
        if len(batches) < len(changed):
            return None
        rows = self._db.execute(
            "SELECT DISTINCT paper FROM spans CROSS JOIN sightings ON id BETWEEN first AND last"
            " WHERE +venue = ? AND batch IN (SELECT value FROM json_each(?))",
            (venue, orjson.dumps(batches).decode()),
        )
        return {paper for (paper,) in rows}

    def paper_fingerprints(
        self, venue: str, sweep: Sweep | None, salt: str, papers: Collection[str] | None
    ) -> dict[str, str]:
        """Hash each paper's sightings, and which of them `sweep` lacks. No payload is read."""
        active = active_sightings(self._db)
        sources = {row[0]: fingerprint(row) for row in self._db.execute("SELECT * FROM sources")}
        rows = self._db.execute(
            "SELECT paper, id, item, source, hex(key), seen_at, stated_phase FROM sightings"
            f" WHERE venue = :venue AND paper != '' AND {'1' if papers is None else _IN_PAPERS}"
            " ORDER BY paper, id",
            {"venue": venue, "papers": orjson.dumps(list(papers or ())).decode()},
        )
        fingerprints = {}
        for paper, group in groupby((row for row in rows if row[1] in active), itemgetter(0)):
            sightings = [
                (sources[source], sweep and item not in sweep.notes and sweep.swept_at, *rest)
                for _, _, item, source, *rest in group
            ]
            fingerprints[paper] = fingerprint([salt, sightings])
        return fingerprints

    def item_times(self, venue: str) -> Iterator[tuple[str, int | None, int | None, str | None]]:
        """Yield the item, `written_at`, `seen_at` and stated phase of each sighting."""
        active = active_sightings(self._db)
        rows = self._db.execute(
            "SELECT id, item, written_at, seen_at, stated_phase FROM sightings WHERE venue = ?",
            (venue,),
        )
        return (row[1:] for row in rows if row[0] in active)

    def sweep_times(self, venue: str) -> list[int]:
        query = f"SELECT DISTINCT swept_at FROM {_ACTIVE} AND venue = ? AND swept_at ORDER BY 1"
        return [time for (time,) in self._db.execute(query, (venue,))]

    def last_sweep(self, venue: str) -> Sweep | None:
        (swept_at,) = self._db.execute(
            f"SELECT max(swept_at) FROM {_ACTIVE} AND venue = ?", (venue,)
        ).fetchone()
        if swept_at is None:
            return None
        notes = self._db.execute(
            "SELECT item, paper FROM spans CROSS JOIN sightings s ON s.id BETWEEN first AND last"
            " JOIN versions v ON v.id = s.version WHERE kind = ? AND +s.venue = ?"
            f" AND batch IN (SELECT id FROM {_ACTIVE} AND venue = ? AND swept_at = ?)",
            (Kind.NOTE, venue, venue, swept_at),
        ).fetchall()
        return Sweep(swept_at, frozenset(n for n, _ in notes), frozenset(p for _, p in notes))

    def known_papers(self, venue: str, papers: Collection[str]) -> set[str]:
        """Return those of `papers` that the venue has in a batch that is not retracted."""
        active = active_sightings(self._db)
        rows = self._db.execute(
            "SELECT id, paper FROM sightings"
            " WHERE venue = ? AND paper IN (SELECT value FROM json_each(?))",
            (venue, orjson.dumps(list(papers)).decode()),
        )
        return {paper for number, paper in rows if number in active}

    def locate_item(self, name: str) -> list[tuple[str, str]]:
        """Return the venue and the paper of each note or paper of this id, even if retracted."""
        query = "SELECT DISTINCT venue, paper FROM sightings WHERE ? IN (paper, item)"
        return self._db.execute(query, (name,)).fetchall()

    def is_forgotten(self, item: str) -> bool:
        query = "SELECT 1 FROM forgotten WHERE id_hash = ?"
        return bool(self._db.execute(query, (id_hash("", item),)).fetchone())
