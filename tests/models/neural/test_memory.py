"""The estimate is held against the tensors that Qwen3-4B's layers make on the meta device."""

import pytest

from peerscope.models.neural.memory import Estimator, estimate_cost
from sizing import plan_preset, trace_activations, write_config

BODY = {"max_tokens": 12_288, "finetune.batch_size": 1, "loss": "regression"}


@pytest.mark.parametrize(
    ("changes", "stage"),
    [
        ({}, "finetune"),
        (BODY | {"lora.rank": 0, "launch.zero": 3}, "finetune"),
        ({"launch.gradient_checkpointing": False, "frozen_layers": 1}, "finetune"),
        (BODY, "predict"),
    ],
)
def test_the_estimate_of_activations_is_a_little_above_their_peak(tmp_path, changes, stage):
    model = write_config(tmp_path, num_hidden_layers=6)
    plan = plan_preset("qwen3-4b-lora", model, tmp_path, changes)
    estimator = Estimator(plan, plan.settings, plan.launch)
    peak, trained = trace_activations(plan, trains=stage != "predict")
    assert 1.0 < estimator.activation_bytes(stage) / peak < 1.5
    assert estimator.trained_parameters == trained


@pytest.mark.parametrize(
    ("preset", "layers", "stage", "changes", "measured_gb"),
    [
        ("qwen3-4b-lora", 36, "finetune", {}, 13.5),
        ("qwen3-4b", 4, "finetune", {"launch.zero": 2, "max_tokens": 2048}, 23.7),
        ("qwen3-4b", 4, "finetune", {"launch.offload": "all"}, 13.3),
        ("qwen3-4b", 4, "pretrain", {"launch.offload": "optimizer"}, 7.7),
    ],
)
def test_the_estimate_covers_what_an_h100_took(
    tmp_path, preset, layers, stage, changes, measured_gb
):
    plan = plan_preset(preset, write_config(tmp_path, num_hidden_layers=layers), tmp_path, changes)
    assert measured_gb < estimate_cost(plan, plan.stages[stage]).device_gb < 1.5 * measured_gb + 1


def test_the_starting_preset_leaves_room_on_a_card_of_24_gb_even_with_whole_papers(tmp_path):
    model = write_config(tmp_path)
    for changes in ({}, BODY):
        plan = plan_preset("qwen3-4b-lora", model, tmp_path, changes)
        cost = estimate_cost(plan, plan.stages["finetune"])
        assert (cost.parameters, cost.trained_parameters) == (4_022_468_096, 33_030_144)
        assert cost.device_gb < 18 and cost.host_gb < 12 and cost.disk_gb < 10
