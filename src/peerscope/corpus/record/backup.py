"""Backing up the record (the store of raw data) while it is in use, and verifying its integrity."""

import sqlite3
from collections.abc import Container, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import orjson
import zstandard

from peerscope.core import atomic, progress
from peerscope.core.errors import InputError, Problem, WorkspaceError, why_unwritable
from peerscope.core.workspace import Workspace
from peerscope.corpus.record import schema
from peerscope.corpus.record.files import FileStore, referenced_files, version_digest
from peerscope.corpus.record.store import Record


@dataclass(frozen=True)
class CheckResult:
    """A `CheckResult` holds the counts and the problems of a backup or a verification."""

    batches: int
    files: int
    """The number of files that a backup copied, or that a verification read."""
    problems: list[Problem]


def back_up(workspace: Workspace, folder: Path) -> CheckResult:
    """Copy the record into `folder`, as a workspace. An earlier backup is replaced atomically."""
    target = Workspace(folder)
    source, copy = workspace.record / schema.FILE, target.record / schema.FILE
    if target.root.is_relative_to(workspace.root):
        raise InputError(f"The backup must be outside the workspace {workspace.root}.")
    _require_record(workspace)
    marker = target.root / "backup.json"
    if not marker.exists() and any(p.name != "lost+found" for p in target.root.glob("*")):
        raise InputError(f"{target.root} is neither empty nor an earlier backup.")
    target.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    target.keep_private()
    atomic.write_bytes(marker, orjson.dumps({"of": str(workspace.root)}))
    files, copies = FileStore(workspace.record / "files"), FileStore(target.record / "files")
    problems, copied = [], 0
    with target.lock("record", "writing to the backup"):
        for leftover in target.record.glob(".*.tmp*"):
            leftover.unlink()
        with atomic.replacing(copy) as scratch, closing(sqlite3.connect(scratch)) as db:
            try:
                with closing(schema.connect(source, writes=False)) as live:
                    live.backup(db)
                _require_same_record(copy, batches := _batches(db))
                if faults := list(_find_faults(db)):
                    raise sqlite3.DatabaseError(faults[0])
                referenced = referenced_files(db)
            except sqlite3.DatabaseError as error:
                if reason := why_unwritable(error):
                    raise WorkspaceError(f"{copy} can't be written: {reason}.") from None
                raise WorkspaceError(f"{source} is damaged, and was not copied: {error}") from None
            new = [name for name, size in referenced.items() if _size(copies.path(name)) != size]
            with progress.bar("Copying files", len(new)) as advance:
                for name in new:
                    try:
                        copied += bool(copies.put(files.get(name)))
                    except WorkspaceError as error:
                        problems.append(Problem(str(files.path(name)), str(error)))
                    advance(1)
            for suffix in ("-wal", "-shm"):
                copy.with_name(copy.name + suffix).unlink(missing_ok=True)
        for path in _unreferenced(copies.paths(), referenced):
            path.unlink()
    _copy_user_files(workspace, target)
    target.keep_private()
    return CheckResult(len(batches), copied, problems)


def verify(workspace: Workspace) -> CheckResult:
    """Check every database page, and compare every version and file with its hash."""
    _require_record(workspace)
    path, files = workspace.record / schema.FILE, FileStore(workspace.record / "files")
    # A running import stores its files before its batch.
    stored = list(files.paths())
    is_idle = not workspace.is_locked("record")
    try:
        with closing(schema.connect(path, writes=False)) as db:
            db.execute("BEGIN")
            problems = [Problem(str(path), fault) for fault in _find_faults(db)]
            batches, referenced = _batches(db), {} if problems else referenced_files(db)
    except sqlite3.DatabaseError as error:
        return CheckResult(0, 0, [Problem(str(path), str(error))])
    plan_path = Record(workspace).erasure_plan_path
    if plan_path.exists() and not workspace.is_locked("forget"):
        problems.append(Problem(str(plan_path), "an erasure is unfinished; repeat its `forget`"))
    if is_idle and not problems:
        advice = "nothing in the record refers to it; import its source again, or delete it"
        problems += [Problem(str(file), advice) for file in _unreferenced(stored, referenced)]
    with progress.bar("Checking files", len(referenced)) as advance:
        for name in referenced:
            try:
                files.get(name)
            except WorkspaceError:
                problems.append(Problem(str(files.path(name)), "missing or damaged"))
            advance(1)
    return CheckResult(len(batches), len(referenced), problems)


def _require_record(workspace: Workspace) -> None:
    (record := Record(workspace)).check()
    if not record.exists():
        raise InputError(f"{workspace.root} holds no record.")


def _unreferenced(paths: Iterable[Path], referenced: Container[str]) -> list[Path]:
    return sorted(path for path in paths if path.name not in referenced and path.exists())


def _require_same_record(copy: Path, batches: set[tuple[int, int]]) -> None:
    """Refuse to replace a backup that has a batch which the record lacks: a record only grows."""
    try:
        with closing(schema.connect(copy, writes=False)) as earlier:
            missing = _batches(earlier) - batches
    except (sqlite3.DatabaseError, WorkspaceError):
        raise InputError(f"The earlier backup {copy} is damaged. Name another folder.") from None
    if missing:
        raise InputError(
            f"The backup in {copy.parents[1]} holds batch {min(missing)[0]}, which this record "
            "lacks. It was left as it is; name another folder."
        )


def _batches(db: sqlite3.Connection) -> set[tuple[int, int]]:
    return set(db.execute("SELECT id, added_at FROM batches"))


def _find_faults(db: sqlite3.Connection) -> Iterator[str]:
    yield from (message for (message,) in db.execute("PRAGMA integrity_check") if message != "ok")
    for table, row, parent, _ in db.execute("PRAGMA foreign_key_check"):
        yield f"row {row} of {table} names a row that {parent} lacks"
    decompress = zstandard.ZstdDecompressor().decompress
    for number, digest, kind, payload in db.execute("SELECT * FROM versions"):
        try:
            is_whole = version_digest(kind, decompress(payload)) == digest
        except zstandard.ZstdError:
            is_whole = False
        if not is_whole:
            yield f"version {number} does not match its hash"


def _size(path: Path) -> int | None:
    return path.stat().st_size if path.exists() else None


def _copy_user_files(workspace: Workspace, target: Workspace) -> None:
    """Copy the other files that can't be rebuilt: sheets, settings, domains and recipes."""
    configured = (workspace.settings.domains, *workspace.settings.cycle.recipes)
    paths = (*workspace.sheets.rglob("*"), *workspace.root.glob("*.toml"))
    for name in filter(None, (*paths, *configured)):
        path = (workspace.root / name).resolve()
        if path.is_relative_to(workspace.root) and path.is_file():
            atomic.write_bytes(target.root / path.relative_to(workspace.root), path.read_bytes())
