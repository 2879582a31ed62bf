"""Erasing papers and notes (OpenReview posts) from the otherwise append-only raw data store."""

import hashlib
import re
import sqlite3
import uuid
from collections.abc import Collection, Mapping
from pathlib import Path

from peerscope.core.errors import WorkspaceError
from peerscope.corpus.titles import is_title_key


def id_hash(venue: str, name: str) -> bytes:
    """Return the tombstone hash of an erased id, which stops later imports from restoring it.

    An id is forgotten in every venue, but a title only in one, since it may be submitted again.
    """
    return hashlib.sha256(f"{venue if is_title_key(name) else ''}\0{name}".encode()).digest()


def erase(db: sqlite3.Connection, path: Path, names: Mapping[str, Collection[str]]) -> int:
    """Erase the notes and papers in `names`, by venue. Return the number of sightings erased."""
    db.execute("PRAGMA secure_delete = ON")
    db.execute("BEGIN IMMEDIATE")
    erased = sum(_erase_in_venue(db, venue, ids) for venue, ids in names.items())
    db.execute("DELETE FROM versions WHERE id NOT IN (SELECT version FROM sightings)")
    db.execute("COMMIT")
    if names:  # A page that was once split may keep a copy of a row in its unused space.
        db.execute("VACUUM")
    # The write-ahead log still holds the pages as they were.
    is_busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_busy:
        raise WorkspaceError(f"Another process is reading {path}.")
    return erased


def _erase_in_venue(db: sqlite3.Connection, venue: str, names: Collection[str]) -> int:
    erased = 0
    for name in names:
        erased += db.execute(
            "DELETE FROM sightings WHERE venue = ? AND ? IN (paper, item)", (venue, name)
        ).rowcount
        db.execute("INSERT OR IGNORE INTO forgotten VALUES (?)", (id_hash(venue, name),))
    # A batch is described by its files' names, and a paper's file is often named by its id.
    pattern = re.compile(rf"(?<![^ ])({'|'.join(map(re.escape, names))})(?=[._,]|$)")
    for batch, description in db.execute("SELECT id, description FROM batches").fetchall():
        scrubbed = pattern.sub("(erased)", description)
        db.execute("UPDATE batches SET description = ? WHERE id = ?", (scrubbed, batch))
    db.execute(
        "UPDATE batches SET token = ? WHERE id IN (SELECT batch FROM batch_venues WHERE venue = ?)",
        (uuid.uuid4().hex, venue),
    )
    return erased
