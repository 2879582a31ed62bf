"""What a model is, how it learns, and on which machines."""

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


class Prompt(Config):
    template: str = (
        "You are an expert reviewer. Read the paper content and decide if it should be accepted.\n"
        f"Paper content: {PAPER}\nDecision:"
    )
    """The token that follows it is the decision slot."""
    accept: tuple[str, ...] = Field(default=("yes", "accept"), min_length=1)
    reject: tuple[str, ...] = Field(default=("no", "reject"), min_length=1)

    @model_validator(mode="after")
    def _has_a_slot(self) -> Self:
        if self.template.count(PAPER) != 1 or not self.template.partition(PAPER)[2].strip():
            raise ValueError(f"the template needs {PAPER} once, and words after it")
        return self


class Stage(Config):
    """AdamW with a warm-up and a cosine decay."""

    epochs: float = Field(default=3, ge=0, allow_inf_nan=False)
    """With 0 the stage is left out."""
    batch_size: int = Field(default=2, ge=1)
    """What one device holds at a time."""
    accumulation: int = Field(default=8, ge=1)
    examples_per_step: int = Field(default=0, ge=0)
    """Over all devices, rounded up to share evenly. If set, it replaces `accumulation`."""
    learning_rate: float = Field(default=1e-5, gt=0, allow_inf_nan=False)
    warmup_ratio: float = Field(default=0.1, ge=0, lt=1)
    weight_decay: float = Field(default=0.1, ge=0, allow_inf_nan=False)
    max_grad_norm: float = Field(default=1.0, gt=0, allow_inf_nan=False)
    checkpoint_steps: int = Field(default=50, ge=1)

    def per_step(self, devices: int) -> int:
        share = math.ceil(self.examples_per_step / devices) or self.batch_size * self.accumulation
        return share * devices

    def at_a_time(self, devices: int) -> int:
        """The most examples, up to `batch_size`, that divide a device's share of a step."""
        share = self.per_step(devices) // devices
        return max(size for size in range(1, min(self.batch_size, share) + 1) if not share % size)

    def steps(self, examples: int, devices: int) -> int:
        return math.ceil(self.epochs * examples / self.per_step(devices))


class Pretraining(Stage):
    epochs: float = Field(default=0, ge=0, allow_inf_nan=False)
    block: int = Field(default=2048, ge=8)
    text: Text = "body"
    papers: int = Field(default=0, ge=0)
    """A sample of the training side; 0 is all of it."""


class Lora(Config):
    rank: int = Field(default=0, ge=0)
    """With 0 the full weights learn."""
    alpha: int = Field(default=32, gt=0)
    dropout: float = Field(default=0, ge=0, lt=1)


class ModelSettings(Config):
    model: str = Field(min_length=1)
    """A name on Hugging Face, a folder, or `random:` and an architecture."""
    released: dt.date | None = None
    """When its weights were published. It can't know decisions that came later."""
    text: Text | Literal["none", "review"] = "body"
    images: Literal["none", "figures", "pages"] = "none"
    max_tokens: int = Field(default=8192, ge=1)
    """Of the prompt with the text. Images come on top."""
    image_size: int = Field(default=896, ge=28, le=4096)
    """The longer side at most, in pixels."""
    head: Literal["verbalizer", "linear"] = "verbalizer"
    classes: int = Field(default=2, ge=2)
    """Of a linear head."""
    train_vision: bool = False
    precision: Precision = "auto"
    seed: int = Field(default=0, ge=0, lt=2**32)
    prompt: Prompt = Prompt()
    lora: Lora = Lora()
    pretrain: Pretraining = Pretraining()
    finetune: Stage = Stage()

    @model_validator(mode="after")
    def _can_decide(self) -> Self:
        if not self.inputs:
            raise ValueError("with neither text nor images, the model has nothing to read")
        if self.text == "abstract" and self.images != "none":
            raise ValueError("images go with a text of the same file: set text = abstract_intro")
        if self.head == "linear" and not self.finetune.epochs:
            raise ValueError("a linear head starts at random, so it needs finetune.epochs above 0")
        return self

    @property
    def picture_column(self) -> str | None:
        return {"figures": FIGURES, "pages": PAGES}.get(self.images)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(name for name in (self.text, self.picture_column) if name and name != "none")

    @property
    def pretraining_text(self) -> str:
        """Where only abstracts are read, papers need not have more."""
        return "abstract" if self.text == "abstract" else self.pretrain.text


class Launch(Config):
    """None of this changes what is learnt, but for the ranks' part in the size of a step."""

    ranks: int = Field(default=0, ge=0)
    """On each node. By default one for each GPU, or one on the CPU."""
    nodes: int = Field(default=1, ge=1)
    starter: tuple[str, ...] = ("srun", "--ntasks-per-node=1", "--kill-on-bad-exit=1")
    """With several nodes: the command that runs a program once on each."""
    rendezvous: str | None = None
    """`host:port` at which the nodes meet; by default this machine."""
    zero: Literal[0, 1, 2, 3] = 2
    offload: Literal["none", "optimizer", "all"] = "none"
    gradient_checkpointing: bool = True
    attention: Literal["sdpa", "flash_attention_2"] = "sdpa"
    deepspeed: Path | None = None
    """A JSON file whose keys are laid over the DeepSpeed configuration that these settings give."""

    @model_validator(mode="after")
    def _can_offload(self) -> Self:
        if self.offload == "all" and self.zero != 3:
            raise ValueError("only ZeRO-3 can offload the weights: set zero = 3")
        if self.offload == "optimizer" and not self.zero:
            raise ValueError("offloading needs zero = 1, 2 or 3")
        return self

    @property
    def devices(self) -> int:
        return max(self.ranks, 1) * self.nodes
