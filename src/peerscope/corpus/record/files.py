"""Content-addressed storage of raw data: papers' files, and the hashes of item versions."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

import orjson
import zstandard

from peerscope.core import atomic
from peerscope.core.errors import WorkspaceError
from peerscope.corpus.record.entries import Kind


class FileStore:
    """A `FileStore` keeps papers' files in a folder, each named by the SHA-256 of its content."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, sha256: str) -> Path:
        return self.folder / sha256[:2] / sha256

    def put(self, data: bytes) -> str:
        """Store or repair the file, before any batch names it, and return its hash."""
        sha256 = hashlib.sha256(data).hexdigest()
        path = self.path(sha256)
        if not path.exists() or path.read_bytes() != data:
            atomic.write_bytes(path, data, durable=True)
        return sha256

    def get(self, sha256: str) -> bytes:
        path = self.path(sha256)
        if not path.exists() or hashlib.sha256(data := path.read_bytes()).hexdigest() != sha256:
            raise WorkspaceError(
                f"The record's file {path} is missing or damaged. Import its source again, or "
                "restore it from a backup."
            )
        return data

    def paths(self) -> Iterator[Path]:
        return self.folder.glob("*/*")

    def remove(self, hashes: Iterable[str]) -> None:
        for sha256 in hashes:
            self.path(sha256).unlink(missing_ok=True)


def version_digest(kind: str, body: bytes) -> bytes:
    """Return the hash that identifies a version. `body` is its payload as canonical JSON."""
    return hashlib.sha256(kind.encode() + b"\0" + body).digest()


def referenced_files(db: sqlite3.Connection) -> dict[str, int]:
    """Return the size of each file that the record refers to, by hash."""
    decompress = zstandard.ZstdDecompressor().decompress
    rows = db.execute("SELECT payload FROM versions WHERE kind = ?", (Kind.FILE,))
    files = (orjson.loads(decompress(payload)) for (payload,) in rows)
    return {file["sha256"]: file["bytes"] for file in files}
