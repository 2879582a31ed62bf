"""Copying the record while it is in use, and checking a record or its copy."""

import sqlite3
from collections.abc import Container, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import orjson
import zstandard

from peerscope.core import atomic, progress
from peerscope.core.disk import why_unwritable
from peerscope.core.errors import InputError, Problem, WorkspaceError
from peerscope.core.workspace import Workspace
from peerscope.corpus.record import schema
from peerscope.corpus.record.files import FileStore
from peerscope.corpus.record.store import Record
from peerscope.corpus.record.versions import files_named, version_digest


@dataclass(frozen=True)
class Checked:
    batches: int
    files: int
    """Those that were copied, or read."""
    problems: list[Problem]


def back_up(workspace: Workspace, folder: Path) -> Checked:
    """The folder becomes a workspace. An earlier backup in it stays whole until this one is."""
    target = Workspace(folder)
    source, copy = (own.record / schema.FILE for own in (workspace, target))
    if target.root.is_relative_to(workspace.root):
        raise InputError(f"The backup must be outside the workspace {workspace.root}.")
    _require_record(workspace)
    mark = target.root / "backup.json"
    if not mark.exists() and any(p.name != "lost+found" for p in target.root.glob("*")):
        raise InputError(f"{target.root} is neither empty nor an earlier backup.")
    target.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    target.keep_private()
    atomic.write_bytes(mark, orjson.dumps({"of": str(workspace.root)}))
    files, kept = (FileStore(own.record / "files") for own in (workspace, target))
    problems, copied = [], 0
    with target.lock("record", "writing to the backup"):
        for leftover in target.record.glob(".*.tmp*"):
            leftover.unlink()
        with atomic.replacing(copy) as scratch, closing(sqlite3.connect(scratch)) as db:
            try:
                with closing(schema.connect(source, writes=False)) as live:
                    live.backup(db)
                _require_sequel(copy, batches := _batches(db))
                if faults := list(_faults(db)):
                    raise sqlite3.DatabaseError(faults[0])
                wanted = files_named(db)
            except sqlite3.DatabaseError as error:
                if why := why_unwritable(error):
                    raise WorkspaceError(f"{copy} can't be written: {why}.") from None
                raise WorkspaceError(f"{source} is damaged, and was not copied: {error}") from None
            new = [name for name, size in wanted.items() if _size(kept.path(name)) != size]
            with progress.bar("Copying files", len(new)) as advance:
                for name in new:
                    try:
                        copied += bool(kept.put(files.get(name)))
                    except WorkspaceError as error:
                        problems.append(Problem(str(files.path(name)), str(error)))
                    advance(1)
            for suffix in ("-wal", "-shm"):
                copy.with_name(copy.name + suffix).unlink(missing_ok=True)
        for path in _unnamed(kept.paths(), wanted):
            path.unlink()
    _copy_the_rest(workspace, target)
    target.keep_private()
    return Checked(len(batches), copied, problems)


def verify(workspace: Workspace) -> Checked:
    """Reads every page, version and file, and holds each against its hash."""
    _require_record(workspace)
    path, files = workspace.record / schema.FILE, FileStore(workspace.record / "files")
    # A running import stores its files before its batch.
    stored = list(files.paths())
    is_at_rest = not workspace.is_locked("record")
    try:
        with closing(schema.connect(path, writes=False)) as db:
            db.execute("BEGIN")
            problems = [Problem(str(path), fault) for fault in _faults(db)]
            batches, wanted = _batches(db), {} if problems else files_named(db)
    except sqlite3.DatabaseError as error:
        return Checked(0, 0, [Problem(str(path), str(error))])
    if (erasing := Record(workspace).erasing).exists() and not workspace.is_locked("forget"):
        problems.append(Problem(str(erasing), "an erasure is unfinished; repeat its `forget`"))
    if is_at_rest and not problems:
        advice = "nothing in the record refers to it; import its source again, or delete it"
        problems += [Problem(str(own), advice) for own in _unnamed(stored, wanted)]
    with progress.bar("Checking files", len(wanted)) as advance:
        for name in wanted:
            try:
                files.get(name)
            except WorkspaceError:
                problems.append(Problem(str(files.path(name)), "missing or damaged"))
            advance(1)
    return Checked(len(batches), len(wanted), problems)


def _require_record(workspace: Workspace) -> None:
    (record := Record(workspace)).check()
    if not record.exists():
        raise InputError(f"{workspace.root} holds no record.")


def _unnamed(paths: Iterable[Path], wanted: Container[str]) -> list[Path]:
    return sorted(path for path in paths if path.name not in wanted and path.exists())


def _require_sequel(copy: Path, batches: set[tuple[int, int]]) -> None:
    """A record only grows, so one that lacks a batch of the backup is another, or has lost it."""
    try:
        with closing(schema.connect(copy, writes=False)) as earlier:
            lacking = _batches(earlier) - batches
    except (sqlite3.DatabaseError, WorkspaceError):
        raise InputError(f"The earlier backup {copy} is damaged. Name another folder.") from None
    if lacking:
        raise InputError(
            f"The backup in {copy.parents[1]} holds batch {min(lacking)[0]}, which this record "
            "lacks. It was left as it is; name another folder."
        )


def _batches(db: sqlite3.Connection) -> set[tuple[int, int]]:
    return set(db.execute("SELECT id, added_at FROM batches"))


def _faults(db: sqlite3.Connection) -> Iterator[str]:
    yield from (said for (said,) in db.execute("PRAGMA integrity_check") if said != "ok")
    for table, row, parent, _ in db.execute("PRAGMA foreign_key_check"):
        yield f"row {row} of {table} names a row that {parent} lacks"
    unpack = zstandard.ZstdDecompressor().decompress
    for number, digest, kind, payload in db.execute("SELECT * FROM versions"):
        try:
            is_whole = version_digest(kind, unpack(payload)) == digest
        except zstandard.ZstdError:
            is_whole = False
        if not is_whole:
            yield f"version {number} does not match its hash"


def _size(path: Path) -> int | None:
    return path.stat().st_size if path.exists() else None


def _copy_the_rest(workspace: Workspace, target: Workspace) -> None:
    """The little else that can't be made again."""
    named = (workspace.settings.domains, *workspace.settings.cycle.recipes)
    found = (*workspace.sheets.rglob("*"), *workspace.root.glob("*.toml"))
    for name in filter(None, (*found, *named)):
        if (own := (workspace.root / name).resolve()).is_relative_to(
            workspace.root
        ) and own.is_file():
            atomic.write_bytes(target.root / own.relative_to(workspace.root), own.read_bytes())
