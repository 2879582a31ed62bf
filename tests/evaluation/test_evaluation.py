from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn import metrics as reference

from peerscope import Predictions, Split
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import fold_indices, group_same_work
from peerscope.evaluation.importance import permutation_importance
from peerscope.evaluation.metrics import METRICS, auc

MACRO = {"average": "macro", "zero_division": 0}
REFERENCES = {
    "accuracy": reference.accuracy_score,
    "macro_precision": partial(reference.precision_score, **MACRO),
    "macro_recall": partial(reference.recall_score, **MACRO),
    "macro_f1": partial(reference.f1_score, **MACRO),
    "f1": partial(reference.f1_score, zero_division=0),
}


def predictions(rng, n=200, copies=1):
    labels = rng.integers(0, 2, n)
    frame = pd.DataFrame(
        {"paper_id": range(n), "label": labels, "score": labels + rng.normal(size=n)}
    )
    frame = pd.concat([frame] * copies, ignore_index=True)
    return Predictions(frame.assign(item_id=frame.index, fold=0))


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("highest", [1, 0.4])
def test_weighted_metrics_equal_scikit_learns_with_ties_and_an_unpredicted_class(name, highest):
    rng = np.random.default_rng(0)
    labels, scores = rng.integers(0, 2, 80).astype(float), rng.uniform(0, highest, 80).round(1)
    weights = rng.integers(0, 4, (3, 80)).astype(float)
    measure, predicted = (
        REFERENCES.get(name, reference.roc_auc_score),
        scores if name == "auc" else scores > 0.5,
    )
    expected = [measure(labels, predicted, sample_weight=row) for row in weights]
    assert METRICS[name](labels, scores, weights) == pytest.approx(expected)


@pytest.mark.long
def test_intervals_cover_the_true_auc_about_95_times_in_100():
    rng, truth = np.random.default_rng(0), norm.cdf(1 / np.sqrt(2))
    estimates = [Bootstrap(predictions(rng), seed).estimate(auc) for seed in range(200)]
    assert 180 <= sum(e.low <= truth <= e.high for e in estimates) <= 198


def test_more_items_of_the_same_papers_do_not_narrow_an_interval():
    once, often = (
        Bootstrap(predictions(np.random.default_rng(0), copies=n), 0).estimate(auc) for n in (1, 5)
    )
    assert (often.low, often.high, often.n) == pytest.approx((once.low, once.high, 1000))


def test_a_difference_is_paired():
    result = predictions(np.random.default_rng(0))
    result.frame["doubled"] = 2 * result.frame["score"]
    difference = Bootstrap(result, 0).difference(auc, "score", "doubled")
    assert (difference.low, difference.high) == (0, 0)


def test_folds_test_each_row_once_keep_groups_whole_and_spread_the_classes():
    groups = np.arange(100) // 2
    labels = (groups % 5 == 0).astype(int)
    folds = list(fold_indices(labels, groups, 5, seed=0))
    assert sorted(row for _, test_idx in folds for row in test_idx) == list(range(100))
    for train_idx, test_idx in folds:
        assert not set(groups[train_idx]) & set(groups[test_idx])
        assert labels[test_idx].sum() == 4


def test_papers_that_share_a_key_through_a_third_are_one_work():
    assert group_same_work([["a"], ["b"], ["c"], ["a", "b"]]) == [0, 0, 2, 0]


def test_a_split_refuses_a_paper_in_train_and_test():
    with pytest.raises(ValueError, match="both the train and the test set"):
        Split(("a", "b"), ("b",), "by hand")


def test_twin_features_share_their_importance_unless_they_are_shuffled_as_one():
    frame = predictions(np.random.default_rng(0), n=1000).frame
    frame = frame.assign(a=frame["score"], b=frame["score"], noise=frame["paper_id"])
    groups = {"a": ["a"], "twins": ["a", "b"], "noise": ["noise"], "unused": ["c"]}
    lost = permutation_importance(
        lambda rows: (rows["a"] + rows["b"]).to_numpy(), frame, ["a", "b", "noise"], groups, 0
    )
    whole = reference.roc_auc_score(frame["label"], frame["score"])
    assert lost == pytest.approx({"a": 0.09, "twins": whole - 0.5, "noise": 0}, abs=0.02)
