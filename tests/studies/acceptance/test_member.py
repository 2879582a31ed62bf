"""A neural model joins `best` only if it helps, and never meets its training papers in a test."""

import numpy as np
import pytest

from neural_helpers import papers, recipe
from peerscope import AcceptanceConfig, load_predictor, load_recipe, study_acceptance, train_recipe
from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.evaluation.metrics import plain_auc
from peerscope.models.blend import CAN_WEIGH, Member, with_member
from peerscope.models.neural.predictor import NeuralModel
from peerscope.models.stack import Stack
from peerscope.studies.acceptance import config

pytestmark = [pytest.mark.ranks, pytest.mark.usefixtures("warm_ranks")]


@pytest.fixture(autouse=True)
def on_the_cpu_without_embeddings(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(config, "can_embed", lambda: False)


def with_hint(count, seed):
    rows = papers(count, seed).assign(**{CAN_WEIGH: True})
    return rows.assign(hint=rows["label"] + np.random.default_rng(seed).normal(0, 1.5, count))


def test_a_member_joins_only_if_it_helps_and_is_saved_with_the_stack(tmp_path):
    settings = recipe(finetune__epochs=4)
    NeuralModel(settings, settings.launch, tmp_path).fit(papers(150)).save(tmp_path / "member")
    member, training, test = Member(tmp_path / "member"), with_hint(200, 1), with_hint(100, 2)
    stack = Stack("stack", ["hint"]).fit(training)
    blend = with_member(stack, member, training)
    blend.save(tmp_path / "blend")
    loaded, labels = load_predictor(tmp_path / "blend"), test["label"].to_numpy(float)
    np.testing.assert_allclose(loaded.predict(test), blend.predict(test))
    assert (
        plain_auc(labels, stack.predict(test)) < 0.8 < 0.95 < plain_auc(labels, blend.predict(test))
    )
    assert loaded.card.inputs == ("hint", "title_abstract_intro")
    assert len(loaded.card.training_ids) == 350 and len(loaded.explanation()["members"]) == 2

    unrelated = training["title_abstract_intro"].iloc[np.arange(200) // 2].to_numpy()
    assert with_member(stack, member, training.assign(title_abstract_intro=unrelated)) is stack
    with pytest.raises(NotEnoughDataError, match="trained on all but 8 of the training papers"):
        with_member(stack, member, training.assign(**{CAN_WEIGH: training.index < 8}))


def test_no_paper_that_the_member_has_seen_is_tested(corpus, add_papers, tmp_path):
    add_papers(2021, 120), add_papers(2022, 30)
    changes = {"data.train": "iclr2021", "data.sample": 0, "pretrain.epochs": 0}
    trained = train_recipe(corpus, load_recipe("tiny", changes | {"validation.share": 0.4}))
    trained.predictor.save(tmp_path / "member")
    options = {"model": "best", "member": str(tmp_path / "member")}

    folds = study_acceptance(corpus, AcceptanceConfig(train="iclr2021", **options))
    assert set(folds.predictions.frame["paper_id"]) == set(trained.splits[0].test)
    assert "member_gain" in folds.metrics and "The member" in " ".join(folds.notes)
    swapped = AcceptanceConfig(train="iclr2022", test="iclr2021", **options)
    result = study_acceptance(corpus, swapped)
    assert set(result.predictions.frame["paper_id"]) == set(trained.splits[0].test)
    assert sum(result.dropped.counts()["the member was trained on it"].values()) == 96

    with pytest.raises(InputError, match="reads more than the abstract"):
        study_acceptance(corpus, AcceptanceConfig(input="abstract", **options))
    with pytest.raises(ValueError, match="--member goes with --model best"):
        AcceptanceConfig(member=options["member"])
