"""Plot the review study: distributions of ratings, confidence and length, and model errors."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from peerscope.evaluation.intervals import Estimate
from peerscope.features.score_classes import NAMES
from peerscope.reports.plot import BLUE, GREY, ORANGE, PALETTE, Plot, draw_shares
from peerscope.studies.result import StudyResult

_CLASS_LABELS = {str(number): name.replace(" ", "\n") for number, name in enumerate(NAMES)}
_BOXES = "Boxes hold the middle half, and whiskers 90%."
_ADDED = "Of the reviews with an addition. Without a first version, it is found by its wording. "
_SHADING = "Shading is the share of the row."
_CHANGES = (
    " Of decided papers, in the years that allowed changes and whose first ratings are known."
)
_CROSSTABS = {
    "rating_by_venue": ("Ratings by year", "last rating, on each year's own scale", "reviews"),
    "class_by_venue": ("Classes of rating by year", "class of the rating", "reviews"),
    "rating_change": ("Ratings before and after the rebuttal", "rating", "reviews"),
    "class_change": ("Classes of rating before and after", "before the rebuttal", "after it"),
    "confidence_by_venue": (
        "Confidence by year",
        "confidence, on each year's own scale",
        "reviews",
    ),
    "confidence_by_class": (
        "Confidence in each class of rating",
        "class of the rating",
        "confidence",
    ),
    "reviews_by_venue": ("Reviews of a paper", "reviews", "papers"),
}
"""Each crosstab in `counts` has a title, a label for its rows, and a second axis label."""
_BY_VENUE = [name for name in _CROSSTABS if name.endswith("_by_venue")]
_HEATMAPS = {"class_change", "confidence_by_class"}


def plot_groups(result: StudyResult) -> dict[str, list[Plot]]:
    bars: dict[str, Estimate | float] = {}
    for task, name in (("score", "ratings"), ("decision", "decisions")):
        accuracy = result.metrics[f"{task}_accuracy"]
        bars |= {f"{name}: the model": accuracy, f"{name}: guessing": accuracy.baseline or 0}
    caption = "Guessing always gives the commonest answer. Lines are 95% intervals."
    draw, title = partial(draw_shares, bars, "share that is right"), "What a review's text reveals"
    return {
        "answer": [Plot("answer", title, caption, draw, result.data.data_flags, 2.1)],
        "results": _result_plots(result),
        "profile": _profile_plots(result),
    }


def _result_plots(result: StudyResult) -> list[Plot]:
    """Return the confusion matrix of the score classes, and the accuracy by difficulty."""
    errors = result.tables["errors"].query("task == 'score' and tested_on == 'all'")
    confusion = errors.pivot(index="true", columns="predicted", values="n")
    confusion = confusion.rename(index=str, columns=str)
    confusion = confusion.rename(index=_CLASS_LABELS, columns=_CLASS_LABELS)
    scenarios = result.tables["scenarios"].query("trained_on == 'all' and n > 0")
    plots = [
        (
            "confusion",
            "True and predicted class of the rating",
            f"Reviews. {_SHADING}",
            partial(_draw_heatmap, confusion, "true class", "predicted class"),
        ),
        (
            "difficulty",
            "Accuracy by what changed after the rebuttal",
            "Easy reviews did not change, hard ones changed their text, and the hardest only their "
            "rating. Lines are 95% intervals. Grey marks are the group's commonest class.",
            partial(_draw_accuracies, scenarios),
        ),
    ]
    has_groups = scenarios["tested_on"].nunique() > 1  # A venue that froze its ratings has one.
    return [Plot(*plot, result.data.data_flags) for plot in (plots if has_groups else plots[:1])]


def _profile_plots(result: StudyResult) -> list[Plot]:
    """Return the plots of review counts and lengths for which the result has data."""
    plots, all_counts = [], result.tables["counts"]
    venues = sorted(set(all_counts["column"][all_counts["what"].isin(_BY_VENUE)]))
    for name, (title, row_label, other_label) in _CROSSTABS.items():
        counts = all_counts[all_counts["what"] == name]
        if len(counts):
            draw, caption = (_draw_heatmap, _SHADING) if name in _HEATMAPS else (_draw_bars, "")
            caption += _CHANGES if name.endswith("_change") else ""
            table = _crosstab(name, counts)
            if name in _BY_VENUE:  # The years differ in size, and some are samples.
                table = (100 * table / table.sum()).reindex(columns=venues)
                other_label = f"% of the year's {other_label}"
            plots.append((name, title, caption, partial(draw, table, row_label, other_label)))
    for (part, by), lengths in result.tables["lengths"].groupby(["part", "by"], sort=False):
        name, label = f"words_{part}_by_{by}", "rating" if by == "score_class" else str(by)
        title = f"Words {'first written' if part == 'first' else 'added later'}, by {label}"
        caption = _ADDED + _BOXES if part == "added" else _BOXES
        plots.append((name, title, caption, partial(_draw_boxes, lengths, label)))
    return [Plot(*plot, result.data.data_flags, height=3) for plot in plots]


def _crosstab(name: str, counts: pd.DataFrame) -> pd.DataFrame:
    """Pivot one crosstab's `counts` into the table to draw, with score classes by name."""
    table = _sort_axes(counts.pivot(index="row", columns="column", values="n").fillna(0))
    if name == "rating_change":
        totals = pd.DataFrame({"before": table.sum(axis=1), "after": table.sum(axis=0)})
        return _sort_axes(totals.fillna(0))[["before", "after"]]
    if name == "class_change":
        table = table.rename(columns=_CLASS_LABELS)
    return table.rename(index=_CLASS_LABELS) if "class" in name else table


def _sort_axes(table: pd.DataFrame) -> pd.DataFrame:
    """Sort the rows and the columns by their labels, so that "10" follows "9"."""

    def sort_key(label: str) -> tuple[int, str]:
        return len(label.partition(".")[0]), label

    return table.loc[sorted(table.index, key=sort_key), sorted(table.columns, key=sort_key)]


def _draw_bars(table: pd.DataFrame, xlabel: str, ylabel: str, axes: Axes) -> None:
    width = 0.8 / len(table.columns)
    for i, name in enumerate(table.columns):
        x = np.arange(len(table)) + (i + 0.5) * width - 0.4
        if table[name].notna().any():  # A year keeps its colour in a plot that lacks another.
            axes.bar(x, table[name], width, label=name, color=PALETTE[i % len(PALETTE)])
    axes.set_xticks(range(len(table)), table.index)
    axes.set(xlabel=xlabel, ylabel=ylabel)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, columnspacing=1, handlelength=1)
    axes.grid(axis="y")


def _draw_heatmap(table: pd.DataFrame, ylabel: str, xlabel: str, axes: Axes) -> None:
    shares = table.div(table.sum(axis=1).clip(lower=1), axis=0).to_numpy(float)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), n in np.ndenumerate(table.to_numpy(int)):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, f"{n:,}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(table.columns)), table.columns)
    axes.set_yticks(range(len(table)), table.index)
    axes.set(xlabel=xlabel, ylabel=ylabel)


def _draw_boxes(lengths: pd.DataFrame, by: str, axes: Axes) -> None:
    names = [f"{value:g}" for value in lengths["value"]]
    if by == "rating":
        names = [_CLASS_LABELS[name] for name in names]
    x = range(len(lengths))
    axes.vlines(x, lengths["p05"], lengths["p95"], color=GREY)
    axes.bar(x, lengths["p75"] - lengths["p25"], 0.5, lengths["p25"], color=BLUE, zorder=2)
    axes.plot(x, lengths["p50"], "_", color="white", markersize=22, zorder=3)
    axes.set_xticks(x, names)
    axes.set(xlabel=by, ylabel="words", ylim=(0, None))
    axes.grid(axis="y")


def _draw_accuracies(scenarios: pd.DataFrame, axes: Axes) -> None:
    for y, row in enumerate(scenarios.to_dict("records")):
        colour = BLUE if row["task"] == "score" else ORANGE
        axes.plot([row["accuracy_low"], row["accuracy_high"]], [y, y], color=colour)
        axes.plot(row["accuracy"], y, "o", color=colour)
        axes.plot(row["baseline"], y, "|", color=GREY, markersize=10, markeredgewidth=2)
    tasks = scenarios["task"].replace("score", "rating")
    axes.set_yticks(range(len(scenarios)), tasks + ", " + scenarios["tested_on"])
    axes.set(xlabel="accuracy", ylim=(len(scenarios) - 0.4, -0.6))
    axes.grid(axis="x")
