import numpy as np
import pytest

from neural_helpers import make_plan, papers, recipe
from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.models.neural.examples import pooled_order
from peerscope.models.neural.validation import Validation, is_validation


def test_the_validation_set_is_stratified_capped_and_keeps_resubmissions_together():
    training = papers(2000).assign(group=np.arange(2000) % 1000)
    held_out = training[is_validation(training, recipe(validation__share=0.1))]
    assert (len(held_out), held_out["label"].sum(), held_out["group"].nunique()) == (200, 100, 100)
    capped = recipe(validation__share=0.1, validation__max_examples=50)
    assert is_validation(training, capped).sum() == 50
    assert not is_validation(training[:150], capped).any()


def test_no_validation_paper_is_trained_on(tmp_path):
    stage = make_plan(tmp_path, papers(100), validation__share=0.25).stages["finetune"]
    trained, held_out = ({e.key() for e in x} for x in (stage.examples, stage.validation_examples))
    assert (len(trained), len(held_out), trained & held_out) == (75, 25, set())


def test_ratings_are_standardised_and_paired_within_a_year(tmp_path):
    training = papers(100).assign(venue=["iclr2021"] * 50 + ["iclr2027"] * 50, domain="LLM")
    training["mean_rating_final"] = np.where(training.index < 50, 6, 2) + training["label"]
    stage = make_plan(tmp_path, training, loss="ranking", validation__share=0.2).stages["finetune"]
    assert {(e.label, round(e.target), e.pool) for e in stage.examples} == {
        (label, 2 * label - 1, pool) for label in (0, 1) for pool in (0, 1)
    }


def test_a_step_of_ranking_keeps_to_one_pool_and_an_epoch_has_every_example():
    pools = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [16, 8, 39]))
    epochs = pooled_order(pools, 16, 8, seed=0).reshape(2, 8, 8)
    for steps in epochs:
        assert set(steps.ravel()) == set(range(63))
        assert sum(len(set(pools[step])) > 1 for step in steps) == 1  # The last is filled up.
    assert {frozenset(step) for step in epochs[0]} != {frozenset(step) for step in epochs[1]}


def test_the_best_of_several_random_checkpoints_seldom_beats_chance():
    rng = np.random.default_rng(0)
    correlations = np.corrcoef(rng.normal(size=(2001, 200)))[0, 1:].reshape(500, 4).max(1)
    results = [Validation(step=1, spearman=r, scores=[0] * 200, checks=4) for r in correlations]
    assert 0.02 < np.mean([result.beats_chance for result in results]) < 0.08


def test_a_loss_that_cannot_work_is_refused_before_training(tmp_path):
    with pytest.raises(NotEnoughDataError, match=r"needs 20 validation papers.*set loss = label"):
        make_plan(tmp_path, papers(60), loss="regression", validation__share=0.1)
    with pytest.raises(InputError, match="a step has only one"):
        make_plan(tmp_path, papers(60), loss="ranking", finetune__examples_per_step=1)
