"""The record: its transactions and its one writer."""

import sqlite3
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress

import zstandard

from peerscope.core.disk import is_damage, why_unwritable
from peerscope.core.errors import InputError, WorkspaceError
from peerscope.core.workspace import Workspace
from peerscope.corpus.record import schema
from peerscope.corpus.record.batch import Batch
from peerscope.corpus.record.entries import BatchInfo
from peerscope.corpus.record.erase import erase
from peerscope.corpus.record.files import FileStore
from peerscope.corpus.record.snapshot import Snapshot
from peerscope.corpus.record.versions import files_named


class Record:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._path = workspace.record / schema.FILE
        self.files = FileStore(workspace.record / "files")
        self.erasing = workspace.record / "erasing.json"
        """It exists from the start of a `forget` to its end."""
        schema.check_format(self._path)
        if self.exists():
            workspace.keep_private()

    def exists(self) -> bool:
        return self._path.exists()

    def check(self) -> None:
        """Refuse a record that is damaged or newer, even if only its log says so yet."""
        with self._open(writes=False):
            pass

    def require_whole(self) -> None:
        """Read every page, as is due before anything is deleted on the record's word."""
        with self._open(writes=False) as db:
            if (said := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise schema.damaged(self._path, f"is damaged ({said.splitlines()[-1]})")

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        with self._open(writes=False) as db:
            db.execute("BEGIN")
            yield Snapshot(db)

    @contextmanager
    def batch(self, description: str) -> Iterator[Batch]:
        """All or nothing: the batch is kept only if the block ends well and brought news."""
        with self._writing() as db:
            db.execute("BEGIN IMMEDIATE")
            batch = Batch(db, self.files, description)
            try:
                yield batch
                db.execute("COMMIT" if batch.finish() else "ROLLBACK")
            except BaseException:
                with suppress(OSError, sqlite3.Error, zstandard.ZstdError):
                    db.rollback()
                    if batch.new_files:
                        self.files.remove(batch.new_files - files_named(db).keys())
                raise

    def retract(self, number: int | None = None) -> BatchInfo:
        """Retract a batch, by default the last one that stands. Its content stays stored."""
        with self._writing() as db:
            standing = {b.id: b for b in Snapshot(db).batches() if not b.retracted}
            if not standing:
                raise InputError("There is no batch to undo.")
            chosen = standing.get(max(standing) if number is None else number)
            if chosen is None:
                raise InputError(
                    f"Batch {number} doesn't exist or is already undone. "
                    "`peerscope status` lists the batches."
                )
            now = round(time.time() * 1000)
            db.execute("UPDATE batches SET retracted_at = ? WHERE id = ?", (now, chosen.id))
            return chosen

    def erase(
        self, names: Mapping[str, Collection[str]], files: Collection[str]
    ) -> tuple[int, set[str]]:
        """Erase each venue's notes and papers of these names, and the files that only they had.

        It returns the number of sightings erased, and the hashes of the files that stay.
        """
        with self._writing() as db:
            erased = erase(db, self._path, names)
            self.files.remove(set(files) - (kept := set(files_named(db))))
            return erased, kept

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        try:
            with (
                self._workspace.lock("record", "writing to the record"),
                self._open(writes=True) as db,
            ):
                yield db
        finally:
            self._workspace.keep_private()

    @contextmanager
    def _open(self, *, writes: bool) -> Iterator[sqlite3.Connection]:
        """Closing the connection rolls back whatever was not committed."""
        if not self.exists() and (self._has_tables() or any(self.files.paths())):
            raise schema.damaged(self._path, "is missing, though the workspace has held data")
        try:
            with closing(schema.connect(self._path, writes=writes)) as db:
                if self._has_lost_its_batches(db):
                    raise schema.damaged(self._path, "is empty, though the workspace has held data")
                yield db
        except (sqlite3.DatabaseError, zstandard.ZstdError) as error:
            if is_damage(error) or isinstance(error, zstandard.ZstdError):
                raise schema.damaged(self._path, f"is damaged ({error})") from error
            why = why_unwritable(error) or error
            raise WorkspaceError(
                f"The record {self._path} can't be used: {why}. It holds what it held before."
            ) from error

    def _has_lost_its_batches(self, db: sqlite3.Connection) -> bool:
        """It asks twice, since a first import may finish between the two looks."""

        def is_empty() -> bool:
            return not db.execute("SELECT 1 FROM batches LIMIT 1").fetchone()

        return self.exists() and is_empty() and self._has_tables() and is_empty()

    def _has_tables(self) -> bool:
        return any(self._workspace.tables.glob("papers/*.parquet"))
