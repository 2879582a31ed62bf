"""Plot the reliability study: agreement, second panels, decisions and reviews, venue by venue."""

import textwrap
from collections.abc import Callable, Mapping
from functools import partial
from itertools import cycle

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from peerscope.evaluation.intervals import Estimate
from peerscope.reports.plot import BLUE, GREY, ORANGE, PALETTE, Plot, draw_shares
from peerscope.studies.reliability.config import ALL, RATINGS

Series = Mapping[str, tuple[pd.DataFrame, str]]
"""This maps a label of the legend to a table's rows, and the column to draw."""
_MIN_PAPERS = 20
"""A point of fewer papers is not drawn, since its interval would set the axis."""
_COLOURS = (BLUE, ORANGE, PALETTE[2], GREY)
_INTERVALS = "Bars are 95% intervals."


def answer_plot(metrics: Mapping[str, Estimate], mark: str) -> Plot:
    if again := metrics.get("accepted_again"):
        bars = {"a simulated panel": again, "a lottery": again.baseline or 0}
        title, axis = "Accepted papers that would be accepted again", "share of the accepted papers"
    else:
        same = metrics["exact_agreement"]
        bars = {"two reviewers": same, "chance": same.baseline or 0}
        title, axis = "How often two ratings are the same", "share of the pairs of reviews"
    caption = "The line is a 95% interval. It allows for sampling error only."
    return Plot("answer", title, caption, partial(draw_shares, bars, axis), mark, 1.6)


def plot_groups(
    select: Callable[..., pd.DataFrame], areas: pd.DataFrame, ratings: str, mark: str
) -> dict[str, list[Plot]]:
    """Return the plots for which there are rows. `select` is `ReliabilitySection.select`."""
    groups: dict[str, list[Plot]] = {name: [] for name in ("luck", "decisions", "reviews")}

    def add(group: str, name: str, title: str, caption: str, series: Series, axis: str) -> None:
        if drawn := {k: (rows, c) for k, (rows, c) in series.items() if len(_points(rows, c))}:
            draw = partial(_draw_by_venue, drawn, axis)
            groups[group].append(Plot(name, title, f"{caption} {_INTERVALS}", draw, mark))

    def both(table: str, column: str) -> Series:
        return {f"{r} ratings": (select(table, ratings=r, area=ALL), column) for r in RATINGS}

    caption = "The ICC is 0 if ratings are random, and 1 if reviewers always agree. First and "
    caption += "final ratings are equal in a year whose organisers undid all changes of rating. "
    caption += "Years without ratings are not shown."
    add("luck", "agreement", "How far reviewers agree", caption, both("agreement", "icc"), "ICC")
    decided = select("second_panel", ratings=ratings, area=ALL)
    series = {
        **both("second_panel", "accepted_again"),
        f"{ratings}, by Tran et al.'s method": (decided, "accepted_again_published"),
        "a lottery": (decided, "acceptance_rate"),
    }
    caption = "NeurIPS measured 43% in 2014, and about half in 2021."
    title = "Accepted again by a second panel"
    add("luck", "accepted_again", title, caption, series, "share of accepted papers")
    if len(sizes := select("panel_size", venue=ALL).dropna()):
        caption = "The mean of the years, weighted by their papers. Bars are 95% intervals, "
        caption += "which the markers may hide."
        draw = partial(_draw_sizes, sizes)
        groups["luck"].append(Plot("panel_size", "What more reviewers add", caption, draw, mark))
    series = {name: (select("changes"), name) for name in ("rose", "fell")}
    caption = "Each review's final rating is compared with its first. Withdrawn papers count too."
    add("luck", "changes", "How ratings move", caption, series, "share of ratings")
    groups["decisions"] = _decision_plots(
        select("acceptance_by_rating", ratings=ratings), areas, mark
    )
    reviews = select("reviews").rename(columns={"reviews": "papers"})
    series = {"last known": (reviews, "median_words"), "first": (reviews, "median_first_words")}
    caption = "All written fields of the review form count."
    add("reviews", "length", "The length of a review", caption, series, "median words")
    series = {"late": (reviews, "late"), "after the discussion began": (reviews, "in_discussion")}
    caption = "Late is over a day after the busiest 24 hours. It includes emergency reviews."
    add("reviews", "lateness", "Late reviews", caption, series, "share of reviews")
    return groups


def _decision_plots(rates: pd.DataFrame, areas: pd.DataFrame, mark: str) -> list[Plot]:
    plots = []
    if len(rates := _points(rates, "accepted")):
        caption = f"Each point has {_MIN_PAPERS} papers or more. The scales differ, so "
        caption += "a curve further left need not mean a more lenient year."
        draw = partial(_draw_acceptance, rates)
        title = "Acceptance by mean rating, on each year's scale"
        plots.append(Plot("acceptance_by_rating", title, caption, draw, mark))
    if len(areas):
        venue, areas = areas["venue"].iloc[0], areas.sort_values("excess")
        caption = f"An area's acceptance rate, minus the rate expected of its ratings. {_INTERVALS}"
        title, draw = f"Equal ratings across areas, {venue}", partial(_draw_areas, areas)
        plots.append(Plot("areas", title, caption, draw, mark, max(3.6, 0.28 * len(areas))))
    return plots


def _points(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    if column not in rows:
        return pd.DataFrame()
    return rows[(rows["venue"] != ALL) & (rows["papers"] >= _MIN_PAPERS)].dropna(subset=column)


def _draw_intervals(
    axes: Axes, x: "pd.Series[float]", rows: pd.DataFrame, column: str, style: int, label: str
) -> None:
    axes.vlines(x, rows[f"{column}_low"], rows[f"{column}_high"], _COLOURS[style])
    axes.plot(x, rows[column], "oDs_"[style], color=_COLOURS[style], ms=4.5, label=label)


def _finish(axes: Axes, label: str) -> None:
    """Label the vertical axis, start it at 0, and put the legend above the plot."""
    axes.set(ylabel=label, ylim=(min(0, axes.dataLim.y0), 1.06 * axes.dataLim.y1 or 1))
    if label.startswith("share"):
        axes.locator_params(axis="y", steps=[1, 2, 5, 10])
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    axes.grid(axis="y")


def _draw_by_venue(series: Series, label: str, axes: Axes) -> None:
    points = {name: (_points(rows, column), column) for name, (rows, column) in series.items()}
    venues = sorted({venue for rows, _ in points.values() for venue in rows["venue"]})
    for i, (name, (rows, column)) in enumerate(points.items()):
        x = rows["venue"].map(venues.index) + 0.12 * (i - (len(points) - 1) / 2)
        _draw_intervals(axes, x, rows, column, i, name)
    axes.set_xticks(range(len(venues)), venues, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_xlim(-0.5, len(venues) - 0.5)
    _finish(axes, label)


def _draw_sizes(sizes: pd.DataFrame, axes: Axes) -> None:
    for i, ratings in enumerate(RATINGS):
        if len(rows := sizes[sizes["ratings"] == ratings]):
            label = f"{ratings} ratings"
            _draw_intervals(axes, rows["reviewers"], rows, "accepted_again", i, label)
    axes.set(xlabel="reviewers on each panel", xticks=sizes["reviewers"].unique())
    _finish(axes, "share accepted again")


def _draw_acceptance(rates: pd.DataFrame, axes: Axes) -> None:
    colours = matplotlib.colormaps["viridis"](np.linspace(0.9, 0, rates["venue"].nunique()))
    for colour, marker, (venue, rows) in zip(colours, cycle("osD^v"), rates.groupby("venue")):
        x, y = rows["mean_rating"], rows["accepted"]
        axes.plot(x, y, marker=marker, ms=3, color=colour, lw=1, label=venue)
    axes.set_xlabel(f"mean {rates['ratings'].iloc[0]} rating")
    _finish(axes, "share accepted")
    axes.legend(loc="upper left")


def _draw_areas(areas: pd.DataFrame, axes: Axes) -> None:
    y = range(len(areas))
    axes.hlines(y, 100 * areas["excess_low"], 100 * areas["excess_high"], BLUE)
    axes.plot(100 * areas["excess"], y, "o", color=BLUE, ms=4)
    axes.axvline(0, color="black", linewidth=0.8)
    names = [textwrap.fill(area, 44, max_lines=2, placeholder="\u2026") for area in areas["area"]]
    axes.set_yticks(y, names, fontsize=7, linespacing=0.9)
    axes.set_xlabel("points more accepted")
    axes.grid(axis="x")
