"""A sheet that comes back from its reader, for the two studies that hand such out."""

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
    """Return the key of each sheet that was handed out, which says what its codes stand for."""
    keys = {path: orjson.loads(path.read_bytes()) for path in folder.glob("*.json")}
    for path, key in keys.items():
        require_known_format(key, newest_format, path)
    return list(keys.values())


class FilledSheet:
    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self._path, self._columns = path, columns
        self.problems: list[Problem] = []

    def rows(self, codes: Container[str]) -> Iterator[tuple[str, Row]]:
        """Each with its code. A row whose code is not among `codes` is a problem."""
        try:
            for row in read_table(self._path, self._columns, self.complain):
                if missing := [name for name in self._columns if name not in row.cells]:
                    raise UnreadableError(f"it has no column '{missing[0]}'")
                row.cells.update((name, _plain(row.cells[name])) for name in self._columns)
                if (code := row.cells["code"].casefold()) in codes:
                    yield code, row
                else:
                    unknown = f"the code '{code[:40]}' is of no sheet from this workspace"
                    self.complain(row.place, unknown)
        except UnreadableError as error:
            raise InputError(f"{self._path}: {error}") from None

    def complain(self, place: str, message: str) -> None:
        self.problems.append(Problem(str(self._path), message, place))

    def nothing_scored(self, item: str) -> InputError:
        if self.problems:
            return InputError(f"{self.problems[0]}.")
        return InputError(f"{self._path}: no {item} has a score yet.")


def _plain(cell: str) -> str:
    """Read full-width characters, and a score in a spreadsheet's scientific format."""
    return re.sub(r"(?i)^(\d)(\.0+)?e\+0+$", r"\1", unicodedata.normalize("NFKC", cell))
