"""Ordering and numbering one item's sightings (observed versions), regardless of import order."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from peerscope.core.digests import canonical_json
from peerscope.corpus.derive.context import Context, phase_rank
from peerscope.corpus.notes import is_public, revised_content
from peerscope.corpus.record.entries import Kind, Payload, Sighting
from peerscope.corpus.schemas import Row


def note_versions(
    context: Context, notes: list[Sighting], revisions: list[Sighting]
) -> list[Sighting]:
    """Return one note's sightings, and the versions rebuilt from its revisions, in order."""
    notes = _clear_stale_times(notes)
    rebuilt = _replay_revisions(notes, revisions) if revisions else []
    return sort_sightings(context, notes + rebuilt)


def _clear_stale_times(sightings: list[Sighting]) -> list[Sighting]:
    """Clear `written_at` where a source later shows new content with the same timestamp."""
    if len(sightings) == 1:
        return sightings

    def is_stale(s: Sighting) -> bool:
        return any(
            (earlier.source, earlier.written_at) == (s.source, s.written_at)
            and (earlier.seen_at or math.inf) < (s.seen_at or 0)
            and earlier.payload["content"] != s.payload["content"]
            for earlier in sightings
        )

    return [replace(s, written_at=None) if is_stale(s) else s for s in sightings]


def sort_sightings(context: Context, sightings: Sequence[Sighting]) -> list[Sighting]:
    """Sort sightings from first to last. If any lacks `written_at`, use phase and `seen_at`."""
    if len(sightings) == 1:
        return list(sightings)
    all_written = all(s.written_at is not None for s in sightings)

    def key(s: Sighting) -> tuple[int, int, int, int, bool, str, bytes]:
        written, seen = s.written_at or 0, s.seen_at or 0
        rank = context.calendar.rank(context.date(s).phase, s.written_at)
        # Within a phase a full paper sorts after a truncated text, whenever either was saved, so a
        # view's choice doesn't depend on which papers the truncating source sampled.
        is_whole = not s.payload.get("cut_after_references")
        if all_written:
            times = (written, rank, int(is_whole), seen)
        else:
            times = (rank, int(is_whole), seen or written, written)
        # On a tie the PDF sorts last, so that every study reads it.
        is_pdf = s.payload.get("format") == "pdf"
        return *times, is_pdf, s.source.name, canonical_json([s.payload, s.stated_phase])

    return sorted(sightings, key=key)


def number_versions(rows: Iterable[Row], content: Sequence[str]) -> list[Row]:
    """Keep the rows in which a source showed something new, and number them from 1.

    `content` names the columns to compare. OpenReview bulk-updates the timestamps of unchanged
    notes, so repeated content keeps the phase in which it first appeared.
    """
    kept: list[Row] = []
    same_content: list[Row] = []
    for row in rows:
        if same_content and any(row[name] != same_content[0][name] for name in content):
            same_content = []
        first = next((r for r in same_content if phase_rank(r["phase"]) >= 0), row)
        row.update(phase=first["phase"], phase_basis=first["phase_basis"])
        if all((r["source"], r["phase"]) != (row["source"], row["phase"]) for r in same_content):
            row["version"] = len(kept) + 1
            same_content.append(row)
            kept.append(row)
    return kept


def restricted_readers(revision: Payload) -> Payload:
    """Return a revision's `readers` and `nonreaders` if it or its note is private, or else {}."""
    private = [part for part in (revision, revision.get("note") or {}) if not is_public(part)]
    return {key: private[0].get(key) for key in ("readers", "nonreaders")} if private else {}


def _replay_revisions(notes: Sequence[Sighting], revisions: Sequence[Sighting]) -> list[Sighting]:
    """Rebuild a note's earlier versions. Each revision holds only the fields that it changed.

    Missing fields are never filled in from a later version, since that would leak later content.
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
            payload = dated[-1].payload | restricted_readers(sighting.payload)
            payload["content"] = content
            versions.append(replace(sighting, kind=Kind.NOTE, payload=payload))
    return versions
