"""Import papers' files (PDFs, texts and MinerU output), alone or as a table lists them."""

import re
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from peerscope.core.text import count
from peerscope.corpus.importers.columns import assign_roles, usual_names
from peerscope.corpus.importers.context import ImportContext, short_path
from peerscope.corpus.record.entries import Kind, Payload
from peerscope.corpus.titles import title_key
from peerscope.documents.formats import Format, detect_format, detect_paper_format, find_mineru_file
from peerscope.documents.read import file_content, parse_document
from peerscope.readers import streams
from peerscope.readers.streams import UnreadableError, UnrecognisedError
from peerscope.readers.table import read_table

_ARXIV_NUMBER = re.compile(r"\d{4}\.\d{4,5}(v\d+)?")


def add_file(context: ImportContext, path: Path, venue: str, paper: str) -> None:
    content = streams.read_whole(path)
    fmt = detect_paper_format(content, path.name)
    if fmt is None:
        raise UnreadableError("it is not a PDF, Markdown, plain text or MinerU output")
    _check_encoding(context, path, content, fmt)
    _add_content(context, content, fmt, venue, paper)


def add_named_file(context: ImportContext, path: Path) -> None:
    """Add a file that no table lists, under the venue and the id in its name.

    An arXiv number is not an OpenReview id, so a file named by one is matched by its title.
    """
    venue = context.default_venue(path)
    if not context.wants_venue(venue):
        return
    paper = context.id_from_name(path)
    if not (context.source.file_names and _ARXIV_NUMBER.fullmatch(paper)):
        add_file(context, path, venue, paper)
        return
    content, fmt = file_content(path)
    if fmt == Format.PDF or not (title := parse_document(content, fmt).title):
        raise UnrecognisedError(
            "it is named by an arXiv number; give its forum's id in a labels.csv"
        )
    _check_encoding(context, path, content, fmt)
    context.add(Kind.ROW, {"title": title, "labels_files": True}, venue, title_key(title))
    _add_content(context, content, fmt, venue, title_key(title), waits_for_paper=True)


def add_text(context: ImportContext, text: str, venue: str, paper: str) -> None:
    _add_content(context, text.encode(), Format.MARKDOWN, venue, paper)


def _check_encoding(context: ImportContext, path: Path, content: bytes, fmt: Format) -> None:
    """Remark on a guessed encoding now: the paper is decoded later, when no user is watching."""
    if fmt != Format.PDF and not content.isascii():
        streams.as_text(content, partial(context.remark_on, path))


def _add_content(
    context: ImportContext, content: bytes, fmt: Format, venue: str, paper: str, **flags: bool
) -> None:
    payload: Payload = {"format": fmt, **flags}
    if context.source.cut_after_references:
        payload["cut_after_references"] = True
    context.add(Kind.FILE, payload, venue, paper, content=content)


class LabelledFiles:
    """`LabelledFiles` imports the files in a table's `file` column, relative to that table.

    A name may also be a folder of MinerU output, or a table of many texts by paper id.
    """

    def __init__(self, context: ImportContext, table: Path) -> None:
        self._context = context
        self._table = table
        self._texts: dict[Path, dict[str, str]] = {}
        self._used: set[tuple[Path, str]] = set()

    def add(self, place: str, name: str, venue: str, paper: str) -> None:
        try:
            path = self._claim(name)
            if path not in self._texts and not detect_format(streams.read_head(path), path.name):
                self._texts[path] = self._read_texts(path)
            if not self._texts.get(path):
                add_file(self._context, path, venue, paper)
            elif text := self._texts[path].get(paper):
                self._used.add((path, paper))
                add_text(self._context, text, venue, paper)
            else:
                raise UnreadableError(f"it has no text for {paper}")
        except UnreadableError as error:
            self._context.on_error(self._table, place, f"{name}: {error}")

    def skip(self, name: str, paper: str) -> None:
        """Claim the file of a skipped row, so that it isn't imported as an unlabelled paper."""
        with suppress(UnreadableError):
            self._used.add((self._claim(name), paper))

    def finish(self) -> None:
        for path, texts in self._texts.items():
            if n_unused := sum((path, paper) not in self._used for paper in texts):
                skipped = f"skipped {count(n_unused, 'text')} that {self._table.name} doesn't list"
                self._context.remark(f"{short_path(path)}: {skipped}.")

    def _claim(self, name: str) -> Path:
        """Return the file that a cell names, and mark it as used by this table."""
        folder = self._table.parent
        self._context.claims.folders.add(folder.resolve())
        path = folder / name.replace("\\", "/").replace("\0", "")
        try:
            exists = bool(name) and path.exists()
        except OSError:
            exists = False
        if not exists:
            matches = self._files_by_name.get(path.name.casefold(), [])
            if len(matches) != 1:
                raise UnreadableError("several files have that name" if matches else "no such file")
            path = matches[0]
        if path.is_dir():
            output = next(
                filter(None, map(find_mineru_file, [path, *sorted(path.glob("*/"))])), None
            )
            if output is None:
                raise UnreadableError("it is a folder without MinerU output")
            path = output
        self._context.claims.files.add(path.resolve())
        return path

    @cached_property
    def _files_by_name(self) -> dict[str, list[Path]]:
        """Index the files below the table, for names given without a folder or in another case."""
        paths: dict[str, list[Path]] = {}
        for path in self._table.parent.rglob("*"):
            paths.setdefault(path.name.casefold(), []).append(path)
        return paths

    def _read_texts(self, path: Path) -> dict[str, str]:
        """Return the texts by paper id, or none if the file is no table of texts."""
        texts: dict[str, str] = {}
        errors: list[tuple[str | None, str]] = []
        remarks: list[str] = []
        try:
            rows = read_table(path, usual_names(), lambda *e: errors.append(e), remarks.append)
            for row in rows:
                roles = assign_roles(row.cells, {})
                if {"paper_id", "text"} <= roles.keys():
                    texts[row.cells[roles["paper_id"]]] = row.cells[roles["text"]]
        except UnrecognisedError:
            pass
        except UnreadableError as error:
            self._context.on_error(path, None, str(error))
        for place, message in errors if texts else ():
            self._context.on_error(path, place, message)
        for remark in remarks if texts else ():
            self._context.remark_on(path, remark)
        return texts
