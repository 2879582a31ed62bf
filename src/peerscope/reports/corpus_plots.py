"""Plot an overview of the corpus: its papers, ratings, decisions and domains."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes

from peerscope.core.data_flags import format_data_flags
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST
from peerscope.corpus.status import VenueStatus
from peerscope.features.domains import OTHER
from peerscope.features.ratings import are_alike
from peerscope.reports.plot import BLUE, GREY, ORANGE, PALETTE, Plot
from peerscope.studies.rebuttals.first_scores import counted_scales
from peerscope.studies.rebuttals.threads import frozen_venues

_MIN_VENUE_PAPERS = 50
_MIN_POINT_PAPERS = 10
_MIN_POINT_SHARE = 0.005
"""Beside a large venue's exact points, the noise of a tiny one would look like a finding."""
_RATINGS = ["rating_initial", "rating_latest"]
_LABEL_STYLES = {"accept": ("accepted", BLUE), "reject": ("not accepted", ORANGE)}


def corpus_plots(
    corpus: Corpus, statuses: Mapping[str, VenueStatus], growth: pd.DataFrame
) -> list[Plot]:
    """Return the plots for which the corpus has data. `growth` counts papers by domain."""
    synthetic = all(status.synthetic for status in statuses.values())
    flags = format_data_flags(synthetic, corpus.shows_private)
    names = {
        venue: f"{venue} (synthetic)" if status.synthetic and not synthetic else venue
        for venue, status in statuses.items()
    }
    papers = pd.DataFrame(
        [(s.accepted, s.decided - s.accepted, s.papers - s.decided) for s in statuses.values()],
        index=list(names.values()),
        columns=["accepted", "not accepted", "no decision"],
    )
    plots, height = [], max(2.6, 1.3 + 0.24 * len(papers))
    if len(papers):
        caption = "What was imported, which may be a sample. "
        caption += "Withdrawn papers mostly have no decision."
        draw = partial(_plot_stacked_bars, papers, "papers", (BLUE, ORANGE, GREY))
        plots.append(Plot("papers", "Papers in the data", caption, draw, flags, height))
    plots += rating_plots(corpus, names, flags)
    if len(changes := _rating_change_table(corpus, names)):
        title = "Ratings that moved after the rebuttal"
        caption = (
            "Of the reviews of decided papers whose first rating is known. The studies count "
            "other sets of reviews, such as the answered ones."
        )
        draw = partial(_plot_stacked_bars, changes, "% of reviews", PALETTE)
        plots.append(Plot("ratings", title, caption, draw, flags, height))
    large = growth[growth.groupby("venue")["papers"].transform("sum") >= _MIN_VENUE_PAPERS]
    shares = large.pivot(index="venue", columns="domain", values="share")[large["domain"].unique()]
    shares = 100 * shares.drop(columns=OTHER, errors="ignore").rename(index=names)
    if len(shares):
        caption = f"By keywords in the titles, in venues with {_MIN_VENUE_PAPERS} papers or more."
        draw = partial(_plot_stacked_bars, shares, "% of papers", PALETTE)
        plots.append(Plot("domains", "Growth of the domains", caption, draw, flags, height))
    return plots


def rating_plots(corpus: Corpus, names: Mapping[str, str], flags: str) -> list[Plot]:
    """Plot mean ratings, and acceptance rates by rating. `names` maps venue to label."""
    outcomes = corpus.view(LATEST).outcomes[["venue", "paper_id", "label"]]
    threads = corpus.visible("threads").merge(outcomes[outcomes["label"].isin(_LABEL_STYLES)])
    # Where a venue froze its ratings, the first is also the final, and shows no rebuttal effect.
    frozen = threads["venue"].isin(frozen_venues(corpus))
    threads.loc[frozen, "rating_latest"] = threads.loc[frozen, "rating_initial"]
    threads.loc[frozen, "rating_initial"] = float("nan")
    threads, note = _to_common_scale(corpus, threads.dropna(subset="rating_latest"))
    threads, plots = threads.assign(venue=threads["venue"].map(names)), []
    groups = threads.dropna(subset=_RATINGS).groupby(["venue", "label"])
    means = groups[_RATINGS].mean()[groups["paper_id"].nunique() >= _MIN_POINT_PAPERS].reset_index()
    if len(means):
        caption = "These are the means over reviews that have both ratings."
        height = max(2.6, 1.3 + 0.3 * means["venue"].nunique())
        title, draw = "Ratings before and after the rebuttal", partial(_plot_rating_shifts, means)
        plots.append(Plot("rating_shifts", title, caption + note, draw, flags, height))
    papers = threads.groupby(["venue", "paper_id", "label"])["rating_latest"].mean().reset_index()
    half_points = (papers["rating_latest"] * 2).round() / 2
    accepted = (papers["label"] == "accept").groupby([papers["venue"], half_points])
    sizes = accepted.size()
    enough = (_MIN_POINT_SHARE * sizes.groupby("venue").transform("sum")).clip(_MIN_POINT_PAPERS)
    shares = 100 * accepted.mean()[sizes >= enough].rename("share")
    if len(shares):
        caption = (
            "Mean ratings are rounded to half a point, and rare ones are not drawn. A paper that "
            "is missing from a year's list of accepted papers counts as not accepted, even if its "
            f"authors withdrew it.{note}"
        )
        draw = partial(_plot_acceptance_rates, shares.reset_index())
        plots.append(Plot("decisions", "Decisions by mean rating", caption, draw, flags))
    return plots


def _rating_change_table(corpus: Corpus, names: Mapping[str, str]) -> pd.DataFrame:
    """Return the percentages of ratings that rose and fell, for each venue where any did."""
    threads = corpus.visible("threads").dropna(subset=_RATINGS)
    # A withdrawn paper's reviews were often last seen before the rebuttal, and so seem unchanged.
    decided = corpus.visible("papers", columns=["venue", "paper_id", "decision"]).dropna()
    threads = threads[~threads["venue"].isin(frozen_venues(corpus))].merge(decided)
    change = threads["rating_latest"] - threads["rating_initial"]
    moves = pd.DataFrame({"rose": change > 0, "fell": change < 0})
    return (100 * moves.groupby(threads["venue"].map(names)).mean()).query("rose + fell > 0")


def _to_common_scale(corpus: Corpus, threads: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Return the threads with their ratings on one scale, and a caption note if rescaled."""
    venues = list(threads["venue"].unique())
    if len(venues) < 2:
        return threads, ""
    scales = counted_scales(corpus, venues)
    if len(scales) == len(venues) and are_alike(scales.values()):
        return threads, ""
    threads = threads[threads["venue"].isin(scales)].copy()
    for venue, scale in scales.items():
        rows = threads["venue"] == venue
        threads.loc[rows, _RATINGS] = scale.on_reference(threads.loc[rows, _RATINGS])
    note = (
        " The years' scales differ, so all ratings are converted to ICLR 2021's scale of 1 to 10, "
        "by their percentile."
    )
    if unscaled := sorted(set(venues) - set(scales)):
        note += f" No scale is stated for {', '.join(unscaled)}, which is left out."
    return threads, note


def _plot_stacked_bars(table: pd.DataFrame, unit: str, colours: Sequence[str], axes: Axes) -> None:
    starts = table.cumsum(axis=1) - table
    for column, colour in zip(table, cycle(colours)):
        axes.barh(table.index, table[column], left=starts[column], color=colour, label=column)
    axes.invert_yaxis()
    axes.set(xlabel=unit)
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    axes.grid(axis="x")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, columnspacing=1, handlelength=1)


def _plot_rating_shifts(means: pd.DataFrame, axes: Axes) -> None:
    venues = sorted(set(means["venue"]))
    for label, (name, colour) in _LABEL_STYLES.items():
        rows = means[means["label"] == label]
        y = rows["venue"].map(venues.index)
        axes.hlines(y, rows["rating_initial"], rows["rating_latest"], colour)
        axes.plot(rows["rating_initial"], y, "o", color=colour, mfc="white")
        axes.plot(rows["rating_latest"], y, "o", color=colour, label=name)
    axes.plot([], [], "o", color=GREY, mfc="white", label="before")
    axes.plot([], [], "o", color=GREY, label="after")
    axes.set_yticks(range(len(venues)), venues)
    axes.set(xlabel="mean rating", ylim=(len(venues) - 0.5, -0.5))
    axes.grid(axis="x")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)


def _plot_acceptance_rates(rates: pd.DataFrame, axes: Axes) -> None:
    venues = rates.groupby("venue")
    for (venue, rows), colour, marker in zip(venues, cycle(PALETTE), cycle("osD^v")):
        axes.plot(rows["rating_latest"], rows["share"], marker=marker, c=colour, ms=3, label=venue)
    axes.set(xlabel="mean of the last ratings", ylabel="% accepted", ylim=(-3, 103))
    axes.grid()
    axes.legend(loc="upper left")
