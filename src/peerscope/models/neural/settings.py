"""Define the settings of a neural model, of its training stages and of its launch."""

import datetime as dt
import math
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from peerscope.core.config import Config
from peerscope.documents.input_names import FIGURES, PAGES

PAPER = "{paper}"
Text = Literal["body", "title_abstract_intro", "abstract_intro", "abstract"]
Precision = Literal["auto", "bf16", "fp32"]
Loss = Literal["label", "regression", "ranking"]


class PromptSettings(Config):
    """`PromptSettings` hold the prompt, and the answer words (the verbalizer) of each class."""

    template: str = (
        "You are an expert reviewer. Read the paper content and decide if it should be accepted.\n"
        f"Paper content: {PAPER}\nDecision:"
    )
    """The token that follows the template is the decision slot, where the model answers."""
    accept: tuple[str, ...] = Field(default=("yes", "accept"), min_length=1)
    reject: tuple[str, ...] = Field(default=("no", "reject"), min_length=1)

    @model_validator(mode="after")
    def _check_template(self) -> Self:
        if self.template.count(PAPER) != 1 or not self.template.partition(PAPER)[2].strip():
            raise ValueError(f"the template needs {PAPER} once, and words after it")
        return self


class StageSettings(Config):
    """`StageSettings` configure a training stage: AdamW with a warm-up and a cosine decay."""

    epochs: float = Field(default=3, ge=0, allow_inf_nan=False)
    """With 0 epochs, the stage is skipped."""
    batch_size: int = Field(default=2, ge=1)
    """One device holds at most this many examples at a time."""
    accumulation: int = Field(default=8, ge=1)
    examples_per_step: int = Field(default=0, ge=0)
    """If set, this global batch size replaces `accumulation`. It is rounded up to split evenly."""
    learning_rate: float = Field(default=1e-5, gt=0, allow_inf_nan=False)
    warmup_ratio: float = Field(default=0.1, ge=0, lt=1)
    weight_decay: float = Field(default=0.1, ge=0, allow_inf_nan=False)
    max_grad_norm: float = Field(default=1.0, gt=0, allow_inf_nan=False)
    checkpoint_steps: int = Field(default=50, ge=1)

    def global_batch_size(self, devices: int) -> int:
        per_device = (
            math.ceil(self.examples_per_step / devices) or self.batch_size * self.accumulation
        )
        return per_device * devices

    def micro_batch_size(self, devices: int) -> int:
        """Return the largest size, up to `batch_size`, that divides a device's part of a step."""
        per_device = self.global_batch_size(devices) // devices
        return max(
            size for size in range(1, min(self.batch_size, per_device) + 1) if not per_device % size
        )

    def steps(self, examples: int, devices: int) -> int:
        return math.ceil(self.epochs * examples / self.global_batch_size(devices))


class PretrainSettings(StageSettings):
    epochs: float = Field(default=0, ge=0, allow_inf_nan=False)
    block: int = Field(default=2048, ge=8)
    text: Text = "body"
    papers: int = Field(default=0, ge=0)
    """This many papers are sampled from the train set; 0 takes them all."""


class FinetuneSettings(StageSettings):
    head_learning_rate: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """A linear head starts at zero, so it can use a higher rate than the pretrained weights."""


class ValidationSettings(Config):
    """`ValidationSettings` size the part of the train set on which a checkpoint is chosen."""

    share: float = Field(default=0.1, ge=0, le=0.5)
    """With 0, all examples are trained on and the last checkpoint is kept."""
    max_examples: int = Field(default=1000, ge=1)
    checks: int = Field(default=4, ge=1)
    """The model is validated this many times, at even intervals that end with the last step."""


class LoraSettings(Config):
    rank: int = Field(default=0, ge=0)
    """With rank 0, the full weights are trained."""
    alpha: int = Field(default=32, gt=0)
    dropout: float = Field(default=0, ge=0, lt=1)


class ModelSettings(Config):
    """`ModelSettings` say which model is trained, what it reads, and how it is trained."""

    model: str = Field(min_length=1)
    """The base model is a name on Hugging Face, a folder, or `random:` and an architecture."""
    released: dt.date | None = None
    """The base weights were published on this date, so can't have memorised later decisions."""
    text: Text | Literal["none", "review"] = "body"
    images: Literal["none", "figures", "pages"] = "none"
    max_tokens: int = Field(default=8192, ge=1)
    """This limits the prompt with its text. Image tokens are not counted."""
    image_size: int = Field(default=896, ge=28, le=4096)
    """An image's longer side is scaled down to this many pixels."""
    head: Literal["verbalizer", "linear", "probe"] = "verbalizer"
    """A `probe` is a linear head on all of an encoder's layers, started by a ridge regression."""
    classes: int = Field(default=2, ge=2)
    """A linear head has this many outputs."""
    loss: Loss = "label"
    """`regression` learns the mean ratings, and `ranking` their order within a year and domain."""
    train_vision: bool = False
    frozen_layers: int = Field(default=0, ge=0)
    """This many of the lowest layers are not trained. If any are frozen, the embeddings are too."""
    dropout: bool = True
    """The base model's own dropout is on in training. On a CPU it can take half of the time."""
    precision: Precision = "auto"
    seed: int = Field(default=0, ge=0, lt=2**32)
    prompt: PromptSettings = PromptSettings()
    lora: LoraSettings = LoraSettings()
    pretrain: PretrainSettings = PretrainSettings()
    finetune: FinetuneSettings = FinetuneSettings()
    validation: ValidationSettings = ValidationSettings()

    @model_validator(mode="after")
    def _check_inputs(self) -> Self:
        if not self.inputs:
            raise ValueError("with neither text nor images, the model has nothing to read")
        if self.text == "abstract" and self.images != "none":
            raise ValueError("images go with a text of the same file: set text = abstract_intro")
        if self.head != "verbalizer" and not self.finetune.epochs:
            raise ValueError("a linear head must be trained, so it needs finetune.epochs above 0")
        if self.head == "probe" and self.classes != 2:
            raise ValueError("a probe learns one score, so it needs classes = 2")
        if self.loss != "label" and self.classes != 2:
            raise ValueError(f"the loss '{self.loss}' learns one score, so it needs classes = 2")
        return self

    @property
    def picture_column(self) -> str | None:
        return {"figures": FIGURES, "pages": PAGES}.get(self.images)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(name for name in (self.text, self.picture_column) if name and name != "none")

    @property
    def pretraining_text(self) -> str:
        """Return the column to pre-train on. A model of abstracts needs no other text."""
        return "abstract" if self.text == "abstract" else self.pretrain.text


class LaunchSettings(Config):
    """`LaunchSettings` say where a job runs. They affect results only through the global batch."""

    ranks: int = Field(default=0, ge=0)
    """Each node runs this many processes. 0 means one for each GPU, or one on the CPU."""
    nodes: int = Field(default=1, ge=1)
    starter: tuple[str, ...] = ("srun", "--ntasks-per-node=1", "--kill-on-bad-exit=1")
    """With several nodes, this command starts torchrun once on each node."""
    rendezvous: str | None = None
    """The nodes meet at this `host:port`, which is on this machine by default."""
    zero: Literal[0, 1, 2, 3] = 2
    offload: Literal["none", "optimizer", "all"] = "none"
    gradient_checkpointing: bool = True
    attention: Literal["sdpa", "flash_attention_2"] = "sdpa"
    deepspeed: Path | None = None
    """The keys of this JSON file override the DeepSpeed configuration of these settings."""

    @model_validator(mode="after")
    def _check_offload(self) -> Self:
        if self.offload == "all" and self.zero != 3:
            raise ValueError("only ZeRO-3 can offload the weights: set zero = 3")
        if self.offload == "optimizer" and not self.zero:
            raise ValueError("offloading needs zero = 1, 2 or 3")
        return self

    @property
    def devices(self) -> int:
        return max(self.ranks, 1) * self.nodes
