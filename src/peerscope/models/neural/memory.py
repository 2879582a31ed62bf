"""What a lesson will cost each device, worked out before it runs."""

from dataclasses import dataclass

from peerscope.models.neural.architecture import Family
from peerscope.models.neural.network import choose_learners
from peerscope.models.neural.plan import Course, Lesson
from peerscope.models.neural.zero import BUCKET

_RUNTIME_GB = 1.0
_EXAMPLES_MEASURED = 8
_LOGITS_AT_ONCE = 4096 * 32_768
"""trl computes the loss of pre-training in pieces of this size."""


@dataclass(frozen=True)
class Cost:
    work: str
    examples: int
    """Papers, or blocks for pre-training."""
    tokens: int
    """In one epoch. Those of images are estimated from a few papers."""
    truncated: int
    epochs: float
    examples_per_step: int
    steps: int
    parameters: int
    trained_parameters: int
    device_gb: float
    offloaded_gb: float
    """In the host's memory, for each rank."""


def cost_of(course: Course, lesson: Lesson) -> Cost:
    job, batcher = lesson.job, course.batcher
    skeleton = batcher.architecture.skeleton()
    choose_learners(skeleton, batcher.architecture.family, course.settings)
    trained = sum(p.numel() for p in skeleton.parameters() if p.requires_grad)
    seen = [batcher.picture_tokens(one) for one in lesson.examples[:_EXAMPLES_MEASURED]]
    lengths = [len(one.tokens) for one in lesson.examples]
    at_a_time = job.stage.at_a_time(job.launch.devices)
    at_a_time = at_a_time if job.work == "pretrain" else batcher.most(at_a_time)
    on_device, offloaded = _states(course, trained)
    on_device += _activations(course, at_a_time * (max(lengths) + max(seen)), job.work)
    return Cost(
        job.work,
        len(lengths),
        sum(lengths) + len(lengths) * sum(seen) // len(seen),
        sum(bool(one.cut) for one in lesson.examples),
        job.stage.epochs,
        job.stage.per_step(job.launch.devices),
        lesson.steps,
        course.parameters,
        trained,
        round(_RUNTIME_GB + on_device / 1e9, 1),
        round(offloaded / 1e9, 1),
    )


def _width(course: Course) -> int:
    return 2 if course.settings.precision == "bf16" else 4


def _states(course: Course, trained: int) -> tuple[float, float]:
    """Bytes on the device and offloaded. Each stage of ZeRO shards one more of the three."""
    launch, width = course.launch, _width(course)
    shared = [launch.devices if launch.zero >= stage else 1 for stage in (1, 2, 3)]
    # In float32: the weights, Adam's two moments, and the gradient during a step.
    optimizer = 16 * trained / shared[0]
    gradients = width * trained / shared[1]
    weights = width * course.parameters / shared[2]
    offloaded = {"none": 0, "optimizer": optimizer, "all": optimizer + gradients + weights}
    away = offloaded[launch.offload]
    buckets = 3 * width * min(BUCKET, course.parameters)
    return optimizer + gradients + weights + buckets - away, away


def _activations(course: Course, tokens: int, work: str) -> float:
    """With checkpointing, each layer keeps its input, and one layer at a time keeps everything."""
    architecture, width = course.batcher.architecture, _width(course)
    config = architecture.config.get_text_config()
    hidden, layers = config.hidden_size, config.num_hidden_layers
    if architecture.family == Family.IMAGE:
        side = min(config.image_size, 224) // config.patch_size
        tokens = 2 * course.settings.finetune.batch_size * side**2
    inner = getattr(config, "intermediate_size", None) or 4 * hidden
    layer = tokens * width * (12 * hidden + 4 * inner)
    logits = 8 * min(tokens * config.vocab_size, _LOGITS_AT_ONCE) if work == "pretrain" else 0
    if course.launch.gradient_checkpointing:
        return float(layers * tokens * width * hidden + 2 * layer + logits)
    return float((layers + 1) * layer + logits)
