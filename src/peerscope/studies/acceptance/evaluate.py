"""Acceptance from the paper: its features, its abstract or its anonymised body."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from peerscope.core import progress
from peerscope.corpus.corpus import Corpus
from peerscope.evaluation.audit.findings import Audit, Verdict
from peerscope.evaluation.audit.model_checks import check_too_good
from peerscope.evaluation.bootstrap import Bootstrap, rank_correlation
from peerscope.evaluation.calibration import (
    adjust_to_base_rate,
    confidence_bins,
    rate_weights,
    reliability,
    top_k,
)
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.intervals import Estimate
from peerscope.evaluation.metrics import METRICS, auc
from peerscope.models.predictor import Predictor
from peerscope.models.white_box import WhiteBox
from peerscope.studies.acceptance import tables
from peerscope.studies.acceptance.audit import audit_study
from peerscope.studies.acceptance.config import AcceptanceConfig
from peerscope.studies.acceptance.custom import Measure, OwnClassifier, with_own
from peerscope.studies.acceptance.dataset import PaperDataset, prepare
from peerscope.studies.acceptance.folds import PaperFold, main_model, prediction_table, run_folds
from peerscope.studies.result import StudyResult


def study_acceptance(
    corpus: Corpus,
    config: AcceptanceConfig | None = None,
    *,
    features: Mapping[str, Measure] | None = None,
    model: Any = None,
) -> StudyResult:
    """Run the study in this process, without Prefect or MLflow.

    `features` are your own, each a function from a paper's anonymised text to a number. `model` is
    your own scikit-learn classifier. Papers, splits, metrics and audit stay the same.
    """
    dataset = prepare(corpus, config or AcceptanceConfig())
    if features or model is not None:
        dataset = with_own(dataset, features or {}, model)
    return evaluate(dataset)


def evaluate(dataset: PaperDataset) -> StudyResult:
    config, papers = dataset.config, dataset.rows
    folds = run_folds(papers, config, dataset.fits, "Fitting models")
    final = main_model(folds[0])
    if not config.has_test_set:  # Folds measure the method. The model to keep learns from all.
        final = dataset.fits[0](papers)
    if config.trains:
        final.card = dataset.provenance.marked(final.card)
    return audited(measured(dataset, folds, final), dataset, folds)


def audited(result: StudyResult, dataset: PaperDataset, folds: list[PaperFold]) -> StudyResult:
    progress.say("Auditing the result")
    return replace(result, audit=audit_study(dataset, folds, result.predictions.frame))


def measured(dataset: PaperDataset, folds: list[PaperFold], final: Predictor) -> StudyResult:
    """The result before its audit."""
    config, is_one_split = dataset.config, len(folds) == 1
    tested = _at_venues_rates(prediction_table(folds), dataset.rates)
    bootstrap = Bootstrap(Predictions(tested), config.seed)
    metrics = {
        name: bootstrap.estimate(metric, baseline="constant" if metric is auc else "majority")
        for name, metric in METRICS.items()
    }
    metrics["word_count_auc"] = bootstrap.estimate(auc, "word_count", baseline="constant")
    metrics["auc_over_word_count"] = bootstrap.difference(auc, "score", "word_count")
    if agreement := rank_correlation(tested, "mean_rating_final", config.seed):
        metrics["rating_spearman"] = agreement
    trained = folds[0].train if is_one_split else dataset.rows
    made = _tables(dataset, folds, tested, bootstrap) | final.explanation()
    cut = tables.truncation_table(folds[0])
    made |= {"truncated": cut} if len(cut) else {}
    return dataset.result(
        metrics,
        Audit(()),
        counts={
            "n_train": len(trained),
            "n_train_accepted": int(trained["label"].sum()),
            "n_test": len(tested),
            "n_test_accepted": int(tested["label"].sum()),
            "n_truncated": len(cut),
        },
        tables=made,
        predictions=Predictions(tested.drop(columns=["constant", "base_rate"])),
        splits=[fold.paper_split(config.describe_splits(len(folds))) for fold in folds],
        notes=_truncation(cut, folds[0]) + _suspicion(metrics["auc"], tested),
        predictor=final,
    )


def _truncation(cut: pd.DataFrame, fold: PaperFold) -> tuple[str, ...]:
    if cut.empty:
        return ()
    return (
        f"The model reads only the start of {len(cut):,} of the "
        f"{len(fold.train) + len(fold.test):,} texts ({cut['label'].sum():,} accepted), which "
        f"lose a median of {cut['tokens_cut'].median():,.0f} tokens.",
    )


def _suspicion(found: Estimate, tested: pd.DataFrame) -> tuple[str, ...]:
    if check_too_good(tested).verdict != Verdict.LEAKS:
        return ()
    return (
        f"An AUC of {found.value:.3f} is far beyond anything measured on real submissions. "
        "Suspect a leak, whatever the audit could find.",
    )


def _at_venues_rates(tested: pd.DataFrame, rates: pd.DataFrame) -> pd.DataFrame:
    """Adds `probability` and `weight`: score and sample, moved to the venue's acceptance rate."""
    actual = tested["venue"].map(rates["acceptance_rate"]).clip(0.01, 0.99).to_numpy(float)
    labels, weights = tested["label"].to_numpy(float), np.ones(len(tested))
    for rows in tested.groupby("venue").indices.values():
        if len(set(labels[rows])) == 2:
            weights[rows] = rate_weights(labels[rows], actual[rows][0])
    learnt = tested["base_rate"].to_numpy(float)
    return tested.assign(
        probability=adjust_to_base_rate(tested["score"].to_numpy(float), learnt, actual),
        weight=weights,
    )


def _tables(
    dataset: PaperDataset, folds: list[PaperFold], tested: pd.DataFrame, bootstrap: Bootstrap
) -> dict[str, pd.DataFrame]:
    seed = dataset.config.seed
    labels, scores, moved, weights = (
        tested[name].to_numpy(float) for name in ("label", "score", "probability", "weight")
    )
    made = {
        "methods": tables.method_table(folds, bootstrap),
        "venues": tables.venue_table(tested, dataset.rates, seed),
        "confidence": confidence_bins(labels, scores),
        "top_k": top_k(labels, scores),
        "reliability": reliability(labels, moved, weights),
        "reliability_uncorrected": reliability(labels, scores, weights),
    }
    on_features = any(isinstance(m, WhiteBox | OwnClassifier) for m in folds[0].model.values())
    if on_features and dataset.config.input == "features":
        made |= tables.importance_tables(folds, seed)
    if dataset.config.by_domain:
        made["domains"] = tables.domain_table(dataset, folds, tested)
    return made
