"""Putting the versions of one item in order, whatever order they were imported in."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from peerscope.core.digests import canonical_json
from peerscope.corpus.derive.context import Context, phase_rank
from peerscope.corpus.record.entries import Sighting
from peerscope.corpus.schemas import Row


def without_stale_times(sightings: list[Sighting]) -> list[Sighting]:
    """Of one note. If a source later shows other content under the same time of writing, that
    time was not updated, and says nothing about the new content.
    """
    if len(sightings) == 1:
        return sightings

    def is_stale(s: Sighting) -> bool:
        return any(
            (other.source, other.written_at) == (s.source, s.written_at)
            and (other.seen_at or math.inf) < (s.seen_at or 0)
            and other.payload["content"] != s.payload["content"]
            for other in sightings
        )

    return [replace(s, written_at=None) if is_stale(s) else s for s in sightings]


def in_order(context: Context, sightings: Sequence[Sighting]) -> list[Sighting]:
    """From first to last. If one lacks its time of writing, the times of seeing decide."""
    if len(sightings) == 1:
        return list(sightings)
    all_written = all(s.written_at is not None for s in sightings)

    def key(s: Sighting) -> tuple[int, int, int, int, bool, str, bytes]:
        written, seen = s.written_at or 0, s.seen_at or 0
        rank = context.calendar.rank(context.date(s).phase, s.written_at)
        # Within a phase a whole paper comes after a cut text, whenever either was saved, so that a
        # view's choice doesn't depend on which papers the cut source sampled.
        is_whole = not s.payload.get("cut_after_references")
        if all_written:
            times = (written, rank, int(is_whole), seen)
        else:
            times = (rank, int(is_whole), seen or written, written)
        # Of one paper's files at one time, every study reads the PDF.
        return (
            *times,
            s.payload.get("format") == "pdf",
            s.source.name,
            canonical_json([s.payload, s.stated_phase]),
        )

    return sorted(sightings, key=key)


def numbered_changes(rows: Iterable[Row], content: Sequence[str]) -> list[Row]:
    """Keep the rows in which a source showed something new, and number them from 1.

    OpenReview touches a note's time without changing it, in bulk. Such a repeat must not make
    the content look later than it is, so it takes the phase of its first showing.
    """
    kept: list[Row] = []
    run: list[Row] = []
    for row in rows:
        if run and any(row[name] != run[0][name] for name in content):
            run = []
        first = next((r for r in run if phase_rank(r["phase"]) >= 0), row)
        row.update(phase=first["phase"], phase_basis=first["phase_basis"])
        if all((r["source"], r["phase"]) != (row["source"], row["phase"]) for r in run):
            row["version"] = len(kept) + 1
            run.append(row)
            kept.append(row)
    return kept
