"""Estimate a training stage's tokens, steps and memory for each device, before it runs."""

from dataclasses import dataclass

from peerscope.models.neural.architecture import Family
from peerscope.models.neural.hardware import get_dtype
from peerscope.models.neural.job import BUCKET_SIZE
from peerscope.models.neural.network import set_trainable
from peerscope.models.neural.plan import TrainingPlan, TrainingStage

_RUNTIME_GB = 1.0
_EXAMPLES_MEASURED = 8
_LOGITS_AT_ONCE = 4096 * 32_768
"""trl computes the loss of pre-training in chunks of this many logits."""


@dataclass(frozen=True)
class StageCost:
    """A `StageCost` is one row of a dry run, for the stage that `work` names.

    `examples` counts papers, or blocks in pre-training, and `truncated` those cut short. `tokens`
    is for one epoch, with image tokens estimated from a few papers. `offloaded_gb` is the host
    memory for each rank.
    """

    work: str
    examples: int
    tokens: int
    truncated: int
    epochs: float
    examples_per_step: int
    steps: int
    parameters: int
    trained_parameters: int
    device_gb: float
    offloaded_gb: float


def estimate_cost(plan: TrainingPlan, stage: TrainingStage) -> StageCost:
    job, collator = stage.job, plan.collator
    meta_model = collator.architecture.meta_model()
    set_trainable(meta_model, collator.architecture.family, plan.settings)
    trained = sum(p.numel() for p in meta_model.parameters() if p.requires_grad)
    image_tokens = [collator.count_image_tokens(e) for e in stage.examples[:_EXAMPLES_MEASURED]]
    lengths = [len(example.tokens) for example in stage.examples]
    batch_size = job.micro_batch_size
    if job.stage != "pretrain":
        batch_size = collator.max_batch_size(batch_size)
    on_device, offloaded = _model_state_bytes(plan, trained)
    on_device += _activation_bytes(plan, batch_size * (max(lengths) + max(image_tokens)), job.stage)
    return StageCost(
        job.stage,
        len(lengths),
        sum(lengths) + len(lengths) * sum(image_tokens) // len(image_tokens),
        sum(bool(example.truncated_tokens) for example in stage.examples),
        job.stage_settings.epochs,
        job.stage_settings.global_batch_size(job.launch.devices),
        stage.steps,
        plan.parameters,
        trained,
        round(_RUNTIME_GB + on_device / 1e9, 1),
        round(offloaded / 1e9, 1),
    )


def _model_state_bytes(plan: TrainingPlan, trained: int) -> tuple[float, float]:
    """Return the bytes on a device and offloaded. Each ZeRO stage shards one more state."""
    launch, width = plan.launch, get_dtype(plan.settings.precision).itemsize
    shards = [launch.devices if launch.zero >= stage else 1 for stage in (1, 2, 3)]
    # The optimizer holds, in float32, the weights, Adam's two moments and a step's gradient.
    optimizer = 16 * trained / shards[0]
    gradients = width * trained / shards[1]
    weights = width * plan.parameters / shards[2]
    offloaded = {"none": 0, "optimizer": optimizer, "all": optimizer + gradients + weights}
    off_device = offloaded[launch.offload]
    buckets = 3 * width * min(BUCKET_SIZE, plan.parameters)
    return optimizer + gradients + weights + buckets - off_device, off_device


def _activation_bytes(plan: TrainingPlan, tokens: int, stage_name: str) -> float:
    """Return the activations' bytes. A checkpointed layer keeps only its input until it runs."""
    architecture, width = plan.collator.architecture, get_dtype(plan.settings.precision).itemsize
    config = architecture.config.get_text_config()
    hidden, layers = config.hidden_size, config.num_hidden_layers
    if architecture.family == Family.IMAGE:
        side = min(config.image_size, 224) // config.patch_size
        tokens = 2 * plan.settings.finetune.batch_size * side**2
    inner = getattr(config, "intermediate_size", None) or 4 * hidden
    layer = tokens * width * (12 * hidden + 4 * inner)
    logits = 8 * min(tokens * config.vocab_size, _LOGITS_AT_ONCE) if stage_name == "pretrain" else 0
    if plan.launch.gradient_checkpointing:
        return float(layers * tokens * width * hidden + 2 * layer + logits)
    return float((layers + 1) * layer + logits)
