"""Import the rows of a table of papers, decisions, score lists or reviews."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

from peerscope.core.errors import InputError
from peerscope.corpus.decisions import Decision, parse_outcome, parse_withdrawn
from peerscope.corpus.importers.columns import ColumnTypes
from peerscope.corpus.importers.context import ImportContext, SameNameError, short_path
from peerscope.corpus.importers.layout import Layout, find_layout, mapped_columns
from peerscope.corpus.importers.nested import NestedNote
from peerscope.corpus.importers.openreview import NoteImporter, get_forum
from peerscope.corpus.importers.papers import LabelledFiles, add_text
from peerscope.corpus.importers.plain_reviews import as_note, parse_readers
from peerscope.corpus.importers.restoring import is_mangled_id, is_total, restore_id
from peerscope.corpus.importers.score_lists import ScoreImporter
from peerscope.corpus.importers.unread import UnreadFields
from peerscope.corpus.notes import Note, NoteKind, is_public
from peerscope.corpus.record.entries import Kind, Payload
from peerscope.corpus.titles import is_title_key, normalise_title, title_key
from peerscope.corpus.venues import find_venue, get_year, parse_venue
from peerscope.readers.streams import UnreadableError, UnrecognisedError
from peerscope.readers.table import Row, column_key

_FORUM_LINK = re.compile(r"openreview\.net/\w+\?(?:.*&)?id=([\w-]+)")
_FACTS = ("title", "abstract", "keywords", "area", "authors", "n_authors")
_OUTCOMES = ("decision", "label", "withdrawn")
_MANGLED = ", but what a spreadsheet made of one; save that column as text"
_READ_AHEAD = 5000
"""This many rows and notes are buffered, so that column types can be inferred from their cells."""


class BrokenRowError(ValueError):
    """The row can't be used at all."""


class TableImporter:
    """A `TableImporter` adds one file's rows to the record, the append-only store of raw data."""

    def __init__(
        self, context: ImportContext, path: Path, notes: NoteImporter, unread: UnreadFields
    ) -> None:
        self._context = context
        self._path = path
        self._on_error = partial(context.on_error, path)
        self._remark = partial(context.remark_on, path)
        self._notes = notes
        self._unread = unread
        self._scores = ScoreImporter(context, path)
        self._files = LabelledFiles(context, path)
        self._layouts: dict[tuple[str, tuple[str, ...]], Layout] = {}
        self._buffer: list[tuple[Row, Sequence[NestedNote]]] = []
        self._n_buffered = 0
        self._titles: dict[tuple[str, str], str] = {}
        self._unusable: list[str] = []
        self._n_rows = 0
        self._papers: set[str] = set()
        self._row_numbers: set[str] = set()

    def add(self, row: Row, notes: Sequence[NestedNote] = ()) -> None:
        """Add a row, with the notes that were found in it."""
        self._buffer.append((row, notes))
        self._n_buffered += 1 + len(notes)
        if self._n_buffered >= _READ_AHEAD:
            self.flush()

    def flush(self) -> None:
        """Find the layout of the buffered rows, and store them."""
        buffered, self._buffer, self._n_buffered = self._buffer, [], 0
        source = self._context.source
        for sheet, group in groupby(buffered, key=lambda entry: entry[0].sheet):
            entries = list(group)
            types = ColumnTypes([row for row, _ in entries])
            unused: dict[str, None] = {}
            layouts: dict[tuple[str, ...], Layout] = {}
            for row, notes in entries:
                if (columns := tuple(row.cells)) not in layouts:
                    layout = self._layouts.get((sheet, columns))
                    layout = layout or find_layout(columns, types, source)
                    layouts[columns] = self._layouts[sheet, columns] = layout
                    unused |= dict.fromkeys(name for name in columns if name not in layout.used)
                self._add_or_report(row, layouts[columns], notes)
            self._unread.add_columns(unused, types, ratings=source.columns.get("ratings") != "")
            for columns, layout in () if source.scores else layouts.items():
                for scores in layout.lists:
                    self._unread.check_mean(columns, scores.ratings, types)

    def finish(self, hints: Sequence[str], *, has_notes: bool) -> None:
        """Report file-level problems. If nothing was read, `hints` are added to the error."""
        names = list(dict.fromkeys(column for _, columns in self._layouts for column in columns))
        listed, source = ", ".join(names[:20]), self._context.source
        reviews = [] if has_notes else map(column_key, source.reviews)
        for column in (*mapped_columns(source), *reviews) if self._layouts else ():
            if column not in names:
                raise InputError(
                    f"{short_path(self._path)} has no column '{column}', which the manifest names. "
                    f"Its columns are: {listed}."
                )
        if not self._n_rows and not has_notes:
            if not self._layouts:
                raise UnrecognisedError("it has no rows")
            if names == ["url"]:
                raise UnrecognisedError(
                    "it lists forums and says nothing about them; if they are all the accepted "
                    "papers of a venue, add --all-accepted"
                )
            # A folder import skips unrecognised files, but reports one that looks like reviews.
            raise (UnreadableError if hints else UnrecognisedError)(
                "it holds no OpenReview note, and no row with a paper's id, title or file beside "
                "a fact about that paper"
                + (f" (it has: {listed}); a manifest can map other columns" if names else "")
                + "".join(f". {hint[0].upper()}{hint[1:-1]}" for hint in hints)
            )
        for place in self._unusable:
            self._on_error(place, "neither a note nor a row about a paper")
        if numbers := sorted(self._papers & self._row_numbers):
            self._remark(
                f"some rows name a paper by a number such as {numbers[0]}, which another row has "
                "as its `id` beside a forum's id, and the two were not joined. If they are one "
                "paper, `import --undo` this batch and give every row the forum's id.",
            )
        self._scores.finish()
        self._files.finish()

    def _add_or_report(self, row: Row, layout: Layout, notes: Sequence[NestedNote]) -> None:
        self._unread.add_nested(row.cells, layout.used)
        is_accepted = self._context.source.all_accepted and layout.has_ids
        if not (layout.is_usable or notes or is_accepted):
            self._unusable.append(row.place)
            return
        self._n_rows += 1
        cells = {role: row.cells.get(column, "") for role, column in layout.roles.items()}
        if "title" in cells:
            cells["title"] = cells["title"].replace("\xa0", " ")
        if not notes and is_total(row.cells, cells):
            self._remark(f"{row.place} sums up the others, and was skipped.")
            return
        try:
            self._add(row, layout, cells, notes)
        except (BrokenRowError, SameNameError) as error:
            self._on_error(row.place, str(error))
            with_forum = [note for note in notes if get_forum(note.raw)]
            self._notes.add(row.place, with_forum, self._notes.shared_venue(with_forum))
        except (ValueError, TypeError, RecursionError) as error:
            self._on_error(row.place, f"it can't be stored: {error}")

    def _add(
        self, row: Row, layout: Layout, cells: dict[str, str], notes: Sequence[NestedNote]
    ) -> None:
        for role in ("paper_id", "title", "file", "decision", "label"):
            if layout.roles.get(role) in row.absent:
                raise BrokenRowError(f"the line ends before the column '{layout.roles[role]}'")
        forum = next(filter(None, (get_forum(note.raw) for note in notes)), None)
        paper = forum or self._get_paper_id(row.place, cells)
        if paper.isdecimal():
            self._papers.add(paper)
        elif not (layout.has_review_rows or is_title_key(paper)) and "id" in row.cells:
            self._row_numbers.add(row.cells["id"])
        venue = self._get_venue(row.place, cells, self._notes.shared_venue(notes))
        if not self._context.wants_venue(venue):
            self._files.skip(cells.get("file", ""), paper)
            return
        if forum and parse_outcome(cells.get("label", "")) is None:
            del cells["label"]  # Next to a forum's notes, `status` may be the HTTP request's.
        readers = {} if row.cells.get("readers", "").isdecimal() else parse_readers(row.cells)
        is_private = not is_public(readers)
        if layout.is_usable or self._context.source.all_accepted or cells.get("title"):
            self._add_facts(row, layout, cells, venue, paper, public=not is_private)
        plain = ({name: row.cells[c] for name, c in fields.items()} for fields in layout.reviews)
        reviews = filter(None, (as_note(fields, NoteKind.REVIEW) for fields in plain))
        notes = [*notes, *(NestedNote(raw, None) for raw in reviews)]
        is_rated = any("rating" in note.raw["content"] for note in notes)
        self._unread.has_ratings |= is_rated or bool(layout.lists)
        # If the row has rated reviews, a single score is their mean, and is skipped.
        lists = [s for s in layout.lists if not is_rated or s.has_lists or len(s.ratings) > 1]
        if not (is_private and layout.has_review_rows):
            self._scores.add(row, lists, venue, paper, cells)
        if is_private and not layout.has_review_rows:
            content = {"title": cells.get("title", ""), "abstract": cells.get("abstract", "")}
            notes.insert(0, NestedNote({**readers, "content": content}, None))
        if is_title_key(paper) and notes:
            self._add_by_title(notes, venue, paper)
        elif notes:
            forum = forum or self._context.stored_id(venue, paper)
            self._notes.add(row.place, notes, venue, forum, is_row=layout.has_review_rows)
        if cells.get("file"):
            self._files.add(row.place, cells["file"], venue, paper)
        elif cells.get("text"):
            add_text(self._context, cells["text"], venue, paper)

    def _add_facts(
        self, row: Row, layout: Layout, cells: dict[str, str], venue: str, paper: str, public: bool
    ) -> None:
        """Store what a row says about its paper. A `public` row also keeps its unread cells."""
        payload: Payload = {role: cells[role] for role in _FACTS + _OUTCOMES if cells.get(role)}
        if self._context.source.all_accepted:
            if is_title_key(paper):
                raise BrokenRowError("a complete list needs ids, since titles change")
            if not payload.keys() & {"decision", "label"}:
                payload["decision"] = Decision.ACCEPT
        if not layout.has_review_rows:
            self._check_title(row.place, venue, paper, cells.get("title", ""))
        self._check_outcome(row.place, payload)
        unused = {key: cell for key, cell in row.cells.items() if cell and key not in layout.used}
        extra = {
            "inferred": self._context.source.inferred,
            "score_list": bool(layout.lists),
            "labels_files": "file" in cells,
            "other": public and unused,
        }
        self._context.add(Kind.ROW, payload | {k: v for k, v in extra.items() if v}, venue, paper)

    def _add_by_title(self, notes: Sequence[NestedNote], venue: str, paper: str) -> None:
        """Store only the ratings of a paper without an id: rows join by title, but notes can't."""
        self._remark(
            "of papers without an id, only the public ratings were taken, and not the reviews' "
            'texts. Add ids, or name their column in a manifest: `columns = { paper_id = "..." }`.',
        )
        for raw in (note.raw for note in notes if is_public(note.raw)):
            review = Note.from_raw({**raw, "id": "", "forum": paper})
            if review.kind() == NoteKind.REVIEW and (rating := review.score("rating")) is not None:
                self._scores.collect(venue, paper, rating, review.score("confidence"))

    def _check_title(self, place: str, venue: str, paper: str, title: str) -> None:
        first = self._titles.setdefault((venue, paper), title) if title else ""
        if first != title and normalise_title(first) != normalise_title(title):
            self._context.remark_once(
                self._path,
                "one id, two titles",
                f"{place} gives the id '{paper}' a second title, and the two rows count as one "
                "paper. If they are two, `import --undo` this batch and mend the ids.",
            )

    def _get_paper_id(self, place: str, cells: dict[str, str]) -> str:
        """Return a row's paper id, preferring a forum URL to `id`, which may be a row number."""
        if is_mangled_id(review := cells.get("review_id", "")) and " " not in review:
            raise BrokenRowError(f"'{review[:40]}' is not a review's id{_MANGLED}")
        given = cells.get("paper_id", "")
        if link := _FORUM_LINK.search(f"{given} {cells.get('url', '')}"):
            return link[1]
        if given and "://" not in given:
            if not is_mangled_id(given):
                return restore_id(given)
            message = f"'{given[:40]}' is not a paper's id" + ("" if " " in given else _MANGLED)
            if not normalise_title(cells.get("title", "")):
                raise BrokenRowError(message)
            self._on_error(place, f"{message}; the row goes by its title")
        if normalise_title(cells.get("title", "")):
            return title_key(cells["title"])
        if cells.get("file"):
            return self._context.id_from_name(self._path.parent / cells["file"].replace("\\", "/"))
        raise BrokenRowError("the row has no id, title or file")

    def _get_venue(self, place: str, cells: dict[str, str], notes_venue: str | None) -> str:
        """Return a row's venue. If its `venue` cell holds a decision, copy that to `decision`."""
        cell, year = cells.get("venue", ""), cells.get("year", "").removesuffix(".0")
        if year and not re.fullmatch(r"(19|20)\d\d", year):
            if not (notes_venue or self._context.source.venue or parse_venue(cell)):
                raise BrokenRowError(f"'{year}' is not a year")
            self._on_error(place, f"'{year}' is not a year, and was left out")
            year = ""
        named = parse_venue(cell) or (parse_venue(cell + year) if year and cell.isalpha() else None)
        if cell and not named and cell.lower() != "iclr" and not cells.get("decision"):
            cells["decision"] = cell
        if notes_venue:
            return notes_venue
        context = self._context
        named = named or find_venue(
            f"{cells.get('decision')} {cells.get('label')}", context.families
        )
        venue = context.source.venue or named
        if not venue:
            path = self._path
            venue = context.default_family(path) + year if year else context.default_venue(path)
        if not venue.startswith(named or "") or (year and int(year) != get_year(venue)):
            stated = named if named != venue and named else year
            raise BrokenRowError(f"the row is of {stated}, not of {venue}")
        return venue

    def _check_outcome(self, place: str, payload: Payload) -> None:
        """Report an unknown or contradictory decision. It is stored, but is null in the tables."""
        accepted = set()
        for role in ("decision", "label") & payload.keys():
            spelling = payload[role]
            payload[role] = self._context.source.decisions.get(spelling.casefold(), spelling)
            if (outcome := parse_outcome(payload[role])) is None:
                self._on_error(
                    place,
                    f"unknown decision {payload[role][:60]!r}; write accept, reject, withdrawn "
                    "or desk reject, or give its meaning under `decisions` in a manifest",
                )
            elif outcome.decision:
                accepted.add(outcome.decision == Decision.ACCEPT)
        if len(accepted) > 1:
            both = f"'{payload['decision']}' and '{payload['label']}'"
            self._on_error(place, f"{both} contradict each other")
        if parse_withdrawn(payload.get("withdrawn", "no")) is None:
            self._on_error(place, f"withdrawn is '{payload['withdrawn']}'")
