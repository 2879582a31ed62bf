"""Papers' files, named by the SHA-256 of their content."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from peerscope.core import atomic
from peerscope.core.errors import WorkspaceError


class FileStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, sha256: str) -> Path:
        return self.folder / sha256[:2] / sha256

    def put(self, data: bytes) -> str:
        """Store the bytes, before any batch names them. Importing again mends a lost file."""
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
