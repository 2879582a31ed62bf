"""Import a file, a folder or an archive, choosing each file's importer by its content."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from peerscope.core import progress
from peerscope.core.text import count
from peerscope.core.workspace import Workspace
from peerscope.corpus.importers.context import SAVED_PDF, ImportContext, label_folder, short_path
from peerscope.corpus.importers.exports import PACKAGE_FILE, exported_files, import_export
from peerscope.corpus.importers.layout import known_columns
from peerscope.corpus.importers.objects import import_objects, import_rows
from peerscope.corpus.importers.papers import add_named_file
from peerscope.corpus.phases import milliseconds
from peerscope.corpus.record.entries import ALL_ACCEPTED, Kind
from peerscope.documents.formats import (
    detect_format,
    is_mineru_name,
    looks_like_paper,
    mineru_outputs,
)
from peerscope.readers import streams
from peerscope.readers.archives import is_archive, unpack
from peerscope.readers.binary_tables import SQLITE
from peerscope.readers.streams import UnreadableError, UnrecognisedError
from peerscope.readers.table import holds_objects, read_markdown, read_objects, read_table

_DATA_SUFFIXES = {".csv", ".tsv", ".xls", ".xlsx", ".json", ".jsonl", ".ndjson", ".parquet", ".pdf"}


def import_source(context: ImportContext, workspace: Workspace) -> None:
    """Import one source. Apply its `complete` and `all_accepted` only if it had no problems."""
    source, earlier_problems = context.source, len(context.problems)
    _import_path(context, workspace)
    if len(context.problems) > earlier_problems:
        if source.complete or source.all_accepted:
            reason = "since part of it could not be read"
            context.remark(f"{short_path(source.path)}: not taken as complete, {reason}.")
        return
    if source.complete and source.seen:
        for venue in context.venues_with_notes:
            context.batch.mark_sweep(venue, milliseconds(source.seen))
    for venue in context.venues_with_rows if source.all_accepted else ():
        context.add(Kind.VENUE, {ALL_ACCEPTED: True}, venue, paper="")


def _import_path(context: ImportContext, workspace: Workspace) -> None:
    """Import the source's files. Tables go first, since they may name and label the others."""
    top = context.source.path
    paths = _files_below(top, workspace.root) if top.is_dir() else [top]
    skipped: list[Path] = []
    unlisted: list[Path] = []
    misnamed: list[Path] = []
    with progress.bar(f"Reading {short_path(top)}", len(paths)) as advance:
        for path in sorted(paths, key=import_order):
            try:
                if context.source.file_names and path != top and not context.match_path(path):
                    misnamed.append(path)
                elif path.resolve() in context.claims.files:
                    pass
                elif path.name == PACKAGE_FILE and (tables := exported_files(path.parent)):
                    import_export(context, path.parent, tables)
                elif is_archive(path, head := streams.read_head(path)):
                    _import_archive(context, path, workspace)
                elif not _import_file(context, path, head):
                    unlisted.append(path)
            except UnreadableError as error:
                is_expected = path == top or _DATA_SUFFIXES & {s.lower() for s in path.suffixes}
                if is_expected or not isinstance(error, UnrecognisedError):
                    context.on_error(path, None, str(error))
                else:
                    skipped.append(path)
            advance(1)
    for files, reason in (
        (skipped, "of no kind that imports"),
        (unlisted, "that no table lists"),
        (misnamed, f"not named like {context.source.file_names}"),
    ):
        if files:
            names = ", ".join(path.name for path in files[:3]) + (", ..." if files[3:] else "")
            n_files = count(len(files), "file")
            context.remark(f"{short_path(top)}: skipped {n_files} {reason} ({names}).")


def _import_archive(context: ImportContext, path: Path, workspace: Workspace) -> None:
    """Import an archive as a folder. Skip one found inside a folder: it may be a backup."""
    if path != context.source.path:
        raise UnrecognisedError("it is an archive; name it to import it")
    workspace.cache.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=workspace.cache) as scratch:
        (folder := Path(scratch, path.name)).mkdir()
        unpack(path, folder)
        unpacked = replace(context, source=context.source.model_copy(update={"path": folder}))
        with label_folder(folder, short_path(path)):
            _import_path(unpacked, workspace)


def _files_below(top: Path, workspace: Path) -> list[Path]:
    """List a folder's files recursively, following links once. Keep one MinerU file per paper."""
    paths: list[Path] = []
    visited = {workspace, top.resolve()}
    for parent, folders, names in os.walk(top, followlinks=True):
        folder = Path(parent)
        outputs = mineru_outputs(folder)
        ignored = {"__MACOSX", "images"} if outputs else {"__MACOSX"}
        subfolders, folders[:] = sorted(folders), []
        for name in subfolders:
            if name[0] != "." and name not in ignored and (folder / name).resolve() not in visited:
                visited.add((folder / name).resolve())
                folders.append(name)
        files = {folder / name for name in names if not name.startswith((".", "~$"))}
        files = files.difference(*outputs.values()).union(outputs)
        paths += sorted(file for file in files if file.is_file() or file.is_symlink())
    return paths


def import_order(path: Path) -> int:
    """Return a file's sort key from its name: labels and exports, tables, JSON, then papers."""
    suffixes = {suffix.lower() for suffix in path.suffixes}
    if suffixes & {".pdf", ".md", ".markdown"} or is_mineru_name(path) or path.is_dir():
        return 3
    if path.name == PACKAGE_FILE or path.name.lower().startswith("labels"):
        return 0
    return 2 if suffixes & {".json", ".jsonl", ".ndjson", ".parquet", ".txt"} else 1


def _import_file(context: ImportContext, path: Path, head: bytes) -> bool:
    """Import one file. Return False for a paper that its folder's table doesn't list."""
    in_folder = path != context.source.path
    is_named = not in_folder or bool(context.match_path(path))
    on_error, on_remark = partial(context.on_error, path), partial(context.remark_on, path)
    if not head.strip():
        raise UnrecognisedError("it is empty")
    if in_folder and head.startswith(SQLITE):
        raise UnrecognisedError("it is a database; name it to import it")
    if context.source.markdown:
        rows = read_markdown(path, context.source.markdown, on_error, on_remark)
        import_rows(context, path, rows)
    elif detect_format(head, path.name) and (is_named or looks_like_paper(head)):
        if context.claims.folders.intersection(path.resolve().parents):
            return False
        add_named_file(context, path)
    elif holds_objects(head):
        import_objects(context, path, read_objects(path, head, on_error, on_remark))
    elif path.suffix.lower() in (".pdf", ".md"):
        may_be_text = path.suffix.lower() == ".md" and not head.isascii()
        hint = "; if it does, save it as UTF-8" if may_be_text else ""
        raise UnrecognisedError(f"it is named {path.suffix}, but doesn't hold a paper{hint}")
    elif SAVED_PDF.match(path.name):
        raise UnrecognisedError("it is named like a paper's download, but doesn't hold a paper")
    else:
        rows = read_table(path, known_columns(context.source), on_error, on_remark)
        import_rows(context, path, rows)
    return True
