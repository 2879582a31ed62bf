"""The earlier versions that a venue still shows. Each note's history costs a request."""

from collections import Counter
from dataclasses import dataclass, field

from peerscope.core import progress
from peerscope.core.cache import StageCache
from peerscope.core.chunks import chunks
from peerscope.corpus.crawl.overwritten import Overwritten, before_idle_edits
from peerscope.corpus.crawl.public import public_part
from peerscope.corpus.crawl.replies import RefusedError
from peerscope.corpus.crawl.session import SOURCE, Session
from peerscope.corpus.crawl.site import Site
from peerscope.corpus.crawl.survey import Listed
from peerscope.corpus.notes import whole_number
from peerscope.corpus.record.entries import Kind, Sighting

PROBES = 20
"""A venue opens the history of a kind of note to all or to none. This many tries tell which."""
KINDS = ("submissions", "reviews")
_NOTES_IN_A_BATCH = 200


@dataclass
class Fetched:
    revisions: int = 0
    closed: list[str] = field(default_factory=list)
    """The kinds of note whose history the venue keeps private."""
    owed: set[str] = field(default_factory=set)
    """The notes that are left for a later crawl."""


class RevisionFetcher:
    """Asks for the histories of one venue's notes, the most valuable first."""

    def __init__(self, session: Session, site: Site, overwritten: Overwritten) -> None:
        self.fetched = Fetched()
        self._session, self._site, self._overwritten = session, site, overwritten
        self._asked = StageCache(session.workspace, "revisions", 1)
        self._empty_answers: Counter[str] = Counter()
        with session.record.snapshot() as snapshot:
            revisions = snapshot.sightings(site.venue, kind=Kind.REVISION)
            held = {(sighting.item, sighting.paper) for sighting in revisions}
            self._held = {item for item, _ in held}
            self._open = {_kind(*names) for names in held}
            notes = self._not_asked(overwritten.notes())
            self._queue = overwritten.by_value(snapshot, site.venue, notes) if notes else []
        self.fetched.owed = {note.id for note in self._queue}

    def fetch(self, most_requests: int) -> int:
        """Ask about each note once for each of its versions. Returns the requests made."""
        requests = 0
        groups = chunks(self._queue, _NOTES_IN_A_BATCH)
        for group in progress.in_batches("Asking for earlier versions", groups):
            if requests == most_requests:
                break
            if notes := [note for note in group if not self._is_closed(note)]:
                self._session.check_disk()
                requests += self._fetch_group(self._with_news(notes), most_requests - requests)
        self.fetched.owed -= {note.id for note in self._queue if self._is_closed(note)}
        unanswered = {_kind(n.id, n.paper) for n in self._queue if n.id in self.fetched.owed}
        self.fetched.closed = [
            kind
            for kind in KINDS
            if self._empty_answers[kind] and kind not in self._open | unanswered
        ]
        return requests

    def _is_closed(self, note: Listed) -> bool:
        kind = _kind(note.id, note.paper)
        return kind not in self._open and self._empty_answers[kind] >= PROBES

    def _not_asked(self, notes: list[Listed]) -> list[Listed]:
        """A retracted batch takes its revisions along, so the memory of having asked is checked."""
        counts = self._asked.get(map(_key, notes))
        return [
            note
            for note in notes
            if _key(note) not in counts or (counts[_key(note)] and note.id not in self._held)
        ]

    def _with_news(self, notes: list[Listed]) -> list[Listed]:
        """Leave out the notes that were only touched since a version that needs no request."""
        with self._session.record.snapshot() as snapshot:
            untouched = before_idle_edits(snapshot, self._site.venue, notes)
        changed = list(filter(self._overwritten.was_changed, untouched))
        with_news = {note.id for note in self._not_asked(changed)}
        idle = [note for note in notes if note.id not in with_news]
        self._asked.put({_key(note): int(note.id in self._held) for note in idle})
        self.fetched.owed -= {note.id for note in idle}
        return [note for note in notes if note.id in with_news]

    def _fetch_group(self, notes: list[Listed], most_requests: int) -> int:
        found: dict[Listed, list[Sighting]] = {}
        try:
            for note in notes:
                if len(found) < most_requests and not self._is_closed(note):
                    found[note] = _history(self._session, self._site, note)
                    if found[note]:
                        self._open.add(_kind(note.id, note.paper))
                    else:
                        self._empty_answers[_kind(note.id, note.paper)] += 1
        finally:
            self._store(found)
        return len(found)

    def _store(self, found: dict[Listed, list[Sighting]]) -> None:
        """An empty answer is remembered only where the history is open: it may be opened later."""
        if any(found.values()):
            with self._session.record.batch(f"crawl of {self._site.venue}: revisions") as batch:
                for history in found.values():
                    for sighting in history:
                        batch.add(sighting, once=True)
            self.fetched.revisions += batch.new[Kind.REVISION]
        answered = (note for note in found if _kind(note.id, note.paper) in self._open)
        self._asked.put({_key(note): len(found[note]) for note in answered})
        self.fetched.owed -= {note.id for note in found}


def _kind(item: str, paper: str) -> str:
    return "submissions" if item == paper else "reviews"


def _key(note: Listed) -> str:
    return f"{note.id}@{note.written_at}"


def _history(session: Session, site: Site, note: Listed) -> list[Sighting]:
    path, params = {
        1: ("/references", {"referent": note.id, "original": "true"}),
        2: ("/notes/edits", {"note.id": note.id, "sort": "tcdate"}),
    }[site.api]
    try:
        revisions, _, seen_at = session.connection.items(site.api, path, params)
    except RefusedError:
        return []
    where = (SOURCE, site.venue, note.paper, note.id)
    return [
        Sighting(
            Kind.REVISION,
            raw,
            *where,
            whole_number(raw.get("tmdate") or raw.get("tcdate")),
            seen_at,
        )
        for raw in filter(None, map(public_part, revisions))
        if not raw.get("ddate")
    ]
