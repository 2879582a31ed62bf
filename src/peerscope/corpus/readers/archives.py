"""Tar archives, packed or not."""

import os
import tarfile
from pathlib import Path, PurePosixPath

from peerscope.core.errors import WorkspaceError
from peerscope.corpus.readers.streams import MAX_BYTES, UnreadableError, open_unpacked

MAX_UNPACKED_BYTES = 16 * MAX_BYTES


def is_tar(head: bytes) -> bool:
    return head[257:265] in (b"ustar\x0000", b"ustar  \x00")


def unpack_tar(path: Path, folder: Path) -> None:
    """Write an archive's regular files into `folder`. Links and devices are left out."""
    unpacked = 0
    try:
        with open_unpacked(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in filter(tarfile.TarInfo.isreg, archive):
                name = PurePosixPath(member.name.lstrip("/"))
                if ".." in name.parts:
                    raise UnreadableError(f"the archive's file {name} lies outside the archive")
                if (unpacked := unpacked + member.size) > MAX_UNPACKED_BYTES:
                    limit = MAX_UNPACKED_BYTES >> 30
                    raise UnreadableError(f"the archive holds over {limit} GiB; unpack it first")
                _write(archive, member, folder / name)
            # `tarfile` takes a cut within a header for the end, which is really an empty block.
            if stream.seek(0, os.SEEK_END) < archive.offset + tarfile.BLOCKSIZE:
                raise tarfile.ReadError("its end is missing")
    except tarfile.TarError as error:
        raise UnreadableError(f"the archive is damaged or cut short ({error})") from None


def _write(archive: tarfile.TarFile, member: tarfile.TarInfo, target: Path) -> None:
    """A failure to write must not pass for a fault of the archive, so it stops the import."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        archive.makefile(member, str(target))
    except OSError as error:
        if error.errno is None:  # The decompressor raised it.
            raise
        raise WorkspaceError(f"{member.name} can't be unpacked: {error.strerror}.") from None
