"""The plots of the corpus at a glance."""

from collections.abc import Mapping
from functools import partial
from itertools import cycle, islice

import pandas as pd
from matplotlib.axes import Axes

from peerscope.core.data_flags import format_data_flags
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.status import VenueStatus
from peerscope.features.domains import OTHER
from peerscope.reports.plot import BLUE, GREY, ORANGE, PALETTE, Plot
from peerscope.reports.rating_plots import rating_plots
from peerscope.studies.rebuttals.threads import frozen_venues

_LEAST_FOR_SHARES = 50


def corpus_plots(
    corpus: Corpus, statuses: Mapping[str, VenueStatus], growth: pd.DataFrame
) -> list[Plot]:
    synthetic = all(status.synthetic for status in statuses.values())
    mark = format_data_flags(synthetic, corpus.shows_private)
    names = {v: v + " (synthetic)" * (s.synthetic and not synthetic) for v, s in statuses.items()}
    papers = pd.DataFrame(
        [(s.accepted, s.decided - s.accepted, s.papers - s.decided) for s in statuses.values()],
        index=list(names.values()),
        columns=["accepted", "not accepted", "no decision"],
    )
    threads = corpus.visible("threads").dropna(subset=["rating_initial", "rating_latest"])
    # A withdrawn paper's reviews were often last seen before the rebuttal, and so seem unmoved.
    decided = corpus.visible("papers", columns=["venue", "paper_id", "decision"]).dropna()
    threads = threads[~threads["venue"].isin(frozen_venues(corpus))].merge(decided)
    change = threads["rating_latest"] - threads["rating_initial"]
    moves = pd.DataFrame({"rose": change > 0, "fell": change < 0})
    shares = (100 * moves.groupby(threads["venue"].map(names)).mean()).query("rose + fell > 0")
    large = growth[growth.groupby("venue")["papers"].transform("sum") >= _LEAST_FOR_SHARES]
    mix = large.pivot(index="venue", columns="domain", values="share")[large["domain"].unique()]
    mix = 100 * mix.drop(columns=OTHER, errors="ignore").rename(index=names)
    plots = (
        (
            "papers",
            "Papers in the record",
            "What was imported, which may be a sample. Withdrawn papers mostly have no decision.",
            papers,
            "papers",
            (BLUE, ORANGE, GREY),
        ),
        (
            "ratings",
            "Ratings that moved after the rebuttal",
            "Of the reviews of decided papers whose rating before the rebuttal is known.",
            shares,
            "% of reviews",
            (BLUE, ORANGE),
        ),
        (
            "domains",
            "Growth of the domains",
            f"By keywords in the titles, in venues with {_LEAST_FOR_SHARES} papers or more.",
            mix,
            "% of papers",
            tuple(islice(cycle(PALETTE), mix.shape[1])),
        ),
    )
    height = max(2.6, 1.3 + 0.24 * len(papers))
    bars = [
        Plot(name, title, caption, partial(_stacked, table, unit, colours), mark, height)
        for name, title, caption, table, unit, colours in plots
        if len(table)
    ]
    return [*bars[:1], *rating_plots(corpus, names, mark), *bars[1:]]


def _stacked(table: pd.DataFrame, unit: str, colours: tuple[str, ...], axes: Axes) -> None:
    starts = table.cumsum(axis=1) - table
    for column, colour in zip(table, colours, strict=True):
        axes.barh(table.index, table[column], left=starts[column], color=colour, label=column)
    axes.invert_yaxis()
    axes.set(xlabel=unit)
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.grid(axis="x")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, columnspacing=1, handlelength=1)
