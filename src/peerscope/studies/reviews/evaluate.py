"""A review's score class from its text, and a paper's decision from its reviews' texts."""

import numpy as np
import pandas as pd

from peerscope.core import progress
from peerscope.corpus.corpus import Corpus
from peerscope.evaluation.bootstrap import rank_correlation
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.intervals import Estimate
from peerscope.features.ratings import are_alike
from peerscope.features.score_classes import NAMES
from peerscope.models.reviews.classifiers import DecisionModel
from peerscope.models.reviews.model import ReviewModel
from peerscope.studies.result import StudyResult
from peerscope.studies.reviews import profile, versions
from peerscope.studies.reviews.audit import audit_reviews
from peerscope.studies.reviews.cells import DECISION, SCORE, TASKS, Answers
from peerscope.studies.reviews.config import ReviewsConfig
from peerscope.studies.reviews.dataset import ReviewDataset, prepare
from peerscope.studies.reviews.fits import Fitter, ReviewFold, prediction_table
from peerscope.studies.reviews.forms import MASKED, STORED, as_read
from peerscope.studies.reviews.hard_instances import HardInstances
from peerscope.studies.sampling import with_training_keys
from peerscope.studies.venue_scales import on_reference_ranges, venue_scales

_SHOWN = ["task", "item_id", "paper_id", "venue", "fold", "label", "guess", "score", "difficulty"]


def study_reviews(corpus: Corpus, config: ReviewsConfig | None = None) -> StudyResult:
    """Run the study in this process, without Prefect or MLflow."""
    return evaluate(prepare(corpus, config or ReviewsConfig()))


def evaluate(dataset: ReviewDataset) -> StudyResult:
    config, reviews, fitter = dataset.config, dataset.rows, Fitter(dataset)
    own = dataset.form
    main = fitter.run(f"Fitting on {own} reviews")
    said = {own: prediction_table(main)}
    for other in (form for form in (MASKED, STORED) if form != own):
        fits = main
        if not _read_alike(reviews, own, other):
            fits = fitter.run(f"Fitting on {other} reviews", form=other)
        said[other] = prediction_table(fits)
    if config.retrains and not config.titles and reviews["title"].nunique() > 1:
        said[f"{own}, with titles"] = prediction_table(
            fitter.run("Fitting with titles", titles=True)
        )
    answers = {
        (task, form): Answers.of(task, one, config.seed)
        for task in TASKS
        for form, one in said.items()
    }
    metrics = _metrics(answers, own, config.seed)
    if config.method:
        metrics["ratings_decision_accuracy"] = _from_ratings(main, config.seed)
    forms = [
        {"task": task, "text": form} | one.cell(answers[task, own])
        for (task, form), one in answers.items()
    ]
    hard, changes = HardInstances(dataset, fitter, main), versions.word_changes(reviews)
    tables = {"texts": pd.DataFrame(forms)} | hard.tables()
    tables |= _profile(dataset, changes)
    if len(changes):
        tables |= {
            "mask": versions.mask_table(changes),
            "inference": versions.inference_table(reviews),
        }
    model = _to_keep(dataset, fitter, main)
    cut = sum(map(bool, model.count_truncated_tokens(as_read(reviews, own))))
    notes = [f"The model reads only the start of {cut:,} of the {len(reviews):,} reviews."] * bool(
        cut
    )
    notes += [f"Too few reviews to fit: {'; '.join(hard.skipped)}."] * bool(hard.skipped)
    progress.say("Auditing the result")
    return dataset.result(
        metrics,
        audit_reviews(dataset, fitter, main, metrics["score_masking_loss"]),
        counts=_counts(main[0].train if config.has_test_set else reviews, said[own])
        | {"n_truncated": cut, "n_first_versions": int(reviews["reads_first"].sum())},
        tables=tables,
        predictions=_predictions(answers[SCORE, own], answers[DECISION, own]),
        splits=[fold.paper_split(config.describe_splits(len(main))) for fold in main],
        notes=notes,
        predictor=model,
    )


def _read_alike(reviews: pd.DataFrame, form: str, other: str) -> bool:
    one, two = (as_read(reviews, name)[["title", "text", "score_class"]] for name in (form, other))
    return one.equals(two)


def _profile(dataset: ReviewDataset, changes: pd.DataFrame) -> dict[str, pd.DataFrame]:
    reviews, corpus = dataset.rows, dataset.corpus
    scales = venue_scales(corpus, list(reviews["venue"].unique()))
    pooled = on_reference_ranges(corpus, reviews) if len(scales) > 1 else reviews
    return {
        "counts": profile.count_table(reviews, pooled, are_alike(scales.values())),
        "lengths": profile.length_table(pooled, changes),
    }


def _metrics(answers: dict[tuple[str, str], Answers], own: str, seed: int) -> dict[str, Estimate]:
    """Those without a prefix are of the text that the study was asked for."""
    metrics = {}
    for prefix, form in (("", own), ("stored_", STORED), ("masked_", MASKED)):
        for task in TASKS:
            metrics[f"{prefix}{task}_accuracy"] = answers[task, form].accuracy
            metrics[f"{prefix}{task}_auc"] = answers[task, form].auc
    if agreement := rank_correlation(answers[SCORE, own].frame, "rating", seed):
        metrics["rating_spearman"] = agreement
    losses = {f"{t}_masking_loss": answers[t, STORED].gain_over(answers[t, MASKED]) for t in TASKS}
    return metrics | losses


def _from_ratings(fits: list[ReviewFold], seed: int) -> Estimate:
    """The ceiling for comparison: the same decision model on true classes. No other sees them."""
    said = []
    for fit in fits:
        true = [
            np.eye(len(NAMES))[side["score_class"].to_numpy(int)] for side in (fit.train, fit.test)
        ]
        panel = DecisionModel.fit(fit.train, true[0], "pooled", seed)
        said.append(fit.predictions.assign(acceptance=panel.predict_decisions(fit.test, true[1])))
    return Answers.of(DECISION, pd.concat(said), seed).accuracy


def _to_keep(dataset: ReviewDataset, fitter: Fitter, main: list[ReviewFold]) -> ReviewModel:
    """After folds, a cheap model learns from all reviews. A costly one is the first fold's."""
    config, model, train = dataset.config, main[0].model, main[0].train
    if not config.method:
        return model
    if config.is_cheap and not config.has_test_set:
        model = fitter.fit(train := as_read(dataset.rows, dataset.form))
    model.card = with_training_keys(model.card, train, dataset.provenance)
    return model


def _counts(train: pd.DataFrame, test: pd.DataFrame) -> dict[str, int]:
    """Papers count if they have a decision."""
    counts: dict[str, int] = {}
    for side, reviews in (("train", train), ("test", test)):
        labels = reviews.drop_duplicates("paper_id")["label"]
        counts |= {f"n_{side}": int(labels.count()), f"n_{side}_accepted": int(labels.sum())}
        counts[f"n_{side}_reviews"] = len(reviews)
    return counts


def _predictions(scores: Answers, decisions: Answers) -> Predictions:
    chances = [name for name in scores.frame if str(name).startswith("chance_")]
    frames = [
        scores.frame.assign(task=SCORE)[[*_SHOWN, *chances]],
        decisions.frame.assign(task=DECISION)[_SHOWN],
    ]
    return Predictions(pd.concat(frames, ignore_index=True))
