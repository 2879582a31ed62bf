"""The corpus's ratings over time, and the decisions that follow them."""

from collections.abc import Mapping
from functools import partial
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes

from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST
from peerscope.features.ratings import are_alike
from peerscope.reports.plot import BLUE, ORANGE, PALETTE, Plot
from peerscope.studies.rebuttals.counted_scales import counted_scales
from peerscope.studies.rebuttals.threads import frozen_venues

_LEAST = 10
"""Papers behind a point."""
_RATINGS = ["rating_initial", "rating_latest"]
_COLOURS = {"accept": ("accepted", BLUE), "reject": ("not accepted", ORANGE)}


def rating_plots(corpus: Corpus, names: Mapping[str, str], mark: str) -> list[Plot]:
    outcomes = corpus.view(LATEST).outcomes[["venue", "paper_id", "label"]]
    threads = corpus.visible("threads").merge(outcomes[outcomes["label"].isin(_COLOURS)])
    # Where scores were frozen, the first rating is the final one and says nothing of rebuttals.
    frozen = threads["venue"].isin(frozen_venues(corpus))
    threads.loc[frozen, "rating_latest"] = threads.loc[frozen, "rating_initial"]
    threads.loc[frozen, "rating_initial"] = float("nan")
    threads, unit = _on_one_scale(corpus, threads.dropna(subset="rating_latest"))
    threads = threads.assign(venue=threads["venue"].map(names))
    ratings, plots = _RATINGS, []
    both = threads.dropna(subset=ratings).groupby(["venue", "label"])
    means = both[ratings].mean()[both["paper_id"].nunique() >= _LEAST].reset_index()
    if len(means):
        caption = (
            f"From the first rating (ring) to the last (dot), over reviews that have both.{unit}"
        )
        height = max(2.6, 1.3 + 0.3 * means["venue"].nunique())
        title, draw = "Ratings before and after the rebuttal", partial(_shifts, means)
        plots.append(Plot("rating_shifts", title, caption, draw, mark, height))
    papers = threads.groupby(["venue", "paper_id", "label"])["rating_latest"].mean().reset_index()
    steps = (papers["rating_latest"] * 2).round() / 2
    accepted = (papers["label"] == "accept").groupby([papers["venue"], steps])
    shares = 100 * accepted.mean()[accepted.size() >= _LEAST].rename("share")
    if len(shares):
        caption = f"Of decided papers, in steps of half a point that hold {_LEAST} papers or more."
        caption += unit
        title, draw = "Decisions by mean rating", partial(_curves, shares.reset_index())
        plots.append(Plot("decisions", title, caption, draw, mark))
    return plots


def _on_one_scale(corpus: Corpus, threads: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Convert the ratings if venues differ in scale, and return what a caption must then add."""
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
    unit = (
        " The years' scales differ, so each rating is shown as the one from 1 to 10 that had the "
        "same rank among ICLR 2021's first ratings."
    )
    if unscaled := sorted(set(venues) - set(scales)):
        unit += f" No scale is stated for {', '.join(unscaled)}, which is left out."
    return threads, unit


def _shifts(means: pd.DataFrame, axes: Axes) -> None:
    venues = sorted(set(means["venue"]))
    for label, (name, colour) in _COLOURS.items():
        own = means[means["label"] == label]
        places = own["venue"].map(venues.index)
        axes.hlines(places, own["rating_initial"], own["rating_latest"], colour)
        axes.plot(own["rating_initial"], places, "o", color=colour, mfc="white")
        axes.plot(own["rating_latest"], places, "o", color=colour, label=name)
    axes.set_yticks(range(len(venues)), venues)
    axes.set(xlabel="mean rating", ylim=(len(venues) - 0.5, -0.5))
    axes.grid(axis="x")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)


def _curves(shares: pd.DataFrame, axes: Axes) -> None:
    styles = zip(cycle(PALETTE), cycle("osD^v"), strict=False)
    for (venue, own), (colour, marker) in zip(shares.groupby("venue"), styles, strict=False):
        axes.plot(
            own["rating_latest"], own["share"], color=colour, marker=marker, ms=3, label=venue
        )
    axes.set(xlabel="mean of the last ratings", ylabel="% accepted", ylim=(-3, 103))
    axes.grid()
    axes.legend(loc="upper left")
