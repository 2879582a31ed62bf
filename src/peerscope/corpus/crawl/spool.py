"""Downloads on their way into the record. They survive a crash, so none is fetched twice."""

import re
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import orjson

from peerscope.core import atomic
from peerscope.corpus.crawl.wanted import Wanted
from peerscope.corpus.titles import normalise_title
from peerscope.readers.streams import MAX_BYTES

_NUMBERED = re.compile(r"(?:paper|submission)?(\d{1,9})(_.*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Parcel:
    """One download, a PDF or a zip of them, with a note beside it of what was asked for."""

    path: Path
    files: tuple[Wanted, ...]

    @classmethod
    def new(cls, folder: Path, files: Sequence[Wanted]) -> "Parcel":
        return cls(folder / f"{uuid.uuid4().hex}.download", tuple(files))

    @classmethod
    def left_in(cls, folder: Path) -> Iterator["Parcel"]:
        for label in sorted(folder.glob("*.json")):
            download = label.with_suffix(".download")
            try:
                files = tuple(Wanted(**file) for file in orjson.loads(label.read_bytes())["files"])
            except orjson.JSONDecodeError:  # A power cut emptied it. Its files are fetched again.
                cls(download, ()).discard()
            else:
                yield cls(download, files)

    def label(self, served_at: int) -> None:
        atomic.write_bytes(self._label, orjson.dumps({"served_at": served_at, "files": self.files}))

    @property
    def served_at(self) -> int:
        return int(orjson.loads(self._label.read_bytes())["served_at"])

    def pdfs(self) -> Iterator[tuple[Wanted, bytes]]:
        """Those of the files that are here whole."""
        if not self.path.exists():
            return
        if len(self.files) == 1:
            if is_whole_pdf(content := self.path.read_bytes()):
                yield self.files[0], content
            return
        try:
            with zipfile.ZipFile(self.path) as archive:
                for file, member in _members(archive, self.files).items():
                    if member.file_size <= MAX_BYTES and is_whole_pdf(
                        content := archive.read(member)
                    ):
                        yield file, content
        except (zipfile.BadZipFile, zlib.error, EOFError):
            return

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self._label.unlink(missing_ok=True)

    @property
    def _label(self) -> Path:
        return self.path.with_suffix(".json")


def is_whole_pdf(content: bytes) -> bool:
    return b"%PDF-" in content[:1024] and b"%%EOF" in content.rstrip(b"\0 \r\n")[-2048:]


def _members(archive: zipfile.ZipFile, files: Sequence[Wanted]) -> dict[Wanted, zipfile.ZipInfo]:
    """The names inside the zip are undocumented. A member counts only if it fits one paper alone.

    It may be named by the note's id, by the hash in its `pdf` field, or by its number.
    """
    owners: dict[Wanted, list[zipfile.ZipInfo]] = {}
    for member in (member for member in archive.infolist() if not member.is_dir()):
        path = PurePosixPath(member.filename)
        fits = [f for f in files if f.paper in member.filename or f.pdf.endswith(f"/{path.name}")]
        if not fits and (match := _NUMBERED.fullmatch(path.stem)):
            number, words = int(match[1]), normalise_title(match[2] or "")
            # A small number may only count the members off. Then the title must agree too.
            fits = [
                file
                for file in files
                if file.number == number
                and (
                    number > len(files) or (words and normalise_title(file.title).startswith(words))
                )
            ]
        if len(fits) == 1:
            owners.setdefault(fits[0], []).append(member)
    return {file: found[0] for file, found in owners.items() if len(found) == 1}
