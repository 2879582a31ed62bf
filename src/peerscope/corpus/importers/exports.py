"""Importing peerscope's own export: sightings from which the same tables follow."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from peerscope.core.digests import canonical_json
from peerscope.core.venue_facts import PHASE_STARTS, VenueFacts
from peerscope.corpus.importers.export_tables import CARD, LIST, exported_rows
from peerscope.corpus.importers.intake import Intake
from peerscope.corpus.importers.plain_reviews import invitation_for, readers_in
from peerscope.corpus.notes import NoteKind, Role
from peerscope.corpus.phases import Basis, Calendar, Phase
from peerscope.corpus.record.entries import UNNAMED, Kind, Origin, Payload, Sighting
from peerscope.corpus.review_fields import REVIEW_PARTS, REVIEW_SCORES, STATED_PARTS
from peerscope.corpus.schemas import PAPER_FIELDS, Row
from peerscope.corpus.scores import as_cell
from peerscope.readers.streams import UnreadableError

_SIGNATURES = {
    Role.AUTHOR: "/Authors",
    Role.AREA_CHAIR: "/Area_Chair",
    Role.PROGRAM_CHAIR: "/Program_Chairs",
    Role.PUBLIC: "~Public",
}


def import_export(intake: Intake, folder: Path, files: list[Path]) -> None:
    """Import the export in `folder`, which lists `files`. Its rows keep their sources and dates."""
    intake.claims.files.update(path.resolve() for path in (*files, folder / CARD, folder / LIST))
    export = _Export(intake, {path.stem: path for path in files if path.parent == folder})
    try:
        export.add_all()
    except (KeyError, ValueError, TypeError) as error:
        raise UnreadableError(f"the export was changed after it was written ({error!r})") from None
    if any(export.rows("documents")):
        texts = (
            " To take `texts` as the papers, import that file." if "texts" in export.paths else ""
        )
        intake.remark_on(
            folder, f"an export has no papers' files, so `documents` was left out.{texts}"
        )


class _Export:
    def __init__(self, intake: Intake, paths: dict[str, Path]) -> None:
        self._intake = intake
        self.paths = paths
        self._origins = {
            (row["venue"], row["source"]): Origin(
                row["source"], row["origin"] or "", row["licence"] or ""
            )
            for row in self.rows("sources")
        }
        self._calendars: dict[str, Calendar] = {}
        self._uncredited = set(self._origins)

    def rows(self, *tables: str) -> Iterator[Row]:
        """An export of one phase lacks some tables."""
        for name in filter(self.paths.__contains__, tables):
            yield from exported_rows(self.paths[name])

    def add_all(self) -> None:
        for row in self.rows("venues"):
            self._add_venue(row)
        for row in self.rows("earlier_reviews", "reviews"):
            self._add(Kind.NOTE, _review(row), row, row["review_id"])
        for row in self.rows("earlier_comments", "comments"):
            self._add(Kind.NOTE, _comment(row), row, row["comment_id"])
        self._add_score_lists()
        self._add_papers()

    def _add(self, kind: Kind, payload: Payload, row: Row, item: str | None = None) -> None:
        venue, paper, source = row["venue"], row["paper_id"], row.get("source") or UNNAMED
        self._uncredited.discard((venue, source))
        origin = self._origins.get((venue, source), Origin(source))
        times = (row.get("written_at"), row.get("seen_at"), _stated_phase(row))
        self._intake.add_sighting(
            Sighting(kind, payload, origin, venue, paper, item or paper, *times)
        )

    def _add_venue(self, row: Row) -> None:
        """Record only the facts that this workspace doesn't know, such as a crawl's dates."""
        stated = {name: row[name] for name in VenueFacts.model_fields if row[name] is not None}
        for name in stated.keys() & PHASE_STARTS:
            stated[name] = dt.datetime.fromtimestamp(stated[name] / 1000, dt.UTC)
        stated["scale"] = row["scale"].split(", ") if row["scale"] else ()
        facts, known = VenueFacts(**stated), self._intake.tally.facts(row["venue"])
        self._calendars[row["venue"]] = Calendar(facts)
        new = {name for name in stated if getattr(facts, name) != getattr(known, name)}
        new |= {"scale", "accept_from"} if new & {"scale", "accept_from"} else set()
        if payload := facts.model_dump(mode="json", include=new, exclude_defaults=True):
            self._add(Kind.VENUE, payload, {"venue": row["venue"], "paper_id": ""})

    def _add_score_lists(self) -> None:
        shared = ("venue", "paper_id", "review_id", "source", "written_at", "seen_at", "phase")
        lists: dict[tuple[object, ...], list[dict[int, Row]]] = defaultdict(list)
        for row in self.rows("ratings"):
            if row["kind"] == "score_list":
                alike = lists[tuple(row[name] for name in (*shared, "phase_basis"))]
                if not alike or row["position"] in alike[-1]:
                    alike.append({})
                alike[-1][row["position"]] = row
        for by_position in (own for alike in lists.values() for own in alike):
            rows = [by_position.get(at, {}) for at in range(1, max(by_position) + 1)]
            payload: Payload = {
                f"{name}s": [as_cell(row.get(name) for row in rows)]
                for name in ("rating", "confidence")
            }
            self._add(Kind.SCORES, payload | {"order": "unknown"}, rows[-1], rows[-1]["review_id"])

    def _add_papers(self) -> None:
        versions: dict[tuple[str, str], list[Row]] = defaultdict(list)
        for row in self.rows("paper_versions" if "paper_versions" in self.paths else "papers"):
            versions[row["venue"], row["paper_id"]].append(row)
        a_source = dict(self._origins.keys())
        a_paper = {}
        for paper in self.rows("outcomes" if "outcomes" in self.paths else "papers"):
            venue, own = paper["venue"], versions[paper["venue"], paper["paper_id"]]
            a_paper[venue] = where = {"venue": venue, "paper_id": paper["paper_id"]}
            self._add_versions(paper, own)
            source = paper.get("decision_source") or a_source.get(venue)
            self._add(Kind.ROW, _outcome(paper), where | {"source": source})
        for venue, source in sorted(self._uncredited):
            if venue in a_paper:  # A source keeps its credit even if none of its rows is shown.
                self._add(Kind.ROW, {}, a_paper[venue] | {"source": source})

    def _add_versions(self, paper: Row, versions: list[Row]) -> None:
        """Only a note has a time of writing, a number or readers. Other versions were rows."""
        notes = [row for row in versions if row.get("written_at")]
        if not notes and (paper.get("number") is not None or paper.get("visibility") == "private"):
            notes = versions[-1:]
        calendar = self._calendars[paper["venue"]]
        yielding = _yielding([row for row in versions if row not in notes], calendar)
        for row in versions:
            if row in notes:
                self._add(Kind.NOTE, _submission(paper, row), row)
                continue
            payload = {name: str(row[name]) for name in PAPER_FIELDS if row[name] is not None}
            if words := payload.get("keywords"):  # In these forms, a cell reads as it stands.
                payload["keywords"] = f"{words};" if "," in words else f"[{words}]"
            flags = {"score_list": row in yielding, "labels_files": row["phase"] == Phase.UNKNOWN}
            self._add(Kind.ROW, payload | {name: True for name in flags if flags[name]}, row)


def _yielding(versions: list[Row], calendar: Calendar) -> list[Row]:
    """Return the versions that were score lists, which yield to any table of their phase.

    They show by standing before a version of that phase that would otherwise come first.
    """
    by_phase: dict[str, list[Row]] = defaultdict(list)
    for row in versions:
        by_phase[calendar.date(None, row.get("seen_at"), _stated_phase(row)).phase].append(row)
    found = []
    for rows in by_phase.values():
        order = [(row.get("seen_at") or 0, canonical_json(row)) for row in rows]
        steps_back = (at for at in range(1, len(rows)) if order[at] < order[at - 1])
        found += rows[: max(steps_back, default=0)]
    return found


def _stated_phase(row: Row) -> str | None:
    """Return the importer's word that, with the row's times, gives its phase and basis again."""
    if row.get("phase_basis") == Basis.CUE:  # A verdict that nothing else dated as late.
        return Phase.DISCUSSION
    is_stated = row.get("phase_basis") == Basis.IMPORTER or "seen_at" not in row
    return row["phase"] if is_stated and row.get("phase") not in (None, Phase.UNKNOWN) else None


def _outcome(paper: Row) -> Payload:
    payload: Payload = {}
    if paper["decision"]:
        payload["decision"] = f"{paper['decision']} {paper['tier'] or ''}".strip()
    if paper.get("decision_inferred"):
        payload["inferred"] = True
    if paper["withdrawn"] is not None:
        payload["withdrawn"] = "yes" if paper["withdrawn"] else "no"
    return payload


def _submission(paper: Row, version: Row) -> Payload:
    content = {name: version[name] for name in ("title", "abstract", "keywords")}
    content |= {
        "primary_area": version["area"],
        "authors": ["Unnamed"] * (version["n_authors"] or 0),
    }
    return _note(paper, paper["paper_id"], content, number=paper.get("number"))


def _review(row: Row) -> Payload:
    content = {names[0]: row[name] for name, names in REVIEW_SCORES.items()}
    content |= {"title": row["title"], "review": row["text"]}
    parts = {part: row[part] for part in REVIEW_PARTS if row[part]}
    more = {"number": row["number"], "replyto": row["paper_id"], STATED_PARTS: parts or None}
    return _note(row, row["review_id"], content, invitation=invitation_for(NoteKind.REVIEW), **more)


def _comment(row: Row) -> Payload:
    content = {"title": row["title"], "comment": row["text"]}
    invitation = invitation_for(NoteKind(row["kind"]))
    return _note(row, row["comment_id"], content, invitation=invitation, replyto=row["reply_to"])


def _note(row: Row, note_id: str, content: Payload, **more: object) -> Payload:
    signature = _SIGNATURES.get(row.get("role", ""))
    if reviewer := row.get("reviewer"):
        signature = reviewer if " " in reviewer else f"/Reviewers/{reviewer}"
    note = {
        "id": note_id,
        "forum": row["paper_id"],
        "tcdate": row.get("created_at"),
        "signatures": [signature] if signature else None,
        "content": {name: value for name, value in content.items() if value is not None},
        **readers_in(row),
        **more,
    }
    return {name: value for name, value in note.items() if value is not None}
