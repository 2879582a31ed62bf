"""Import files, folders and manifests into the record (the raw data store) as one transaction."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from peerscope.core.errors import InputError, Problem
from peerscope.core.text import count, decode_head
from peerscope.core.venue_facts import VenueFacts
from peerscope.core.workspace import Workspace
from peerscope.corpus.families import family_names
from peerscope.corpus.importers.context import Claims, ImportContext, short_path
from peerscope.corpus.importers.counts import ItemCounter, ItemCounts
from peerscope.corpus.importers.folders import import_order, import_source
from peerscope.corpus.importers.manifest import Manifest, Source
from peerscope.corpus.record.batch import Batch
from peerscope.corpus.record.entries import Kind, Sighting, SourceInfo
from peerscope.corpus.record.snapshot import Snapshot
from peerscope.corpus.record.store import Record

_MANIFEST = re.compile(r"^\s*\[(\[\s*source\s*\]|venues\.[^\]]+)\]", re.MULTILINE)


@dataclass(frozen=True)
class ImportResult:
    """An `ImportResult` says what an import added to the record, and what it couldn't read."""

    batch: int | None
    """This is the new batch's id, or None if the record already had everything."""
    new: dict[str, int]
    """This counts the new sightings (observed versions of items) by kind."""
    known: int
    """This counts the sightings that the record already had."""
    venues: list[str]
    problems: list[Problem]
    """These lines and files could not be imported as they are. The rest was kept."""
    remarks: list[str]
    found: ItemCounts
    """This counts what the files hold, whether or not the record already had it."""


def import_paths(
    workspace: Workspace, record: Record, paths: Sequence[Path], options: Mapping[str, object]
) -> ImportResult:
    """Import `paths`. `options` gives default values for the fields of each `Source`."""
    sources: list[tuple[Source, Claims]] = []
    shared = Claims()
    venues: list[tuple[str, VenueFacts]] = []
    for path in sorted(
        paths, key=import_order
    ):  # `import papers/*` passes both a labels table and the files that it lists.
        defaults = Source.parse({**options, "path": path}, "The import's options")
        if _is_manifest(path):
            manifest = Manifest.from_toml(path)
            sources += [(source, Claims()) for source in manifest.sources(path, defaults)]
            venues += manifest.venues.items()
        else:
            sources.append((defaults, shared))
    for source, _ in sources:
        if not source.path.exists():
            origin = f" It comes from {source.origin}." if source.origin else ""
            raise InputError(f"{short_path(source.path)} doesn't exist.{origin}")
    description = ", ".join(path.resolve().name for path in paths)[:200]
    return import_sources(workspace, record, description, sources, venues)


def import_sources(
    workspace: Workspace,
    record: Record,
    description: str,
    sources: Sequence[tuple[Source, Claims]],
    venues: Sequence[tuple[str, VenueFacts]] = (),
    *,
    check_ids: bool = True,
) -> ImportResult:
    """Import `sources` and the facts in `venues` as one batch, which can be undone as a whole.

    The description gains "(in part)" if one of the sources can't be read at all.
    `check_ids` adds remarks on ids that may be the user's mistake.
    """
    problems: list[Problem] = []
    remarks: list[str] = []
    ids: dict[str, set[str]] = {}
    families = family_names(workspace.settings)
    counter = ItemCounter(workspace.settings)
    with record.batch(description) as batch:
        for venue, facts in venues:
            add_venue_facts(batch, venue, facts, SourceInfo())
        for source, claims in sources:
            context = ImportContext(
                batch, source, problems, remarks, claims, ids, counter, families
            )
            import_source(context, workspace)
        unreadable = {problem.file for problem in problems if not problem.place}
        if any(short_path(source.path) in unreadable for source, _ in sources):
            batch.description += " (in part)"
        if not (batch.new or batch.known or batch.forgotten):
            reasons = [*map(str, problems[:10]), *remarks] or ["No file with data was found."]
            raise InputError("Nothing was imported.\n" + "\n".join(reasons))
    if batch.forgotten:
        remarks.append(f"Left out {batch.forgotten:,} that `peerscope forget` had erased.")
    if batch.id and check_ids:
        with record.snapshot() as snapshot:
            remarks += find_id_conflicts(snapshot, ids)
    new = {kind.value: batch.new[kind] for kind in Kind if batch.new[kind]}
    return ImportResult(
        batch.id, new, batch.known, sorted(batch.venues), problems, remarks, counter.counts()
    )


def add_venue_facts(batch: Batch, venue: str, facts: VenueFacts, source: SourceInfo) -> None:
    payload = facts.model_dump(mode="json", exclude_defaults=True)
    batch.add(Sighting(Kind.VENUE, payload, source, venue, paper="", item=""))


def _is_manifest(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            is_toml = path.suffix.lower() == ".toml"
            return is_toml or bool(_MANIFEST.search(decode_head(stream.read(4096))))
    except OSError:
        return False


def find_id_conflicts(
    snapshot: Snapshot, given_ids: Mapping[str, Collection[str]]
) -> Iterator[str]:
    """Yield remarks on ids that would merge two papers into one, or split one into two.

    `given_ids` has, for each venue, the ids that the import took from tables and file names.
    """
    for venue, papers in sorted(given_ids.items()):
        for second in snapshot.venue_fingerprints():
            skip = second == venue or (second in given_ids and second > venue)  # Each pair once.
            if not skip and (shared := snapshot.known_papers(second, papers)):
                yield (
                    f"{venue} shares {count(len(shared), 'id')} with {second}, such as "
                    f"{min(shared)}, so studies take those for resubmissions. If each venue numbers"
                    " its papers anew, `import --undo` this batch and repeat it with --local-ids."
                )
        yield from _file_id_conflicts(snapshot, venue, papers)


def _file_id_conflicts(snapshot: Snapshot, venue: str, papers: Collection[str]) -> Iterator[str]:
    ids_by_file: dict[str, set[str]] = defaultdict(set)
    for sighting in snapshot.sightings(venue, kind=Kind.FILE):
        ids_by_file[sighting.payload["sha256"]].add(sighting.paper)
    imported = [sorted(ids) for ids in ids_by_file.values() if not ids.isdisjoint(papers)]
    if duplicates := [ids for ids in imported if len(ids) > 1]:
        yield (
            f"{venue} now holds {count(len(duplicates), 'file')} under more than one id, such as "
            f"{' and '.join(min(duplicates)[:2])}, and counts a paper for each. `status` lists the "
            "batches, and `import --undo N` retracts one."
        )
    rows_and_notes = (snapshot.sightings(venue, kind=kind) for kind in (Kind.ROW, Kind.NOTE))
    if imported and not any(next(sightings, None) for sightings in rows_and_notes):
        yield (
            f"The files of {venue} have their names for ids, and no decisions. To add a "
            "labels.csv with other ids, `import --undo` this batch first."
        )
