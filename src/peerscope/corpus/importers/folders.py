"""Importing a file or a folder, each file by what it holds."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from peerscope.core import progress
from peerscope.core.text import count
from peerscope.core.workspace import Workspace
from peerscope.corpus.importers.export_tables import LIST, exported_files
from peerscope.corpus.importers.exports import import_export
from peerscope.corpus.importers.intake import SAVED_PDF, Intake, shown, shown_as
from peerscope.corpus.importers.layout import known_columns
from peerscope.corpus.importers.objects import import_objects, import_rows
from peerscope.corpus.importers.papers import add_named_file
from peerscope.corpus.phases import milliseconds
from peerscope.corpus.record.entries import ALL_ACCEPTED, Kind
from peerscope.documents.formats import (
    format_of,
    is_mineru_name,
    looks_like_paper,
    mineru_outputs,
)
from peerscope.readers import markdown_lists, streams
from peerscope.readers.archives import is_archive, unpack
from peerscope.readers.binary_tables import SQLITE
from peerscope.readers.streams import UnreadableError, UnrecognisedError
from peerscope.readers.table import Row, holds_objects, read_objects, read_table

_DATA_SUFFIXES = {".csv", ".tsv", ".xls", ".xlsx", ".json", ".jsonl", ".ndjson", ".parquet", ".pdf"}


def import_source(intake: Intake, workspace: Workspace) -> None:
    """Import a file, a folder or an archive, and mark what the source vouches for as complete."""
    source, earlier_problems = intake.source, len(intake.problems)
    _import_path(intake, workspace)
    if len(intake.problems) > earlier_problems:
        if source.complete or source.all_accepted:
            intake.remark(
                f"{shown(source.path)}: not taken as complete, since part of it could not be read."
            )
        return
    if source.complete and source.seen:
        for venue in intake.venues_with_notes:
            intake.batch.mark_sweep(venue, milliseconds(source.seen))
    for venue in intake.venues_with_rows if source.all_accepted else ():
        intake.add(Kind.VENUE, {ALL_ACCEPTED: True}, venue, paper="")


def _import_path(intake: Intake, workspace: Workspace) -> None:
    """Tables go first, since they may name the other files and say which papers those are."""
    top = intake.source.path
    paths = _files_below(top, workspace.root) if top.is_dir() else [top]
    skipped: list[Path] = []
    unlisted: list[Path] = []
    misnamed: list[Path] = []
    with progress.bar(f"Reading {shown(top)}", len(paths)) as advance:
        for path in sorted(paths, key=turn):
            try:
                if intake.source.file_names and path != top and not intake.named(path):
                    misnamed.append(path)
                elif path.resolve() in intake.claims.files:
                    pass
                elif path.name == LIST and (tables := exported_files(path.parent)):
                    import_export(intake, path.parent, tables)
                elif is_archive(path, head := streams.read_head(path)):
                    _import_archive(intake, path, workspace)
                elif not _import_file(intake, path, head):
                    unlisted.append(path)
            except UnreadableError as error:
                meant = path == top or _DATA_SUFFIXES & {s.lower() for s in path.suffixes}
                if meant or not isinstance(error, UnrecognisedError):
                    intake.complain(path, None, str(error))
                else:
                    skipped.append(path)
            advance(1)
    for left, why in (
        (skipped, "of no kind that imports"),
        (unlisted, "that no table lists"),
        (misnamed, f"not named like {intake.source.file_names}"),
    ):
        if left:
            names = ", ".join(path.name for path in left[:3]) + (", ..." if left[3:] else "")
            intake.remark(f"{shown(top)}: skipped {count(len(left), 'file')} {why} ({names}).")


def _import_archive(intake: Intake, path: Path, workspace: Workspace) -> None:
    """Import an archive as a folder of its name. One that lies in a folder may be a backup."""
    if path != intake.source.path:
        raise UnrecognisedError("it is an archive; name it to import it")
    workspace.cache.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=workspace.cache) as scratch:
        (folder := Path(scratch, path.name)).mkdir()
        unpack(path, folder)
        inside = replace(intake, source=intake.source.model_copy(update={"path": folder}))
        with shown_as(folder, shown(path)):
            _import_path(inside, workspace)


def _files_below(top: Path, workspace: Path) -> list[Path]:
    """Links are followed, once. The files that MinerU wrote of one paper count as their best."""
    found: list[Path] = []
    visited = {workspace, top.resolve()}
    for parent, folders, names in os.walk(top, followlinks=True):
        folder = Path(parent)
        outputs = mineru_outputs(folder)
        passed = {"__MACOSX", "images"} if outputs else {"__MACOSX"}
        below, folders[:] = sorted(folders), []
        for name in below:
            if name[0] != "." and name not in passed and (folder / name).resolve() not in visited:
                visited.add((folder / name).resolve())
                folders.append(name)
        files = {folder / name for name in names if not name.startswith((".", "~$"))}
        files = files.difference(*outputs.values()).union(outputs)
        found += sorted(file for file in files if file.is_file() or file.is_symlink())
    return found


def turn(path: Path) -> int:
    """Lists of files and small tables first, then JSON, then papers. The name only orders."""
    suffixes = {suffix.lower() for suffix in path.suffixes}
    if suffixes & {".pdf", ".md", ".markdown"} or is_mineru_name(path) or path.is_dir():
        return 3
    if path.name == LIST or path.name.lower().startswith("labels"):
        return 0
    return 2 if suffixes & {".json", ".jsonl", ".ndjson", ".parquet", ".txt"} else 1


def _import_file(intake: Intake, path: Path, head: bytes) -> bool:
    """False for a paper that is passed over because the table of its folder doesn't list it."""
    in_folder = path != intake.source.path
    is_named = not in_folder or bool(intake.named(path))
    complain, remark = partial(intake.complain, path), partial(intake.remark_on, path)
    if not head.strip():
        raise UnrecognisedError("it is empty")
    if in_folder and head.startswith(SQLITE):
        raise UnrecognisedError("it is a database; name it to import it")
    if intake.source.markdown:
        import_rows(intake, path, _markdown_rows(intake, path))
    elif format_of(head, path.name) and (is_named or looks_like_paper(head)):
        if intake.claims.folders.intersection(path.resolve().parents):
            return False
        add_named_file(intake, path)
    elif holds_objects(head):
        import_objects(intake, path, read_objects(path, head, complain, remark))
    elif path.suffix.lower() in (".pdf", ".md"):
        hint = "; if it does, save it as UTF-8" if path.suffix.lower() == ".md" else ""
        hint = "" if head.isascii() else hint
        raise UnrecognisedError(f"it is named {path.suffix}, but doesn't hold a paper{hint}")
    elif SAVED_PDF.match(path.name):
        raise UnrecognisedError("it is named like a paper's download, but doesn't hold a paper")
    else:
        import_rows(intake, path, read_table(path, known_columns(intake.source), complain, remark))
    return True


def _markdown_rows(intake: Intake, path: Path) -> Iterator[Row]:
    text = streams.as_text(streams.read_whole(path), partial(intake.remark_on, path))
    text = re.sub("\r\n?", "\n", text)
    if intake.source.markdown == "table":
        return markdown_lists.table_rows(text, partial(intake.complain, path))
    return markdown_lists.section_rows(text)
