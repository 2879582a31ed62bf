"""A paper's domain, from keywords in its title."""

import re
from pathlib import Path
from typing import NoReturn

from peerscope.core.errors import InputError
from peerscope.core.workspace import Workspace
from peerscope.readers.streams import UnreadableError
from peerscope.readers.table import read_table

OTHER, UNTITLED = "other", "untitled"
DEFAULT_TABLE = Path(__file__).with_name("domains.csv")


class Domains:
    """A table of `domain` and `keywords`. The first domain with a keyword in the title wins.

    Keywords are whole words, in any case, singular or with an "s"; a hyphen counts as a space.
    """

    def __init__(self, table: Path = DEFAULT_TABLE) -> None:
        self.keywords = _read_keywords(table)
        self._patterns = {
            domain: re.compile(rf"\b(?:{'|'.join(map(re.escape, words))})s?\b")
            for domain, words in self.keywords.items()
        }

    @classmethod
    def of(cls, workspace: Workspace) -> "Domains":
        own = workspace.settings.domains
        return cls(workspace.root / own) if own else cls()

    def assign(self, title: str | None) -> str | None:
        """None without a title."""
        if not title:
            return None
        words = _plain(title)
        return next((name for name, found in self._patterns.items() if found.search(words)), OTHER)


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", " ", text.casefold()).strip()


def _read_keywords(table: Path) -> dict[str, list[str]]:
    def refuse(place: str, message: str) -> NoReturn:
        raise InputError(f"{table}, {place}: {message}")

    keywords: dict[str, list[str]] = {}
    try:
        for row in read_table(table, ("domain", "keywords", "keyword"), refuse):
            listed = re.split("[;,]", row.cells.get("keywords") or row.cells.get("keyword", ""))
            words = list(filter(None, map(_plain, listed)))
            if not row.cells.get("domain") or not words:
                refuse(row.place, "each row needs a `domain` and its `keywords`")
            keywords.setdefault(row.cells["domain"], []).extend(words)
    except UnreadableError as error:
        raise InputError(f"{table}: {error}") from None
    return keywords
