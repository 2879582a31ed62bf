"""Acceptance from the paper's white-box features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from peerscope.core import progress
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import Phase
from peerscope.evaluation.audit import Audit, Finding, Verdict, audit_phases
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.estimate import Estimate
from peerscope.evaluation.importance import permutation_importance
from peerscope.evaluation.metrics import METRICS, auc
from peerscope.evaluation.predictions import Predictions
from peerscope.evaluation.splits import Split, fold_indices
from peerscope.features.catalogue import FEATURES, NAMES
from peerscope.models.loading import load_predictor
from peerscope.models.predictor import Predictor
from peerscope.models.white_box import WhiteBox
from peerscope.studies.acceptance import NAME
from peerscope.studies.acceptance.config import AcceptanceConfig
from peerscope.studies.acceptance.dataset import Dataset, prepare
from peerscope.studies.result import StudyResult

_SHOWN = ["paper_id", "venue", "domain", "phase", "label"]


@dataclass(frozen=True)
class _Fold:
    """One split's papers, and the models that were fitted without its test side."""

    train: pd.DataFrame
    test: pd.DataFrame
    models: dict[str, Predictor]

    @property
    def chosen(self) -> Predictor:
        return _best(self.models)


def study_acceptance(corpus: Corpus, config: AcceptanceConfig | None = None) -> StudyResult:
    """Run the study in this process, without Prefect or MLflow."""
    return evaluate(prepare(corpus, config or AcceptanceConfig()))


def evaluate(dataset: Dataset) -> StudyResult:
    config, papers = dataset.config, dataset.papers
    sides, how = _sides(dataset)
    folds = []
    with progress.bar("Fitting models", len(sides) * len(config.methods)) as advance:
        for train, test in sides:
            folds.append(_Fold(train, test, _fit(train, dataset)))
            advance(len(config.methods))
    # Folds measure the method. The model to keep has then learnt from all the papers.
    final = folds[0].chosen if config.test else _best(_fit(papers, dataset))
    predictions = Predictions(pd.concat(map(_predict, folds, range(len(folds))), ignore_index=True))
    bootstrap = Bootstrap(predictions, config.seed)
    metrics = {
        name: bootstrap.estimate(metric, baseline="constant" if metric is auc else "majority")
        for name, metric in METRICS.items()
    }
    metrics["word_count_auc"] = bootstrap.estimate(auc, "word_count", baseline="constant")
    metrics["auc_over_word_count"] = bootstrap.difference(auc, "score", "word_count")
    tested, trained = predictions.frame, folds[0].train if config.test else papers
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
        tables={
            "methods": _method_table(folds, bootstrap),
            "importance": _importance_table(folds, config.seed),
            "venues": _venue_table(predictions, config.seed),
        },
        predictions=Predictions(tested.drop(columns="constant")),
        splits=tuple(
            Split(tuple(f.train["paper_id"]), tuple(f.test["paper_id"]), how) for f in folds
        ),
        dropped=dataset.dropped,
        audit=_audit(dataset, final),
        notes=dataset.notes,
        predictor=final,
    )


def _sides(dataset: Dataset) -> tuple[list[tuple[pd.DataFrame, pd.DataFrame]], str]:
    config, papers = dataset.config, dataset.papers
    train, test = ", ".join(config.train), ", ".join(config.test)
    if test:
        tested = papers["venue"].isin(config.test)
        how = (
            f"trained on {train}, tested on {test}" if train else f"a saved model, tested on {test}"
        )
        return [(papers[~tested], papers[tested])], how
    folds = fold_indices(list(papers["label"]), list(papers["group"]), config.folds, config.seed)
    sides = [(papers.iloc[fit], papers.iloc[held]) for fit, held in folds if len(held)]
    return sides, f"{len(sides)} folds by paper over {train}"


def _fit(train: pd.DataFrame, dataset: Dataset) -> dict[str, Predictor]:
    config = dataset.config
    if not config.methods:
        saved = load_predictor(config.model)
        return {saved.card.method: saved}
    keys = tuple(sorted({key for own in train["keys"] for key in own[1:]}))
    models: dict[str, Predictor] = {}
    for method in config.methods:
        model = models[method] = WhiteBox(method, NAMES, config.seed).fit(train)
        update = {"training_keys": keys, "synthetic": dataset.provenance.synthetic}
        model.card = model.card.model_copy(update=update)
    return models


def _best(models: dict[str, Predictor]) -> Predictor:
    """By validation on the training side. The test side has no say."""
    return max(models.values(), key=lambda model: model.card.details.get("validation_auc", 0))


def _predict(fold: _Fold, number: int) -> pd.DataFrame:
    test = fold.test
    scores = {f"score_{name}": model.predict(test) for name, model in fold.models.items()}
    return test[_SHOWN].assign(
        item_id=test["paper_id"],
        fold=number,
        score=scores[f"score_{fold.chosen.card.method}"],
        majority=float(fold.chosen.card.base_rate > 0.5),
        constant=0.0,
        word_count=test["total_words"],
        **scores,
    )


def _columns(estimate: Estimate, name: str) -> dict[str, float]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def _method_table(folds: list[_Fold], bootstrap: Bootstrap) -> pd.DataFrame:
    rows = []
    for method in folds[0].models:
        validated = [
            fold.models[method].card.details.get("validation_auc", np.nan) for fold in folds
        ]
        row: dict[str, Any] = {
            "method": method,
            "validation_auc": float(np.mean(validated)),
            "chosen_in_folds": sum(fold.chosen.card.method == method for fold in folds),
        }
        for name, metric in METRICS.items():
            row |= _columns(bootstrap.estimate(metric, f"score_{method}"), name)
        rows.append(row)
    return pd.DataFrame(rows)


def _importance_table(folds: list[_Fold], seed: int) -> pd.DataFrame:
    """Means over the folds; null for a feature that no training paper had."""
    shuffled = pd.DataFrame(
        permutation_importance(fold.chosen.predict, fold.test, fold.chosen.card.inputs, seed)
        for fold in folds
    )
    forests = (fold.models.get("random_forest") for fold in folds)
    gini = pd.DataFrame(f.gini_importance() for f in forests if isinstance(f, WhiteBox))
    table = pd.DataFrame([(f.name, f.group) for f in FEATURES], columns=["feature", "group"])
    table["permutation"] = shuffled.mean().reindex(NAMES).to_numpy(dtype=float)
    table["gini"] = gini.mean().reindex(NAMES).to_numpy(dtype=float)
    return table.sort_values("permutation", ascending=False, kind="stable", ignore_index=True)


def _venue_table(predictions: Predictions, seed: int) -> pd.DataFrame:
    rows = []
    for venue, frame in predictions.frame.groupby("venue"):
        row: dict[str, Any] = {
            "venue": venue,
            "n": len(frame),
            "accepted": int(frame["label"].sum()),
        }
        if frame["label"].nunique() == 2:
            row |= _columns(Bootstrap(Predictions(frame), seed).estimate(auc), "auc")
        rows.append(row)
    return pd.DataFrame(rows, columns=["venue", "n", "accepted", "auc", "auc_low", "auc_high"])


def _audit(dataset: Dataset, model: Predictor) -> Audit:
    findings = audit_phases(dataset.papers).findings
    if not dataset.config.methods and model.card.phase != Phase.SUBMISSION:
        verdict = Verdict.LEAKS if model.card.phase == Phase.DECISION else Verdict.UNVERIFIED
        message = f"The saved model learnt from inputs of the phase '{model.card.phase}'."
        findings += (Finding("phase", verdict, message, remedy="Train it on first versions."),)
    return Audit(findings)
