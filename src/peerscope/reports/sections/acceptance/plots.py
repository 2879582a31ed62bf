"""Plot an acceptance result: its ROC curve, models, features, calibration and training loss."""

import textwrap
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from peerscope.evaluation.calibration import MIN_BIN_SIZE
from peerscope.models.specs import model_label
from peerscope.reports.plot import BLUE, GREY, ORANGE, Plot, draw_shares
from peerscope.studies.result import StudyResult

_FEATURES_SHOWN = 10
_FEATURE_LABELS = {
    "header_count": "headings",
    "section_balance_variance": "unevenness of the sections",
    "avg_caption_length": "words per caption",
    "image_density": "figures per 1,000 words",
    "table_density": "tables per 1,000 words",
    "equation_density": "equations per 1,000 words",
    "citation_density": "citations per 1,000 words",
    "image_count": "figures",
    "dataset_mentions": "mentions of data sets",
    "metrics_mentions": "mentions of metrics",
    "baseline_mentions": "mentions of baselines",
    "statistical_tests": "mentions of statistical tests",
    "experiment_count": "headings about experiments",
    "avg_sentence_length": "words per sentence",
    "novel_method_claims": 'phrases such as "novel"',
    "comparison_studies": 'words such as "outperforms"',
    "contribution_statements": 'phrases such as "we show"',
    "appendix_header_count": "headings in the appendix",
    "appendix_image_count": "figures in the appendix",
}
"""These are the features whose names don't say what is counted."""
_CALIBRATION = ("reliability", "confidence")
_CAPTIONS = {
    "roc": "Further from the diagonal is better.",
    "methods": "The study's model is in blue. The test papers had no part in choosing it. By "
    "default, the ridge regression also reads the text, and the others only 29 measured features.",
    "importance": "This is the best model that reads only counts like these, not the text. It "
    "shows association, not cause. Correlated features each look less important.",
    "scores": "The more the two overlap, the less the paper alone tells.",
    "reliability": "Papers in bins of equal size, weighted to their venue's acceptance rate. On "
    "the diagonal, a probability means what it says.",
    "confidence": "Lines: how often a prediction is right, in bins of five papers or more. Bars: "
    "the share of that class's predictions in the bin.",
    "loss": "Each dot is a step, and the line is the mean over a tenth of the steps around it.",
}


def acceptance_plots(result: StudyResult) -> dict[str, list[Plot]]:
    """Return the plots for which the result has data, in the groups of the section."""
    flags, absent = (
        result.data.data_flags,
        {"importance", "reliability", "confidence"} - {*result.tables},
    )
    if "recipe" in result.config and "linear_auc" not in result.metrics:
        absent.add("methods")
    plots = [
        Plot(name, title, _CAPTIONS[name], partial(draw, result), flags)
        for name, title, draw in (
            ("roc", "ROC curve on the test papers", _plot_roc),
            ("methods", "AUC of each method", _plot_methods),
            ("importance", "What matters to a model of the features alone", _plot_importance),
            ("scores", "Predictions by true decision", _plot_scores),
            ("reliability", "Do the probabilities hold?", _plot_reliability),
            ("confidence", "Precision and coverage by confidence", _plot_confidence),
        )
        if name not in absent
    ]
    for stage, title in (("pretrain", "Loss in pre-training"), ("finetune", "Loss in fine-tuning")):
        if (steps := result.tables.get(f"{stage}_steps")) is not None:
            draw_loss = partial(_plot_loss, steps)
            plots.append(Plot(f"{stage}_loss", title, _CAPTIONS["loss"], draw_loss, flags))
    metrics = result.metrics
    bars = {"the model": metrics["auc"], "word count alone": metrics["word_count_auc"]}
    draw = partial(
        draw_shares, {**bars, "a coin": 0.5}, "pairs in which the accepted one is picked"
    )
    title, caption = "Telling an accepted paper from a rejected one", "Lines are 95% intervals."
    return {
        "answer": [Plot("answer", title, caption, draw, flags, 1.9)],
        "results": [plot for plot in plots if plot.name not in _CALIBRATION],
        "calibration": [plot for plot in plots if plot.name in _CALIBRATION],
    }


def rating_plots(result: StudyResult) -> list[Plot]:
    """Return the plot of a regression of the mean rating."""
    caption = "Each dot is a test paper. On the diagonal, the prediction is exact."
    draw = partial(_plot_ratings, result.predictions.frame)
    return [
        Plot("ratings", "Predicted and true mean ratings", caption, draw, result.data.data_flags)
    ]


def _plot_ratings(papers: pd.DataFrame, axes: Axes) -> None:
    axes.plot(papers["score"], papers["label"], ".", color=BLUE, ms=3, alpha=0.4, rasterized=True)
    axes.axline((0, 0), slope=1, color=GREY, linestyle=":")
    axes.set(xlabel="predicted, in standard deviations of the venue", ylabel="true")


def _plot_loss(steps: pd.DataFrame, axes: Axes) -> None:
    mean = steps["loss"].rolling(max(len(steps) // 10, 1), min_periods=1, center=True).mean()
    axes.plot(steps["step"], steps["loss"], ".", color=GREY, ms=3)
    axes.plot(steps["step"], mean, color=BLUE, label="train set")
    if "validation_loss" in steps:
        checks = steps.dropna(subset="validation_loss")
        axes.plot(checks["step"], checks["validation_loss"], "o", color=ORANGE, label="validation")
        axes.legend(loc="upper right")
    axes.set(xlabel="step", ylabel="loss")
    axes.locator_params(axis="x", integer=True)


def _plot_roc(result: StudyResult, axes: Axes) -> None:
    frame = result.predictions.frame
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", label="chance, AUC 0.500")
    for column, name, metric, colour, style in (
        ("word_count", "word count alone", "word_count_auc", ORANGE, "--"),
        ("score", "model", "auc", BLUE, "-"),
    ):
        counts = pd.crosstab(frame[column], frame["label"]).sort_index(ascending=False).cumsum()
        rates = np.vstack([[0, 0], counts / counts.iloc[-1]])
        label = f"{name}, AUC {result.metrics[metric].value:.3f}"
        axes.plot(rates[:, 0], rates[:, 1], color=colour, linestyle=style, label=label)
    axes.set(xlabel="false positive rate", ylabel="true positive rate")
    axes.legend(loc="lower right", reverse=True)


def _plot_methods(result: StudyResult, axes: Axes) -> None:
    baseline = result.metrics["word_count_auc"]
    rows = [("word count alone", baseline.value, baseline.low, baseline.high, ORANGE)]
    for row in reversed(result.tables["methods"].to_dict("records")):
        colour = BLUE if row["chosen_in_folds"] else GREY
        name = textwrap.fill(model_label(row["method"]), 28)
        rows.append((name, row["auc"], row["auc_low"], row["auc_high"], colour))
    for y, (_, value, low, high, colour) in enumerate(rows):
        axes.plot([low, high], [y, y], color=colour)
        axes.plot(value, y, "o", color=colour)
    axes.axvline(0.5, color=GREY, linestyle=":")
    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.set(xlabel="AUC on the test papers, with 95% interval", ylim=(-0.6, len(rows) - 0.4))
    axes.grid(axis="x")


def _plot_importance(result: StudyResult, axes: Axes) -> None:
    top = result.tables["importance"].dropna(subset="permutation").head(_FEATURES_SHOWN)[::-1]
    labels = top["feature"].replace(_FEATURE_LABELS).str.replace("_", " ")
    axes.barh(labels, top["permutation"], color=BLUE)
    axes.set(xlabel="AUC lost when the feature is shuffled")
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="x")


def _plot_scores(result: StudyResult, axes: Axes) -> None:
    frame = result.predictions.frame
    for label, name, colour in ((0, "not accepted", ORANGE), (1, "accepted", BLUE)):
        scores = frame["score"][frame["label"] == label]
        legend = f"{name} ({len(scores):,})"
        axes.hist(scores, 20, range=(0, 1), histtype="step", color=colour, lw=1.8, label=legend)
    axes.set(xlabel="predicted probability of acceptance", ylabel="papers", xlim=(0, 1))
    axes.locator_params(axis="y", integer=True)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)


def _plot_reliability(result: StudyResult, axes: Axes) -> None:
    raw, corrected = result.tables["reliability_uncorrected"], result.tables["reliability"]
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    axes.plot(raw["predicted"], raw["observed"], "s--", color=ORANGE, ms=3, label="as trained")
    x, label = corrected["predicted"], "at the venue's rate, with 95% interval"
    axes.vlines(x, corrected["observed_low"], corrected["observed_high"], color=BLUE, alpha=0.4)
    axes.plot(x, corrected["observed"], "o-", color=BLUE, ms=4, label=label)
    axes.set(xlabel="predicted probability of acceptance", ylabel="share accepted")
    axes.legend(loc="upper left")


def _plot_confidence(result: StudyResult, axes: Axes) -> None:
    table = result.tables["confidence"]
    for name, colour, shift in (("accept", BLUE, -0.02), ("reject", ORANGE, 0.02)):
        bins = table[table["predicted"] == name]
        axes.bar(bins["start"] + 0.05 + shift, bins["coverage"], 0.04, color=colour, alpha=0.35)
        large, r2 = bins[bins["n"] >= MIN_BIN_SIZE], bins["r2"].dropna()
        label = f"{name}, R\u00b2 {r2.iloc[0]:.2f}" if len(r2) else name
        axes.plot(large["start"] + 0.05, large["precision"], "o-", color=colour, ms=4, label=label)
    axes.set(xlabel="confidence, |2p - 1|", ylabel="share", xlim=(0, 1), ylim=(0, 1.03))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
