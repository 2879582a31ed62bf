"""One import: any number of files, folders and manifests, as one batch."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from peerscope.core.errors import InputError, Problem
from peerscope.core.text import decode_head
from peerscope.core.venue_facts import VenueFacts
from peerscope.core.workspace import Workspace
from peerscope.corpus.families import family_names
from peerscope.corpus.importers.clashes import clashes
from peerscope.corpus.importers.folders import import_source, turn
from peerscope.corpus.importers.intake import Claims, Intake, shown
from peerscope.corpus.importers.manifest import Manifest, Source
from peerscope.corpus.importers.tally import Found, Tally
from peerscope.corpus.record.batch import Batch
from peerscope.corpus.record.entries import Kind, Origin, Sighting
from peerscope.corpus.record.store import Record

_MANIFEST = re.compile(r"^\s*\[(\[\s*source\s*\]|venues\.[^\]]+)\]", re.MULTILINE)


@dataclass(frozen=True)
class ImportResult:
    batch: int | None
    """None if the record already held all of it."""
    new: dict[str, int]
    """New sightings, by kind."""
    known: int
    venues: list[str]
    problems: list[Problem]
    """Lines and files that could not be taken as they are. The rest was kept."""
    remarks: list[str]
    found: Found
    """What the files hold, whether the record knew it or not."""


def import_paths(
    workspace: Workspace, record: Record, paths: Sequence[Path], said: Mapping[str, object]
) -> ImportResult:
    """Import `paths`. `said` holds keys of `Source`, for every source that doesn't set them."""
    sources: list[tuple[Source, Claims]] = []
    shared = Claims()
    venues: list[tuple[str, VenueFacts]] = []
    for path in sorted(paths, key=turn):  # `import papers/*` names the labels and their files.
        given = Source.parse({**said, "path": path}, "The import's options")
        if _is_manifest(path):
            manifest = Manifest.from_toml(path)
            sources += [(source, Claims()) for source in manifest.sources(path, given)]
            venues += manifest.venues.items()
        else:
            sources.append((given, shared))
    for source, _ in sources:
        if not source.path.exists():
            origin = f" It comes from {source.origin}." if source.origin else ""
            raise InputError(f"{shown(source.path)} doesn't exist.{origin}")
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
    """Import sources and facts of venues as one batch with this description.

    The description gains "(in part)" if one of the sources can't be read at all.
    `check_ids` adds remarks on ids that may be the user's mistake.
    """
    problems: list[Problem] = []
    remarks: list[str] = []
    ids: dict[str, set[str]] = {}
    families = family_names(workspace.settings)
    tally = Tally(workspace.settings)
    with record.batch(description) as batch:
        for venue, facts in venues:
            add_venue_facts(batch, venue, facts, Origin())
        for source, claims in sources:
            intake = Intake(batch, source, problems, remarks, claims, ids, tally, families)
            import_source(intake, workspace)
        unreadable = {problem.file for problem in problems if not problem.place}
        if any(shown(source.path) in unreadable for source, _ in sources):
            batch.description += " (in part)"
        if not (batch.new or batch.known or batch.forgotten):
            reasons = [*map(str, problems[:10]), *remarks] or ["No file with data was found."]
            raise InputError("Nothing was imported.\n" + "\n".join(reasons))
    if batch.forgotten:
        remarks.append(f"Left out {batch.forgotten:,} that `peerscope forget` had erased.")
    if batch.id and check_ids:
        with record.snapshot() as snapshot:
            remarks += clashes(snapshot, ids)
    new = {kind.value: batch.new[kind] for kind in Kind if batch.new[kind]}
    return ImportResult(
        batch.id, new, batch.known, sorted(batch.venues), problems, remarks, tally.found()
    )


def add_venue_facts(batch: Batch, venue: str, facts: VenueFacts, source: Origin) -> None:
    payload = facts.model_dump(mode="json", exclude_defaults=True)
    batch.add(Sighting(Kind.VENUE, payload, source, venue, paper="", item=""))


def _is_manifest(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            return path.suffix.lower() == ".toml" or bool(
                _MANIFEST.search(decode_head(stream.read(4096)))
            )
    except OSError:
        return False
