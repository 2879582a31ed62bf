"""Importing a file or a folder, each file by what it holds."""

import os
from functools import partial
from pathlib import Path

from peerscope.core import progress
from peerscope.core.text import count
from peerscope.corpus.documents.formats import (
    format_of,
    is_mineru_name,
    looks_like_paper,
    mineru_outputs,
)
from peerscope.corpus.importers.intake import Intake, shown
from peerscope.corpus.importers.openreview import add_notes, find_notes, is_forum_wrapper
from peerscope.corpus.importers.papers import add_file
from peerscope.corpus.importers.rows import TableImport, known_columns
from peerscope.corpus.phases import milliseconds
from peerscope.corpus.readers import streams
from peerscope.corpus.readers.json_values import json_values, looks_like_json
from peerscope.corpus.readers.streams import UnreadableError, UnrecognisedError
from peerscope.corpus.readers.table import json_row, read_table

_DATA_SUFFIXES = {".csv", ".tsv", ".xls", ".xlsx", ".json", ".jsonl", ".ndjson", ".pdf"}


def import_source(intake: Intake, workspace: Path) -> None:
    """Tables go first, since they may name the other files and say which papers those are."""
    top, earlier_problems = intake.source.path, len(intake.problems)
    paths = _files_below(top, workspace) if top.is_dir() else [top]
    skipped: list[Path] = []
    unlisted: list[Path] = []
    with progress.bar(f"Reading {shown(top)}", len(paths)) as advance:
        for path in sorted(paths, key=turn):
            try:
                if path.resolve() not in intake.claims.files and not _import_file(intake, path):
                    unlisted.append(path)
            except UnreadableError as error:
                meant = path == top or _DATA_SUFFIXES & {s.lower() for s in path.suffixes}
                if meant or not isinstance(error, UnrecognisedError):
                    intake.complain(path, None, str(error))
                else:
                    skipped.append(path)
            advance(1)
    if intake.source.complete and len(intake.problems) > earlier_problems:
        intake.remark(f"{shown(top)}: not taken as complete, since part of it could not be read.")
    elif intake.source.complete and intake.source.seen:
        for venue in intake.venues_with_notes:
            intake.batch.mark_sweep(venue, milliseconds(intake.source.seen))
    for left, why in ((skipped, "of no kind that imports"), (unlisted, "that no table lists")):
        if left:
            names = ", ".join(path.name for path in left[:3]) + (", ..." if left[3:] else "")
            intake.remark(f"{shown(top)}: skipped {count(len(left), 'file')} {why} ({names}).")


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
    """Small tables first, then JSON, then papers. The ending only orders; content decides."""
    suffixes = {suffix.lower() for suffix in path.suffixes}
    if suffixes & {".pdf", ".md", ".markdown"} or is_mineru_name(path) or path.is_dir():
        return 3
    if path.name.lower().startswith("labels"):
        return 0
    return 2 if suffixes & {".json", ".jsonl", ".ndjson", ".txt"} else 1


def _import_file(intake: Intake, path: Path) -> bool:
    """False for a paper that is passed over because the table of its folder doesn't list it."""
    head = streams.read_head(path)
    in_folder = path != intake.source.path
    if not head.strip():
        raise UnrecognisedError("it is empty")
    if format_of(head, path.name) and (looks_like_paper(head) or not in_folder):
        if intake.claims.folders.intersection(path.resolve().parents):
            return False
        add_file(intake, path, intake.default_venue(path), intake.id_from_name(path))
    elif looks_like_json(head):
        _import_json(intake, path)
    elif path.suffix.lower() in (".pdf", ".md"):
        raise UnrecognisedError(f"it is named {path.suffix}, but doesn't hold a paper")
    else:
        table = TableImport(intake, path)
        for row in read_table(path, known_columns(intake.source), partial(intake.complain, path)):
            table.add(row)
        table.finish()
    return True


def _import_json(intake: Intake, path: Path) -> None:
    table = TableImport(intake, path)
    has_notes = False
    for place, value in json_values(path, partial(intake.complain, path)):
        try:
            notes = list(find_notes(value))
            if notes or is_forum_wrapper(value):
                has_notes = True
                add_notes(intake, path, place, value, notes)
            elif not isinstance(value, dict):
                intake.complain(path, place, "neither a note nor a row about a paper")
            elif value.get("notes") == []:
                has_notes = True
                intake.remark(f"{shown(path)} holds a response without notes.")
            else:
                table.add(json_row(place, value))
        except (ValueError, TypeError, RecursionError) as error:
            intake.complain(path, place, f"it can't be stored: {error}")
    table.finish(has_notes=has_notes)
