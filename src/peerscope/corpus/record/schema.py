"""The SQLite schema of the record (the raw data store), and opening it. See docs/record.md."""

import sqlite3
from contextlib import closing
from pathlib import Path

from peerscope.core import atomic
from peerscope.core.errors import WorkspaceError, why_unwritable

FORMAT = 1
FILE = "record.sqlite"
_MAGIC = b"SQLite format 3\x00"
_USER_VERSION = slice(60, 64)

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE batches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    token TEXT NOT NULL,        -- random; changes if the batch's content is ever erased from
    description TEXT NOT NULL,
    added_at INTEGER NOT NULL,  -- for the log only: it dates no fact
    retracted_at INTEGER
);
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    origin TEXT NOT NULL,
    licence TEXT NOT NULL,
    UNIQUE (name, origin, licence)
);
CREATE TABLE versions (
    id INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,  -- SHA-256 of the kind and the canonical JSON
    kind TEXT NOT NULL,
    payload BLOB NOT NULL         -- canonical JSON in one Zstandard frame
);
CREATE TABLE sightings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key BLOB NOT NULL UNIQUE,  -- hash of the other columns, some of which may be null
    version INTEGER NOT NULL REFERENCES versions,
    source INTEGER NOT NULL REFERENCES sources,
    venue TEXT NOT NULL,
    paper TEXT NOT NULL,
    item TEXT NOT NULL,
    written_at INTEGER,
    seen_at INTEGER,
    stated_phase TEXT
);
CREATE INDEX sightings_by_paper ON sightings (venue, paper);
-- The sightings of a batch, as runs of ids. Batches share sightings, so that retracting one
-- keeps what another also showed, and repeating a large one takes a few rows.
CREATE TABLE spans (
    batch INTEGER NOT NULL REFERENCES batches,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    PRIMARY KEY (batch, first)
) WITHOUT ROWID;
CREATE TABLE batch_venues (
    batch INTEGER NOT NULL REFERENCES batches,
    venue TEXT NOT NULL,
    swept_at INTEGER,  -- set if the batch holds every note that the venue showed at that time
    PRIMARY KEY (batch, venue)
) WITHOUT ROWID;
CREATE TABLE forgotten (id_hash BLOB PRIMARY KEY) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def check_format(path: Path) -> None:
    """Reject a non-SQLite or newer file by its header, since opening it would create WAL files."""
    try:
        with path.open("rb") as stream:
            header = stream.read(100)
    except FileNotFoundError:
        return
    if not header.startswith(_MAGIC):
        raise damaged(path, "is not a peerscope record" if header else "has been emptied")
    _refuse_newer(path, int.from_bytes(header[_USER_VERSION]))


def damaged(path: Path, what: str) -> WorkspaceError:
    """Return the error for a damaged record. `what` completes "The record PATH ..."."""
    return WorkspaceError(
        f"The record {path} {what}. Restore the folder {path.parent} from a backup. Nothing was "
        "changed; to start anew, choose another workspace."
    )


def connect(path: Path, *, writes: bool) -> sqlite3.Connection:
    """Open the record in autocommit mode. A record that isn't there yet reads as empty."""
    if not path.exists():
        if not writes:
            db = sqlite3.connect(":memory:", isolation_level=None)
            db.executescript(_SCHEMA)
            return db
        _create(path)
    try:
        return _open(path)
    except sqlite3.Error as error:
        if writes or not why_unwritable(error):
            raise
    # The disk is unwritable, so open without the WAL index file that a reader normally creates.
    log = path.with_name(f"{path.name}-wal")
    if log.exists() and log.stat().st_size:
        return _open(path, "mode=ro&vfs=unix-none", "PRAGMA locking_mode = EXCLUSIVE")
    return _open(path, "immutable=1")


def _create(path: Path) -> None:
    """Create the database atomically, so that a file without tables is always a damaged one."""
    with atomic.replacing(path) as scratch:
        scratch.touch(mode=0o600)
        with closing(sqlite3.connect(scratch, isolation_level=None)) as db:
            db.execute("PRAGMA page_size = 16384")  # Several packed notes fit on a page.
            db.executescript(_SCHEMA)
            db.execute("PRAGMA journal_mode = WAL")


def _open(path: Path, options: str = "mode=rw", first_statement: str = "") -> sqlite3.Connection:
    db = sqlite3.connect(f"{path.as_uri()}?{options}", isolation_level=None, timeout=60, uri=True)
    try:
        db.execute(first_statement)
        (version,) = db.execute("PRAGMA user_version").fetchone()
        _refuse_newer(path, version)
        if not version:
            raise damaged(path, "has been emptied")
        db.execute("PRAGMA cache_size = -65536")
    except BaseException:
        db.close()
        raise
    return db


def _refuse_newer(path: Path, version: int) -> None:
    if version > FORMAT:
        raise WorkspaceError(
            f"{path} has format {version}, and this peerscope reads formats up to {FORMAT}. "
            "Upgrade peerscope. The workspace was not changed."
        )
