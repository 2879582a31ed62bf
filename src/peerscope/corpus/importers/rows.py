"""Tables of papers, decisions, score lists and reviews."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from peerscope.core.errors import InputError
from peerscope.corpus.decisions import Decision, parse_outcome, parse_withdrawn
from peerscope.corpus.importers.intake import Intake, SameNameError, shown
from peerscope.corpus.importers.layout import Layout, find_layout, mapped_columns
from peerscope.corpus.importers.nested import Nested
from peerscope.corpus.importers.openreview import NoteImport, own_forum
from peerscope.corpus.importers.papers import LabelledFiles, add_text
from peerscope.corpus.importers.plain_reviews import as_note, readers_in
from peerscope.corpus.importers.score_cells import ScoreImport
from peerscope.corpus.importers.shapes import Shapes
from peerscope.corpus.importers.spreadsheet_damage import is_spoilt_id, is_total, restored_id
from peerscope.corpus.importers.unread import Unread
from peerscope.corpus.notes import Note, NoteKind, is_public
from peerscope.corpus.record.entries import Kind, Payload
from peerscope.corpus.titles import is_title_key, normalise_title, title_key
from peerscope.corpus.venues import parse_venue, venue_in, year_of
from peerscope.readers.streams import UnreadableError, UnrecognisedError
from peerscope.readers.table import Row, column_key

_FORUM_LINK = re.compile(r"openreview\.net/\w+\?(?:.*&)?id=([\w-]+)")
_FACTS = ("title", "abstract", "keywords", "area", "authors", "n_authors")
_OUTCOMES = ("decision", "label", "withdrawn")
_SPOILT = ", but what a spreadsheet made of one; save that column as text"
_READ_AHEAD = 5000
"""So many rows and notes are held back, since a column's cells show what it holds."""


class BrokenRowError(ValueError):
    """The row can't be used at all."""


class TableImport:
    """Turns the rows of one file into sightings."""

    def __init__(self, intake: Intake, path: Path, notes: NoteImport, unread: Unread) -> None:
        self._intake = intake
        self._path = path
        self._notes = notes
        self._unread = unread
        self._scores = ScoreImport(intake, path)
        self._files = LabelledFiles(intake, path)
        self._layouts: dict[tuple[str, tuple[str, ...]], Layout] = {}
        self._waiting: list[tuple[Row, Sequence[Nested]]] = []
        self._n_waiting = 0
        self._titles: dict[tuple[str, str], str] = {}
        self._unusable: list[str] = []
        self._n_rows = 0
        self._papers: set[str] = set()
        self._row_numbers: set[str] = set()

    def add(self, row: Row, notes: Sequence[Nested] = ()) -> None:
        """Add a row, with the notes that were found in it."""
        self._waiting.append((row, notes))
        self._n_waiting += 1 + len(notes)
        if self._n_waiting >= _READ_AHEAD:
            self.flush()

    def flush(self) -> None:
        """Store the rows that were held back."""
        waiting, self._waiting, self._n_waiting = self._waiting, [], 0
        source = self._intake.source
        for sheet, group in groupby(waiting, key=lambda entry: entry[0].sheet):
            entries = list(group)
            shapes = Shapes([row for row, _ in entries])
            unused: dict[str, None] = {}
            layouts: dict[tuple[str, ...], Layout] = {}
            for row, notes in entries:
                if (columns := tuple(row.cells)) not in layouts:
                    layout = self._layouts.get((sheet, columns))
                    layout = layout or find_layout(columns, shapes, source)
                    layouts[columns] = self._layouts[sheet, columns] = layout
                    unused |= dict.fromkeys(name for name in columns if name not in layout.used)
                self._add_or_report(row, layouts[columns], notes)
            self._unread.add_columns(unused, shapes, ratings=source.columns.get("ratings") != "")
            for columns, layout in () if source.scores else layouts.items():
                for own in layout.lists:
                    self._unread.add_beside(columns, own.ratings, shapes)

    def finish(self, hints: Sequence[str], *, has_notes: bool) -> None:
        """Report what only the whole file shows. `hints` join the message if nothing was read."""
        seen = list(dict.fromkeys(column for _, columns in self._layouts for column in columns))
        listed, source = ", ".join(seen[:20]), self._intake.source
        reviews = [] if has_notes else map(column_key, source.reviews)
        for column in (*mapped_columns(source), *reviews) if self._layouts else ():
            if column not in seen:
                raise InputError(
                    f"{shown(self._path)} has no column '{column}', which the manifest names. "
                    f"Its columns are: {listed}."
                )
        if not self._layouts and not has_notes:
            raise UnrecognisedError("it has no rows")
        if not self._n_rows and not has_notes and seen == ["url"]:
            raise UnrecognisedError(
                "it lists forums and says nothing about them; if they are all the accepted papers "
                "of a venue, add --all-accepted"
            )
        if not self._n_rows and not has_notes:
            # In a folder, a file that looks like ratings or reviews is not skipped as a README is.
            raise (UnreadableError if hints else UnrecognisedError)(
                "it holds no OpenReview note, and no row with a paper's id, title or file beside "
                "a fact about that paper"
                + (f" (it has: {listed}); a manifest can map other columns" if seen else "")
                + "".join(f". {hint[0].upper()}{hint[1:-1]}" for hint in hints)
            )
        for place in self._unusable:
            self._intake.complain(self._path, place, "neither a note nor a row about a paper")
        if numbers := sorted(self._papers & self._row_numbers):
            self._intake.remark_on(
                self._path,
                f"some rows name a paper by a number such as {numbers[0]}, which another row has "
                "as its `id` beside a forum's id, and the two were not joined. If they are one "
                "paper, `import --undo` this batch and give every row the forum's id.",
            )
        self._scores.finish()
        self._files.finish()

    def _add_or_report(self, row: Row, layout: Layout, notes: Sequence[Nested]) -> None:
        self._unread.add_nested(row.cells, layout.used)
        if not (layout.usable or notes or (self._intake.source.all_accepted and layout.has_ids)):
            self._unusable.append(row.place)
            return
        self._n_rows += 1
        cells = {role: row.cells.get(column, "") for role, column in layout.roles.items()}
        if "title" in cells:
            cells["title"] = cells["title"].replace("\xa0", " ")
        if not notes and is_total(row.cells, cells):
            self._intake.remark_on(self._path, f"{row.place} sums up the others, and was skipped.")
            return
        try:
            self._add(row, layout, cells, notes)
        except (BrokenRowError, SameNameError) as error:
            self._intake.complain(self._path, row.place, str(error))
            whole = [note for note in notes if own_forum(note.raw)]
            self._notes.add(row.place, whole, self._notes.shared_venue(whole))
        except (ValueError, TypeError, RecursionError) as error:
            self._intake.complain(self._path, row.place, f"it can't be stored: {error}")

    def _add(
        self, row: Row, layout: Layout, cells: dict[str, str], notes: Sequence[Nested]
    ) -> None:
        for role in ("paper_id", "title", "file", "decision", "label"):
            if layout.roles.get(role) in row.absent:
                raise BrokenRowError(f"the line ends before the column '{layout.roles[role]}'")
        forum = next(filter(None, (own_forum(note.raw) for note in notes)), None)
        paper = forum or self._paper_of(row.place, cells)
        if paper.isdecimal():
            self._papers.add(paper)
        elif not (layout.is_of_reviews or is_title_key(paper)) and "id" in row.cells:
            self._row_numbers.add(row.cells["id"])
        venue = self._venue_of(row.place, cells, self._notes.shared_venue(notes))
        if not self._intake.wants(venue):
            self._files.pass_over(cells.get("file", ""), paper)
            return
        if forum and parse_outcome(cells.get("label", "")) is None:
            del cells["label"]  # The `status` beside a forum's notes may be that of the request.
        readers = {} if row.cells.get("readers", "").isdecimal() else readers_in(row.cells)
        is_private = not is_public(readers)
        if layout.usable or self._intake.source.all_accepted or cells.get("title"):
            self._add_facts(row, layout, cells, venue, paper, keep_other=not is_private)
        own = ({name: row.cells[c] for name, c in fields.items()} for fields in layout.reviews)
        reviews = filter(None, (as_note(fields, NoteKind.REVIEW) for fields in own))
        notes = [*notes, *(Nested(raw, None) for raw in reviews)]
        is_rated = any("rating" in note.raw["content"] for note in notes)
        self._unread.has_ratings |= is_rated or bool(layout.lists)
        # Beside rated reviews, a single number is their mean.
        lists = [own for own in layout.lists if not is_rated or own.has_lists or own.ratings[1:]]
        if not (is_private and layout.is_of_reviews):
            self._scores.add(row, lists, venue, paper, cells)
        if is_private and not layout.is_of_reviews:
            content = {"title": cells.get("title", ""), "abstract": cells.get("abstract", "")}
            notes.insert(0, Nested({**readers, "content": content}, None))
        if is_title_key(paper) and notes:
            self._add_by_title(notes, venue, paper)
        elif notes:
            forum = forum or self._intake.stored_id(venue, paper)
            self._notes.add(row.place, notes, venue, forum, is_row=layout.is_of_reviews)
        if cells.get("file"):
            self._files.add(row.place, cells["file"], venue, paper)
        elif cells.get("text"):
            add_text(self._intake, cells["text"], venue, paper)

    def _add_facts(
        self,
        row: Row,
        layout: Layout,
        cells: dict[str, str],
        venue: str,
        paper: str,
        *,
        keep_other: bool,
    ) -> None:
        payload: Payload = {role: cells[role] for role in _FACTS + _OUTCOMES if cells.get(role)}
        if self._intake.source.all_accepted:
            if is_title_key(paper):
                raise BrokenRowError("a complete list needs ids, since titles change")
            if not payload.keys() & {"decision", "label"}:
                payload["decision"] = Decision.ACCEPT
        if not layout.is_of_reviews:
            self._check_title(row.place, venue, paper, cells.get("title", ""))
        self._check_outcome(row.place, payload)
        other = {name: cell for name, cell in row.cells.items() if cell and name not in layout.used}
        more = {
            "inferred": self._intake.source.inferred,
            "score_list": bool(layout.lists),
            "labels_files": "file" in cells,
            "other": keep_other and other,
        }
        self._intake.add(Kind.ROW, payload | {k: v for k, v in more.items() if v}, venue, paper)

    def _add_by_title(self, notes: Sequence[Nested], venue: str, paper: str) -> None:
        """A note needs its forum's id. Rows join by title, so its paper's ratings still can."""
        self._intake.remark_on(
            self._path,
            "of papers without an id, only the public ratings were taken, and not the reviews' "
            'texts. Add ids, or name their column in a manifest: `columns = { paper_id = "..." }`.',
        )
        for raw in (note.raw for note in notes if is_public(note.raw)):
            review = Note.of({**raw, "id": "", "forum": paper})
            if review.kind() == NoteKind.REVIEW and review.score("rating") is not None:
                self._scores.collect(
                    venue, paper, review.score("rating"), review.score("confidence")
                )

    def _check_title(self, place: str, venue: str, paper: str, title: str) -> None:
        first = self._titles.setdefault((venue, paper), title) if title else ""
        if first != title and normalise_title(first) != normalise_title(title):
            self._intake.remark_once(
                self._path,
                "one id, two titles",
                f"{place} gives the id '{paper}' a second title, and the two rows count as one "
                "paper. If they are two, `import --undo` this batch and mend the ids.",
            )

    def _paper_of(self, place: str, cells: dict[str, str]) -> str:
        """A link to the forum beats an `id`, which may only number the rows."""
        if is_spoilt_id(review := cells.get("review_id", "")) and " " not in review:
            raise BrokenRowError(f"'{review[:40]}' is not a review's id{_SPOILT}")
        given = cells.get("paper_id", "")
        if link := _FORUM_LINK.search(f"{given} {cells.get('url', '')}"):
            return link[1]
        if given and "://" not in given:
            if not is_spoilt_id(given):
                return restored_id(given)
            message = f"'{given[:40]}' is not a paper's id" + ("" if " " in given else _SPOILT)
            if not normalise_title(cells.get("title", "")):
                raise BrokenRowError(message)
            self._intake.complain(self._path, place, f"{message}; the row goes by its title")
        if normalise_title(cells.get("title", "")):
            return title_key(cells["title"])
        if cells.get("file"):
            return self._intake.id_from_name(self._path.parent / cells["file"].replace("\\", "/"))
        raise BrokenRowError("the row has no id, title or file")

    def _venue_of(self, place: str, cells: dict[str, str], of_notes: str | None) -> str:
        """Also moves a `venue` cell that holds a decision, as OpenReview's does, to its role."""
        cell, year = cells.get("venue", ""), cells.get("year", "").removesuffix(".0")
        if year and not re.fullmatch(r"(19|20)\d\d", year):
            if not (of_notes or self._intake.source.venue or parse_venue(cell)):
                raise BrokenRowError(f"'{year}' is not a year")
            self._intake.complain(self._path, place, f"'{year}' is not a year, and was left out")
            year = ""
        named = parse_venue(cell) or (parse_venue(cell + year) if year and cell.isalpha() else None)
        if cell and not named and cell.lower() != "iclr" and not cells.get("decision"):
            cells["decision"] = cell
        if of_notes:
            return of_notes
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
