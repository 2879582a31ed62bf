"""Assigns papers to research domains, such as vision, by their titles, and counts them."""

import re
from pathlib import Path
from typing import NoReturn

import pandas as pd

from peerscope.core.errors import InputError
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.readers.streams import UnreadableError
from peerscope.readers.table import read_table

OTHER, UNTITLED = "other", "untitled"
DEFAULT_TABLE = Path(__file__).with_name("domains.csv")
_PAPER = ["venue", "paper_id"]


class Domains:
    """`Domains` maps a title to the first domain in `table` that has a keyword in that title.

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


def domain_growth(corpus: Corpus) -> pd.DataFrame:
    """Return the `papers`, their `share`, `decided` and `accepted` for each venue and domain.

    If a paper's metadata has no title, the title printed in its file is used.
    """
    papers = corpus.visible("papers", columns=[*_PAPER, "title", "accepted"])
    files = papers[papers["title"].isna()].merge(corpus.visible("files", columns=_PAPER))
    printed = corpus.visible("documents", files["venue"].unique(), [*_PAPER, "title"]).dropna()
    papers = papers.merge(printed.drop_duplicates(_PAPER), "left", _PAPER, suffixes=("", "_file"))
    papers["title"] = papers["title"].fillna(papers["title_file"])
    papers, domains = papers.dropna(subset="title"), Domains.for_workspace(corpus.workspace)
    names = list(dict.fromkeys([*domains.keywords, OTHER]))
    domain = pd.Categorical(papers["title"].map(domains.assign), names)
    groups = papers["accepted"].astype(float).groupby([papers["venue"], domain], observed=False)
    counts = groups.agg(papers="size", decided="count", accepted="sum").astype(int)
    table = counts.rename_axis(["venue", "domain"]).reset_index().astype({"domain": str})
    table.insert(3, "share", table["papers"] / table.groupby("venue")["papers"].transform("sum"))
    return table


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
