"""Deriving the versions of what authors submit: a paper's metadata and its files."""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import pyarrow as pa

from peerscope.core.digests import canonical_json
from peerscope.core.venue_facts import VenueFacts
from peerscope.corpus.derive.context import Context, get_authority
from peerscope.corpus.derive.history import number_versions, sort_sightings
from peerscope.corpus.notes import Note, pdf_field
from peerscope.corpus.phases import PHASE_RANK, UNDATED, Basis, Calendar, Phase, milliseconds
from peerscope.corpus.record.entries import Kind, Payload, Sighting
from peerscope.corpus.schemas import DOCUMENTS, PAPER_FIELDS, Row
from peerscope.documents.cues import NAMED_AUTHORS, PUBLISHED_HEADER

_AREA_FIELDS = ("primary_area", "Please_choose_the_closest_area_that_your_submission_falls_into")


def paper_versions(context: Context, paper: str, sightings: Sequence[Sighting]) -> list[Row]:
    """Return `paper_versions` rows from submission notes and table rows. The last one wins."""
    ranked = []
    for sighting in sightings:
        is_note = sighting.kind == Kind.NOTE
        fields = (_note_fields if is_note else _row_fields)(sighting.payload)
        if not any(fields.values()):
            continue
        # Scraped lists have "&amp;" in an area's name, which would make two areas of one.
        fields["area"] = fields["area"] and html.unescape(fields["area"])
        # A labels file postdates the decisions. Its stated phase is that of the files it lists.
        dating = UNDATED if sighting.payload.get("labels_files") else context.date(sighting)
        row = {**context.row(sighting, dating), **fields, "paper_id": paper}
        time = sighting.written_at or sighting.seen_at or 0
        phase_rank = context.calendar.rank(dating.phase, sighting.written_at)
        rank = (phase_rank, get_authority(sighting), time, canonical_json(row))
        ranked.append((rank, row))
    return number_versions((row for _, row in sorted(ranked, key=lambda r: r[0])), [*PAPER_FIELDS])


def merge_versions(versions: Sequence[Row]) -> Row:
    """Merge a paper's versions, taking each field from the last version that has it.

    The phase is that of the title or the abstract, whichever was first known later.
    """
    merged = {
        name: next((row[name] for row in reversed(versions) if row[name] is not None), None)
        for name in PAPER_FIELDS
    }
    first_known = [
        min((row for row in versions if row[name] == merged[name]), key=_row_rank)
        for name in ("title", "abstract")
        if merged[name] is not None
    ]
    dated = max(first_known, key=_row_rank, default=None)
    phase, basis = (dated["phase"], dated["phase_basis"]) if dated else UNDATED
    return {**merged, "phase": phase, "phase_basis": basis}


def _row_rank(row: Row) -> int:
    return PHASE_RANK[row["phase"]]


def _note_fields(raw: Payload) -> Row:
    note = Note.from_raw(raw)
    return {
        "title": note.string("title"),
        "abstract": note.string("abstract"),
        "keywords": "; ".join(note.strings("keywords")) or None,
        "area": note.string(*_AREA_FIELDS),
        "n_authors": _count_authors(note.strings("authors")),
    }


def _row_fields(cells: Payload) -> Row:
    stated = re.fullmatch(r"(\d{1,4})(\.0)?", cells.get("n_authors", ""))
    authors = _split_items(cells.get("authors", ""))
    return {
        "title": cells.get("title"),
        "abstract": cells.get("abstract"),
        "keywords": "; ".join(_split_items(cells.get("keywords", ""))) or None,
        "area": cells.get("area"),
        "n_authors": int(stated[1]) if stated else _count_authors(authors),
    }


def _split_items(cell: str) -> list[str]:
    """Split a cell such as `a; b`, `a, b` or `['a', 'b']` into its items."""
    listed = cell.startswith("[") and cell.endswith("]")
    items = (cell[1:-1] if listed else cell).split(";" if ";" in cell and not listed else ",")
    return list(filter(None, (item.strip(" '\"" if listed else None) for item in items)))


def _count_authors(names: Sequence[str]) -> int | None:
    return None if all(name.lower().startswith("anonymous") for name in names) else len(names)


def file_rows(
    context: Context, paper: str, sightings: Sequence[Sighting], submissions: Sequence[Sighting]
) -> list[Row]:
    """Return a paper's `files` rows. A crawled PDF is dated by the first submission naming it."""
    named_at = {pdf_field(s.payload): s.written_at for s in reversed(submissions) if s.written_at}
    sightings = [
        replace(s, written_at=named_at.get(s.payload["pdf"])) if "pdf" in s.payload else s
        for s in sightings
    ]
    cut = {s.payload["sha256"] for s in sightings if s.payload.get("cut_after_references")}
    rows = (
        context.row(sighting, context.date(sighting))
        | {name: sighting.payload[name] for name in ("sha256", "format", "bytes")}
        | {"paper_id": paper, "cut_after_references": sighting.payload["sha256"] in cut}
        for sighting in sort_sightings(context, sightings)
    )
    return number_versions(rows, ["sha256"])


def document_table(
    files: pa.Table, summaries: Mapping[str, Mapping[str, Any]], facts: VenueFacts
) -> pa.Table:
    """Build the `documents` table from `files` and the summaries of the parsed files.

    A cue in a file can only make its phase later. "Published as" overrides everything. Other cues
    override the phase stated at import but not a timestamp: a submission can break the rules.
    """
    rows = files.to_pylist()
    for row in rows:
        summary = summaries[row["sha256"]]
        cues = [c for c in summary.get("cues", ()) if facts.double_blind or c != NAMED_AUTHORS]
        row.update(summary, cues="; ".join(cues) or None)
        is_late = PUBLISHED_HEADER in cues or (cues and row["phase_basis"] != Basis.TIMESTAMP)
        if is_late and row["phase"] != Phase.DECISION:
            row.update(phase=Phase.DECISION, phase_basis=Basis.CUE)
    calendar = Calendar(facts)

    def sort_key(row: Row) -> tuple[str, int, int]:
        written_at = row["written_at"] and milliseconds(row["written_at"])
        return row["paper_id"], calendar.rank(row["phase"], written_at), row["version"]

    rows.sort(key=sort_key)
    for _, versions in groupby(rows, key=lambda row: row["paper_id"]):
        for number, row in enumerate(versions, 1):
            row["version"] = number
    return pa.Table.from_pylist(rows, DOCUMENTS)
