import numpy as np
import pytest
from scipy.special import expit

from peerscope.evaluation.calibration import (
    adjust_to_base_rate,
    calibration_error,
    confidence_bins,
    rate_weights,
    reliability,
    top_k,
)
from peerscope.tools.triage.thresholds import choose_thresholds


def sample(rng, n, rate, gap=2.5):
    """Labels, and the probabilities that would be right if half were accepted."""
    labels = (rng.random(n) < rate).astype(float)
    return labels, expit(gap * (rng.normal(size=n) + gap * (labels - 0.5)))


def test_bins_coverage_precision_and_r2_by_hand():
    scores = np.repeat([0.52, 0.7, 1.0, 0.5, 0.1], [10, 10, 20, 2, 2])
    right = np.concatenate([np.arange(n) < k for n, k in ((10, 5), (10, 9), (20, 19), (4, 3))])
    table = confidence_bins((right == (scores > 0.5)).astype(float), scores)
    assert table.iloc[:, :6].to_numpy().tolist() == [
        ["accept", 0.0, 0.1, 10, 0.25, 0.5],
        ["accept", 0.4, 0.5, 10, 0.25, 0.9],
        ["accept", 0.9, 1.0, 20, 0.5, 0.95],
        ["reject", 0.0, 0.1, 2, 0.5, 1.0],
        ["reject", 0.8, 0.9, 2, 0.5, 0.5],
    ]
    x, y = np.array([0.05, 0.45, 0.95]), np.array([0.5, 0.9, 0.95])
    residuals = y - np.polyval(np.polyfit(x, y, 1), x)
    assert table["r2"][0] == pytest.approx(1 - residuals @ residuals / (3 * y.var()))
    assert np.isnan(table["r2"][3])


def test_the_top_k_percent_are_of_all_papers():
    scores = np.concatenate([np.linspace(0.99, 0.9, 8), [0.02, 0.03], np.full(90, 0.4)])
    labels = np.concatenate([np.ones(7), np.zeros(93)])
    table = top_k(labels, scores).query("k == 10")
    assert table[["predicted", "n", "coverage", "error"]].to_numpy().tolist() == [
        ["accept", 8, 1.0, 0.125],
        ["reject", 2, 2 / 92, 0.0],
    ]


def test_a_balanced_model_is_calibrated_once_moved_to_the_venues_rate():
    labels, scores = sample(np.random.default_rng(0), 20_000, 0.5, gap=1)
    weights = rate_weights(labels, 0.25)
    assert np.average(labels, weights=weights) == pytest.approx(0.25)
    assert calibration_error(reliability(labels, scores, weights)) > 0.15
    assert (
        calibration_error(reliability(labels, adjust_to_base_rate(scores, 0.5, 0.25), weights))
        < 0.01
    )


@pytest.mark.parametrize(("sampled", "rate"), [(0.3, None), (0.5, 0.3)])
def test_the_error_holds_as_often_as_stated_and_the_thresholds_decide_papers(sampled, rate):
    rng = np.random.default_rng(0)
    future, future_scores = sample(rng, 100_000, 0.3)
    violations, shares = 0, []
    for _ in range(200):
        thresholds = choose_thresholds(*sample(rng, 2000, sampled), 0.05, 0.9, rate)
        accepts, rejects = (threshold.is_reached_by(future_scores) for threshold in thresholds)
        assert not (accepts & rejects).any()
        wrong = (1 - future[accepts], future[rejects])
        violations += any(errors.mean() > 0.05 for errors in wrong if len(errors))
        shares.append((accepts | rejects).mean())
    assert violations <= 20 and np.mean(shares) > 0.4


def test_without_a_signal_nothing_is_decided():
    labels, scores = sample(np.random.default_rng(0), 2000, 0.3, gap=0.01)
    for threshold in choose_thresholds(labels, scores, 0.05, 0.95):
        assert (
            threshold.score is None
            and threshold.bound > 0.05
            and not threshold.is_reached_by(scores).any()
        )
