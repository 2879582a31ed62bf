"""Reading a scoring sheet that a person has filled in, for the review and rebuttal studies."""

import re
import unicodedata
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Any

import orjson

from peerscope.core.errors import InputError, Problem, require_known_format
from peerscope.readers.streams import UnreadableError
from peerscope.readers.table import Row, read_table


def read_keys(folder: Path, newest_format: int) -> list[dict[str, Any]]:
    """Return the key of each exported sheet, which maps its row codes to reviews."""
    keys = {path: orjson.loads(path.read_bytes()) for path in folder.glob("*.json")}
    for path, key in keys.items():
        require_known_format(key, newest_format, path)
    return list(keys.values())


class FilledSheet:
    """A `FilledSheet` reads the rows of a sheet's file, and collects the `problems` in them."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self._path, self._columns = path, columns
        self.problems: list[Problem] = []

    def rows(self, codes: Container[str]) -> Iterator[tuple[str, Row]]:
        """Yield each row with its code. A row whose code is not in `codes` is a problem instead."""
        try:
            for row in read_table(self._path, self._columns, self.add_problem):
                if missing := [name for name in self._columns if name not in row.cells]:
                    raise UnreadableError(f"it has no column '{missing[0]}'")
                row.cells.update((name, _normalise_cell(row.cells[name])) for name in self._columns)
                if (code := row.cells["code"].casefold()) in codes:
                    yield code, row
                else:
                    unknown = f"the code '{code[:40]}' is of no sheet from this workspace"
                    self.add_problem(row.place, unknown)
        except UnreadableError as error:
            raise InputError(f"{self._path}: {error}") from None

    def add_problem(self, place: str, message: str) -> None:
        self.problems.append(Problem(str(self._path), message, place))

    def no_scores_error(self, item: str) -> InputError:
        if self.problems:
            return InputError(f"{self.problems[0]}.")
        return InputError(f"{self._path}: no {item} has a score yet.")


def _normalise_cell(cell: str) -> str:
    """Turn full-width characters into plain ones, and a score like `8.00E+00` into `8`."""
    return re.sub(r"(?i)^(\d)(\.0+)?e\+0+$", r"\1", unicodedata.normalize("NFKC", cell))
