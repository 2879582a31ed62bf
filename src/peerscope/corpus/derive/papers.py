"""Titles, abstracts and the other facts that authors enter, version by version."""

import re
from collections.abc import Sequence

from peerscope.core.digests import canonical_json
from peerscope.corpus.derive.context import Context, authority_of
from peerscope.corpus.derive.history import numbered_changes
from peerscope.corpus.notes import Note
from peerscope.corpus.phases import LATENESS, UNDATED
from peerscope.corpus.record.entries import Kind, Payload, Sighting
from peerscope.corpus.schemas import PAPER_FIELDS, Row

_AREA_FIELDS = ("primary_area", "Please_choose_the_closest_area_that_your_submission_falls_into")


def paper_versions(context: Context, paper: str, sightings: Sequence[Sighting]) -> list[Row]:
    """From submission notes and tables' rows. A higher `version` stands over a lower one."""
    ranked = []
    for sighting in sightings:
        is_note = sighting.kind == Kind.NOTE
        fields = (_from_note if is_note else _from_row)(sighting.payload)
        if not any(fields.values()):
            continue
        # A labels file is written after the decisions: its date and phase describe the files.
        dating = UNDATED if sighting.payload.get("labels_files") else context.date(sighting)
        row = {**context.row(sighting, dating), **fields, "paper_id": paper}
        time = sighting.written_at or sighting.seen_at or 0
        lateness = context.calendar.rank(dating.phase, sighting.written_at)
        rank = (lateness, authority_of(sighting), time, canonical_json(row))
        ranked.append((rank, row))
    return numbered_changes((row for _, row in sorted(ranked, key=lambda r: r[0])), [*PAPER_FIELDS])


def merge_versions(versions: Sequence[Row]) -> Row:
    """Each field from the last version that has it.

    The phase is that of the title or the abstract, whichever was first known later.
    """
    merged = {
        name: next((row[name] for row in reversed(versions) if row[name] is not None), None)
        for name in PAPER_FIELDS
    }
    first_known = [
        min((row for row in versions if row[name] == merged[name]), key=_lateness)
        for name in ("title", "abstract")
        if merged[name] is not None
    ]
    dated = max(first_known, key=_lateness, default=None)
    phase, basis = (dated["phase"], dated["phase_basis"]) if dated else UNDATED
    return {**merged, "phase": phase, "phase_basis": basis}


def _lateness(row: Row) -> int:
    return LATENESS[row["phase"]]


def _from_note(raw: Payload) -> Row:
    note = Note.of(raw)
    return {
        "title": note.string("title"),
        "abstract": note.string("abstract"),
        "keywords": "; ".join(note.strings("keywords")) or None,
        "area": note.string(*_AREA_FIELDS),
        "n_authors": _count_authors(note.strings("authors")),
    }


def _from_row(cells: Payload) -> Row:
    stated = re.fullmatch(r"(\d{1,4})(\.0)?", cells.get("n_authors", ""))
    return {
        "title": cells.get("title"),
        "abstract": cells.get("abstract"),
        "keywords": "; ".join(_items(cells.get("keywords", ""))) or None,
        "area": cells.get("area"),
        "n_authors": int(stated[1]) if stated else _count_authors(_items(cells.get("authors", ""))),
    }


def _items(cell: str) -> list[str]:
    """The items of `a; b`, `a, b` or `['a', 'b']`."""
    listed = cell.startswith("[") and cell.endswith("]")
    items = (cell[1:-1] if listed else cell).split(";" if ";" in cell and not listed else ",")
    return list(filter(None, (item.strip(" '\"" if listed else None) for item in items)))


def _count_authors(names: Sequence[str]) -> int | None:
    return None if all(name.lower().startswith("anonymous") for name in names) else len(names)
