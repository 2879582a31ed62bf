"""The plots of a review result: the reviews themselves, and where the model errs."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from peerscope.features.score_classes import NAMES
from peerscope.reports.plot import BLUE, GREY, ORANGE, PALETTE, Plot
from peerscope.studies.result import StudyResult

_CLASS = {str(at): name.replace(" ", "\n") for at, name in enumerate(NAMES)}
_BOXES = "Boxes hold the middle half, and whiskers 90%."
_ADDED = "Additions by diff where both versions are recorded, else as the mask finds them. "


def result_plots(result: StudyResult) -> list[Plot]:
    errors, scenarios = result.tables["errors"], result.tables["scenarios"]
    own = errors[(errors["task"] == "score") & (errors["tested_on"] == "all")]
    confusion = (
        own.pivot(index="true", columns="predicted", values="n").rename(str).rename(columns=str)
    )
    plots = [
        (
            "confusion",
            "True and predicted score class",
            "Reviews. Shading is the share of the row.",
            partial(_grid, _named(confusion, 0, 1), "true class", "predicted class"),
        ),
        (
            "difficulty",
            "Accuracy by what changed after the rebuttal",
            "With its 95% interval. Grey marks: always answering the group's commonest class.",
            partial(
                _by_group, scenarios[(scenarios["trained_on"] == "all") & (scenarios["n"] > 0)]
            ),
        ),
    ]
    return [Plot(*plot, result.data.mark) for plot in plots]


def profile_plots(result: StudyResult) -> list[Plot]:
    """Only those that the data allows."""
    counts, lengths = result.tables["counts"], result.tables["lengths"]
    crossed = {
        str(what): _sorted(own.pivot(index="row", columns="column", values="n").fillna(0))
        for what, own in counts.groupby("what")
    }
    draws: dict[str, tuple[str, Callable[[pd.DataFrame], Callable[[Axes], None]]]] = {
        "rating_by_venue": (
            "Ratings by year",
            lambda t: partial(_bars, t, "last rating, on each year's own scale", "reviews"),
        ),
        "class_by_venue": (
            "Score classes by year",
            lambda t: partial(_bars, _named(t, 0), "score class", "reviews"),
        ),
        "rating_change": (
            "Ratings before and after the rebuttal",
            lambda t: partial(_bars, _before_and_after(t), "rating", "reviews"),
        ),
        "class_change": (
            "Score classes before and after",
            lambda t: partial(_grid, _named(t, 0, 1), "before the rebuttal", "after it"),
        ),
        "confidence_by_venue": (
            "Confidence by year",
            lambda t: partial(_bars, t, "confidence, on each year's own scale", "reviews"),
        ),
        "confidence_change": (
            "Confidence before and after",
            lambda t: partial(_grid, t, "before the rebuttal", "after it"),
        ),
        "confidence_by_class": (
            "Confidence in each score class",
            lambda t: partial(_grid, _named(t, 0), "score class", "confidence"),
        ),
        "reviews_by_venue": (
            "Reviews of a paper",
            lambda t: partial(_bars, t, "reviews", "papers"),
        ),
    }
    change = counts[counts["what"] == "confidence_change"]
    if (change["row"] == change["column"]).all():
        crossed.pop("confidence_change", None)  # It is known only for reviews that nobody edited.
    plots = [
        (
            what,
            title,
            "Shading is the share of the row." * ("venue" not in what and "rating" not in what),
            draw(crossed[what]),
        )
        for what, (title, draw) in draws.items()
        if what in crossed
    ]
    for (part, by), own in lengths.groupby(["part", "by"], sort=False):
        label = str(by).replace("_", " ")
        title = f"Words {'first written' if part == 'first' else 'added later'}, by {label}"
        plots.append(
            (
                f"words_{part}_by_{by}",
                title,
                _ADDED * (part == "added") + _BOXES,
                partial(_boxes, own, label),
            )
        )
    return [Plot(*plot, result.data.mark, height=3) for plot in plots]


def _sorted(table: pd.DataFrame) -> pd.DataFrame:
    def in_order(names: "pd.Index[str]") -> list[str]:
        return sorted(names, key=lambda name: (len(name.partition(".")[0]), name))

    return table.loc[in_order(table.index), in_order(table.columns)]


def _named(table: pd.DataFrame, *axes: int) -> pd.DataFrame:
    return table.rename(index=_CLASS if 0 in axes else {}, columns=_CLASS if 1 in axes else {})


def _before_and_after(change: pd.DataFrame) -> pd.DataFrame:
    both = pd.DataFrame({"before": change.sum(axis=1), "after": change.sum(axis=0)}).fillna(0)
    return _sorted(both)[["before", "after"]]


def _bars(table: pd.DataFrame, xlabel: str, ylabel: str, axes: Axes) -> None:
    width = 0.8 / len(table.columns)
    for at, name in enumerate(table.columns):
        places = np.arange(len(table)) + (at + 0.5) * width - 0.4
        axes.bar(places, table[name], width, label=name, color=PALETTE[at % len(PALETTE)])
    axes.set_xticks(range(len(table)), table.index)
    axes.set(xlabel=xlabel, ylabel=ylabel)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, columnspacing=1, handlelength=1)
    axes.grid(axis="y")


def _grid(table: pd.DataFrame, ylabel: str, xlabel: str, axes: Axes) -> None:
    shares = table.div(table.sum(axis=1).clip(lower=1), axis=0).to_numpy(float)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), n in np.ndenumerate(table.to_numpy(int)):
        ink = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, f"{n:,}", ha="center", va="center", color=ink)
    axes.set_xticks(range(len(table.columns)), table.columns)
    axes.set_yticks(range(len(table)), table.index)
    axes.set(xlabel=xlabel, ylabel=ylabel)


def _boxes(lengths: pd.DataFrame, by: str, axes: Axes) -> None:
    names: Sequence[str] = [
        _CLASS[f"{v:g}"] if by == "score class" else f"{v:g}" for v in lengths["value"]
    ]
    places = range(len(lengths))
    axes.vlines(places, lengths["p05"], lengths["p95"], color=GREY)
    axes.bar(places, lengths["p75"] - lengths["p25"], 0.5, lengths["p25"], color=BLUE, zorder=2)
    axes.plot(places, lengths["p50"], "_", color="white", markersize=22, zorder=3)
    axes.set_xticks(places, names)
    axes.set(xlabel=by, ylabel="words", ylim=(0, None))
    axes.grid(axis="y")


def _by_group(cells: pd.DataFrame, axes: Axes) -> None:
    for at, row in enumerate(cells.to_dict("records")):
        colour = BLUE if row["task"] == "score" else ORANGE
        axes.plot([row["accuracy_low"], row["accuracy_high"]], [at, at], color=colour)
        axes.plot(row["accuracy"], at, "o", color=colour)
        axes.plot(row["baseline"], at, "|", color=GREY, markersize=10, markeredgewidth=2)
    axes.set_yticks(range(len(cells)), cells["task"] + ", " + cells["tested_on"])
    axes.set(xlabel="accuracy", ylim=(len(cells) - 0.4, -0.6))
    axes.grid(axis="x")
