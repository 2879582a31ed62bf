import numpy as np
import pandas as pd
import pytest
from scipy import stats

from causal_simulation import recovery
from peerscope.core.errors import NotEnoughDataError
from peerscope.models.causal.discovery import area_diversity
from peerscope.models.causal.effects import doubly_robust_effect, ols_effect
from peerscope.models.causal.independence import TESTS, IndependenceTester, discretise
from rebuttal_helpers import confounded, effects_covered, false_positives, reference_kci


@pytest.mark.parametrize("given", [None, "z"])
@pytest.mark.parametrize(("rows", "seed", "strength"), [(150, 0, 0), (400, 1, 0.1), (400, 2, 0.4)])
def test_low_rank_kci_agrees_with_causal_learn(given, rows, seed, strength):
    table = confounded(rows, seed, strength)
    p, statistic = reference_kci(table, given)
    ours = IndependenceTester(table, given).test("kci", "x", "y")
    assert ours.statistic == pytest.approx(statistic, rel=0.05)
    assert ours.p == pytest.approx(p, abs=0.05)


@pytest.mark.parametrize(("test", "power"), [("chi_square", 1), ("g_square", 0)])
def test_without_clusters_the_tables_tests_are_scipys(test, power):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (600, 2)), columns=["x", "y"])
    expected = stats.chi2_contingency(pd.crosstab(table["x"], table["y"]), lambda_=power)
    result = IndependenceTester(table).test(test, "x", "y")
    assert (result.statistic, result.p) == pytest.approx((expected.statistic, expected.pvalue))


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.long
def test_false_positives_are_near_five_percent_among_clustered_rows(given):
    shares = false_positives(200, given=given)
    assert len(shares) == 5 - given and shares.between(0.01, 0.095).all(), shares


@pytest.mark.parametrize("given", [None, "z"])
def test_only_rows_of_one_stratum_are_compared(given):
    rng = np.random.default_rng(0)
    year, z, x, y = rng.integers(0, 3, 1500), rng.integers(0, 2, 1500), *rng.normal(size=(2, 1500))
    table = pd.DataFrame({"x": x + year, "y": y + year, "z": z, "real": y + x / 2})
    pooled = IndependenceTester(table, given)
    tester = IndependenceTester(table, given, strata=2 * year + z if given else year)
    for test in set(TESTS) - ({"hsic"} if given else set()):
        assert pooled.test(test, "x", "y").p < 1e-6 and tester.test(test, "x", "y").p > 0.01
        assert tester.test(test, "x", "real").p < 1e-3


def test_ignoring_the_clusters_would_find_far_too_much():
    assert (false_positives(100, clustered=False) > 0.1).all()


def test_each_test_finds_a_dependence_that_has_no_correlation_and_one_on_a_category():
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    table = pd.DataFrame({"x": x, "y": x**2 + rng.normal(size=600), "still": 1.0})
    tester = IndependenceTester(table.assign(kind=np.where(abs(x) > 1, "far", "near")))
    for test in TESTS:
        assert tester.test(test, "x", "y").p < 1e-3 and tester.test(test, "kind", "y").p < 1e-3
        assert tester.test(test, "x", "still") is None


def test_a_rare_level_joins_its_neighbour():
    values = np.array([-2.0] * 3 + [0] * 700 + [1] * 200 + [2] * 97)
    assert np.bincount(discretise(values, ordered=True)).tolist() == [703, 200, 97]


@pytest.mark.long
def test_intervals_cover_the_simulators_true_effects():
    covered = pd.DataFrame(effects_covered(seed, 300) for seed in range(100)).sum()
    assert (covered >= 90).all(), covered


def test_only_the_comparison_within_papers_escapes_a_hidden_quality():
    rng, papers = np.random.default_rng(0), np.repeat(np.arange(2000), 4)
    quality = rng.random(2000)[papers]
    treated = (rng.random(8000) < quality).astype(float)
    rose, covariates = (rng.random(8000) < 0.6 * quality).astype(float), rng.normal(size=(8000, 2))
    adjusted = doubly_robust_effect(rose, treated, covariates, papers, 0)
    within = ols_effect(rose, treated, covariates, papers, within=True)
    assert adjusted.effect.low > 0.15 and within.low < 0 < within.high
    assert adjusted.bound[0] < adjusted.effect.value < adjusted.bound[1]


def test_without_overlap_there_is_no_estimate():
    covariates = np.random.default_rng(0).normal(size=(2000, 1))
    rose, treated = (np.arange(2000) % 2).astype(float), (covariates[:, 0] > 0).astype(float)
    with pytest.raises(NotEnoughDataError, match="no overlap"):
        doubly_robust_effect(rose, treated, covariates, np.arange(2000), 0)


@pytest.mark.long
def test_supervision_recovers_the_concepts_and_the_graph_and_its_lack_does_not():
    supervised, alone = (recovery(100, supervised=flag) for flag in (True, False))
    assert supervised.correlation > 0.9 and supervised.f1 >= 0.8
    assert alone.correlation < 0.85 and alone.f1 < 0.6


@pytest.mark.parametrize("directions", [0, 1, 3])
def test_the_areas_check_counts_the_directions_in_which_they_differ(directions):
    rng = np.random.default_rng(1)
    areas, shifts = rng.integers(8, size=3000), rng.normal(size=(8, directions))
    concepts = rng.normal(size=(3000, 3)) + (shifts @ rng.normal(size=(directions, 3)))[areas]
    assert area_diversity(pd.DataFrame(concepts), pd.Series(areas).astype(str))[1] == directions
