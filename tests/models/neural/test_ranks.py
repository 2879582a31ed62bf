"""Real DeepSpeed on real ranks: on the CPU where there is no GPU, or too few."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import torch
import transformers

from helpers import REPOSITORY, write
from neural_helpers import losses, make_plan, papers, recipe
from peerscope import load_predictor
from peerscope.core.errors import TrainingError
from peerscope.evaluation.metrics import plain_auc
from peerscope.models.neural.examples import ExampleFile, shuffled_order
from peerscope.models.neural.launch import free_port, run_ranks
from peerscope.models.neural.losses import decoupled_label_loss
from peerscope.models.neural.memory import Estimator
from peerscope.models.neural.network import Classifier
from peerscope.models.neural.predictor import NeuralModel

pytestmark = pytest.mark.ranks
TRAINING = papers(150)
BOTH_STAGES = {"pretrain__epochs": 2, "pretrain__block": 64, "finetune__epochs": 6}
BOTH_STAGES |= {"validation__share": 0.15, "validation__checks": 6}


@pytest.fixture(scope="module", autouse=True)
def on_the_cpu():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        yield


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, on_the_cpu):
    """Train both stages on one rank, with ZeRO-2."""
    plan = make_plan(tmp_path_factory.mktemp("unbroken"), TRAINING, **BOTH_STAGES)
    for stage in plan.stages:
        plan.train(stage)
    return plan


def auc(model, rows):
    return plain_auc(rows["label"].to_numpy(float), model.predict(rows))


def read_metadata(plan):
    return json.loads((plan.weights.folder / "training.json").read_text())


def find_processes(folder):
    named = (p for p in psutil.process_iter(["cmdline"]) if p.pid != os.getpid())
    return [p for p in named if str(folder) in " ".join(p.info["cmdline"] or ())]


def find_rank(folder, number):
    [rank] = (p for p in find_processes(folder) if p.environ().get("RANK") == str(number))
    return rank


def test_a_signal_in_the_text_is_learned_and_a_saved_model_predicts_the_same(unbroken, tmp_path):
    model, test = NeuralModel.from_plan(unbroken, TRAINING), papers(60, seed=1)
    assert auc(model, test) > 0.95
    model.save(tmp_path / "saved")
    (tmp_path / "saved").rename(tmp_path / "moved")
    np.testing.assert_array_equal(
        load_predictor(tmp_path / "moved").predict(test), model.predict(test)
    )
    assert {path.suffix for path in (tmp_path / "moved").iterdir()} == {".json", ".safetensors"}
    assert len(model.card.pretraining_ids) == 24
    assert set(model.card.pretraining_ids) < set(model.card.training_ids)


def test_the_first_losses_are_those_of_the_first_examples(unbroken):
    blocks, tuning = (unbroken.stages[stage] for stage in ("pretrain", "finetune"))
    plain = transformers.AutoModelForCausalLM.from_pretrained(unbroken.base.folder)
    rows = [
        torch.tensor(blocks.examples[index].tokens)[None].long()
        for index in shuffled_order(len(blocks.examples), 1, 4, 0)
    ]
    block_losses = [plain(row, labels=row).loss.item() for row in rows]
    expected = np.average(block_losses, weights=[row.numel() - 1 for row in rows])
    assert losses(blocks)[0] == pytest.approx(expected, abs=1e-4)
    assert losses(blocks)[-1] < losses(blocks)[0] - 0.3

    collator = type(unbroken.collator)(blocks.job.output, unbroken.settings)
    network = Classifier(collator, unbroken.settings, torch.float32)
    first_step = shuffled_order(len(tuning.examples), 1, 16, 0)
    inputs = collator([tuning.examples[index] for index in first_step])
    labels = torch.tensor([tuning.examples[index].label for index in first_step])
    expected = decoupled_label_loss(network(**inputs), torch.tensor(network.classes), labels)
    assert losses(tuning)[0] == pytest.approx(expected.item(), abs=1e-4)


def test_two_ranks_follow_one_though_a_rank_is_killed_and_the_run_resumed(unbroken, tmp_path):
    changes = {"launch__ranks": 2, "launch__zero": 3, "finetune__batch_size": 2}
    plan = make_plan(tmp_path, TRAINING, **BOTH_STAGES, **changes)
    plan.train("pretrain")
    killed = []

    def kill(steps):
        if steps[-1]["step"] > 12 and not killed:
            killed.append(find_rank(tmp_path, 1))
            killed[0].kill()

    with pytest.raises(TrainingError, match=r"Rank 1 was ended by SIGKILL.*resumes from step"):
        plan.train("finetune", kill)
    assert not find_processes(tmp_path)
    job = plan.stages["finetune"].job
    step, checkpoint = job.last_checkpoint()
    kept = job.metrics.read_text().splitlines()[:step]
    write(checkpoint.with_name("checkpoint-999") / "trainer_state.json", "{")  # Half written.
    reported = []
    plan.train("finetune", reported.extend)
    assert step >= 10 and job.metrics.read_text().splitlines()[:step] == kept
    assert [entry["step"] for entry in reported] == list(
        range(1, plan.stages["finetune"].steps + 1)
    )
    assert (read_metadata(plan)["ranks"], read_metadata(plan)["zero"]) == (2, 3)
    for name, stage in plan.stages.items():
        np.testing.assert_allclose(losses(stage), losses(unbroken.stages[name]), atol=2e-3)
    assert plan.validation.step == unbroken.validation.step
    test = papers(9, seed=1)
    expected = NeuralModel.from_plan(unbroken, TRAINING).predict(test)
    np.testing.assert_allclose(plan.predict_proba(plan.examples(test))[:, 1], expected, atol=2e-3)
    assert not job.checkpoints.exists() and not job.examples.exists()


def test_two_nodes_follow_one_rank_and_reuse_its_pretraining(unbroken, tmp_path):
    twice = ["bash", "-c", '"$@" & "$@" && wait $!', "twice"]
    nodes = {
        "launch__nodes": 2,
        "launch__starter": twice,
        "launch__rendezvous": f"127.0.0.1:{free_port()}",
    }
    root = unbroken.base.folder.parent
    plan = make_plan(root, TRAINING, **BOTH_STAGES, **nodes, launch__gradient_checkpointing=False)
    assert plan.stages["pretrain"].job.output.exists()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
        plan.train("finetune")
    assert (read_metadata(plan)["ranks"], read_metadata(plan)["zero"]) == (2, 2)
    expected = losses(unbroken.stages["finetune"])
    np.testing.assert_allclose(losses(plan.stages["finetune"]), expected, atol=2e-3)


@pytest.mark.parametrize(
    ("architecture", "changes"),
    [
        ("qwen2.5-vl", {"launch__ranks": 2, "launch__zero": 3}),
        ("gemma3", {"launch__ranks": 2, "launch__zero": 3, "lora__rank": 8, "precision": "bf16"}),
        ("dinov2", {"launch__zero": 0}),
    ],
)
@pytest.mark.usefixtures("warm_ranks")
def test_a_signal_planted_only_in_the_figures_is_learned(tmp_path, architecture, changes):
    settings = recipe(architecture, finetune__epochs=2, finetune__examples_per_step=4, **changes)
    model = NeuralModel(settings, settings.launch, tmp_path).fit(papers(40, folder=tmp_path))
    test = papers(40, seed=1, folder=tmp_path)
    assert auc(model, test) > 0.95
    swapped = test.assign(first_figures=list(test["first_figures"][::-1]))
    assert auc(model, swapped) < 0.05


@pytest.mark.parametrize(
    "changes",
    [
        {"launch__zero": 3, "launch__offload": "all", "head": "linear", "launch__ranks": 2},
        {"launch__offload": "optimizer", "precision": "bf16", "lora__rank": 8, **BOTH_STAGES},
    ],
    ids=["a head with all offloaded", "LoRA in both stages with the optimizer offloaded"],
)
@pytest.mark.usefixtures("warm_ranks")
def test_other_ways_to_train_learn_the_signal(tmp_path, changes):
    settings = recipe(**{"finetune__epochs": 6} | changes)
    NeuralModel(settings, settings.launch, tmp_path).fit(TRAINING).save(tmp_path / "saved")
    assert auc(load_predictor(tmp_path / "saved"), papers(60, seed=1)) > 0.9


@pytest.mark.parametrize(("zero", "stage"), [(2, "finetune"), (3, "pretrain")])
@pytest.mark.usefixtures("warm_ranks")
def test_one_checkpoint_of_the_trained_weights_is_kept_and_resumes(tmp_path, zero, stage):
    changes = {"lora__rank": 8, "launch__zero": zero, "precision": "bf16"}
    changes |= {"pretrain__block": 64, f"{stage}__epochs": 3, f"{stage}__checkpoint_steps": 2}
    plan = make_plan(tmp_path, papers(48), **changes)
    job = plan.stages[stage].job
    ExampleFile.write(job.examples, plan.stages[stage].examples)
    run_ranks(job, lambda steps: None)
    [checkpoint], unbroken = job.checkpoints.glob("checkpoint-*"), losses(plan.stages[stage])
    assert 2 < job.last_checkpoint()[0] < len(unbroken)
    size = sum(file.stat().st_size for file in checkpoint.glob("global_step*/*"))
    estimate = Estimator(plan, plan.settings, plan.launch).checkpoint_bytes
    assert estimate < size < estimate + 60_000 < estimate + 2 * plan.parameters / 3
    adapter = job.output / "peerscope_adapter/adapter_model.safetensors"
    trained = adapter.read_bytes()
    shutil.rmtree(job.output)
    plan.train(stage)
    assert losses(plan.stages[stage]) == unbroken and adapter.read_bytes() == trained


def test_a_rank_fails_the_run_with_its_own_error(tmp_path):
    rows = papers(4, folder=tmp_path)
    plan = make_plan(
        tmp_path, rows, "dinov2", launch__ranks=2, finetune__examples_per_step=2, finetune__epochs=1
    )
    second = shuffled_order(4, 1, 2, 0)[1]
    write(tmp_path / rows["first_figures"][second][0], "no picture")
    with pytest.raises(TrainingError, match=r"Fine-tuning failed. Rank 1: The picture .* can't be"):
        plan.train("finetune")
    assert not find_processes(tmp_path)


@pytest.mark.usefixtures("warm_ranks")
def test_out_of_memory_says_what_to_change(tmp_path, monkeypatch):
    monkeypatch.setenv("PEERSCOPE_SKIP_CHECKS", "1")
    plan = make_plan(tmp_path, papers(4), lora__rank=10**13, launch__gradient_checkpointing=False)
    with pytest.raises(TrainingError) as error:
        plan.train("finetune")
    assert "It ran out of memory. Try, in this order: --set finetune.batch_size=1; " in str(
        error.value
    )
    assert "--set launch.gradient_checkpointing=true; --zero 3" in str(error.value)


def test_no_rank_outlives_a_killed_parent(tmp_path):
    script = (
        "import pathlib, sys; from neural_helpers import make_plan, papers; "
        "make_plan(pathlib.Path(sys.argv[1]), papers(16), finetune__epochs=1e5).train('finetune')"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, tmp_path], cwd=REPOSITORY / "tests/support"
    ) as parent:
        while not any(path.stat().st_size for path in tmp_path.glob("*/metrics.jsonl")):
            assert parent.poll() is None
            time.sleep(0.2)
        others = [process for process in find_processes(tmp_path) if process.pid != parent.pid]
        parent.send_signal(signal.SIGKILL)
    psutil.wait_procs(others, timeout=60, callback=None)
    assert len(others) == 2 and not find_processes(tmp_path)
