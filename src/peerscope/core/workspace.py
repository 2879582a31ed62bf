"""The workspace: one folder that holds everything that peerscope writes."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from peerscope.core import progress
from peerscope.core.errors import WorkspaceError
from peerscope.core.settings import Settings

DEFAULT_FOLDER = "peerscope-workspace"


class Workspace:
    """Paths, settings and locks. Making one writes nothing."""

    def __init__(self, root: str | Path | None = None) -> None:
        chosen = root or os.environ.get("PEERSCOPE_WORKSPACE") or DEFAULT_FOLDER
        self.root = Path(chosen).expanduser().resolve()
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

    @contextmanager
    def lock(self, name: str, doing: str) -> Iterator[None]:
        """Hold a lock between processes. The system frees it if its holder dies.

        `doing` completes "Another peerscope process is ...".
        """
        lock, wait = self._lock(name), self.settings.lock_wait_seconds
        try:
            try:
                lock.acquire(timeout=min(wait, 1))
            except Timeout:
                progress.say(f"Another peerscope process is {doing}. Waiting up to {wait:g} s.")
                lock.acquire(timeout=wait)
        except Timeout:
            raise WorkspaceError(
                f"Another peerscope process is still {doing} in {self.root}. Try again when it "
                "has finished, or raise lock_wait_seconds in peerscope.toml."
            ) from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def turn(self, queue: str) -> Iterator[None]:
        """As `lock`, with no limit on the wait."""
        if self.is_locked(queue):
            progress.say(f"Waiting for its turn among the {queue} jobs")
        with self._lock(queue):
            yield

    @contextmanager
    def unless_locked(self, name: str) -> Iterator[bool]:
        """Yield whether the lock is ours. It waits only as long as a glance at it may take."""
        with ExitStack() as stack:
            try:
                is_ours = bool(stack.enter_context(self._lock(name).acquire(timeout=1)))
            except Timeout:
                is_ours = False
            yield is_ours

    def is_locked(self, name: str) -> bool:
        """By another process."""
        if not (self.root / "locks").exists():
            return False
        try:
            with self._lock(name).acquire(timeout=0):
                return False
        except Timeout:
            return True

    def _lock(self, name: str) -> BaseFileLock:
        folder = self.root / "locks"
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / f"{name}.lock", is_singleton=True)
