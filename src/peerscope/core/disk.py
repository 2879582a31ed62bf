"""Telling a full or a read-only disk from damage."""

import errno
import os
import sqlite3
from pathlib import Path

FULL, READ_ONLY = "the disk is full", "it is read-only"
_BY_ERRNO = dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), FULL) | dict.fromkeys(
    (errno.EROFS, errno.EACCES, errno.EPERM), READ_ONLY
)
_BY_SQLITE_CODE = {
    sqlite3.SQLITE_FULL: FULL,
    sqlite3.SQLITE_IOERR_WRITE: FULL,  # A quota, or a limit on the size of files.
    sqlite3.SQLITE_IOERR_SHMSIZE: FULL,
    sqlite3.SQLITE_READONLY: READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: READ_ONLY,
}


def why_unwritable(error: BaseException | None) -> str | None:
    """Return `FULL` or `READ_ONLY` if that is behind the error, or behind one that caused it."""
    while error is not None:
        if isinstance(error, OSError) and error.errno in _BY_ERRNO:
            return _BY_ERRNO[error.errno]
        code = getattr(error, "sqlite_errorcode", 0)
        if found := _BY_SQLITE_CODE.get(code) or _BY_SQLITE_CODE.get(code & 0xFF):
            return found
        error = error.__cause__ or error.__context__
    return None


def is_damage(error: BaseException) -> bool:
    code = getattr(error, "sqlite_errorcode", 0)
    return (code & 0xFF) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def explained(error: OSError | sqlite3.Error) -> str:
    """Return one sentence on an error of the system, with the cause in plain words."""
    path, why = getattr(error, "filename", None), why_unwritable(error)
    if why == FULL:
        return f"{path or 'A file'} can't be written: {FULL}. Free some space, and try again."
    if path and why and not os.access(Path(os.fsdecode(path)).parent, os.W_OK):
        return f"{path}: {getattr(error, 'strerror', error)}. Its folder is read-only."
    return f"{path}: " * bool(path) + str(getattr(error, "strerror", None) or error)
