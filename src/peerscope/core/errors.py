"""The errors that users are meant to read, and helpers that raise or explain them."""

import errno
import os
import sqlite3
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

FULL, READ_ONLY = "the disk is full", "it is read-only"
_BY_ERRNO = dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), FULL)
_BY_ERRNO |= dict.fromkeys((errno.EROFS, errno.EACCES, errno.EPERM), READ_ONLY)
_BY_SQLITE_CODE = {
    sqlite3.SQLITE_FULL: FULL,
    sqlite3.SQLITE_IOERR_WRITE: FULL,  # A quota, or a limit on the size of files.
    sqlite3.SQLITE_IOERR_SHMSIZE: FULL,
    sqlite3.SQLITE_READONLY: READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: READ_ONLY,
}


class PeerscopeError(Exception):
    """The base class of errors that the user can fix. Commands print it and exit with 2."""


class InputError(PeerscopeError):
    """A file, flag or setting can't be used as it is."""


class WorkspaceError(PeerscopeError):
    """The workspace is busy, damaged or of a newer format."""


class NotEnoughDataError(PeerscopeError):
    """The workspace lacks the data that a study needs."""


class ServiceError(PeerscopeError):
    """Prefect or MLflow can't be started or reached."""


class TrainingError(PeerscopeError):
    """A training process failed, or training diverged."""


@dataclass(frozen=True)
class Problem:
    """A `Problem` is one item that failed while the rest went on. Commands then exit with 1."""

    file: str
    message: str
    place: str | None = None
    """The position in the file, such as `line 12`."""

    def __str__(self) -> str:
        where = f"{self.file}, {self.place}" if self.place else self.file
        return f"{where}: {self.message}"


def missing_extra_message(extra: str, purpose: str) -> str:
    command = f'pip install ".[{extra}]"'
    return f"{purpose} needs the `{extra}` extra. In peerscope's folder, run: {command}"


def require_extra(extra: str, module: str, purpose: str) -> None:
    """Raise unless `module` is installed. It imports nothing, so it can run before any work."""
    if find_spec(module) is None:
        raise InputError(missing_extra_message(extra, purpose))


def require_known_format(content: Any, newest: int, path: Path) -> None:
    """Raise unless a stored JSON file's `format` number is from 1 to `newest`.

    Call it before reading other keys, since a newer format may have changed any of them.
    """
    number = content.get("format") if isinstance(content, dict) else None
    if type(number) is not int or number < 1:
        raise InputError(f"{path} has no valid format number, so peerscope did not write it.")
    if number > newest:
        raise InputError(
            f"{path} has format {number}, and this peerscope reads formats up to {newest}. "
            "Upgrade peerscope."
        )


def why_unwritable(error: BaseException | None) -> str | None:
    """Return `FULL` or `READ_ONLY` if that explains the error or one of its chained causes."""
    while error is not None:
        if isinstance(error, OSError) and error.errno in _BY_ERRNO:
            return _BY_ERRNO[error.errno]
        code = getattr(error, "sqlite_errorcode", 0)
        if reason := _BY_SQLITE_CODE.get(code) or _BY_SQLITE_CODE.get(code & 0xFF):
            return reason
        error = error.__cause__ or error.__context__
    return None


def is_damage(error: BaseException) -> bool:
    """Return whether SQLite reports a corrupt database file."""
    code = getattr(error, "sqlite_errorcode", 0)
    return (code & 0xFF) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def describe_os_error(error: OSError | sqlite3.Error) -> str:
    """Return a one-line message for an OS or SQLite error, with its cause in plain words."""
    path, reason = getattr(error, "filename", None), why_unwritable(error)
    if reason == FULL:
        return f"{path or 'A file'} can't be written: {FULL}. Free some space, and try again."
    if path and reason and not os.access(Path(os.fsdecode(path)).parent, os.W_OK):
        return f"{path}: {getattr(error, 'strerror', error)}. Its folder is read-only."
    message = str(getattr(error, "strerror", None) or error)
    return f"{path}: {message}" if path else message
