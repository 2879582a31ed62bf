"""The plots of an acceptance result."""

import textwrap
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from peerscope.evaluation.calibration import MIN_BIN_SIZE
from peerscope.models.specs import model_label
from peerscope.reports.plot import BLUE, GREY, ORANGE, Plot
from peerscope.studies.result import StudyResult

_FEATURES_SHOWN = 10
_LOSSES = {"pretrain": "Loss in pre-training", "finetune": "Loss in fine-tuning"}
_LOSS_CAPTION = "Each step, and the mean over a tenth of the steps around it."


def acceptance_plots(result: StudyResult) -> list[Plot]:
    plots = (
        ("roc", "ROC curve on the test papers", "Further from the diagonal is better.", _roc),
        (
            "methods",
            "AUC of each method",
            "The study's model is in blue. The test papers had no part in choosing it.",
            _methods,
        ),
        (
            "importance",
            "What a model of the 29 features leans on",
            "An association with acceptance, not a cause. Correlated features share their weight.",
            _importance,
        ),
        (
            "scores",
            "Predictions by true decision",
            "The more the two overlap, the less the paper alone tells.",
            _scores,
        ),
        (
            "reliability",
            "Do the probabilities hold?",
            "Papers in bins of equal size, weighed to their venue's acceptance rate. On the "
            "diagonal, a probability means what it says.",
            _reliability,
        ),
        (
            "confidence",
            "Precision and coverage by confidence",
            "Lines: how often a prediction is right, in bins of five papers or more. Bars: the "
            "share of that class's predictions in the bin.",
            _confidence,
        ),
    )
    absent = {"importance", "reliability", "confidence"} - set(result.tables)
    absent |= {"methods"} if "recipe" in result.config else set()
    return [
        Plot(name, title, caption, partial(draw, result), result.data.mark)
        for name, title, caption, draw in plots
        if name not in absent
    ] + [
        Plot(f"{work}_loss", title, _LOSS_CAPTION, partial(_loss, steps), result.data.mark)
        for work, title in _LOSSES.items()
        if (steps := result.tables.get(f"{work}_steps")) is not None
    ]


def _loss(steps: pd.DataFrame, axes: Axes) -> None:
    mean = steps["loss"].rolling(max(len(steps) // 10, 1), min_periods=1, center=True).mean()
    axes.plot(steps["step"], steps["loss"], ".", color=GREY, markersize=3)
    axes.plot(steps["step"], mean, color=BLUE)
    axes.set(xlabel="step", ylabel="loss on the training side")
    axes.locator_params(axis="x", integer=True)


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
        name = textwrap.fill(model_label(row["method"]), 28)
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


def _reliability(result: StudyResult, axes: Axes) -> None:
    raw, moved = (result.tables[name] for name in ("reliability_uncorrected", "reliability"))
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    axes.plot(
        raw["predicted"], raw["observed"], "s--", color=ORANGE, markersize=3, label="as trained"
    )
    axes.vlines(
        moved["predicted"], moved["observed_low"], moved["observed_high"], color=BLUE, alpha=0.4
    )
    label = "at the venue's rate, with 95% interval"
    axes.plot(moved["predicted"], moved["observed"], "o-", color=BLUE, markersize=4, label=label)
    axes.set(xlabel="predicted probability of acceptance", ylabel="share accepted")
    axes.legend(loc="upper left")


def _confidence(result: StudyResult, axes: Axes) -> None:
    table = result.tables["confidence"]
    for name, colour, shift in (("accept", BLUE, -0.02), ("reject", ORANGE, 0.02)):
        own = table[table["predicted"] == name]
        axes.bar(own["start"] + 0.05 + shift, own["coverage"], 0.04, color=colour, alpha=0.35)
        line = own[own["n"] >= MIN_BIN_SIZE]
        fit = "".join(f", R\u00b2 {r2:.2f}" for r2 in own["r2"].dropna()[:1])
        axes.plot(
            line["start"] + 0.05,
            line["precision"],
            "o-",
            color=colour,
            markersize=4,
            label=name + fit,
        )
    axes.set(xlabel="confidence, |2p - 1|", ylabel="share", xlim=(0, 1), ylim=(0, 1.03))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
