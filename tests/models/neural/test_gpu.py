import json
from importlib.util import find_spec

import numpy as np
import pytest
import torch

from neural_helpers import losses, make_plan, papers
from peerscope.evaluation.metrics import plain_auc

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
    assert plain_auc(test["label"].to_numpy(float), plan.predict(plan.examples(test))) > 0.9


@ONE_GPU
def test_two_gpus_follow_one(tmp_path):
    one_gpu = train_plan(tmp_path, papers(64))
    two_gpus = train_plan(tmp_path, papers(64), launch__ranks=2, launch__zero=3)
    np.testing.assert_allclose(
        *(losses(plan.stages["finetune"]) for plan in (one_gpu, two_gpus)), atol=2e-3
    )
