"""Stored versions: the hash that names each, and the files that they name."""

import hashlib
import sqlite3

import orjson
import zstandard

from peerscope.corpus.record.entries import Kind


def version_digest(kind: str, body: bytes) -> bytes:
    """`body` is the payload as canonical JSON."""
    return hashlib.sha256(kind.encode() + b"\0" + body).digest()


def files_named(db: sqlite3.Connection) -> dict[str, int]:
    """Their sizes by hash."""
    unpack = zstandard.ZstdDecompressor().decompress
    rows = db.execute("SELECT payload FROM versions WHERE kind = ?", (Kind.FILE,))
    return {own["sha256"]: own["bytes"] for own in (orjson.loads(unpack(p)) for (p,) in rows)}
