"""A paper's files, and what parsing them adds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from peerscope.core.venue_facts import VenueFacts
from peerscope.corpus.derive.context import Context
from peerscope.corpus.derive.history import in_order, numbered_changes
from peerscope.corpus.notes import pdf_field
from peerscope.corpus.phases import Basis, Calendar, Phase, milliseconds
from peerscope.corpus.record.entries import Sighting
from peerscope.corpus.schemas import DOCUMENTS, Row
from peerscope.documents.cues import NAMED_AUTHORS, PUBLISHED_HEADER


def file_rows(
    context: Context, paper: str, sightings: Sequence[Sighting], submissions: Sequence[Sighting]
) -> list[Row]:
    """A crawled PDF was written by the time that `submissions`, in order, first named it."""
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
        for sighting in in_order(context, sightings)
    )
    return numbered_changes(rows, ["sha256"])


def document_table(
    files: pa.Table, summaries: Mapping[str, Mapping[str, Any]], facts: VenueFacts
) -> pa.Table:
    """The files with what was read in them. A cue only makes a file later.

    "Published as" beats everything. The other cues beat the importer's word but not a timestamp:
    a submission can break the template's rules.
    """
    rows = files.to_pylist()
    for row in rows:
        summary = summaries[row["sha256"]]
        cues = [
            cue for cue in summary.get("cues", ()) if facts.double_blind or cue != NAMED_AUTHORS
        ]
        row.update(summary, cues="; ".join(cues) or None)
        is_late = PUBLISHED_HEADER in cues or (cues and row["phase_basis"] != Basis.TIMESTAMP)
        if is_late and row["phase"] != Phase.DECISION:
            row.update(phase=Phase.DECISION, phase_basis=Basis.CUE)
    calendar = Calendar(facts)

    def place(row: Row) -> tuple[str, int, int]:
        written_at = row["written_at"] and milliseconds(row["written_at"])
        return row["paper_id"], calendar.rank(row["phase"], written_at), row["version"]

    rows.sort(key=place)
    for before, row in zip([None, *rows], rows, strict=False):
        row["version"] = (
            before["version"] + 1 if before and before["paper_id"] == row["paper_id"] else 1
        )
    return pa.Table.from_pylist(rows, DOCUMENTS)
