"""Running the review study: predict scores and decisions from reviews, and build the result."""

from typing import Any

import numpy as np
import pandas as pd

from peerscope.corpus.corpus import Corpus
from peerscope.evaluation.audit.findings import Audit
from peerscope.evaluation.bootstrap import rank_correlation
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.intervals import Estimate
from peerscope.features.score_classes import NAMES
from peerscope.models.reviews.classifiers import DecisionModel
from peerscope.models.reviews.model import ReviewModel
from peerscope.studies.custom import Features
from peerscope.studies.result import TRAINING_TABLE, StudyResult
from peerscope.studies.reviews.audit import audit_reviews
from peerscope.studies.reviews.config import ReviewsConfig
from peerscope.studies.reviews.custom import with_custom
from peerscope.studies.reviews.dataset import ReviewDataset, prepare
from peerscope.studies.reviews.fits import Fitter, ReviewFold, prediction_table
from peerscope.studies.reviews.hard_instances import HardInstances
from peerscope.studies.reviews.metrics import DECISION, SCORE, TASKS, TaskPredictions
from peerscope.studies.reviews.profile import profile_tables
from peerscope.studies.reviews.table import MASKED, STORED, select_form
from peerscope.studies.reviews.training import chance_notes, training_table
from peerscope.studies.sampling import with_training_keys
from peerscope.studies.study import Fitted

_SAVED = ["task", "item_id", "paper_id", "venue", "fold", "label", "guess", "score", "difficulty"]
_ByTaskAndForm = dict[tuple[str, str], TaskPredictions]


def study_reviews(
    corpus: Corpus,
    config: ReviewsConfig | None = None,
    *,
    features: Features | None = None,
    model: Any = None,
) -> StudyResult:
    """Run the review study in this process, without Prefect or MLflow, and return its result.

    Args:
        corpus: The corpus whose reviews are read.
        config: The study's options. By default, it chooses the venues itself.
        features: Your own features: functions of a review's first or masked text by name, or a
            DataFrame by review id or paper id.
        model: Your own scikit-learn classifier, which is fitted for the score and the decision.

    Example:
        >>> result = study_reviews(corpus, ReviewsConfig(train="iclr2021", test="iclr2024"))
        >>> print(result.metrics["score_accuracy"])
    """
    dataset = with_custom(prepare(corpus, config or ReviewsConfig()), features, model)
    return FittedReviews(dataset).result()


class FittedReviews(Fitted):
    """`FittedReviews` holds the review study's model of each fold, on the main form of the text."""

    def __init__(self, dataset: ReviewDataset) -> None:
        self._dataset, self._fitter = dataset, Fitter(dataset)
        self._folds = self._fitter.run("Fitting the model")

    def measure(self) -> StudyResult:
        return _measure(self._dataset, self._fitter, self._folds)

    def audit(self, result: StudyResult) -> Audit:
        masking_loss = result.metrics["score_masking_loss"]
        return audit_reviews(self._dataset, self._fitter, self._folds, masking_loss)


def _measure(dataset: ReviewDataset, fitter: Fitter, folds: list[ReviewFold]) -> StudyResult:
    """Compare the early, masked and stored texts, and analyse the errors."""
    config, reviews, main_form = dataset.config, dataset.rows, dataset.form
    predictions = _predict_each_form(dataset, fitter, folds)
    metrics = _compute_metrics(predictions, main_form, config.seed)
    if config.method:
        metrics["ratings_decision_accuracy"] = _oracle_decision_accuracy(folds, config.seed)
    if dataset.features:
        blank = select_form(reviews, main_form).assign(
            **dict.fromkeys(dataset.features.names, np.nan)
        )
        without = prediction_table(fitter.run("Fitting without your features", blank))
        for task in TASKS:
            reference = TaskPredictions.from_table(task, without, config.seed)
            metrics[f"{task}_features_gain"] = predictions[task, main_form].accuracy_gain(reference)
    texts = pd.DataFrame(
        {"task": task, "text": form} | predictions[task, form].summary(predictions[task, main_form])
        for task, form in predictions
    )
    hard_instances = HardInstances(dataset, fitter, folds)
    tables = {"texts": texts} | hard_instances.tables() | profile_tables(dataset.corpus, reviews)
    model, notes = _final_model(dataset, fitter, folds[0]), chance_notes(folds)
    if folds[0].model.histories:
        tables[TRAINING_TABLE] = training_table(folds)
        if not config.retrains:
            notes += [f"The model was trained on the {main_form} texts, and tested on each form."]
    n_cut = sum(map(bool, model.count_truncated_tokens(select_form(reviews, main_form))))
    if n_cut:
        notes += [f"The model reads only part of {n_cut:,} of the {len(reviews):,} reviews."]
    if hard_instances.skipped:
        notes += [f"Too few reviews to fit: {'; '.join(hard_instances.skipped)}."]
    train = folds[0].train if config.has_test_set else reviews
    counts = _count_split("train", train) | _count_split("test", prediction_table(folds))
    counts |= {"n_truncated": n_cut, "n_first_versions": int(reviews["reads_first"].sum())}
    return dataset.result(
        metrics,
        Audit(()),
        counts=counts,
        tables=tables,
        predictions=_join_tasks(predictions[SCORE, main_form], predictions[DECISION, main_form]),
        splits=[fold.paper_split(config.describe_splits(len(folds))) for fold in folds],
        notes=notes,
        predictor=model,
    )


def _predict_each_form(
    dataset: ReviewDataset, fitter: Fitter, main_folds: list[ReviewFold]
) -> _ByTaskAndForm:
    """Test on the other forms too. A neural model is trained for them only with `retrains`."""
    config, reviews, inputs = dataset.config, dataset.rows, ["title", "text", "score_class"]
    tables = {dataset.form: prediction_table(main_folds)}
    for form in (MASKED, STORED):
        if select_form(reviews, dataset.form)[inputs].equals(select_form(reviews, form)[inputs]):
            tables[form] = tables[dataset.form]
        elif config.is_cheap or config.retrains:
            step = f"Fitting on {'masked' if form == MASKED else 'unmasked'} reviews"
            tables[form] = prediction_table(fitter.run(step, form=form))
        else:
            tables[form] = prediction_table(fitter.retest(main_folds, form))
    if config.retrains and not config.titles and reviews["title"].nunique() > 1:
        with_titles = prediction_table(fitter.run("Fitting with titles", titles=True))
        tables[f"{dataset.form}, with titles"] = with_titles
    return {
        (task, form): TaskPredictions.from_table(task, table, config.seed)
        for task in TASKS
        for form, table in tables.items()
    }


def _compute_metrics(predictions: _ByTaskAndForm, main_form: str, seed: int) -> dict[str, Estimate]:
    """Return the metrics by name. Those without a prefix are measured on `main_form`."""
    metrics = {}
    for prefix, form in (("", main_form), ("stored_", STORED), ("masked_", MASKED)):
        for task in TASKS:
            metrics[f"{prefix}{task}_accuracy"] = predictions[task, form].accuracy
            metrics[f"{prefix}{task}_auc"] = predictions[task, form].auc
    if spearman := rank_correlation(predictions[SCORE, main_form].frame, "rating", seed):
        metrics["rating_spearman"] = spearman
    for task in TASKS:
        stored, masked = predictions[task, STORED], predictions[task, MASKED]
        metrics[f"{task}_masking_loss"] = stored.accuracy_gain(masked)
    return metrics


def _oracle_decision_accuracy(folds: list[ReviewFold], seed: int) -> Estimate:
    """Return an upper bound: the decision model's accuracy when given the true score classes."""
    tables, one_hot = [], np.eye(len(NAMES))
    for fold in folds:
        train_classes = one_hot[fold.train["score_class"].to_numpy(int)]
        test_classes = one_hot[fold.test["score_class"].to_numpy(int)]
        model = DecisionModel.fit(fold.train, train_classes, "pooled", seed)
        acceptance = model.predict_decisions(fold.test, test_classes)
        tables.append(fold.predictions.assign(acceptance=acceptance))
    return TaskPredictions.from_table(DECISION, pd.concat(tables), seed).accuracy


def _final_model(dataset: ReviewDataset, fitter: Fitter, first_fold: ReviewFold) -> ReviewModel:
    """Return the first fold's model. After k folds, a cheap one is refitted on all reviews."""
    config, model, train = dataset.config, first_fold.model, first_fold.train
    if not config.method:
        return model
    if config.is_cheap and not config.has_test_set:
        model = fitter.fit(train := select_form(dataset.rows, dataset.form))
    model.card = with_training_keys(model.card, train, dataset.provenance)
    return model


def _count_split(split: str, reviews: pd.DataFrame) -> dict[str, int]:
    """Count the decided papers, the accepted papers and the reviews of the train or test set."""
    labels = reviews.drop_duplicates("paper_id")["label"]
    papers = {f"n_{split}": int(labels.count()), f"n_{split}_accepted": int(labels.sum())}
    return papers | {f"n_{split}_reviews": len(reviews)}


def _join_tasks(scores: TaskPredictions, decisions: TaskPredictions) -> Predictions:
    """Return the predictions of both tasks as the one table that the result stores."""
    probabilities = scores.frame.filter(like="chance_").columns
    score_rows = scores.frame.assign(task=SCORE)[[*_SAVED, *probabilities]]
    decision_rows = decisions.frame.assign(task=DECISION)[_SAVED]
    return Predictions(pd.concat([score_rows, decision_rows], ignore_index=True))
