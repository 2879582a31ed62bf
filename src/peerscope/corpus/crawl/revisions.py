"""The earlier versions that a venue still shows. Each note's history costs a request."""

from collections.abc import Iterable
from dataclasses import dataclass

from peerscope.core import progress
from peerscope.core.cache import StageCache
from peerscope.core.chunks import chunks
from peerscope.corpus.crawl.public import public_part
from peerscope.corpus.crawl.replies import RefusedError
from peerscope.corpus.crawl.session import SOURCE, Session
from peerscope.corpus.crawl.site import Site
from peerscope.corpus.crawl.survey import Listed
from peerscope.corpus.notes import whole_number
from peerscope.corpus.record.entries import Kind, Sighting

PROBES = 20
"""A venue opens the history of a kind of note to all or to none. This many tries tell which."""
_NOTES_IN_A_BATCH = 200


@dataclass
class Fetched:
    revisions: int = 0
    closed: bool = False


def fetch_revisions(session: Session, site: Site, notes: Iterable[Listed], what: str) -> Fetched:
    """Ask about each of `notes` that was edited, once for each of its versions."""
    asked = StageCache(session.workspace, "revisions", 1)
    edited = {f"{note.id}@{note.written_at}": note for note in notes if note.edited}
    # A retracted batch takes its revisions along, so the memory of having asked is checked.
    with session.record.snapshot() as snapshot:
        held = {s.item for s in snapshot.sightings(site.venue, kind=Kind.REVISION)}
    known = asked.get(edited)
    keys = [k for k in sorted(edited) if k not in known or (known[k] and edited[k].id not in held)]
    fetched, is_open, tries = Fetched(), any(note.id in held for note in edited.values()), 0
    groups = chunks(keys, _NOTES_IN_A_BATCH)
    for group in progress.in_batches(f"Asking for earlier versions of {what}", groups):
        session.check_disk()
        found: dict[str, list[Sighting]] = {}
        try:
            for key in group:
                found[key] = _history(session, site, edited[key])
                is_open, tries = is_open or bool(found[key]), tries + 1
                if not is_open and tries >= min(PROBES, len(keys)):
                    return Fetched(closed=True)
        finally:
            with session.record.batch(f"crawl of {site.venue}: revisions") as batch:
                for sighting in (s for history in found.values() for s in history):
                    batch.add(sighting, once=True)
            fetched.revisions += batch.new[Kind.REVISION]
            if is_open:
                asked.put({key: len(history) for key, history in found.items()})
    return fetched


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
