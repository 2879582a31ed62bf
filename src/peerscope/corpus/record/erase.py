"""The one exception to a record that only grows."""

import hashlib
import re
import sqlite3
import uuid
from collections.abc import Collection

from peerscope.corpus.record.files import FileStore
from peerscope.corpus.record.versions import files_named
from peerscope.corpus.titles import is_title_key


def id_hash(venue: str, name: str) -> bytes:
    """What is kept of a forgotten id, so that no later import brings it back.

    An id is forgotten in every venue. A title only in its own: it may be submitted again.
    """
    return hashlib.sha256(f"{venue if is_title_key(name) else ''}\0{name}".encode()).digest()


def erase(db: sqlite3.Connection, files: FileStore, venue: str, names: Collection[str]) -> int:
    """Erase the notes and papers of these names from every batch; return the sightings erased."""
    db.execute("PRAGMA secure_delete = ON")
    db.execute("BEGIN IMMEDIATE")
    erased = 0
    for name in names:
        erased += db.execute(
            "DELETE FROM sightings WHERE venue = ? AND ? IN (paper, item)", (venue, name)
        ).rowcount
        db.execute("INSERT OR IGNORE INTO forgotten VALUES (?)", (id_hash(venue, name),))
    # A batch is described by its files' names, and a paper's file is often named by its id.
    named = re.compile(rf"(?<![^ ])({'|'.join(map(re.escape, names))})(?=[._,]|$)")
    for batch, description in db.execute("SELECT id, description FROM batches").fetchall():
        scrubbed = named.sub("(erased)", description)
        db.execute("UPDATE batches SET description = ? WHERE id = ?", (scrubbed, batch))
    db.execute("DELETE FROM versions WHERE id NOT IN (SELECT version FROM sightings)")
    db.execute(
        "UPDATE batches SET token = ? WHERE id IN (SELECT batch FROM batch_venues WHERE venue = ?)",
        (uuid.uuid4().hex, venue),
    )
    db.execute("COMMIT")
    files.keep_only(set(files_named(db)))
    # The write-ahead log still holds the pages as they were.
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return erased
