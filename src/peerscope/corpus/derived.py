"""Keeping the derived tables up to date: the whole ones, and those for readers who see less."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

import pyarrow as pa

from peerscope.core import progress
from peerscope.core.digests import fingerprint
from peerscope.core.errors import WorkspaceError
from peerscope.core.workspace import Workspace
from peerscope.corpus.derive import venue as derivation
from peerscope.corpus.derive import withheld
from peerscope.corpus.derive.context import Visibility
from peerscope.corpus.derive.withheld import Hiding
from peerscope.corpus.families import description_fingerprint
from peerscope.corpus.record.snapshot import Snapshot
from peerscope.corpus.record.store import Record
from peerscope.corpus.schemas import FROM_RECORD
from peerscope.corpus.tables import DamagedTableError, TableStore

NOTHING: Hiding = frozenset()
_DERIVED = (*FROM_RECORD, withheld.NAME)
_CHANGED = "The record changed while it was being read. Try again."


@dataclass(frozen=True)
class State:
    """What the tables were made from."""

    batch: int | None
    stamps: dict[str, str]
    """For each venue, a value that changes whenever its tables would."""


class DerivedTables:
    """A venue that has notes to hide is derived once more without them, into `cache/tables`.

    Filtering the whole tables would not do: a decision or a count can tell of a hidden note.
    """

    def __init__(self, workspace: Workspace, record: Record) -> None:
        self._workspace, self._record = workspace, record
        self.whole = TableStore(workspace.tables)
        self._stores = {NOTHING: self.whole}
        self._reasons: dict[tuple[str, str], Hiding] = {}

    def lock(self) -> AbstractContextManager[None]:
        return self._workspace.lock("tables", "deriving the tables", only_reads=True)

    def refresh(self) -> State:
        """Derive the whole tables of each venue whose part of the record has changed."""
        if not self._record.exists():
            self._record.check()
            return State(None, {})
        with self.lock(), self._record.snapshot() as snapshot:
            stamps = self._stamps(snapshot)
            self.whole.keep_only(stamps)
            stale = [v for v in stamps if not self.whole.is_current(v, _DERIVED, stamps[v])]
            with progress.bar("Deriving tables by venue", len(stale)) as advance:
                for venue in stale:
                    self._derive(snapshot, venue, NOTHING, stamps[venue])
                    advance(1)
            return State(snapshot.last_batch(), stamps)

    def read(
        self, state: State, venue: str, hiding: Hiding, take: Callable[[TableStore], pa.Table]
    ) -> pa.Table:
        """Let `take` read from the venue's tables for such a reader. Hold the lock around it."""
        try:
            return take(self._store_for(state, venue, hiding))
        except DamagedTableError as error:
            progress.say(f"{error} It is derived again.")
            for store in self._stores.values():
                store.remove(venue)
            self.refresh()
            return take(self._store_for(state, venue, hiding))

    def _store_for(self, state: State, venue: str, hiding: Hiding) -> TableStore:
        stamp = state.stamps[venue]
        if not self.whole.is_current(venue, ["papers"], stamp):
            raise WorkspaceError(_CHANGED)
        if hiding and (venue, stamp) not in self._reasons:
            reasons = self.whole.read(withheld.NAME, venue, ["reason"])["reason"].unique()
            self._reasons[venue, stamp] = frozenset(map(Visibility, reasons.to_pylist()))
        if not (hiding := hiding and hiding & self._reasons[venue, stamp]):
            return self.whole
        folder = self._workspace.cache / "tables" / "-".join(["without", *sorted(hiding)])
        store = self._stores.setdefault(hiding, TableStore(folder))
        if not store.is_current(venue, _DERIVED, stamp):
            with self._snapshot_at(venue, stamp) as snapshot:
                self._derive(snapshot, venue, hiding, stamp)
        return store

    @contextmanager
    def _snapshot_at(self, venue: str, stamp: str) -> Iterator[Snapshot]:
        with self._record.snapshot() as snapshot:
            if self._stamps(snapshot).get(venue) != stamp:
                raise WorkspaceError(_CHANGED)
            yield snapshot

    def _stamps(self, snapshot: Snapshot) -> dict[str, str]:
        settings = self._workspace.settings
        return {
            venue: fingerprint(
                [state, derivation.VERSION, description_fingerprint(venue, settings)]
            )
            for venue, state in snapshot.venue_states().items()
        }

    def _derive(self, snapshot: Snapshot, venue: str, hiding: Hiding, stamp: str) -> None:
        store, settings = self._stores[hiding], self._workspace.settings
        earlier = store.last_written(venue, derivation.BY_PAPER)
        tables = derivation.derive_venue(snapshot, venue, settings, earlier, hiding)
        store.remove(venue)
        store.write(venue, tables, stamp)
