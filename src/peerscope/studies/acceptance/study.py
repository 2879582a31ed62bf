"""Acceptance from the paper: its features, its abstract or its anonymised body."""

import numpy as np
import pandas as pd

from peerscope.core import progress
from peerscope.corpus.corpus import Corpus
from peerscope.evaluation.audit.findings import Verdict
from peerscope.evaluation.audit.scores import check_too_good
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.calibration import at_rate, rate_weights, reliability
from peerscope.evaluation.confidence import confidence_bins, top_k
from peerscope.evaluation.estimate import Estimate
from peerscope.evaluation.metrics import METRICS, auc
from peerscope.evaluation.predictions import Predictions
from peerscope.evaluation.splits import Split
from peerscope.models.white_box import WhiteBox
from peerscope.studies.acceptance import NAME, tables
from peerscope.studies.acceptance.auditing import audit_study
from peerscope.studies.acceptance.config import AcceptanceConfig
from peerscope.studies.acceptance.dataset import Dataset, prepare
from peerscope.studies.acceptance.folds import Fold, best_of, fit_models, run_folds, scored
from peerscope.studies.result import StudyResult

_FEW = 30


def study_acceptance(corpus: Corpus, config: AcceptanceConfig | None = None) -> StudyResult:
    """Run the study in this process, without Prefect or MLflow."""
    return evaluate(prepare(corpus, config or AcceptanceConfig()))


def evaluate(dataset: Dataset) -> StudyResult:
    config, papers = dataset.config, dataset.papers
    folds = run_folds(papers, config, "Fitting models")
    # Folds measure the method. The model to keep has then learnt from all the papers.
    final = folds[0].chosen if config.test else best_of(fit_models(papers, config))
    if config.methods:
        final.card = final.card.model_copy(update={"synthetic": dataset.provenance.synthetic})
    tested = _at_venues_rates(scored(folds), dataset.rates)
    bootstrap = Bootstrap(Predictions(tested), config.seed)
    metrics = {
        name: bootstrap.estimate(metric, baseline="constant" if metric is auc else "majority")
        for name, metric in METRICS.items()
    }
    metrics["word_count_auc"] = bootstrap.estimate(auc, "word_count", baseline="constant")
    metrics["auc_over_word_count"] = bootstrap.difference(auc, "score", "word_count")
    trained = folds[0].train if config.test else papers
    made = _tables(dataset, folds, tested, bootstrap) | final.explanation()
    progress.say("Auditing the result")
    return StudyResult(
        study=NAME,
        config=config.model_dump(mode="json"),
        command=config.command(),
        data=dataset.provenance,
        method=final.card.method,
        metrics=metrics,
        counts={
            "n_train": len(trained),
            "n_train_accepted": int(trained["label"].sum()),
            "n_test": len(tested),
            "n_test_accepted": int(tested["label"].sum()),
        },
        tables=made,
        predictions=Predictions(tested.drop(columns=["constant", "base_rate"])),
        splits=tuple(
            Split(tuple(f.train["paper_id"]), tuple(f.test["paper_id"]), _how(config, len(folds)))
            for f in folds
        ),
        dropped=dataset.dropped,
        audit=audit_study(dataset, folds, tested),
        notes=dataset.notes + _suspicions(metrics["auc"], tested, config),
        predictor=final,
    )


def _suspicions(found: Estimate, tested: pd.DataFrame, config: AcceptanceConfig) -> tuple[str, ...]:
    rarer = int(tested["label"].value_counts().min())
    notes = []
    if check_too_good("too_good", tested, ["score"]).verdict == Verdict.LEAKS:
        notes.append(
            f"An AUC of {found.value:.3f} is far beyond anything measured on real submissions. "
            "Suspect a leak, whatever the audit could find."
        )
    if not config.test and rarer < _FEW:
        notes.append(
            f"With {rarer} papers in the rarer class, scores pooled over folds come out too low, "
            "and their interval too narrow."
        )
    return tuple(notes)


def _how(config: AcceptanceConfig, folds: int) -> str:
    train, test = ", ".join(config.train), ", ".join(config.test)
    if not test:
        return f"{folds} folds by paper over {train}"
    return f"trained on {train}, tested on {test}" if train else f"a saved model, tested on {test}"


def _at_venues_rates(tested: pd.DataFrame, rates: pd.DataFrame) -> pd.DataFrame:
    """Adds `probability` and `weight`: score and sample, moved to the venue's acceptance rate."""
    actual = tested["venue"].map(rates["acceptance_rate"]).clip(0.01, 0.99).to_numpy(float)
    labels, weights = tested["label"].to_numpy(float), np.ones(len(tested))
    for rows in tested.groupby("venue").indices.values():
        if len(set(labels[rows])) == 2:
            weights[rows] = rate_weights(labels[rows], actual[rows][0])
    learnt = tested["base_rate"].to_numpy(float)
    return tested.assign(
        probability=at_rate(tested["score"].to_numpy(float), learnt, actual), weight=weights
    )


def _tables(
    dataset: Dataset, folds: list[Fold], tested: pd.DataFrame, bootstrap: Bootstrap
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
    if isinstance(folds[0].chosen, WhiteBox):
        made |= tables.importance_tables(folds, seed)
    if dataset.config.by_domain:
        made["domains"] = tables.domain_table(dataset, folds, tested)
    return made
