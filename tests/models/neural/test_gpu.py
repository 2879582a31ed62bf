import gc
import json
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
import torch
import transformers

from neural_helpers import losses, make_plan, papers
from peerscope.evaluation.metrics import plain_auc
from peerscope.models.neural.machine import find_gpus
from peerscope.models.neural.memory import estimate_cost
from peerscope.models.neural.network import Classifier
from sizing import plan_preset, write_config

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]
NO_FLASH = pytest.mark.skipif(not find_spec("flash_attn"), reason="flash-attn is not installed")
ONE_GPU = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="fewer than two GPUs")


def train_plan(root, training, *architecture, **changes):
    plan = make_plan(root, training, *architecture, **{"launch__ranks": 1} | changes)
    for stage in plan.stages:
        plan.train(stage)
    assert json.loads((plan.weights.folder / "training.json").read_text())["device"] == "cuda"
    return plan


@pytest.mark.parametrize(
    ("architecture", "changes"),
    [
        ("qwen3", {"pretrain__epochs": 1}),
        ("qwen3", {"launch__zero": 3, "launch__offload": "all"}),
        ("qwen3", {"launch__offload": "optimizer", "lora__rank": 8}),
        pytest.param("qwen3", {"launch__attention": "flash_attention_2"}, marks=NO_FLASH),
        ("qwen2.5-vl", {"launch__zero": 3}),
        ("gemma3", {"launch__zero": 3}),
    ],
)
def test_a_planted_signal_is_learned_in_bf16(tmp_path, architecture, changes):
    folder = None if architecture == "qwen3" else tmp_path
    changes = changes | {"precision": "bf16", "finetune__epochs": 6}
    plan, test = (
        train_plan(tmp_path, papers(150, 0, folder), architecture, **changes),
        papers(60, 1, folder),
    )
    probabilities = plan.predict_proba(plan.examples(test))[:, 1]
    assert plain_auc(test["label"].to_numpy(float), probabilities) > 0.9


@ONE_GPU
def test_two_gpus_follow_one(tmp_path):
    one_gpu = train_plan(tmp_path, papers(64))
    two_gpus = train_plan(tmp_path, papers(64), launch__ranks=2, launch__zero=3)
    np.testing.assert_allclose(
        *(losses(plan.stages["finetune"]) for plan in (one_gpu, two_gpus)), atol=2e-3
    )


def test_every_gpu_computes_and_reports_its_free_memory():
    gpus = find_gpus()
    assert len(gpus) == torch.cuda.device_count()
    for index, gpu in enumerate(gpus):
        assert 0 < gpu.free_bytes < torch.cuda.get_device_properties(index).total_memory


@pytest.mark.parametrize("attention", ["sdpa", pytest.param("flash_attention_2", marks=NO_FLASH)])
def test_a_text_in_a_packed_row_scores_as_it_does_alone(tmp_path, attention):
    plan = make_plan(tmp_path, rows := papers(4))
    network = Classifier(plan.collator, plan.settings, torch.bfloat16, attention).cuda().eval()

    def logits(examples):
        batch = plan.collator(examples)
        tensors = {name: batch[name].cuda() for name in ("input_ids", "position_ids")}
        return network(lengths=batch["lengths"], **tensors)

    examples = plan.examples(rows)
    alone = torch.cat([logits([example]) for example in examples])
    for trains in (False, True):  # Prediction has a kernel of its own.
        network.train(trains)
        torch.testing.assert_close(logits(examples), alone, atol=5e-3, rtol=0)


def save_qwen(folder, layers):
    """Save Qwen3-4B with random weights. Its 36 layers take 8 GB, and four take 1.6 GB."""
    model = write_config(folder, num_hidden_layers=layers)
    config = transformers.AutoConfig.from_pretrained(model)
    with torch.device("cuda"):
        transformers.AutoModelForCausalLM.from_config(config, dtype="bfloat16").save_pretrained(
            model
        )
    gc.collect()
    torch.cuda.empty_cache()
    return model


@pytest.mark.parametrize(
    ("preset", "layers", "name", "changes"),
    [
        ("qwen3-4b-lora", 36, "finetune", {}),
        ("qwen3-4b-lora", 36, "finetune", {"max_tokens": 12_288, "finetune.batch_size": 1}),
        ("qwen3-4b", 4, "finetune", {"launch.zero": 2, "max_tokens": 2048}),
        ("qwen3-4b", 4, "finetune", {"launch.offload": "all"}),
        ("qwen3-4b", 4, "pretrain", {"launch.offload": "optimizer"}),
        pytest.param("qwen3-4b", 4, "pretrain", {"launch.ranks": 2}, marks=ONE_GPU),
    ],
)
def test_the_estimate_covers_the_measured_memory(tmp_path, preset, layers, name, changes):
    stages = {"pretrain.epochs": 0, "finetune.epochs": 0, f"{name}.epochs": 1}
    plan = plan_preset(preset, save_qwen(tmp_path, layers), tmp_path, stages | changes)
    stage, steps = plan.stages[name], []
    three_steps = 3 * stage.job.stage_settings.global_batch_size(plan.launch.devices)
    plan.stages[name] = replace(stage, examples=stage.examples[:three_steps])
    plan.train(name, steps.extend)
    measured = max(step["memory_gb"] for step in steps)
    estimate = estimate_cost(plan, plan.stages[name]).device_gb
    print(
        f"{preset} with {layers} layers, {name}, {changes}: {measured:.1f} GB measured, {estimate} "
        f"GB estimated; {steps[-1]['tokens_per_second']:,.0f} tokens/s in the last step"
    )
    assert measured < estimate < 1.5 * measured + 1
