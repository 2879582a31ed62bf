"""Pages of Markdown that list many papers: in a table, or with a section for each."""

import html
import re
from collections.abc import Iterator

from peerscope.readers.streams import Complain
from peerscope.readers.table import Row, column_key

_RULE = re.compile(r"\|( *:?-+:? *\|)+")
_LINK = re.compile(r"\[(.*)\]\((https?://\S+)\)")
# A bar inside a link's words, as in a title with a formula, doesn't end the cell.
_CELL = re.compile(r"( *\[.*?\]\(https?://\S+\) *|[^|]*)\|")
_SECTION = re.compile(r"^## +(.+)\n\s*(?:\w+: *)?(https?://\S+) *$", re.MULTILINE)
_SUBJECT = re.compile(r"# +[^:\n]+: *(.+)")


def table_rows(text: str, complain: Complain) -> Iterator[Row]:
    """Yield the rows of every table. A cell that is a link gives its words and the row's `url`."""
    lines = [line.strip() for line in text.split("\n")]
    columns: list[str] = []
    for number, line in enumerate(lines, 1):
        if _RULE.fullmatch(line):
            columns = list(map(column_key, _cells(lines[number - 2])))
        elif not line.startswith("|"):
            columns = []
        elif columns and len(cells := _cells(line)) != len(columns):
            complain(f"line {number}", f"{len(cells)} cells under {len(columns)} columns")
        elif columns:
            row = dict(zip(columns, cells, strict=True))
            for column, cell in zip(columns, cells, strict=True):
                if link := _LINK.fullmatch(cell):
                    row |= {column: link[1].strip("~"), "url": link[2]}
            yield Row(f"line {number}", row)


def section_rows(text: str) -> Iterator[Row]:
    """Yield a row for each `## Title` that its forum's address and its abstract follow.

    A first line such as `# ICLR 2025: optimization` gives the area of them all.
    """
    subject = _SUBJECT.match(text)
    _, *pieces = _SECTION.split(text)
    for number, at in enumerate(range(0, len(pieces), 3), 1):
        title, url, abstract = pieces[at : at + 3]
        cells = {"title": title, "abstract": abstract, "area": subject[1] if subject else ""}
        cells = {name: html.unescape(cell).strip() for name, cell in cells.items()}
        yield Row(f"section {number}", {"url": url, **cells})


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in _CELL.findall(line, 1)]
