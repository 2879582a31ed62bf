"""Erasing from the caches, without throwing away the parsed papers that are not concerned."""

import re
import shutil
import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from peerscope.core.workspace import Workspace

NOT_OURS = ("hub", "xet", "matplotlib", "prefect-ui")
"""These folders of the cache hold other programs' files, and nothing from the record."""
_PAID_FOR = re.compile(r"subscores-.*\.sqlite")
"""A labeller's answers are numbers under a hash."""


def clear_caches(
    workspace: Workspace, erased_files: Collection[str], kept: Collection[str]
) -> None:
    """A stage that is keyed by the record's files loses the erased ones. Any other goes whole."""
    for path in list(workspace.cache.glob("*")):
        if path.name not in (*NOT_OURS, "stages", "downloads"):
            _delete(path)
    for path in sorted((workspace.cache / "stages").glob("*")):
        if path.is_dir():
            for sha256 in erased_files:
                _delete(path / sha256)
        elif not (_PAID_FOR.fullmatch(path.name) or _drop_files(path, erased_files, kept)):
            _delete(path)
    for tokens in workspace.training.glob("*/examples.arrow"):
        tokens.unlink()


def _drop_files(stage: Path, erased: Collection[str], kept: Collection[str]) -> bool:
    """Return whether the stage is keyed by files, and now lacks the erased ones."""
    if stage.suffix != ".sqlite":
        return False
    try:
        with closing(sqlite3.connect(stage, isolation_level=None, timeout=60)) as db:
            keys = {key for (key,) in db.execute("SELECT key FROM items")}
            if not all(key in kept or key in erased for key in keys):
                return False
            db.executemany("DELETE FROM items WHERE key = ?", [(key,) for key in erased])
            if erased:
                db.execute("VACUUM")
    except sqlite3.DatabaseError:
        return False
    return True


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
