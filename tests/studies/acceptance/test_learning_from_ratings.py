"""The default model of acceptance learns from ratings, and is measured fold by fold."""

import json

import numpy as np
import pandas as pd
import pytest

from helpers import write
from peerscope import AcceptanceConfig, load_predictor, study_acceptance
from peerscope.evaluation.bootstrap import Bootstrap, rank_correlation
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.metrics import auc
from peerscope.models.predictor import Card
from peerscope.models.stack import Stack
from peerscope.models.targets import rating_target
from peerscope.models.training import folds_by_year


def papers(n, seed):
    """Three of 30 numbers give the rating. The decision follows it only loosely."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 30))).add_prefix("x")
    quality = frame[["x0", "x1", "x2"]].sum(axis=1)
    return frame.assign(
        paper_id=[f"p{seed}-{at}" for at in range(n)],
        venue=[f"iclr{2019 + at % 3}" for at in range(n)],
        mean_rating_final=5 + quality + 4 * (np.arange(n) % 3),
        label=(quality + rng.normal(0, 2.5, n) > 0).astype(int),
    )


def test_ratings_teach_more_than_decisions_and_are_no_input():
    train, test = papers(150, 0), papers(4000, 1).drop(columns="mean_rating_final")
    inputs = [name for name in train if name.startswith("x")]
    from_ratings, from_decisions = (
        test.assign(item_id=0, fold=0, score=Stack("ridge", inputs).fit(rows).predict(test))
        for rows in (train, train.drop(columns="mean_rating_final"))
    )
    aucs = [Bootstrap(Predictions(rows), 0).value(auc) for rows in (from_ratings, from_decisions)]
    assert aucs[0] > aucs[1] + 0.04
    assert from_ratings["score"].mean() == pytest.approx(test["label"].mean(), abs=0.06)


def test_the_target_compares_papers_within_their_year():
    rows = pd.DataFrame(
        {"venue": list("aaabbbb"), "label": [0, 0, 1, 0, 0, 1, 1]}
        | {"mean_rating_final": [1, 2, 3, 4, 6, 8, None]}
    )
    assert rating_target(rows) == pytest.approx([-1, 0, 1, -1.25, -0.25, 0.75, 0.75])


def test_validation_leaves_out_a_year_with_its_resubmissions():
    rows = papers(300, 0).assign(group=[0, 0, *range(2, 300)])
    (train, validation), *_ = folds = folds_by_year(rows, 0)
    assert len(folds) == 3 and set(rows["venue"][validation]) == {"iclr2019"}
    assert len(train) == 199 and 1 not in train


def test_a_model_that_is_constant_in_each_fold_has_an_auc_of_a_half():
    rows = pd.DataFrame({"paper_id": range(23), "fold": np.arange(23) % 5, "item_id": 0})
    rows["label"] = (rows["paper_id"] < 8).astype(int)
    rows["score"] = [rows["label"][rows["fold"] != fold].mean() for fold in rows["fold"]]
    estimate = Bootstrap(Predictions(rows), 0).estimate(auc)
    assert (estimate.low, estimate.value, estimate.high) == (0.5, 0.5, 0.5)
    assert Bootstrap(Predictions(rows.assign(fold=0)), 0).value(auc) < 0.43


def test_the_rank_correlation_is_spearmans():
    rows = papers(200, 0).assign(venue="a", fold=0, item_id=0, score=lambda frame: frame["x0"])
    expected = rows["score"].corr(rows["mean_rating_final"], "spearman")
    estimate = rank_correlation(rows, "mean_rating_final", 0)
    assert estimate.value == pytest.approx(expected) and estimate.low < expected < estimate.high


def test_the_study_takes_its_ratings_from_the_record(corpus, add_papers, tmp_path):
    for year in (2019, 2021):
        add_papers(year, papers=45)
        lines = [f'p{year}-{n},"{3 + 4 * (n % 3 == 0)}, {4 + n % 2}"' for n in range(45)]
        table = write(tmp_path / f"{year}.csv", "\n".join(["forum,ratings", *lines]))
        corpus.import_paths(table, venue=f"iclr{year}", phase="decision")
    result = study_acceptance(corpus, AcceptanceConfig(model="ridge"))
    assert result.metrics["rating_spearman"].low > 0.3 and result.audit.verdict == "clean"
    assert not any("rating" in name for name in result.predictor.card.inputs)


def test_a_saved_stack_of_single_words_still_predicts(tmp_path):
    card = {"kind": "stack", "method": "stack", "inputs": ("x", "body"), "phase": "submission"}
    Card(**card, training_ids=(), base_rate=0.5).write(tmp_path)
    shared = {"slopes": [1.0], "intercept": 0.0, "weight": 1.0, "c": 1.0, "validation_auc": 0.6}
    members = {
        "numbers": {"names": ["x"], "centres": [0.0], "scales": [1.0], **shared},
        "words": {"names": ["splendid"], "rarity": [2.0], **shared},
    }
    write(tmp_path / "model.json", json.dumps({"intercept": -1.0, "members": members}))
    rows = pd.DataFrame({"x": [0.0], "body": ["Splendid work."]})
    assert load_predictor(tmp_path).predict(rows) == pytest.approx([0.5])
