"""The spool: a folder that keeps downloaded PDFs until they are stored, so a crash loses none."""

import re
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

import orjson

from peerscope.core import atomic
from peerscope.corpus.titles import normalise_title
from peerscope.readers.streams import MAX_BYTES

_NUMBERED = re.compile(r"(?:paper|submission)?(\d{1,9})(_.*)?", re.IGNORECASE)


@dataclass(frozen=True)
class PendingPdf:
    """A `PendingPdf` identifies a PDF that the record lacks."""

    venue: str
    api: int
    paper: str
    pdf: str
    """The submission's `pdf` field when it was listed, which identifies the upload."""
    revision: str | None = None
    """The id of the revision that has this file, where it is not the current one."""
    number: int | None = None
    title: str = ""
    failed_before: bool = False

    @property
    def key(self) -> str:
        return f"{self.paper} {self.pdf}"


@dataclass(frozen=True)
class Download:
    """A `Download` is a PDF or a zip on disk, beside a JSON manifest of the requested files."""

    path: Path
    files: tuple[PendingPdf, ...]

    @classmethod
    def new(cls, folder: Path, files: Sequence[PendingPdf]) -> Self:
        return cls(folder / f"{uuid.uuid4().hex}.download", tuple(files))

    @classmethod
    def find_leftovers(cls, folder: Path) -> Iterator[Self]:
        """Yield the downloads that an interrupted crawl left in the folder."""
        for manifest in sorted(folder.glob("*.json")):
            download = manifest.with_suffix(".download")
            try:
                entries = orjson.loads(manifest.read_bytes())["files"]
            except orjson.JSONDecodeError:  # A power cut emptied it. Its files are fetched again.
                cls(download, ()).discard()
            else:
                yield cls(download, tuple(PendingPdf(**entry) for entry in entries))

    def write_manifest(self, served_at: int) -> None:
        manifest = {"served_at": served_at, "files": self.files}
        atomic.write_bytes(self._manifest, orjson.dumps(manifest))

    @property
    def served_at(self) -> int:
        return int(orjson.loads(self._manifest.read_bytes())["served_at"])

    def pdfs(self) -> Iterator[tuple[PendingPdf, bytes]]:
        """Yield each requested file that arrived whole, with its content."""
        if not self.path.exists():
            return
        if len(self.files) == 1:
            if is_whole_pdf(content := self.path.read_bytes()):
                yield self.files[0], content
            return
        try:
            with zipfile.ZipFile(self.path) as archive:
                for file, member in _match_members(archive, self.files).items():
                    if member.file_size <= MAX_BYTES and is_whole_pdf(pdf := archive.read(member)):
                        yield file, pdf
        except (zipfile.BadZipFile, zlib.error, EOFError):
            return

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self._manifest.unlink(missing_ok=True)

    @property
    def _manifest(self) -> Path:
        return self.path.with_suffix(".json")


def is_whole_pdf(content: bytes) -> bool:
    return b"%PDF-" in content[:1024] and b"%%EOF" in content.rstrip(b"\0 \r\n")[-2048:]


def _match_members(
    archive: zipfile.ZipFile, files: Sequence[PendingPdf]
) -> dict[PendingPdf, zipfile.ZipInfo]:
    """Match files to members of the zip. A member counts only if it fits exactly one paper.

    OpenReview doesn't document the members' names. They may hold the paper's id, the hash in its
    `pdf` field, or its number.
    """
    matches: dict[PendingPdf, list[zipfile.ZipInfo]] = {}
    for member in (member for member in archive.infolist() if not member.is_dir()):
        path = PurePosixPath(member.filename)
        fits = [f for f in files if f.paper in member.filename or f.pdf.endswith(f"/{path.name}")]
        if not fits and (match := _NUMBERED.fullmatch(path.stem)):
            number, words = int(match[1]), normalise_title(match[2] or "")
            fits = [file for file in files if file.number == number]
            if number <= len(files):  # It may be just a position in the zip: check the title too.
                fits = [f for f in fits if words and normalise_title(f.title).startswith(words)]
        if len(fits) == 1:
            matches.setdefault(fits[0], []).append(member)
    return {file: members[0] for file, members in matches.items() if len(members) == 1}
