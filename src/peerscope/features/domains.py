"""Assigns a paper to a research domain, such as vision or theory, by keywords in its title."""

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
    """`Domains` gives a title the first domain of a table that has a keyword in that title.

    Keywords are whole words, in any case, singular or with an "s"; a hyphen counts as a space.
    """

    def __init__(self, table: Path = DEFAULT_TABLE) -> None:
        self.keywords = _read_keywords(table)
        self._patterns = {
            domain: re.compile(rf"\b(?:{'|'.join(map(re.escape, words))})s?\b")
            for domain, words in self.keywords.items()
        }

    @classmethod
    def for_workspace(cls, workspace: Workspace) -> "Domains":
        custom = workspace.settings.domains
        return cls(workspace.root / custom) if custom else cls()

    def assign(self, title: str | None) -> str | None:
        """Return the title's domain, `OTHER` if no keyword matches, or None without a title."""
        if not title:
            return None
        words = _normalise(title)
        return next((name for name, regex in self._patterns.items() if regex.search(words)), OTHER)


def _normalise(text: str) -> str:
    return re.sub(r"[\W_]+", " ", text.casefold()).strip()


def _read_keywords(table: Path) -> dict[str, list[str]]:
    def refuse(place: str, message: str) -> NoReturn:
        raise InputError(f"{table}, {place}: {message}")

    keywords: dict[str, list[str]] = {}
    try:
        for row in read_table(table, ("domain", "keywords", "keyword"), refuse):
            listed = re.split("[;,]", row.cells.get("keywords") or row.cells.get("keyword", ""))
            words = list(filter(None, map(_normalise, listed)))
            if not row.cells.get("domain") or not words:
                refuse(row.place, "each row needs a `domain` and its `keywords`")
            keywords.setdefault(row.cells["domain"], []).extend(words)
    except UnreadableError as error:
        raise InputError(f"{table}: {error}") from None
    return keywords
