"""Papers' own files: PDFs, texts and MinerU output, alone or named by a table."""

import re
from functools import cached_property, partial
from pathlib import Path

from peerscope.core.text import count
from peerscope.corpus.importers.columns import assign_roles, usual_names
from peerscope.corpus.importers.intake import Intake, shown
from peerscope.corpus.record.entries import Kind, Payload
from peerscope.corpus.titles import title_key
from peerscope.documents.formats import (
    Format,
    format_of,
    format_of_named_paper,
    mineru_file_in,
)
from peerscope.documents.read import file_content, parse_document
from peerscope.readers import streams
from peerscope.readers.streams import UnreadableError, UnrecognisedError
from peerscope.readers.table import read_table

_ARXIV_NUMBER = re.compile(r"\d{4}\.\d{4,5}(v\d+)?")


def add_file(intake: Intake, path: Path, venue: str, paper: str) -> None:
    content = streams.read_whole(path)
    found = format_of_named_paper(content, path.name)
    if found is None:
        raise UnreadableError("it is not a PDF, Markdown, plain text or MinerU output")
    _check_encoding(intake, path, content, found)
    _add(intake, content, found, venue, paper)


def add_named_file(intake: Intake, path: Path) -> None:
    """Add a file that no table lists, under the venue and the id in its name.

    An arXiv number is no forum's id, so such a file joins the paper that has its title.
    """
    venue = intake.default_venue(path)
    if not intake.wants(venue):
        return
    paper = intake.id_from_name(path)
    if not (intake.source.file_names and _ARXIV_NUMBER.fullmatch(paper)):
        add_file(intake, path, venue, paper)
        return
    content, found = file_content(path)
    if found == Format.PDF or not (title := parse_document(content, found).title):
        raise UnrecognisedError(
            "it is named by an arXiv number; give its forum's id in a labels.csv"
        )
    _check_encoding(intake, path, content, found)
    intake.add(Kind.ROW, {"title": title, "labels_files": True}, venue, title_key(title))
    _add(intake, content, found, venue, title_key(title), waits_for_paper=True)


def add_text(intake: Intake, text: str, venue: str, paper: str) -> None:
    _add(intake, text.encode(), Format.MARKDOWN, venue, paper)


def _check_encoding(intake: Intake, path: Path, content: bytes, found: Format) -> None:
    """A paper is stored as bytes and read later, when nobody is there to be told of a guess."""
    if found != Format.PDF and not content.isascii():
        streams.as_text(content, partial(intake.remark_on, path))


def _add(
    intake: Intake, content: bytes, found: Format, venue: str, paper: str, **flags: bool
) -> None:
    payload: Payload = {"format": found, **flags}
    if intake.source.cut_after_references:
        payload["cut_after_references"] = True
    intake.add(Kind.FILE, payload, venue, paper, content=content)


class LabelledFiles:
    """The files that one table's `file` column names, relative to that table.

    A name may also be a folder of MinerU output, or a table of many texts by paper id.
    """

    def __init__(self, intake: Intake, table: Path) -> None:
        self._intake = intake
        self._table = table
        self._texts: dict[Path, dict[str, str]] = {}
        self._used: set[tuple[Path, str]] = set()

    def add(self, place: str, name: str, venue: str, paper: str) -> None:
        try:
            path = self._claim(name)
            if path not in self._texts and not format_of(streams.read_head(path), path.name):
                self._texts[path] = self._read_texts(path)
            if not self._texts.get(path):
                add_file(self._intake, path, venue, paper)
            elif text := self._texts[path].get(paper):
                self._used.add((path, paper))
                add_text(self._intake, text, venue, paper)
            else:
                raise UnreadableError(f"it has no text for {paper}")
        except UnreadableError as error:
            self._intake.complain(self._table, place, f"{name}: {error}")

    def pass_over(self, name: str, paper: str) -> None:
        """Claim the file of a row that the import leaves out, so it isn't taken for unlabelled."""
        try:
            self._used.add((self._claim(name), paper))
        except UnreadableError:
            return

    def finish(self) -> None:
        for path, texts in self._texts.items():
            if left := sum((path, paper) not in self._used for paper in texts):
                self._intake.remark(
                    f"{shown(path)}: skipped {count(left, 'text')} that {self._table.name} "
                    "doesn't list."
                )

    def _claim(self, name: str) -> Path:
        folder = self._table.parent
        self._intake.claims.folders.add(folder.resolve())
        path = folder / name.replace("\\", "/").replace("\0", "")
        try:
            exists = bool(name) and path.exists()
        except OSError:
            exists = False
        if not exists:
            alike = self._by_name.get(path.name.casefold(), [])
            if len(alike) != 1:
                raise UnreadableError("several files have that name" if alike else "no such file")
            path = alike[0]
        if path.is_dir():
            inside = next(filter(None, map(mineru_file_in, [path, *sorted(path.glob("*/"))])), None)
            if inside is None:
                raise UnreadableError("it is a folder without MinerU output")
            path = inside
        self._intake.claims.files.add(path.resolve())
        return path

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        """Files below the table, for names given without their folder or in another case."""
        found: dict[str, list[Path]] = {}
        for path in self._table.parent.rglob("*"):
            found.setdefault(path.name.casefold(), []).append(path)
        return found

    def _read_texts(self, path: Path) -> dict[str, str]:
        """Return the texts by paper id, or none if the file is no table of texts."""
        texts: dict[str, str] = {}
        broken: list[tuple[str | None, str]] = []
        remarks: list[str] = []
        try:
            rows = read_table(path, usual_names(), lambda *own: broken.append(own), remarks.append)
            for row in rows:
                roles = assign_roles(row.cells, {})
                if {"paper_id", "text"} <= roles.keys():
                    texts[row.cells[roles["paper_id"]]] = row.cells[roles["text"]]
        except UnrecognisedError:
            pass
        except UnreadableError as error:
            self._intake.complain(path, None, str(error))
        for place, message in broken if texts else ():
            self._intake.complain(path, place, message)
        for remark in remarks if texts else ():
            self._intake.remark_on(path, remark)
        return texts
