"""Remarks on ids that would make one paper of two, or two of one."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from peerscope.core.text import count
from peerscope.corpus.record.entries import Kind
from peerscope.corpus.record.snapshot import Snapshot


def clashes(snapshot: Snapshot, given: Mapping[str, Collection[str]]) -> Iterator[str]:
    """`given` has, for each venue, the ids that an import took from tables and files' names."""
    for venue, papers in sorted(given.items()):
        for other in snapshot.venue_states():
            is_told = other == venue or (other in given and other > venue)
            if not is_told and (both := snapshot.papers_among(other, papers)):
                yield (
                    f"{venue} shares {count(len(both), 'id')} with {other}, such as {min(both)}, "
                    "so studies take those for resubmissions. If each venue numbers its papers "
                    "anew, `import --undo` this batch and repeat it with --local-ids."
                )
        yield from _of_files(snapshot, venue, papers)


def _of_files(snapshot: Snapshot, venue: str, papers: Collection[str]) -> Iterator[str]:
    owners: dict[str, set[str]] = defaultdict(set)
    for sighting in snapshot.sightings(venue, kind=Kind.FILE):
        owners[sighting.payload["sha256"]].add(sighting.paper)
    touched = [sorted(own) for own in owners.values() if not own.isdisjoint(papers)]
    if twice := [own for own in touched if len(own) > 1]:
        yield (
            f"{venue} now holds {count(len(twice), 'file')} under more than one id, such as "
            f"{' and '.join(min(twice)[:2])}, and counts a paper for each. `status` lists the "
            "batches, and `import --undo N` retracts one."
        )
    told = (snapshot.sightings(venue, kind=kind) for kind in (Kind.ROW, Kind.NOTE))
    if touched and not any(next(own, None) for own in told):
        yield (
            f"The files of {venue} have their names for ids, and no decisions. To add a "
            "labels.csv with other ids, `import --undo` this batch first."
        )
