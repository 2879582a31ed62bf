"""Read and write transactions on the record, the append-only store of raw data.

A sighting is one observed version of an item. A batch holds those of one import or crawl step.
"""

import sqlite3
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress

import zstandard

from peerscope.core.errors import InputError, WorkspaceError, is_damage, why_unwritable
from peerscope.core.workspace import Workspace
from peerscope.corpus.record import schema
from peerscope.corpus.record.batch import Batch
from peerscope.corpus.record.entries import BatchInfo
from peerscope.corpus.record.erase import erase
from peerscope.corpus.record.files import FileStore, referenced_files
from peerscope.corpus.record.snapshot import Snapshot


class Record:
    """A `Record` is a workspace's store of sightings and files. It has one writer at a time."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._path = workspace.record / schema.FILE
        self.files = FileStore(workspace.record / "files")
        self.erasure_plan_path = workspace.record / "erasing.json"
        """This file exists from the start of a `forget` to its end."""
        schema.check_format(self._path)
        if self.exists():
            workspace.keep_private()

    def exists(self) -> bool:
        return self._path.exists()

    def check(self) -> None:
        """Raise if the record is damaged or of a newer format, even if only its WAL shows it."""
        with self._open(writes=False):
            pass

    def check_integrity(self) -> None:
        """Check every database page. Call this before deleting anything that the record names."""
        with self._open(writes=False) as db:
            if (message := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise schema.damaged(self._path, f"is damaged ({message.splitlines()[-1]})")

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        with self._open(writes=False) as db:
            db.execute("BEGIN")
            yield Snapshot(db)

    @contextmanager
    def batch(self, description: str) -> Iterator[Batch]:
        """Yield a batch, which is committed only if the block succeeds and adds something new."""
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
                        self.files.remove(batch.new_files - referenced_files(db).keys())
                raise

    def retract(self, number: int | None = None) -> BatchInfo:
        """Retract a batch, by default the last one not yet retracted. Its content stays stored."""
        with self._writing() as db:
            active = {b.id: b for b in Snapshot(db).batches() if not b.retracted}
            if not active:
                raise InputError("There is no batch to undo.")
            chosen = active.get(max(active) if number is None else number)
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
        """Erase the note and paper ids in `names`, by venue, and any `files` left unreferenced.

        Return the number of sightings erased, and the hashes of the files that stay.
        """
        with self._writing() as db:
            erased = erase(db, self._path, names)
            self.files.remove(set(files) - (kept := set(referenced_files(db))))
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
        """Yield a connection. Closing it rolls back whatever was not committed."""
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
            reason = why_unwritable(error) or error
            raise WorkspaceError(
                f"The record {self._path} can't be used: {reason}. It holds what it held before."
            ) from error

    def _has_lost_its_batches(self, db: sqlite3.Connection) -> bool:
        """Return whether derived tables exist although the record has no batch.

        It queries twice, since a first import may finish between the two checks.
        """

        def is_empty() -> bool:
            return not db.execute("SELECT 1 FROM batches LIMIT 1").fetchone()

        return self.exists() and is_empty() and self._has_tables() and is_empty()

    def _has_tables(self) -> bool:
        return any(self._workspace.tables.glob("papers/*.parquet"))
