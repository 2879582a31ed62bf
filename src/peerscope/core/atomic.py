"""Atomic writes: a file or folder appears complete or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds.

    The scratch name starts with a dot, so readers of a Parquet folder ignore a leftover.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `path`, unless `path` exists by then."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    scratch.mkdir(parents=True)
    try:
        yield scratch
        if not path.exists():
            scratch.rename(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_bytes(path: Path, data: bytes, *, durable: bool = False) -> None:
    """Write a file atomically. `durable` also syncs it to disk, for data that can't be rebuilt."""
    with replacing(path) as scratch, scratch.open("wb") as stream:
        stream.write(data)
        if durable:
            stream.flush()
            os.fsync(stream.fileno())


def write_private(path: Path, text: str) -> None:
    """Write a file atomically, so that no other user can read it at any moment."""
    with replacing(path) as scratch:
        scratch.touch(mode=0o600)
        scratch.write_text(text, encoding="utf-8")
