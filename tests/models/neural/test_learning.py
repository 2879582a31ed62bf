"""A tiny model must find a signal planted in text, on real DeepSpeed, in every way of training."""

import json

import numpy as np
import pandas as pd
import pytest

from neural_helpers import make_plan, papers
from peerscope import load_predictor
from peerscope.evaluation.metrics import plain_auc
from peerscope.models.neural.predictor import NeuralModel

pytestmark = [pytest.mark.ranks, pytest.mark.usefixtures("warm_ranks")]
QUICK = {"finetune__epochs": 4, "validation__share": 0.2, "launch__gradient_checkpointing": False}


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


def rated(count, seed=0, folder=None):
    """Return papers of two years with different scales, whose ratings show the planted word."""
    rows, rng = papers(count, seed, folder), np.random.default_rng(seed)
    is_later = rng.random(count) < 0.5
    return rows.assign(
        venue=np.where(is_later, "iclr2022", "iclr2021"),
        domain=rng.choice(["LLM", "CV"], count),
        mean_rating_final=(3 + 2 * rows["label"] + rng.normal(0, 0.3, count)) * (1 + is_later),
    )


def train(root, training, architecture="qwen3", **changes):
    plan, steps = make_plan(root, training, architecture, **QUICK | changes), []
    plan.train("finetune", steps.extend)
    checks = {step["step"]: step for step in steps if "validation_spearman" in step}
    return plan, NeuralModel.from_plan(plan, training), checks


def auc(model, rows):
    return plain_auc(rows["label"].to_numpy(float), model.predict(rows))


@pytest.mark.parametrize("zero", [0, 1, 2, 3])
@pytest.mark.parametrize("loss", ["label", "regression", "ranking"])
def test_each_loss_learns_with_each_zero_stage(tmp_path, loss, zero):
    ranks = 2 if zero == {"label": 1, "regression": 2, "ranking": 3}[loss] else 1
    changes = {"loss": loss, "launch__zero": zero, "launch__ranks": ranks}
    plan, model, checks = train(tmp_path, rated(155), **changes)
    assert json.loads((plan.weights.folder / "training.json").read_text())["zero"] == zero
    assert auc(model, rated(60, seed=1)) > 0.95
    assert len(checks) == 4 and max(checks) == plan.stages["finetune"].steps
    assert plan.validation.beats_chance and checks[plan.validation.step]["validation_auc"] > 0.95
    saved_scores = plan.predict_scores(plan.examples(plan.validation_rows))
    np.testing.assert_allclose(saved_scores, plan.validation.scores, atol=1e-3)


def test_an_encoder_learns_from_ratings_alone_and_is_calibrated_to_the_decisions(tmp_path):
    training = rated(1000)
    is_splendid = training["label"] == 1
    training["label"] *= training.index % 8 < 4  # Half of the well rated papers are rejected.
    changes = {"model": "random:bert", "head": "linear", "loss": "regression", "dropout": False}
    changes |= {"finetune__head_learning_rate": 0.01, "finetune__epochs": 2}
    plan, model, _ = train(tmp_path, training, **changes)
    assert [example.target > 0 for example in plan.stages["finetune"].examples] == list(
        is_splendid.drop(plan.validation_rows.index)
    )
    model.save(tmp_path / "saved")
    test = rated(60, seed=1)
    probabilities = load_predictor(tmp_path / "saved").predict(test)
    assert probabilities[test["label"] == 1].mean() == pytest.approx(0.5, abs=0.07)
    assert probabilities[test["label"] == 0].mean() < 0.07


@pytest.mark.parametrize(("ranks", "zero"), [(1, 2), (2, 3)])
def test_a_probe_predicts_at_once_and_is_kept_if_training_spoils_it(tmp_path, ranks, zero):
    changes = {"model": "random:bert", "head": "probe", "loss": "regression", "dropout": False}
    changes |= {"finetune__learning_rate": 1.0, "finetune__epochs": 0.1}
    changes |= {"launch__ranks": ranks, "launch__zero": zero}
    plan, model, checks = train(tmp_path, rated(501), **changes)
    model.save(tmp_path / "saved")
    assert checks[0]["validation_loss"] < 0.6 and plan.validation.step == 0
    assert auc(load_predictor(tmp_path / "saved"), rated(60, seed=1)) > 0.85  # It is frozen.


def test_ranking_has_the_same_losses_however_a_step_is_divided(tmp_path):
    changes = {"loss": "ranking", "finetune__epochs": 1}
    whole, *_ = train(tmp_path / "whole", rated(150), finetune__batch_size=16, **changes)
    changes |= {"launch__ranks": 2, "finetune__batch_size": 2}
    divided, *_ = train(tmp_path / "divided", rated(150), **changes)
    for metric in ("loss", "grad_norm"):
        expected, found = (
            pd.read_json(plan.stages["finetune"].job.metrics, lines=True)[metric]
            for plan in (whole, divided)
        )
        np.testing.assert_allclose(found, expected, rtol=1e-2)


def test_a_model_that_reads_one_paper_at_a_time_ranks_pairs(tmp_path):
    changes = {"loss": "ranking", "launch__zero": 3, "launch__gradient_checkpointing": True}
    changes |= {"finetune__epochs": 2, "finetune__examples_per_step": 4, "validation__share": 0.4}
    _, model, _ = train(tmp_path, rated(60, folder=tmp_path), "gemma3", **changes)
    assert auc(model, rated(30, seed=1, folder=tmp_path)) > 0.95


def test_the_best_checkpoint_is_kept_and_not_the_last(tmp_path):
    training = rated(150)
    training["is_validation"] = training.index < 40
    training.loc[:39, "label"] = 1 - training["label"]  # The more it learns, the worse it does.
    plan, model, checks = train(tmp_path, training, validation__checks=28)
    best = max(step["validation_auc"] for step in checks.values())
    assert checks[max(checks)]["validation_auc"] < 0.05 < 0.3 < best
    assert auc(model, plan.validation_rows) == pytest.approx(best, abs=0.01)
    assert model.card.details["best_step"] == plan.validation.step < max(checks)
    assert not plan.validation.beats_chance
