"""Detect and safely unpack zip archives and tar archives, compressed or not."""

import os
import shutil
import tarfile
import zipfile
from collections.abc import Generator, Iterator
from contextlib import closing
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from stat import S_ISLNK
from typing import IO

from peerscope.core.errors import WorkspaceError
from peerscope.readers.binary_tables import ZIP
from peerscope.readers.streams import MAX_BYTES, UnreadableError, open_unpacked

MAX_UNPACKED_BYTES = 16 * MAX_BYTES
MAX_FILES = 200_000

_Member = tuple[str, int, IO[bytes]]
"""A member of an archive is a file's name, its size in bytes and its content."""
_OFFICE_FILE_MEMBERS = {"[Content_Types].xml", "mimetype"}


def is_archive(path: Path, head: bytes) -> bool:
    """Return whether a file is a tar or zip archive. Office files such as xlsx don't count."""
    try:
        if not head.startswith(ZIP):
            return bool(tarfile.TarInfo.frombuf(head[: tarfile.BLOCKSIZE], "utf-8", "replace"))
        with open_unpacked(path) as stream, zipfile.ZipFile(stream) as archive:
            return _OFFICE_FILE_MEMBERS.isdisjoint(archive.namelist())
    except tarfile.HeaderError:
        return False
    except zipfile.BadZipFile:
        return ".xlsx" not in path.name.lower()


def unpack(path: Path, folder: Path) -> None:
    """Write an archive's regular files into `folder`. Links and devices are left out."""
    n_bytes = 0
    try:
        with open_unpacked(path) as stream, closing(_read_members(stream)) as members:
            for number, (name, size, content) in enumerate(members, 1):
                relative = PurePosixPath(name.replace("\\", "/").lstrip("/"))
                if ".." in relative.parts:
                    raise UnreadableError(f"the archive's file {name} lies outside the archive")
                if (n_bytes := n_bytes + size) > MAX_UNPACKED_BYTES:
                    limit = MAX_UNPACKED_BYTES >> 30
                    raise UnreadableError(f"the archive holds over {limit} GiB; unpack it first")
                if number > MAX_FILES:
                    raise UnreadableError(
                        f"the archive holds over {MAX_FILES:,} files; unpack it first"
                    )
                _write(content, folder, relative)
    except (tarfile.TarError, zipfile.BadZipFile) as error:
        raise UnreadableError(f"the archive is damaged or cut short ({error})") from None


def _read_members(stream: BufferedIOBase) -> Generator[_Member, None, None]:
    is_zip = stream.read(len(ZIP)) == ZIP
    stream.seek(0)
    yield from _zip_members(stream) if is_zip else _tar_members(stream)


def _tar_members(stream: BufferedIOBase) -> Iterator[_Member]:
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if member.isreg() and (content := archive.extractfile(member)):
                yield member.name, member.size, content
        # `tarfile` mistakes a truncated header for the end. A complete tar ends in an empty block.
        if stream.seek(0, os.SEEK_END) < archive.offset + tarfile.BLOCKSIZE:
            raise tarfile.ReadError("its end is missing")


def _zip_members(stream: BufferedIOBase) -> Iterator[_Member]:
    with zipfile.ZipFile(stream) as archive:
        for member in archive.infolist():
            if member.filename.endswith(("/", "\\")) or S_ISLNK(member.external_attr >> 16):
                continue
            try:
                content = archive.open(member)
            except RuntimeError:
                raise UnreadableError(
                    "the archive has a password, or a rare kind of compression; unpack it first"
                ) from None
            yield member.filename, member.file_size, content


def _write(content: IO[bytes], folder: Path, name: PurePosixPath) -> None:
    """Write a file. A disk error raises `WorkspaceError`, so it isn't blamed on the archive."""
    try:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as target:
            shutil.copyfileobj(content, target)
    except OSError as error:
        if error.errno is None:  # The decompressor raised it.
            raise
        raise WorkspaceError(f"{name} can't be unpacked: {error.strerror}.") from None
