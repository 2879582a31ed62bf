"""Measuring the acceptance study's regression, whose target is a paper's mean rating."""

import pandas as pd

from peerscope.evaluation.audit.findings import Audit
from peerscope.evaluation.bootstrap import Bootstrap, rank_correlation
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.metrics import mae, rmse
from peerscope.models.predictor import Predictor
from peerscope.models.targets import STANDARD_RATING, TRAINING_MEAN
from peerscope.studies.acceptance.dataset import PaperDataset
from peerscope.studies.acceptance.folds import PaperFold, count_papers, main_model, prediction_table
from peerscope.studies.result import StudyResult


def rating_result(
    dataset: PaperDataset, folds: list[PaperFold], final_model: Predictor
) -> StudyResult:
    """Return the regression's metrics and tables, as a result whose audit is still empty."""
    config, seed, predictions = dataset.config, dataset.config.seed, rating_predictions(folds)
    bootstrap = Bootstrap(Predictions(predictions), seed)
    by_length = predictions.assign(score=predictions["word_count"])
    metrics = {
        "rating_spearman": rank_correlation(predictions, "label", seed),
        "mae": bootstrap.estimate(mae, baseline=TRAINING_MEAN),
        "rmse": bootstrap.estimate(rmse, baseline=TRAINING_MEAN),
        "rmse_gain": bootstrap.difference(rmse, TRAINING_MEAN, "score"),
        "word_count_spearman": rank_correlation(by_length, "label", seed),
    }
    return dataset.result(
        {name: estimate for name, estimate in metrics.items() if estimate},
        Audit(()),
        counts=count_papers(dataset.rows, folds),
        tables={"venues": _venue_table(predictions, seed)} | final_model.explanation(),
        predictions=Predictions(predictions),
        splits=[fold.paper_split(config.describe_splits(len(folds))) for fold in folds],
        predictor=final_model,
    )


def rating_predictions(folds: list[PaperFold]) -> pd.DataFrame:
    """Return each test paper's true `label` and predicted `score`, in its venue's deviations.

    `mean_rating` and `predicted_rating` are the same two on the venue's own scale.
    """
    table = prediction_table(folds)[["item_id", "paper_id", "venue", "fold", "word_count", "score"]]
    tested = pd.concat([fold.test for fold in folds], ignore_index=True)
    means = {fold.number: main_model(fold).card.details[TRAINING_MEAN] for fold in folds}
    return table.assign(
        label=tested[STANDARD_RATING],
        training_mean=table["fold"].map(means),
        accepted=tested["label"],
        predicted_rating=tested["venue_mean"] + tested["venue_sd"] * table["score"],
    ).join(tested[["mean_rating", "venue_mean", "venue_sd"]])


def _venue_table(predictions: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return each test venue's correlation, and its errors in points of its own scale."""
    rows = []
    for venue, papers in predictions.groupby("venue"):
        mean, deviation = papers[["venue_mean", "venue_sd"]].iloc[0]
        row = {"venue": venue, "n": len(papers), "rating_mean": mean, "rating_sd": deviation}
        points = {name: papers[name] * deviation for name in ("label", "score", TRAINING_MEAN)}
        error = Bootstrap(Predictions(papers.assign(**points)), seed).estimate(
            mae, baseline=TRAINING_MEAN
        )
        row |= error.columns("mae_points") | {"mae_points_baseline": error.baseline}
        spearman = rank_correlation(papers, "label", seed)
        rows.append(row | (spearman.columns("spearman") if spearman else {}))
    table = pd.DataFrame(rows)
    return table.reindex(
        columns=table.columns.union(["spearman", "spearman_low", "spearman_high"], sort=False)
    )
