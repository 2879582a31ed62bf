"""The record: its transactions and its one writer."""

import sqlite3
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager

import zstandard

from peerscope.core.errors import InputError, WorkspaceError
from peerscope.core.workspace import Workspace
from peerscope.corpus.record import schema
from peerscope.corpus.record.batch import Batch
from peerscope.corpus.record.entries import BatchInfo
from peerscope.corpus.record.erase import erase
from peerscope.corpus.record.files import FileStore
from peerscope.corpus.record.snapshot import Snapshot


class Record:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._path = workspace.record / schema.FILE
        self.files = FileStore(workspace.record / "files")
        schema.check_format(self._path)

    def check(self) -> None:
        """Refuse a record that is damaged or newer, even if only its log says so yet."""
        with self._open(create=False):
            pass

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        with self._open(create=False) as db:
            db.execute("BEGIN")
            yield Snapshot(db)

    @contextmanager
    def batch(self, description: str) -> Iterator[Batch]:
        """All or nothing: the batch is kept only if the block ends well and brought news."""
        with self._writing() as db:
            db.execute("BEGIN IMMEDIATE")
            batch = Batch(db, self.files, description)
            yield batch
            db.execute("COMMIT" if batch.finish() else "ROLLBACK")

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

    def erase(self, venue: str, names: Collection[str]) -> int:
        with self._writing() as db:
            return erase(db, self.files, venue, names)

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._workspace.lock("record", "writing to the record"), self._open(create=True) as db:
            yield db

    @contextmanager
    def _open(self, *, create: bool) -> Iterator[sqlite3.Connection]:
        """Closing the connection rolls back whatever was not committed."""
        try:
            with closing(schema.connect(self._path, create=create)) as db:
                yield db
        except (sqlite3.DatabaseError, zstandard.ZstdError) as error:
            raise WorkspaceError(f"The record {self._path} can't be used: {error}.") from error
