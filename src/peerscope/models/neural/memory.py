"""Estimate a stage's tokens, steps, memory and disk from the model's config, before it runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from peerscope.documents.input_names import PICTURES_PER_PAPER
from peerscope.models.neural.architecture import Family
from peerscope.models.neural.batches import CPU_ROW_TOKENS, GPU_ROW_TOKENS, Collator
from peerscope.models.neural.flags import Flags
from peerscope.models.neural.hardware import get_dtype
from peerscope.models.neural.job import BUCKET_SIZE, StageName
from peerscope.models.neural.network import find_lora_layers, set_trainable
from peerscope.models.neural.settings import (
    LaunchSettings,
    LoraSettings,
    ModelSettings,
    StageSettings,
)
from peerscope.models.neural.stage import TrainingStage
from peerscope.models.neural.weights import Weights

_RUNTIME_BYTES = 1e9
"""The libraries take this much on a rank's device, and twice as much on the host of a GPU."""
_EXAMPLES_MEASURED = 8
_LOGITS_AT_ONCE = 4096 * 32_768
"""trl computes the loss of pre-training in chunks of this many logits."""
_LIVE_PARAMETERS = 1e9
"""ZeRO-3 keeps up to this many gathered parameters, in case they are needed again."""
_NORM_CHUNK = 250e6
"""With offloading, ZeRO-3 takes a gradient's norm over this many elements at a time."""
_WORKING_LAYERS = 1.5
"""The backward pass of a layer peaks at this multiple of what its forward pass has saved."""


class Plan(Protocol):
    """The estimates and the checks read this much of a `TrainingPlan`, which calls them."""

    settings: ModelSettings
    launch: LaunchSettings
    root: Path
    flags: Flags
    base: Weights
    collator: Collator
    stages: dict[StageName, TrainingStage]

    @property
    def sizes(self) -> "Sizes": ...
    @property
    def parameters(self) -> int: ...
    @property
    def download_bytes(self) -> int: ...
    @property
    def unfinished_stages(self) -> list[StageName]: ...


@dataclass(frozen=True)
class Memory:
    """`Memory` is in bytes: on each rank's device, on each node's host, and offloaded by a rank."""

    device: float
    host: float
    offloaded: float = 0


@dataclass(frozen=True)
class StageCost:
    """A `StageCost` is one row of a dry run, for the stage that `work` names.

    `examples` counts papers, or blocks in pre-training, and `truncated` those cut short. `tokens`
    is for one epoch, with image tokens estimated from a few papers. The memory is that on GPUs:
    `host_gb` is for each node, and `offloaded_gb` the part of it that each rank has offloaded.
    `disk_gb` is the peak of the stage's checkpoints and its trained model.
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
    host_gb: float
    disk_gb: float


def estimate_cost(plan: Plan, stage: TrainingStage) -> StageCost:
    job, estimator = stage.job, Estimator(plan, plan.settings, plan.launch)
    memory, examples = estimator.training_memory(job.stage), stage.examples
    image_tokens = plan.sizes.image_tokens
    return StageCost(
        job.stage,
        len(examples),
        sum(len(e.tokens) for e in examples)
        + len(examples) * sum(image_tokens) // len(image_tokens),
        sum(bool(example.truncated_tokens) for example in examples),
        job.stage_settings.epochs,
        job.stage_settings.global_batch_size(job.launch.devices),
        stage.steps,
        plan.parameters,
        estimator.trained_parameters,
        *(
            round(size / 1e9, 1)
            for size in (memory.device, memory.offloaded, memory.host, estimator.disk(job.stage))
        ),
    )


class Sizes:
    """`Sizes` are the facts of a plan's model and examples that every estimate of it shares."""

    def __init__(self, plan: Plan) -> None:
        architecture = plan.collator.architecture
        model = architecture.meta_model()
        without_lora = plan.settings.model_copy(update={"lora": LoraSettings()})
        set_trainable(model, architecture.family, without_lora)
        self.trainable = sum(p.numel() for p in model.parameters() if p.requires_grad)
        self.largest = max(parameter.numel() for parameter in model.parameters())
        layers = map(model.get_submodule, find_lora_layers(model))
        self.per_lora_rank = sum(sum(layer.weight.shape) for layer in layers)
        self.can_checkpoint: bool = model.supports_gradient_checkpointing
        self.longest = {
            name: max(len(e.tokens) for e in (*stage.examples, *stage.validation_examples))
            for name, stage in plan.stages.items()
        }
        tuning = plan.stages.get("finetune")
        measured = tuning.examples[:_EXAMPLES_MEASURED] if tuning else ()
        self.image_tokens = [plan.collator.count_image_tokens(e) for e in measured] or [0]


@dataclass(frozen=True)
class Estimator:
    """An `Estimator` sizes a plan under its own settings, or under others that might fit better."""

    plan: Plan
    settings: ModelSettings
    launch: LaunchSettings
    on_gpus: bool = True

    @property
    def trained_parameters(self) -> int:
        return self.settings.lora.rank * self.plan.sizes.per_lora_rank or self.plan.sizes.trainable

    @property
    def model_bytes(self) -> int:
        """Return the size of one whole copy of the model, with any LoRA matrices."""
        lora = self.settings.lora.rank * self.plan.sizes.per_lora_rank
        return self._width * (self.plan.parameters + lora)

    @property
    def checkpoint_bytes(self) -> int:
        """Count the trained weights and Adam's moments in float32, and the module's own copy."""
        return (12 + self._width * (self.launch.zero < 3)) * self.trained_parameters

    def steps(self, name: StageName) -> int:
        return self.stage(name).steps(len(self.plan.stages[name].examples), self.launch.devices)

    def stage(self, name: StageName) -> StageSettings:
        return self.settings.pretrain if name == "pretrain" else self.settings.finetune

    def training_memory(self, name: StageName, *, resumes: bool = False) -> Memory:
        launch, trained = self.launch, self.trained_parameters
        # Each ZeRO stage shards one more state.
        shards = [launch.devices if launch.zero >= stage else 1 for stage in (1, 2, 3)]
        # The optimizer holds, in float32, the weights, Adam's two moments and a step's gradient.
        optimizer, gradients = 16 * trained / shards[0], self._width * trained / shards[1]
        weights = self.model_bytes / shards[2]
        offloaded_weights = weights * (launch.offload == "all")
        offloaded = offloaded_weights + (optimizer + gradients * (launch.zero > 1)) * (
            launch.offload != "none"
        )
        states = optimizer + gradients + weights
        working = self._buffer_bytes + self.activation_bytes(name)
        device = _RUNTIME_BYTES + states - offloaded + working + self._update_bytes(shards[0])
        # Rank 0 saves through a second model. Each rank reads its whole part of a checkpoint.
        saving = self.model_bytes + self._width * trained
        reading = trained * (12 / shards[0] + self._width * (launch.zero < 3)) * resumes
        if not self.on_gpus:
            passing = max(saving, launch.ranks * max(working, reading))
            return Memory(device, launch.ranks * (_RUNTIME_BYTES + states) + passing, offloaded)
        if launch.offload != "none":  # The updated weights pass through a buffer on the host.
            offloaded += self._width * trained / shards[0]
        # Under ZeRO-3, only rank 0 reads the base weights.
        loading = self.model_bytes * (1 if launch.zero == 3 else launch.ranks)
        # A checkpoint passes through the host one tensor at a time, such as a moment of Adam.
        passing = max(saving, launch.ranks * max(reading, optimizer / 4))
        host = max(loading + launch.ranks * offloaded_weights, launch.ranks * offloaded + passing)
        return Memory(device, 2 * launch.ranks * _RUNTIME_BYTES + host, offloaded)

    def prediction_memory(self) -> Memory:
        """Each rank loads a whole copy of the model on the host, and moves it to its device."""
        device = _RUNTIME_BYTES + self.model_bytes + self.activation_bytes("predict")
        host = 2 * _RUNTIME_BYTES + self.model_bytes if self.on_gpus else device
        return Memory(device, self.launch.ranks * host)

    def disk(self, name: StageName, from_step: int = 0) -> int:
        """Return a stage's peak. A checkpoint is deleted once the next one is complete."""
        interval = self.stage(name).checkpoint_steps
        checkpoints = (self.steps(name) - 1) // interval - from_step // interval + bool(from_step)
        validates = bool(self.plan.stages[name].validation_examples)
        best = self._width * self.trained_parameters * validates
        return best + max(
            min(checkpoints, 2) * self.checkpoint_bytes,
            min(checkpoints, 1) * self.checkpoint_bytes + self.model_bytes,
        )

    def activation_bytes(self, name: StageName) -> float:
        """Return the activations' peak, for a batch whose texts are all as long as the longest."""
        settings, architecture = self.settings, self.plan.collator.architecture
        trains, config = name != "predict", architecture.config
        batch = self.stage(name).batch_size
        if trains:
            batch = self.stage(name).micro_batch_size(self.launch.devices)
        if name != "pretrain":
            batch = self.plan.collator.max_batch_size(batch)
        limit = settings.pretrain.block if name == "pretrain" else settings.max_tokens
        length = min(limit, self.plan.sizes.longest.get(name if trains else "finetune", limit))
        if not trains and architecture.supports_packing:
            batch, length = 1, max(length, GPU_ROW_TOKENS if self.on_gpus else CPU_ROW_TOKENS)
        total = 0.0
        if architecture.family != Family.IMAGE:
            length += max(self.plan.sizes.image_tokens)
            total += self._tower_bytes(config.get_text_config(), batch, length, trains)
        if settings.images != "none":
            vision = getattr(config, "vision_config", config)
            side = getattr(vision, "image_size", settings.image_size)
            if architecture.family == Family.IMAGE:
                side = min(side, 224)  # Its processor crops to this.
            patches, pictures = (side // vision.patch_size) ** 2, batch * PICTURES_PER_PAPER
            total += self._tower_bytes(vision, pictures, patches, trains and settings.train_vision)
        if name == "pretrain":
            total += 8 * min(batch * length * config.vocab_size, _LOGITS_AT_ONCE)
        if trains and not settings.lora.rank:
            # Tied embeddings get two whole gradients, and trl sums one of them in float32.
            total += (2 * self._width + 4 * (name == "pretrain")) * self.plan.sizes.largest
        return total

    @property
    def _width(self) -> int:
        return get_dtype(self.settings.precision).itemsize

    @property
    def _buffer_bytes(self) -> float:
        """Count DeepSpeed's buckets, and the weights that ZeRO-3 has gathered."""
        gathered = min(_LIVE_PARAMETERS, self.plan.parameters) * (self.launch.zero == 3)
        return self._width * (3 * min(BUCKET_SIZE, self.plan.parameters) + gathered)

    def _update_bytes(self, optimizer_shards: int) -> float:
        """Count DeepSpeed's copies of the gradients: one in float64 for its norm, and all joined.

        torch's allocator keeps the activations' memory meanwhile, so these come on top of it.
        """
        launch = self.launch
        largest: float = 0 if self.settings.lora.rank else self.plan.sizes.largest
        if launch.offload != "none":
            return 8 * (min(largest, _NORM_CHUNK) if launch.zero == 3 else largest)
        return 8 * largest + self._width * self.trained_parameters / optimizer_shards

    def _tower_bytes(self, config: Any, batch: int, length: int, trains: bool) -> float:
        """Size a stack of layers. A checkpointed layer keeps only its input until it runs again."""
        hidden = config.hidden_size
        layers = getattr(config, "depth", None) or config.num_hidden_layers
        heads = getattr(config, "num_attention_heads", None) or 1
        key_heads = getattr(config, "num_key_value_heads", None) or heads
        head = getattr(config, "head_dim", None) or hidden // heads
        inner = int(np.max(getattr(config, "intermediate_size", None) or 4 * hidden))
        # The norms save their inputs in float32, and some models also norm queries and keys.
        saved = 8 * hidden + (6 * heads + 5 * key_heads) * head + 4 * inner
        packs = self.plan.collator.architecture.supports_packing
        if self.on_gpus and self._width == 4 and key_heads < heads and not packs:
            saved += 2 * heads * length  # No fused kernel groups key heads in float32.
        unit = batch * length * self._width
        if not trains:  # Without gradients, a layer frees much of that as it goes.
            return float(unit * saved * 2 / 3)
        if self.launch.gradient_checkpointing and self.plan.sizes.can_checkpoint:
            return float(unit * (layers * hidden + _WORKING_LAYERS * saved))
        return float(unit * (layers - 1 + _WORKING_LAYERS) * saved)
