"""Revisions that OpenReview still showed, as earlier versions of their notes."""

from collections.abc import Sequence
from dataclasses import replace

from peerscope.corpus.notes import is_public, revised_content
from peerscope.corpus.record.entries import Kind, Payload, Sighting


def readers_of(revision: Payload) -> Payload:
    """Return `readers` and `nonreaders`, if it or the note in it was not for everyone."""
    narrow = [own for own in (revision, revision.get("note") or {}) if not is_public(own)]
    return {key: narrow[0].get(key) for key in ("readers", "nonreaders")} if narrow else {}


def earlier_versions(notes: Sequence[Sighting], revisions: Sequence[Sighting]) -> list[Sighting]:
    """Of one note. A revision holds only what it changed, and is laid over what came before it.

    Nothing is filled in from a later version, which is exactly what must not leak.
    """
    dated = [s for s in (*notes, *revisions) if s.written_at is not None]
    dated.sort(key=lambda s: (s.written_at, s.kind == Kind.NOTE, str(s.payload.get("id"))))
    while dated and dated[-1].kind == Kind.REVISION:
        dated.pop()
    versions = []
    content: Payload = {}
    for sighting in dated:
        if sighting.kind == Kind.NOTE:
            content = sighting.payload["content"]
        elif change := revised_content(sighting.payload):
            content = {**content, **change}
            payload = {**dated[-1].payload, **readers_of(sighting.payload), "content": content}
            versions.append(replace(sighting, kind=Kind.NOTE, payload=payload))
    return versions
