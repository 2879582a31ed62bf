"""Running the acceptance study: fit its models, then compute the result's metrics and tables."""

from typing import Any

import numpy as np
import pandas as pd

from peerscope.corpus.corpus import Corpus
from peerscope.evaluation import calibration
from peerscope.evaluation.audit.findings import Audit, Verdict
from peerscope.evaluation.audit.model_checks import check_too_good
from peerscope.evaluation.bootstrap import Bootstrap, rank_correlation
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.importance import permutation_importance
from peerscope.evaluation.intervals import Estimate
from peerscope.evaluation.metrics import METRICS, auc, rmse
from peerscope.features.catalogue import FEATURES
from peerscope.models.custom import CustomPaperModel
from peerscope.models.predictor import Predictor
from peerscope.models.white_box import WhiteBox
from peerscope.studies.acceptance.audit import audit_study
from peerscope.studies.acceptance.config import AcceptanceConfig
from peerscope.studies.acceptance.custom import with_custom
from peerscope.studies.acceptance.dataset import PaperDataset, prepare
from peerscope.studies.acceptance.folds import (
    PaperFold,
    count_papers,
    main_model,
    prediction_table,
    run_folds,
)
from peerscope.studies.acceptance.mean_rating import rating_result
from peerscope.studies.acceptance.member import add_member, report_member
from peerscope.studies.custom import Features
from peerscope.studies.result import StudyResult
from peerscope.studies.study import Fitted

_ALL_DOMAINS = "all together"
MIN_PER_CLASS_IN_DOMAIN = 20
"""Both the train and the test set need this many. With fewer, an AUC's interval exceeds 0.3."""


def study_acceptance(
    corpus: Corpus,
    config: AcceptanceConfig | None = None,
    *,
    features: Features | None = None,
    model: Any = None,
) -> StudyResult:
    """Run the acceptance study in this process, without Prefect or MLflow, and return its result.

    Args:
        corpus: The workspace whose papers are studied.
        config: The study's options; by default `AcceptanceConfig()`.
        features: Your own features: functions of the anonymised text by name, or a DataFrame by
            paper id.
        model: Your own scikit-learn classifier, or regressor if the target is the mean rating.
            Papers, splits, metrics and audit stay the same.

    Example:
        >>> study_acceptance(corpus, AcceptanceConfig(model="svm"), features={"length": len})
    """
    dataset = with_custom(prepare(corpus, config or AcceptanceConfig()), features, model)
    return FittedPapers(dataset).result()


class FittedPapers(Fitted):
    """`FittedPapers` holds the acceptance study's models of each fold, and the model to keep."""

    def __init__(self, dataset: PaperDataset) -> None:
        self._dataset = dataset = add_member(dataset)
        config, papers = dataset.config, dataset.rows
        self._folds = run_folds(papers, config, dataset.fits, "Fitting models")
        # Cross-validation only measures the method, so the model to keep is fitted on all papers.
        self._model = main_model(self._folds[0]) if config.has_test_set else dataset.fits[0](papers)
        if config.trains:
            self._model.card = dataset.provenance.flag_card(self._model.card)

    def measure(self) -> StudyResult:
        dataset, config = self._dataset, self._dataset.config
        build = rating_result if config.predicts_rating else build_result
        result = build(dataset, self._folds, self._model)
        if own := dataset.features:
            result.metrics["features_gain"] = _features_gain(dataset, own.names, result)
        return report_member(result, self._folds, config.seed) if config.member else result

    def audit(self, result: StudyResult) -> Audit:
        return audit_study(self._dataset, self._folds, prediction_table(self._folds))


def _features_gain(dataset: PaperDataset, names: list[str], result: StudyResult) -> Estimate:
    """Refit without the user's features, and return the AUC that they add or the RMSE they save."""
    config, blank = dataset.config, dataset.rows.assign(**dict.fromkeys(names, np.nan))
    folds = run_folds(blank, config, dataset.fits[:1], "Fitting without your features")
    paired = result.predictions.frame.assign(without=prediction_table(folds)["score"])
    bootstrap = Bootstrap(Predictions(paired), config.seed)
    if config.predicts_rating:
        return bootstrap.difference(rmse, "without", "score")
    return bootstrap.difference(auc, "score", "without")


def build_result(
    dataset: PaperDataset, folds: list[PaperFold], final_model: Predictor
) -> StudyResult:
    """Return the metrics and tables of the folds as a result whose audit is still empty."""
    config = dataset.config
    predictions = _adjust_to_venue_rates(prediction_table(folds), dataset.rates)
    bootstrap = Bootstrap(Predictions(predictions), config.seed)
    metrics = {
        name: bootstrap.estimate(metric, baseline="constant" if metric is auc else "majority")
        for name, metric in METRICS.items()
    }
    metrics["word_count_auc"] = bootstrap.estimate(auc, "word_count", baseline="constant")
    metrics["auc_over_word_count"] = bootstrap.difference(auc, "score", "word_count")
    if correlation := rank_correlation(predictions, "mean_rating_final", config.seed):
        metrics["rating_spearman"] = correlation
    tables = _result_tables(dataset, folds, predictions, bootstrap) | final_model.explanation()
    truncated, notes = _truncation_table(folds[0]), []
    if len(truncated):
        tables["truncated"] = truncated
        n_texts = len(folds[0].train) + len(folds[0].test)
        notes.append(
            f"The model reads only the start of {len(truncated):,} of the {n_texts:,} texts "
            f"({truncated['label'].sum():,} accepted), which lose a median of "
            f"{truncated['tokens_cut'].median():,.0f} tokens."
        )
    if check_too_good(predictions).verdict == Verdict.LEAKS:
        notes.append(
            f"An AUC of {metrics['auc'].value:.3f} is far beyond anything measured on real "
            "submissions. Suspect a leak, whatever the audit could find."
        )
    return dataset.result(
        metrics,
        Audit(()),
        counts=count_papers(dataset.rows, folds) | {"n_truncated": len(truncated)},
        tables=tables,
        predictions=Predictions(predictions.drop(columns=["constant", "base_rate"])),
        splits=[fold.paper_split(config.describe_splits(len(folds))) for fold in folds],
        notes=notes,
        predictor=final_model,
    )


def _adjust_to_venue_rates(predictions: pd.DataFrame, rates: pd.DataFrame) -> pd.DataFrame:
    """Add `probability` and `weight`, which correct for each venue's true acceptance rate."""
    true_rates = predictions["venue"].map(rates["acceptance_rate"]).clip(0.01, 0.99).to_numpy(float)
    labels, weights = predictions["label"].to_numpy(float), np.ones(len(predictions))
    for rows in predictions.groupby("venue").indices.values():
        if len(set(labels[rows])) == 2:
            weights[rows] = calibration.rate_weights(labels[rows], true_rates[rows][0])
    scores, base_rates = (predictions[name].to_numpy(float) for name in ("score", "base_rate"))
    probabilities = calibration.adjust_to_base_rate(scores, base_rates, true_rates)
    return predictions.assign(probability=probabilities, weight=weights)


def _result_tables(
    dataset: PaperDataset, folds: list[PaperFold], predictions: pd.DataFrame, bootstrap: Bootstrap
) -> dict[str, pd.DataFrame]:
    seed = dataset.config.seed
    labels, scores, probabilities, weights = (
        predictions[name].to_numpy(float) for name in ("label", "score", "probability", "weight")
    )
    tables = {
        "methods": _method_table(folds, bootstrap),
        "venues": _venue_table(predictions, dataset.rates, seed),
        "confidence": calibration.confidence_bins(labels, scores),
        "top_k": calibration.top_k(labels, scores),
        "reliability": calibration.reliability(labels, probabilities, weights),
        "reliability_uncorrected": calibration.reliability(labels, scores, weights),
    }
    is_tabular = any(isinstance(m, WhiteBox | CustomPaperModel) for m in folds[0].model.values())
    if is_tabular and dataset.config.input == "features":
        tables |= _importance_tables(folds, seed)
    if dataset.config.by_domain:
        tables["domains"] = _domain_table(dataset, folds, predictions)
    return tables


def _method_table(folds: list[PaperFold], bootstrap: Bootstrap) -> pd.DataFrame:
    rows = []
    for method in folds[0].model:
        aucs = [fold.model[method].card.details.get("validation_auc", np.nan) for fold in folds]
        row: dict[str, Any] = {
            "method": method,
            "validation_auc": float(np.mean(aucs)),
            "chosen_in_folds": sum(main_model(fold).card.method == method for fold in folds),
        }
        for name, metric in METRICS.items():
            row |= bootstrap.estimate(metric, f"score_{method}").columns(name)
        rows.append(row)
    return pd.DataFrame(rows)


def _importance_tables(folds: list[PaperFold], seed: int) -> dict[str, pd.DataFrame]:
    """Return feature and feature-group importances, for the model with the best validation AUC.

    The values are means over the folds, and null where no training paper had the feature.
    """
    models = [_best_feature_model(fold) for fold in folds]
    feature_groups: dict[str, str] = {feature.name: feature.group for feature in FEATURES}
    feature_groups |= {name: "own" for name in models[0].card.inputs if name not in feature_groups}
    features = pd.DataFrame(feature_groups.items(), columns=["feature", "group"])
    by_group = {str(g): list(names) for g, names in features.groupby("group")["feature"]}
    feature_sets = {name: [name] for name in features["feature"]} | by_group
    permutation = pd.DataFrame(
        permutation_importance(model.predict, fold.test, model.card.inputs, feature_sets, seed)
        for model, fold in zip(models, folds, strict=True)
    ).mean()
    forests = (fold.model.get("random_forest") for fold in folds)
    gini = pd.DataFrame(f.gini_importance() for f in forests if isinstance(f, WhiteBox)).mean()
    features["permutation"] = features["feature"].map(permutation).astype(float)
    features["gini"] = features["feature"].map(gini).astype(float)
    groups = features.groupby("group")["gini"].sum(min_count=1).reset_index()
    groups.insert(1, "permutation", groups["group"].map(permutation).astype(float))
    return {
        name: table.sort_values("permutation", ascending=False, kind="stable", ignore_index=True)
        for name, table in (("importance", features), ("groups", groups))
    }


def _best_feature_model(fold: PaperFold) -> Predictor:
    models = [model for model in fold.model.values() if isinstance(model, WhiteBox)]
    return max(models, key=lambda m: m.card.details["validation_auc"], default=main_model(fold))


def _truncation_table(fold: PaperFold) -> pd.DataFrame:
    papers = pd.concat([fold.train.assign(side="train"), fold.test.assign(side="test")])
    papers["tokens_cut"] = main_model(fold).count_truncated_tokens(papers)
    truncated = papers[papers["tokens_cut"] > 0].reset_index(drop=True)
    return truncated[["paper_id", "side", "label", "tokens_cut"]]


def _venue_table(predictions: pd.DataFrame, rates: pd.DataFrame, seed: int) -> pd.DataFrame:
    rows = []
    for venue, frame in predictions.groupby("venue"):
        row = {"venue": venue, "n": len(frame), "accepted": int(frame["label"].sum())}
        if frame["label"].nunique() == 2:
            row |= Bootstrap(Predictions(frame), seed).estimate(auc).columns("auc")
        rows.append(row)
    table = pd.DataFrame(rows, columns=["venue", "n", "accepted", "auc", "auc_low", "auc_high"])
    return table.join(rates, on="venue")


def _domain_table(
    dataset: PaperDataset, folds: list[PaperFold], predictions: pd.DataFrame
) -> pd.DataFrame:
    """Return the metrics of a model fitted in each domain, beside the pooled model's AUC there."""
    config, rows = dataset.config, []
    can_refit = config.trains and not config.member and main_model(folds[0]).can_refit
    for domain, papers in dataset.rows.groupby("domain"):
        train, test = papers[~config.is_test(papers)], predictions[predictions["domain"] == domain]
        row = {"domain": domain, "n_train": len(train), "n_test": len(test)}
        splits = [test, train] if can_refit else [test]
        fewest = min(int((split["label"] == label).sum()) for split in splits for label in (0, 1))
        if fewest < MIN_PER_CLASS_IN_DOMAIN:
            row["note"] = (
                f"Too small to measure: it has {fewest} of one class in one set, and needs "
                f"{MIN_PER_CLASS_IN_DOMAIN}."
            )
        elif can_refit:
            refits = run_folds(papers, config, dataset.fits[:1], f"Fitting models for {domain}")
            row |= _domain_metrics(refits, prediction_table(refits), test, config.seed)
        else:
            row |= _domain_metrics(folds, test, test, config.seed)
        rows.append(row)
    total = {"domain": _ALL_DOMAINS, "n_train": int((~config.is_test(dataset.rows)).sum())}
    total |= _domain_metrics(folds, predictions, predictions, config.seed)
    return pd.DataFrame([*rows, total], columns=[*total, "note"])


def _domain_metrics(
    folds: list[PaperFold], predictions: pd.DataFrame, pooled: pd.DataFrame, seed: int
) -> dict[str, Any]:
    method = pd.Series([main_model(fold).card.method for fold in folds]).mode()[0]
    row = {"n_test": len(predictions), "method": method}
    bootstrap = Bootstrap(Predictions(predictions), seed)
    for name in ("accuracy", "f1", "auc"):
        estimate = bootstrap.estimate(METRICS[name], baseline="majority")
        row |= estimate.columns(name)
        row |= {"accuracy_baseline": estimate.baseline} if name == "accuracy" else {}
    return row | Bootstrap(Predictions(pooled), seed).estimate(auc).columns("pooled_auc")
