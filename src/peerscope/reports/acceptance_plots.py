"""The plots of an acceptance result."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from peerscope.models.methods import LABELS
from peerscope.reports.plot import BLUE, GREY, ORANGE, Plot
from peerscope.studies.result import StudyResult

_FEATURES_SHOWN = 10


def acceptance_plots(result: StudyResult) -> list[Plot]:
    plots = (
        ("roc", "ROC curve on the test papers", "Further from the diagonal is better.", _roc),
        (
            "methods",
            "AUC of each method",
            "The choice (in blue) was made by validation on the training side alone.",
            _methods,
        ),
        (
            "importance",
            "Features that the model leans on",
            "An association with acceptance, not a cause. Correlated features share their weight.",
            _importance,
        ),
        (
            "scores",
            "Predictions by true decision",
            "The more the two overlap, the less the paper alone tells.",
            _scores,
        ),
    )
    return [
        Plot(name, title, caption, partial(draw, result), result.data.synthetic)
        for name, title, caption, draw in plots
    ]


def _roc(result: StudyResult, axes: Axes) -> None:
    frame = result.predictions.frame
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", label="chance, AUC 0.500")
    for column, name, metric, colour, style in (
        ("word_count", "word count alone", "word_count_auc", ORANGE, "--"),
        ("score", "model", "auc", BLUE, "-"),
    ):
        passed = pd.crosstab(frame[column], frame["label"]).sort_index(ascending=False).cumsum()
        rates = np.vstack([[0, 0], passed / passed.iloc[-1]])
        label = f"{name}, AUC {result.metrics[metric].value:.3f}"
        axes.plot(rates[:, 0], rates[:, 1], color=colour, linestyle=style, label=label)
    axes.set(xlabel="share of rejected papers passed", ylabel="share of accepted papers passed")
    axes.legend(loc="lower right", reverse=True)


def _methods(result: StudyResult, axes: Axes) -> None:
    words = result.metrics["word_count_auc"]
    rows = [("word count alone", words.value, words.low, words.high, ORANGE)]
    for row in reversed(result.tables["methods"].to_dict("records")):
        colour = BLUE if row["chosen_in_folds"] else GREY
        name = LABELS.get(row["method"], row["method"])
        rows.append((name, row["auc"], row["auc_low"], row["auc_high"], colour))
    for at, (_, value, low, high, colour) in enumerate(rows):
        axes.plot([low, high], [at, at], color=colour)
        axes.plot(value, at, "o", color=colour)
    axes.axvline(0.5, color=GREY, linestyle=":")
    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.set(xlabel="AUC on the test papers, with 95% interval", ylim=(-0.6, len(rows) - 0.4))
    axes.grid(axis="x")


def _importance(result: StudyResult, axes: Axes) -> None:
    top = result.tables["importance"].dropna(subset="permutation").head(_FEATURES_SHOWN)[::-1]
    axes.barh(top["feature"].str.replace("_", " "), top["permutation"], color=BLUE)
    axes.set(xlabel="AUC lost when the feature is shuffled")
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="x")


def _scores(result: StudyResult, axes: Axes) -> None:
    frame = result.predictions.frame
    for label, name, colour in ((0, "not accepted", ORANGE), (1, "accepted", BLUE)):
        scores = frame["score"][frame["label"] == label]
        legend = f"{name} ({len(scores):,})"
        axes.hist(scores, bins=20, range=(0, 1), color=colour, alpha=0.55, label=legend)
    axes.set(xlabel="predicted probability of acceptance", ylabel="papers", xlim=(0, 1))
    axes.locator_params(axis="y", integer=True)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
