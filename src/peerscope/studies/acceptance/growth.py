"""How the domains have grown, by the titles of all submissions."""

import pandas as pd

from peerscope.corpus.corpus import Corpus
from peerscope.features.domains import OTHER, Domains

_PAPER = ["venue", "paper_id"]


def domain_growth(corpus: Corpus) -> pd.DataFrame:
    """For each venue and domain: `papers`, their `share` of the venue, `decided` and `accepted`.

    A paper that has no listed title goes by the one in its file.
    """
    papers = corpus.visible("papers", columns=[*_PAPER, "title", "accepted"])
    files = papers[papers["title"].isna()].merge(corpus.visible("files", columns=_PAPER))
    printed = corpus.visible("documents", files["venue"].unique(), [*_PAPER, "title"]).dropna()
    papers = papers.merge(
        printed.drop_duplicates(_PAPER), "left", _PAPER, suffixes=("", "_printed")
    )
    papers = papers.assign(title=papers["title"].fillna(papers["title_printed"])).dropna(
        subset="title"
    )
    domains = Domains.for_workspace(corpus.workspace)
    named = pd.Categorical(
        papers["title"].map(domains.assign), [*dict.fromkeys([*domains.keywords, OTHER])]
    )
    groups = papers["accepted"].astype(float).groupby([papers["venue"], named], observed=False)
    counts = pd.DataFrame(
        {"papers": groups.size(), "decided": groups.count(), "accepted": groups.sum()}
    )
    table = (
        counts.astype(int).rename_axis(["venue", "domain"]).reset_index().astype({"domain": str})
    )
    table.insert(3, "share", table["papers"] / table.groupby("venue")["papers"].transform("sum"))
    return table
