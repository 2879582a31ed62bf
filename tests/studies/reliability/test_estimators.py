"""The estimators, against textbook values, plain loops and the simulator's truth."""

from itertools import permutations

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from peerscope.studies.reliability.agreement import agreement
from peerscope.studies.reliability.decisions import DecidedPapers, area_outcomes
from peerscope.studies.reliability.resampling import to_estimate
from peerscope.studies.reliability.second_panel import SecondPanel
from reliability_helpers import (
    final_ratings,
    make_panels,
    simulate,
    simulated_panels,
    true_accepted_again,
    true_icc,
)


@pytest.fixture(scope="module", params=[2022, 2024], ids=["ten points", "four points"])
def reviewed_twice(request):
    return simulate(request.param, 5000), simulate(request.param, 5000, panel=1)


def test_alpha_is_that_of_krippendorffs_worked_example():
    units = [
        "111",
        "2232",
        "3333",
        "3333",
        "2222",
        "1234",
        "4444",
        "1121",
        "2222",
        "555",
        "11",
        "3",
    ]
    measures = agreement(make_panels([list(map(int, u)) for u in units], range(1, 6)), 0)
    assert measures["krippendorff_alpha"][0] == pytest.approx(0.849, abs=5e-4)
    assert measures["ordinal_alpha"][0] == pytest.approx(0.815, abs=5e-4)


def test_the_icc_is_that_of_shrout_and_fleisss_worked_example():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    icc = agreement(make_panels(ratings, range(1, 11)), 0)["icc"][0]
    assert icc == pytest.approx(0.166, abs=5e-4)


def test_a_step_is_a_place_on_the_scale_and_each_pair_counts_once():
    ratings = [[1, 3], [3, 5, 8], [6, 6], [6, 8, 10, 10]]
    measures = agreement(make_panels(ratings, (1, 3, 5, 6, 8, 10)), 0)
    pairs = np.array([pair for panel in ratings for pair in permutations(panel, 2)])
    assert measures["exact_agreement"][0] == pytest.approx(2 / 11)
    assert measures["within_one_step"][0] == pytest.approx(7 / 11)
    assert measures["reviewer_correlation"][0] == pytest.approx(np.corrcoef(pairs.T)[0, 1])


def test_the_icc_is_the_correlation_between_reviewers_of_different_panels(reviewed_twice):
    icc = agreement(simulated_panels(reviewed_twice[0]), 0)["icc"][0]
    assert icc == pytest.approx(true_icc(*reviewed_twice), abs=0.02)


def test_accepted_again_is_the_truth_and_the_published_simulation_is_above_it(reviewed_twice):
    first, truth = reviewed_twice[0], true_accepted_again(*reviewed_twice)
    second_panel = SecondPanel(DecidedPapers.from_panels(simulated_panels(first), 0))
    summary = {name: samples[0] for name, samples in second_panel.summary().items()}
    unalike = np.mean(
        [bool(a.accepted) != bool(b.accepted) for a, b in zip(*reviewed_twice, strict=True)]
    )
    assert summary["accepted_again"] == pytest.approx(truth, abs=0.035)  # Its own error is 0.012.
    assert summary["panels_disagree"] == pytest.approx(unalike, abs=0.02)
    assert summary["accepted_again_published"] > summary["accepted_again"] + 0.03 > truth
    gains = [samples["gain"][0] for samples in second_panel.by_size().values()]
    assert min(gains[:2]) > max(gains[3:]) and min(gains) > 0


def test_random_ratings_make_a_lottery_which_the_published_simulation_misses():
    rng = np.random.default_rng(0)
    ratings = rng.integers(1, 11, (4000, 3))
    accepted = ratings.mean(axis=1) + rng.normal(0, 0.3, 4000) > 6.5
    panels = make_panels(ratings.tolist(), range(1, 11), accepted.astype(float))
    summary = SecondPanel(DecidedPapers.from_panels(panels, 0)).summary()
    assert summary["accepted_again"][0] == pytest.approx(accepted.mean(), abs=0.02)
    assert summary["accepted_again_published"][0] > accepted.mean() + 0.2


def test_the_published_simulation_is_what_drawing_it_gives():
    panels, rng = simulated_panels(simulate(2022, 600)), np.random.default_rng(0)
    ratings = final_ratings(simulate(2022, 600))
    means = np.array([np.mean(panel) for panel in ratings])
    curve = LogisticRegression(C=1e4).fit(
        means[:, None], [bool(p.accepted) for p in simulate(2022, 600)]
    )
    residuals = [np.array(panel) - np.mean(panel) for panel in ratings]
    decisions = []
    for mean in means:
        pool = np.concatenate([residuals[i] for i in np.flatnonzero(abs(means - mean) < 1.001)])
        drawn = mean + rng.choice(pool, (400, 2, 3)).mean(axis=2)
        decisions.append(rng.random((400, 2)) < expit(curve.intercept_ + curve.coef_[0] * drawn))
    first, second = np.concatenate(decisions).T
    summary = SecondPanel(DecidedPapers.from_panels(panels, 0)).summary()
    assert summary["accepted_again_published"][0] == pytest.approx(second[first].mean(), abs=0.006)


def test_the_intervals_cover_the_truth():
    rng, covered = np.random.default_rng(0), 0

    def draw(papers):
        seen = rng.normal(5.5, 1, (papers, 1)) + rng.normal(0, 1.5, (papers, 3))
        return make_panels(seen.round().clip(1, 10).tolist(), range(1, 11))

    truth = agreement(draw(60_000), 0)["icc"][0]
    for _ in range(60):
        estimate = to_estimate(agreement(draw(200), 0)["icc"], 200)
        covered += estimate.low <= truth <= estimate.high
    assert 52 <= covered < 60


def test_an_area_stands_out_for_its_threshold_and_not_for_its_better_papers():
    rng = np.random.default_rng(0)
    area = np.repeat(["plain", "better papers", "favoured"], [3000, 600, 300])
    quality = rng.normal(5, 1, len(area)) + (area == "better papers")
    ratings = (quality[:, None] + rng.normal(0, 1, (len(area), 3))).round().clip(1, 10)
    opinion = ratings.mean(axis=1) + rng.logistic(0, 0.3, len(area))

    def compare(favour):
        accepted = (opinion + favour * (area == "favoured") > 6).astype(float)
        rows = area_outcomes(make_panels(ratings.tolist(), range(1, 11), accepted, area), 0)
        return {row["area"]: row for row in rows}

    fair, unfair = compare(0), compare(0.6)
    assert fair["better papers"]["acceptance_rate"] > 2 * fair["plain"]["acceptance_rate"]
    assert fair["plain"]["p_all_areas"] > 0.05 and unfair["plain"]["p_all_areas"] < 0.001
    assert fair["favoured"]["excess_low"] < 0 < unfair["favoured"]["excess_low"]
