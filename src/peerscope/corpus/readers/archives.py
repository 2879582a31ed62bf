"""Tar archives, packed or not."""

import tarfile
from pathlib import Path, PurePosixPath

from peerscope.corpus.readers import streams
from peerscope.corpus.readers.streams import UnreadableError

MAX_UNPACKED_BYTES = 16 * streams.MAX_BYTES


def is_tar(head: bytes) -> bool:
    return head[257:265] in (b"ustar\x0000", b"ustar  \x00")


def unpack_tar(path: Path, folder: Path) -> None:
    """Write an archive's regular files into `folder`. Links and devices are left out."""
    unpacked = 0
    try:
        with tarfile.open(path, "r|*") as archive:
            for member in filter(tarfile.TarInfo.isreg, archive):
                name = PurePosixPath(member.name.lstrip("/"))
                if ".." in name.parts:
                    raise UnreadableError(f"the archive's file {name} lies outside the archive")
                if (unpacked := unpacked + member.size) > MAX_UNPACKED_BYTES:
                    limit = MAX_UNPACKED_BYTES >> 30
                    raise UnreadableError(f"the archive holds over {limit} GiB; unpack it first")
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                archive.makefile(member, str(folder / name))
    except tarfile.TarError as error:
        raise UnreadableError(f"the archive is damaged or cut short ({error})") from None
