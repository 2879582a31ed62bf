"""Measure a model's scores on a task's test split, beside those of our baselines."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from peerscope.benchmark import audit
from peerscope.benchmark.baselines import baseline_scores
from peerscope.benchmark.catalogue import AUC, BASELINE_PREFIX
from peerscope.benchmark.dataset import TaskData
from peerscope.evaluation import metrics
from peerscope.evaluation.audit.findings import Audit, worst_first
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.intervals import Estimate, flatten
from peerscope.evaluation.metrics import Floats


@dataclass(frozen=True, eq=False)
class Entry:
    """An `Entry` is one model's line on a leaderboard."""

    name: str
    scores: Floats
    """These are in the order of the test split."""
    metrics: dict[str, Estimate]
    audit: Audit

    def flat_metrics(self, data: TaskData) -> dict[str, float]:
        """Return the metrics with their bounds and baselines, named as a study names them."""
        return flatten(self.metrics) | data.counts

    def notes(self, data: TaskData) -> tuple[str, ...]:
        """Return the task's notes, and a warning if the scores are surely worse than chance."""
        metric = self.metrics[data.task.metric]
        reverse = "These scores do worse than chance. A higher score must stand for a higher label."
        return (*data.notes, *([reverse] if metric.high < (metric.baseline or 0) else []))


def evaluate(data: TaskData, name: str, scores: Floats) -> tuple[Entry, list[Entry]]:
    """Return the entry of a model's scores, and those of our baselines."""
    baselines, of_task = baseline_scores(data), audit.audit_task(data)
    ours = [
        Entry(BASELINE_PREFIX + key, values, _measure(data, values, baselines), of_task)
        for key, values in baselines.items()
    ]
    measured, metric = _measure(data, scores, baselines), data.task.metric
    findings = [
        audit.check_origin(data),
        audit.check_too_good(data, measured[metric], max(e.metrics[metric].value for e in ours)),
        *audit.check_known_leaks(data, scores, baselines),
        *of_task.findings,
    ]
    return Entry(name, scores, measured, Audit(worst_first(findings), of_task.provenance)), ours


def _measure(
    data: TaskData, scores: Floats, baselines: Mapping[str, Floats]
) -> dict[str, Estimate]:
    """Return the task's metric, its paired lead over each baseline, and any calibration."""
    test, name, rate = data.test, data.task.metric, data.train["label"].mean()
    values = pd.DataFrame({"label": test["label"], "score": scores, "constant": rate, **baselines})
    if name != AUC:  # Scales differ, so ratings are ranked within their venue.
        by_venue = values.groupby(test["venue"])
        values = (by_venue.rank() - 0.5) / by_venue.transform("count")
    rows = values.join(test[["paper_id", "item_id"]]).assign(fold=0)
    bootstrap = Bootstrap(Predictions(rows), seed=0)
    metric: metrics.Metric = metrics.auc if name == AUC else metrics.correlation
    measured = {name: bootstrap.estimate(metric, baseline="constant")}
    for baseline in baselines:
        measured[f"{name}_over_{baseline}"] = bootstrap.difference(metric, "score", baseline)
    if name == AUC and scores.min() >= 0 and scores.max() <= 1:
        for key, metric in _OF_PROBABILITIES.items():
            measured[key] = bootstrap.estimate(metric, baseline="constant")
    return measured


def _brier(labels: Floats, scores: Floats, weights: Floats) -> Floats:
    return np.asarray(weights @ (scores - labels) ** 2 / weights.sum(axis=1))


def _calibration_gap(labels: Floats, scores: Floats, weights: Floats) -> Floats:
    """Return the mean probability minus the share of the positive class."""
    return np.asarray(weights @ (scores - labels) / weights.sum(axis=1))


_OF_PROBABILITIES: dict[str, metrics.Metric] = {
    "accuracy": metrics.accuracy,
    "brier": _brier,
    "calibration_gap": _calibration_gap,
}
