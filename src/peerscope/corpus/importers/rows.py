"""Tables of papers, decisions and score lists."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from peerscope.core.errors import InputError
from peerscope.corpus.decisions import Decision, parse_outcome, parse_withdrawn
from peerscope.corpus.importers.columns import (
    IDENTIFYING,
    assign_roles,
    reviewers_ratings,
    usual_names,
)
from peerscope.corpus.importers.intake import Intake, SameNameError, shown
from peerscope.corpus.importers.manifest import ScoreList, Source
from peerscope.corpus.importers.papers import LabelledFiles, add_text
from peerscope.corpus.readers.streams import UnrecognisedError
from peerscope.corpus.readers.table import Row, column_key
from peerscope.corpus.record.entries import Kind, Payload
from peerscope.corpus.scores import parse_scores
from peerscope.corpus.titles import is_title_key, normalise_title, title_key
from peerscope.corpus.venues import parse_venue, venue_in, year_of

_FORUM_LINK = re.compile(r"openreview\.net/\w+\?(?:.*&)?id=([\w-]+)")
_ID = re.compile(r"[^\s#][^\s]*")
_MILLISECONDS = re.compile(r"1\d{12}")
_FACTS = ("title", "abstract", "keywords", "area", "authors", "n_authors")
_OUTCOMES = ("decision", "label", "withdrawn")


class BrokenRowError(ValueError):
    """The row can't be used at all."""


def mapped_columns(source: Source) -> list[str]:
    lists = (name for s in source.scores for name in (*s.ratings, *s.confidences))
    return [column_key(name) for name in (*source.columns.values(), *lists) if name]


def known_columns(source: Source) -> list[str]:
    return mapped_columns(source) + usual_names()


@dataclass(frozen=True)
class _Layout:
    roles: dict[str, str]
    lists: list[tuple[ScoreList, list[str], list[str]]]
    """Each score list, with its columns of ratings and of confidences."""

    @classmethod
    def of(cls, columns: Iterable[str], wide: Iterable[str], source: Source) -> "_Layout":
        """`wide` are the columns that each hold one reviewer's rating."""
        roles = assign_roles(list(columns), source.columns)
        usual = [[roles[role]] if role in roles else [] for role in ("ratings", "confidences")]
        lists = []
        for spec in source.scores or [ScoreList()]:
            ratings = [column_key(name) for name in spec.ratings] or usual[0] or list(wide)
            confidences = [column_key(name) for name in spec.confidences]
            if ratings:
                lists.append((spec, ratings, confidences or (usual[1] * (ratings == usual[0]))))
        return cls(roles, lists)

    @property
    def has_ids(self) -> bool:
        return bool(self.roles.keys() & {"paper_id", "url"})

    @property
    def usable(self) -> bool:
        """It says which paper a row is about, and something about that paper."""
        told = self.roles.keys() - {
            "paper_id",
            "url",
            "year",
            "review_id",
            "modified",
            "confidences",
        }
        return any(role in self.roles for role in IDENTIFYING) and bool(
            self.lists or told - {"title"} or {"paper_id", "title"} <= self.roles.keys()
        )


class TableImport:
    """Turns the rows of one file into sightings."""

    def __init__(self, intake: Intake, path: Path) -> None:
        self._intake = intake
        self._path = path
        self._layouts: dict[tuple[tuple[str, ...], tuple[str, ...]], _Layout] = {}
        self._files = LabelledFiles(intake, path)
        self._rated: dict[tuple[int, str, str, int | None], list[float | None]] = {}
        self._unusable: list[Row] = []
        self.rows = 0

    def add(self, row: Row) -> None:
        columns = tuple(row.cells)
        wide = () if "ratings" in self._intake.source.columns else reviewers_ratings(row.cells)
        if (columns, wide) not in self._layouts:
            self._layouts[columns, wide] = _Layout.of(columns, wide, self._intake.source)
        layout = self._layouts[columns, wide]
        if not (layout.usable or (self._intake.source.all_accepted and layout.has_ids)):
            self._unusable.append(Row(row.place, dict.fromkeys(columns, "")))
            return
        self.rows += 1
        try:
            self._add(row, layout)
        except (BrokenRowError, SameNameError) as error:
            self._intake.complain(self._path, row.place, str(error))

    def finish(self, *, has_notes: bool = False) -> None:
        """Report what only the whole file shows."""
        seen = list(dict.fromkeys(column for columns, _ in self._layouts for column in columns))
        listed = ", ".join(seen[:20])
        for column in mapped_columns(self._intake.source) if self.rows or self._unusable else ():
            if column not in seen:
                raise InputError(
                    f"{shown(self._path)} has no column '{column}', which the manifest names. "
                    f"Its columns are: {listed}."
                )
        if not self._layouts and not has_notes:
            raise UnrecognisedError("it has no rows")
        if not self.rows and not has_notes and seen == ["url"]:
            raise UnrecognisedError(
                "it lists forums and says nothing about them; if they are all the accepted papers "
                "of a venue, add --all-accepted"
            )
        if not self.rows and not has_notes:
            raise UnrecognisedError(
                "it holds no OpenReview note, and no row with a paper's id, title or file beside "
                "a fact about that paper"
                + (f" (it has: {listed}); a manifest can map other columns" if seen else "")
            )
        for row in self._unusable:
            self._intake.complain(self._path, row.place, "neither a note nor a row about a paper")
        self._files.finish()

    def _add(self, row: Row, layout: _Layout) -> None:
        cells = {role: row.cells.get(column, "") for role, column in layout.roles.items()}
        for role in ("paper_id", "title", "file", "decision", "label"):
            if layout.roles.get(role) in row.absent:
                raise BrokenRowError(f"the line ends before the column '{layout.roles[role]}'")
        paper = self._paper_of(cells)
        venue = self._venue_of(cells)
        if not self._intake.wants(venue):
            self._files.pass_over(cells.get("file", ""), paper)
            return
        payload: Payload = {role: cells[role] for role in _FACTS + _OUTCOMES if cells.get(role)}
        if self._intake.source.all_accepted:
            if is_title_key(paper):
                raise BrokenRowError("a complete list needs ids, since titles change")
            if not payload.keys() & {"decision", "label"}:
                payload["decision"] = Decision.ACCEPT
        self._check_outcome(row.place, payload)
        flags = {
            "inferred": self._intake.source.inferred,
            "score_list": bool(layout.lists),
            "labels_files": "file" in cells,
        }
        used = {
            # `modified` may date the scores, but the row keeps its cell in any case.
            *(column for role, column in layout.roles.items() if role != "modified"),
            *(c for _, *lists in layout.lists for cs in lists for c in cs),
        }
        other = {name: cell for name, cell in row.cells.items() if cell and name not in used}
        payload |= {name: value for name, value in {**flags, "other": other}.items() if value}
        self._intake.add(Kind.ROW, payload, venue, paper)
        for index in range(len(layout.lists)):
            self._add_scores(row, layout, index, venue, paper, cells)
        if cells.get("file"):
            self._files.add(row.place, cells["file"], venue, paper)
        elif cells.get("text"):
            add_text(self._intake, cells["text"], venue, paper)

    def _paper_of(self, cells: dict[str, str]) -> str:
        """A link to the forum beats an `id`, which may only number the rows."""
        given = cells.get("paper_id", "")
        if link := _FORUM_LINK.search(f"{given} {cells.get('url', '')}"):
            return link[1]
        if given and "://" not in given:
            # A spreadsheet takes an id that starts with "-" for a formula, and saves "#NAME?".
            if not _ID.fullmatch(given):
                raise BrokenRowError(f"'{given[:40]}' is not a paper's id")
            return given.removeprefix("'").removeprefix("=")
        if normalise_title(cells.get("title", "")):
            return title_key(cells["title"])
        if cells.get("file"):
            return self._intake.id_from_name(self._path.parent / cells["file"].replace("\\", "/"))
        raise BrokenRowError("the row has no id, title or file")

    def _venue_of(self, cells: dict[str, str]) -> str:
        """Also moves a `venue` cell that holds a decision, as OpenReview's does, to its role."""
        cell, year = cells.get("venue", ""), cells.get("year", "").removesuffix(".0")
        if year and not re.fullmatch(r"(19|20)\d\d", year):
            raise BrokenRowError(f"'{year}' is not a year")
        named = parse_venue(cell) or (parse_venue(cell + year) if year and cell.isalpha() else None)
        if cell and not named and cell.lower() != "iclr" and not cells.get("decision"):
            cells["decision"] = cell
        intake = self._intake
        named = named or venue_in(f"{cells.get('decision')} {cells.get('label')}", intake.families)
        venue = intake.source.venue or named or (year and intake.default_family(self._path) + year)
        venue = venue or intake.default_venue(self._path)
        if not venue.startswith(named or "") or (year and int(year) != year_of(venue)):
            stated = named if named != venue and named else year
            raise BrokenRowError(f"the row is of {stated}, not of {venue}")
        return venue

    def _check_outcome(self, place: str, payload: Payload) -> None:
        """An unknown spelling is stored and reported. The tables leave its decision null."""
        accepted = set()
        for role in ("decision", "label") & payload.keys():
            payload[role] = self._intake.source.decisions.get(
                payload[role].casefold(), payload[role]
            )
            if (outcome := parse_outcome(payload[role])) is None:
                self._intake.complain(
                    self._path,
                    place,
                    f"unknown decision {payload[role][:60]!r}; write accept, reject, withdrawn "
                    "or desk reject, or give its meaning under `decisions` in a manifest",
                )
            elif outcome.decision:
                accepted.add(outcome.decision == Decision.ACCEPT)
        if len(accepted) > 1:
            both = f"'{payload['decision']}' and '{payload['label']}'"
            self._intake.complain(self._path, place, f"{both} contradict each other")
        if parse_withdrawn(payload.get("withdrawn", "no")) is None:
            self._intake.complain(self._path, place, f"withdrawn is '{payload['withdrawn']}'")

    def _add_scores(
        self, row: Row, layout: _Layout, index: int, venue: str, paper: str, by_role: dict[str, str]
    ) -> None:
        review, modified = by_role.get("review_id", ""), by_role.get("modified", "")
        # A row of one review may say when that version was written, as OpenReview's `tmdate`.
        written_at = int(modified) if review and _MILLISECONDS.fullmatch(modified) else None
        spec, *columns = layout.lists[index]
        cells = [[row.cells.get(column, "") for column in names] for names in columns]
        try:
            if columns[0] in (["rating"], ["score"]) and re.fullmatch(r"\d+,\d+", cells[0][0]):
                raise ValueError(
                    f"'{cells[0][0]}' may be a decimal or two ratings; write a point, or call "
                    "the column `ratings`"
                )
            ratings, confidences = (parse_scores(texts) if texts else [] for texts in cells)
            if not ratings:
                return
            earlier = self._rated.setdefault((index, venue + paper, review, written_at), ratings)
            if earlier is not ratings and (
                earlier != ratings or (len(ratings) == 1 and not review)
            ):
                raise ValueError(
                    "a second row of ratings for one paper; list them in one cell, or add a "
                    "review_id column"
                )
        except ValueError as error:
            self._intake.complain(self._path, row.place, str(error))
            return
        if len(confidences) > len(ratings):
            self._intake.complain(self._path, row.place, "more confidences than ratings")
        payload: Payload = {"ratings": cells[0], "confidences": cells[1], "order": spec.order}
        if spec.stored_as:
            payload["stored_as"] = sorted(spec.stored_as.items())
        self._intake.add(
            Kind.SCORES, payload, venue, paper, item=review, written_at=written_at, dated_by=spec
        )
