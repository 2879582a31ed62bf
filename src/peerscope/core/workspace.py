"""The workspace: one folder that holds everything that peerscope writes."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from peerscope.core import progress
from peerscope.core.errors import FULL, WorkspaceError, why_unwritable
from peerscope.core.settings import Settings

DEFAULT_FOLDER = "peerscope-workspace"
_MIN_FREE_BYTES = 2**18
_OTHER_FOLDERS = ("locks", "logs", "models")


class Workspace:
    """A `Workspace` gives the folder's paths, settings and locks. Creating one writes nothing."""

    def __init__(self, root: str | Path | None = None) -> None:
        location = root or os.environ.get("PEERSCOPE_WORKSPACE") or DEFAULT_FOLDER
        self.root = Path(location).expanduser().resolve()
        if self.root.exists() and not self.root.is_dir():
            raise WorkspaceError(f"The workspace {self.root} is a file; it must be a folder.")
        self.record = self.root / "record"
        self.incoming = self.record / "incoming"
        self.tables = self.root / "tables"
        self.cache = self.root / "cache"
        self.results = self.root / "results"
        self.training = self.root / "training"
        self.reports = self.root / "reports"
        self.exports = self.root / "exports"
        self.sheets = self.root / "sheets"
        self.cycle = self.root / "cycle"
        self.mlflow = self.root / "mlflow"
        self.prefect = self.root / "prefect"

    @cached_property
    def settings(self) -> Settings:
        path = self.root / "peerscope.toml"
        return Settings.from_toml(path) if path.exists() else Settings()

    def keep_private(self) -> None:
        """Remove other users' permissions from the workspace, since it may hold private data."""
        folders = [path for path in vars(self).values() if isinstance(path, Path)]
        folders += [self.root / name for name in _OTHER_FOLDERS]
        for path in (*folders, *self.record.glob("*")):
            with suppress(OSError):  # It is absent, read-only or another user's.
                mode = path.stat().st_mode
                if mode & 0o077 and not mode & stat.S_ISVTX:  # /tmp is not ours to close.
                    path.chmod(stat.S_IMODE(mode) & ~0o077)

    @contextmanager
    def lock(self, name: str, activity: str, *, only_reads: bool = False) -> Iterator[None]:
        """Hold an inter-process lock. The system frees it if the process dies.

        `activity` completes "Another peerscope process is ...". A caller that `only_reads` goes on
        without the lock where nothing can be written.
        """
        with ExitStack() as stack:
            try:
                stack.callback(self._acquire(name, activity).release)
                disk = shutil.disk_usage(self.root)
                reason = FULL if disk.total and disk.free < _MIN_FREE_BYTES else None
            except OSError as error:
                if not (reason := why_unwritable(error)):
                    raise
            if reason and not only_reads:
                raise self._unwritable_error(reason)
            yield

    def _unwritable_error(self, reason: str) -> WorkspaceError:
        return WorkspaceError(
            f"The workspace {self.root} can't be written to: {reason}. Commands that only read, "
            "such as status, verify and backup, still work."
        )

    def _acquire(self, name: str, activity: str) -> BaseFileLock:
        lock, wait = self._file_lock(name), self.settings.lock_wait_seconds
        try:
            try:
                lock.acquire(timeout=min(wait, 1))
            except Timeout:
                progress.say(f"Another peerscope process is {activity}. Waiting up to {wait:g} s.")
                lock.acquire(timeout=wait)
        except Timeout:
            raise WorkspaceError(
                f"Another peerscope process is still {activity} in {self.root}. Try again when it "
                "has finished, or raise lock_wait_seconds in peerscope.toml."
            ) from None
        return lock

    @contextmanager
    def wait_for_lock(self, queue: str) -> Iterator[None]:
        """Hold the lock `queue` as `lock` does, but wait for it without a time limit."""
        if self.is_locked(queue):
            progress.say(f"Waiting for the other {queue} jobs to finish")
        with self._file_lock(queue):
            yield

    @contextmanager
    def try_lock(self, name: str) -> Iterator[bool]:
        """Yield whether the lock was acquired. It waits 1 s, since `is_locked` takes it briefly."""
        with ExitStack() as stack:
            try:
                acquired = bool(stack.enter_context(self._file_lock(name).acquire(timeout=1)))
            except Timeout:
                acquired = False
            except OSError as error:
                if reason := why_unwritable(error):
                    raise self._unwritable_error(reason) from None
                raise
            yield acquired

    def is_locked(self, name: str) -> bool:
        """Return whether another process holds the lock. In a read-only workspace none does."""
        if not self.lock_file(name).exists():
            return False
        try:
            with self._file_lock(name).acquire(timeout=0):
                return False
        except Timeout:
            return True
        except OSError as error:
            if not why_unwritable(error):
                raise
            return False

    def is_locked_by_anyone(self, name: str) -> bool:
        """Return whether any process holds the lock, including this one."""
        exists = self.lock_file(name).exists()
        return exists and (self.is_locked(name) or self._file_lock(name).is_locked)

    def lock_file(self, name: str) -> Path:
        return self.root / "locks" / f"{name}.lock"

    def _file_lock(self, name: str) -> BaseFileLock:
        if not (folder := self.lock_file(name).parent).exists():
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(exist_ok=True)
            self.keep_private()
        return FileLock(self.lock_file(name), is_singleton=True)
