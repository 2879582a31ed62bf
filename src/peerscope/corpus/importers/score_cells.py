"""Storing the score lists of a table's rows. An odd cell costs that cell."""

import re
from collections.abc import Mapping
from pathlib import Path

from peerscope.corpus.importers.intake import Intake
from peerscope.corpus.importers.layout import ScoreColumns
from peerscope.corpus.importers.shapes import PAIR
from peerscope.corpus.record.entries import Kind, Payload
from peerscope.corpus.scores import as_cell, read_scores
from peerscope.readers.table import Row

_MILLISECONDS = re.compile(r"1\d{12}")


class ScoreImport:
    """Turns the ratings of one file into sightings."""

    def __init__(self, intake: Intake, path: Path) -> None:
        self._intake = intake
        self._path = path
        self._rated: dict[tuple[int, str, str, int | None], list[float | None]] = {}
        self._collected: dict[tuple[str, str], list[tuple[float | None, ...]]] = {}

    def add(
        self,
        row: Row,
        lists: list[ScoreColumns],
        venue: str,
        paper: str,
        by_role: Mapping[str, str],
    ) -> None:
        """Add the row's score lists. `by_role` has its other cells."""
        review, modified = by_role.get("review_id", ""), by_role.get("modified", "")
        # A row of one review may say when that version was written, as OpenReview's `tmdate`.
        written_at = int(modified) if review and _MILLISECONDS.fullmatch(modified) else None
        for index, columns in enumerate(lists):
            ratings, rating_cells = self._read(row, columns.ratings, columns.has_lists)
            if not ratings:
                continue
            earlier = self._rated.setdefault((index, venue + paper, review, written_at), ratings)
            is_single = len(ratings) == 1 and not review
            if earlier is not ratings and (earlier != ratings or is_single):
                self._intake.complain(
                    self._path,
                    row.place,
                    "a second row of ratings for one paper; list them in one cell, or add a "
                    "review_id column",
                )
                continue
            confidences, cells = self._read(row, columns.confidences, len(ratings) > 1)
            if len(confidences) > len(ratings) and len(columns.ratings) == 1:
                self._intake.complain(self._path, row.place, "more confidences than ratings")
            spec = columns.spec
            payload: Payload = {"ratings": rating_cells, "confidences": cells, "order": spec.order}
            if spec.stored_as:
                payload["stored_as"] = sorted(spec.stored_as.items())
            self._intake.add(
                Kind.SCORES,
                payload,
                venue,
                paper,
                item=review,
                written_at=written_at,
                dated_by=spec,
            )

    def collect(
        self, venue: str, paper: str, rating: float | None, confidence: float | None
    ) -> None:
        """Add one review's scores to a list of its paper, which `finish` stores."""
        self._collected.setdefault((venue, paper), []).append((rating, confidence))

    def finish(self) -> None:
        for (venue, paper), pairs in self._collected.items():
            ratings, confidences = ([as_cell(scores)] for scores in zip(*pairs, strict=True))
            payload = {"ratings": ratings, "confidences": confidences, "order": "unknown"}
            self._intake.add(Kind.SCORES, payload, venue, paper)

    def _read(
        self, row: Row, columns: list[str], has_lists: bool
    ) -> tuple[list[float | None], list[str]]:
        """Return the scores in these columns, and cells for the record that read as the same."""
        cells = [row.cells.get(column, "") for column in columns]
        if len(cells) == 1 and not has_lists and PAIR.fullmatch(cells[0]):
            cells = [self._pair(row, columns[0], cells[0])]
        scores, odd = read_scores(cells)
        for item in odd:
            column = next((c for c in columns if item in row.cells.get(c, "")), columns[0])
            message = f"'{item[:40]}' in the column '{column}' is not a score, and was left out"
            self._intake.complain(self._path, row.place, message)
        return scores, [as_cell(scores)] if odd else cells

    def _pair(self, row: Row, column: str, cell: str) -> str:
        """Settle whether `4,5` is one number or two, in a column with no longer list."""
        if row.delimiter == ";" or len(cell.partition(",")[2]) > 1:
            self._intake.remark_on(
                self._path,
                f"the commas in '{column}' were read as decimal commas. If a cell lists two "
                "ratings, write it as [4, 5].",
            )
            return cell.replace(",", ".")
        if column in ("rating", "score"):
            self._intake.complain(
                self._path,
                row.place,
                f"'{cell}' may be a decimal or two ratings; write a point, or call the column "
                "`ratings`",
            )
            return ""
        self._intake.remark_on(
            self._path,
            f"a cell such as 4,5 in '{column}' was read as two ratings. If it is one number, "
            "write a decimal point.",
        )
        return cell
