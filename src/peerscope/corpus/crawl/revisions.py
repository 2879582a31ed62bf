"""Fetching the public edit histories of submissions and reviews, with one request for each."""

from collections import Counter
from dataclasses import dataclass, field

from peerscope.core import progress
from peerscope.core.cache import StageCache
from peerscope.core.chunks import chunks
from peerscope.corpus.crawl.overwritten import EditDetector, backdate_unchanged
from peerscope.corpus.crawl.replies import RefusedError, public_part
from peerscope.corpus.crawl.session import SOURCE, Session
from peerscope.corpus.crawl.site import Site
from peerscope.corpus.crawl.survey import ListedNote
from peerscope.corpus.notes import whole_number
from peerscope.corpus.record.entries import Kind, Sighting

PROBES = 20
"""A kind of note is closed (its history is private) after this many histories, all empty.

A venue publishes the histories of all notes of a kind, or of none.
"""
KINDS = ("submissions", "reviews")
_NOTES_IN_A_BATCH = 200


@dataclass
class RevisionResult:
    """A `RevisionResult` counts the new revisions of a venue, and says what was not fetched."""

    revisions: int = 0
    closed: list[str] = field(default_factory=list)
    """The kinds of note whose history the venue keeps private."""
    pending: set[str] = field(default_factory=set)
    """The ids of the notes that are left for a later crawl."""


class RevisionFetcher:
    """A `RevisionFetcher` requests the histories of one venue's notes, the most valuable first."""

    def __init__(self, session: Session, site: Site, edits: EditDetector) -> None:
        self.result = RevisionResult()
        self._session, self._site, self._edits = session, site, edits
        self._requested = StageCache(session.workspace, "revisions", 1)
        self._empty_answers: Counter[str] = Counter()
        with session.record.snapshot() as snapshot:
            revisions = snapshot.sightings(site.venue, kind=Kind.REVISION)
            stored = {(sighting.item, sighting.paper) for sighting in revisions}
            self._stored_ids = {item for item, _ in stored}
            self._open_kinds = {_kind(*names) for names in stored}
            notes = self._select_unrequested(edits.changed_notes())
            self._queue = edits.sort_by_priority(snapshot, site.venue, notes) if notes else []
        self.result.pending = {note.id for note in self._queue}

    def fetch(self, max_requests: int) -> int:
        """Fetch the histories of notes edited since last requested. Return the request count."""
        requests = 0
        groups = chunks(self._queue, _NOTES_IN_A_BATCH)
        for group in progress.in_batches("Asking for earlier versions", groups):
            if requests == max_requests:
                break
            if notes := [note for note in group if not self._is_closed(note)]:
                self._session.check_disk()
                requests += self._fetch_group(self._drop_unchanged(notes), max_requests - requests)
        self.result.pending -= {note.id for note in self._queue if self._is_closed(note)}
        unanswered = {_kind(n.id, n.paper) for n in self._queue if n.id in self.result.pending}
        self.result.closed = [
            kind
            for kind in KINDS
            if self._empty_answers[kind] and kind not in self._open_kinds | unanswered
        ]
        return requests

    def _is_closed(self, note: ListedNote) -> bool:
        kind = _kind(note.id, note.paper)
        return kind not in self._open_kinds and self._empty_answers[kind] >= PROBES

    def _select_unrequested(self, notes: list[ListedNote]) -> list[ListedNote]:
        """Return the notes not yet requested, and those whose stored revisions were undone."""
        counts = self._requested.get(map(_key, notes))
        return [
            note
            for note in notes
            if _key(note) not in counts or (counts[_key(note)] and note.id not in self._stored_ids)
        ]

    def _drop_unchanged(self, notes: list[ListedNote]) -> list[ListedNote]:
        """Drop the notes whose content is unchanged since the release or since the last request."""
        with self._session.record.snapshot() as snapshot:
            backdated = backdate_unchanged(snapshot, self._site.venue, notes)
        changed = list(filter(self._edits.was_changed, backdated))
        to_request = {note.id for note in self._select_unrequested(changed)}
        unchanged = [note for note in notes if note.id not in to_request]
        self._requested.put({_key(note): int(note.id in self._stored_ids) for note in unchanged})
        self.result.pending -= {note.id for note in unchanged}
        return [note for note in notes if note.id in to_request]

    def _fetch_group(self, notes: list[ListedNote], max_requests: int) -> int:
        histories: dict[ListedNote, list[Sighting]] = {}
        try:
            for note in notes:
                if len(histories) < max_requests and not self._is_closed(note):
                    histories[note] = _fetch_history(self._session, self._site, note)
                    if histories[note]:
                        self._open_kinds.add(_kind(note.id, note.paper))
                    else:
                        self._empty_answers[_kind(note.id, note.paper)] += 1
        finally:
            self._store(histories)
        return len(histories)

    def _store(self, histories: dict[ListedNote, list[Sighting]]) -> None:
        """Store the histories. An empty one is not cached if its kind is closed, as it may open."""
        if any(histories.values()):
            with self._session.record.batch(f"crawl of {self._site.venue}: revisions") as batch:
                for history in histories.values():
                    for sighting in history:
                        batch.add(sighting, once=True)
            self.result.revisions += batch.new[Kind.REVISION]
        answered = (note for note in histories if _kind(note.id, note.paper) in self._open_kinds)
        self._requested.put({_key(note): len(histories[note]) for note in answered})
        self.result.pending -= {note.id for note in histories}


def _kind(item: str, paper: str) -> str:
    return "submissions" if item == paper else "reviews"


def _key(note: ListedNote) -> str:
    """Return the cache key of this version of the note."""
    return f"{note.id}@{note.written_at}"


def _fetch_history(session: Session, site: Site, note: ListedNote) -> list[Sighting]:
    path, params = {
        1: ("/references", {"referent": note.id, "original": "true"}),
        2: ("/notes/edits", {"note.id": note.id, "sort": "tcdate"}),
    }[site.api]
    try:
        revisions, _, seen_at = session.connection.items(site.api, path, params)
    except RefusedError:
        return []
    where = (SOURCE, site.venue, note.paper, note.id)
    history = []
    for raw in filter(None, map(public_part, revisions)):
        if not raw.get("ddate"):
            written_at = whole_number(raw.get("tmdate") or raw.get("tcdate"))
            history.append(Sighting(Kind.REVISION, raw, *where, written_at, seen_at))
    return history
