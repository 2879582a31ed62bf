"""A pretrained network that ends in a decision."""

from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, cast

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from peerscope.core.errors import InputError
from peerscope.documents.input_names import PICTURES_PER_PAPER
from peerscope.models.neural.architecture import Architecture, Family
from peerscope.models.neural.attention import BY_TEXT
from peerscope.models.neural.batches import Batcher
from peerscope.models.neural.lora import add_lora, load_lora, save_with_lora
from peerscope.models.neural.settings import ModelSettings

HEAD_FILE = "head.safetensors"


def load_model(architecture: Architecture, dtype: torch.dtype, attention: str) -> Any:
    packed = BY_TEXT if architecture.packs else None  # With None, SDPA where the model has it.
    try:
        model, found = architecture.loader.from_pretrained(
            architecture.folder,
            dtype=dtype,
            attn_implementation=packed if attention == "sdpa" else attention,
            use_safetensors=True,
            output_loading_info=True,
        )
    except (OSError, SafetensorError) as error:
        raise InputError(f"The weights in {architecture.folder} can't be read: {error}") from None
    # transformers would fill them in at random. An encoder's pooler is not used.
    if missing := sorted(key for key in found["missing_keys"] if not key.startswith("pooler.")):
        raise InputError(f"The weights in {architecture.folder} lack {missing[0]}.")
    if getattr(model, "pooler", None):
        model.pooler = None
    if architecture.kind == "xlnet":  # Its positions and attention are float32, whatever is asked.
        model.to(dtype)
        positions = model.relative_positional_encoding
        model.relative_positional_encoding = lambda *a, **k: positions(*a, **k).to(model.dtype)
    load_lora(model, architecture.folder)
    return model


def choose_learners(model: Any, family: Family, settings: ModelSettings) -> None:
    """Freeze what shall not learn, and add LoRA's matrices beside every other linear layer."""
    if family.sees and (not settings.train_vision or settings.images == "none"):
        (model if family == Family.IMAGE else model.get_encoder("image")).requires_grad_(False)
    if family == Family.VISION_LANGUAGE and settings.images == "none":
        used = {*model.get_decoder().parameters(), *model.get_output_embeddings().parameters()}
        for parameter in set(model.parameters()) - used:
            parameter.requires_grad_(False)
    output = model.get_output_embeddings()
    layers = [
        name
        for name, layer in model.named_modules()
        if type(layer).__name__ in ("Linear", "Conv1D")
        and layer is not output
        and layer.weight.requires_grad
    ]
    if settings.lora.rank and layers and not getattr(model, "peft_config", None):
        add_lora(model, settings.lora, layers)


def save_activations(model: Any, family: Family, settings: ModelSettings, zero: int) -> None:
    """Gradient checkpointing. It needs a gradient for the first input, but not in a frozen part."""
    if not model.supports_gradient_checkpointing:
        return
    # ZeRO-3 has freed a layer's weights by the time that the other kind compares their shapes.
    model.activation_checkpointing_enable({"use_reentrant": zero == 3})
    model.disable_input_require_grads()
    if family != Family.VISION_LANGUAGE and (family != Family.IMAGE or settings.train_vision):
        model.enable_input_require_grads()
    elif family == Family.VISION_LANGUAGE:
        (model if settings.train_vision else model.get_decoder()).enable_input_require_grads()


class Decider(nn.Module):
    """Gives the logits of the verbalizer's words at each slot, or those of a linear head.

    They are in float32: at the size of a language model's logits, bf16 has steps of an eighth.
    """

    def __init__(
        self, batcher: Batcher, settings: ModelSettings, dtype: torch.dtype, attention: str = "sdpa"
    ) -> None:
        super().__init__()
        architecture = batcher.architecture
        self._by_text = architecture.packs and attention == "sdpa"
        self.model = load_model(architecture, dtype, attention)
        self.config, self._folder = self.model.config, architecture.folder
        self.head: nn.Linear | None = None
        output = self.model.get_output_embeddings()
        if settings.head == "verbalizer" and batcher.prompter:
            words, classes = batcher.prompter.verbalizer()
            output.forward = partial(_in_float32, output, words)
        else:
            pictures = 1 if batcher.prompter else PICTURES_PER_PAPER
            width = self.config.get_text_config().hidden_size * pictures
            classes = list(range(settings.classes))
            self.head = nn.Linear(width, len(classes), dtype=dtype)
            self.head.forward = partial(_in_float32, self.head, classes)  # type: ignore[method-assign]
            for parameter in self.head.parameters():
                nn.init.zeros_(parameter)
            if output and output.weight is not self.model.get_input_embeddings().weight:
                output.requires_grad_(False)
        self.classes = classes

    def forward(self, lengths: tuple[int, ...] = (), **inputs: Any) -> Tensor:
        if "pixel_values" in inputs:
            inputs["pixel_values"] = inputs["pixel_values"].to(self.model.dtype)
        if "attention_mask" in inputs and self.head:  # An encoder: the mean over its tokens.
            states, real = (
                self.model(**inputs).last_hidden_state,
                inputs["attention_mask"][..., None],
            )
            return cast(Tensor, self.head((states.float() * real).sum(1) / real.sum(1)))
        if not lengths and self.head:
            seen = self.model(**inputs).pooler_output
            return cast(Tensor, self.head(seen.reshape(-1, self.head.in_features)))
        slots = torch.tensor(list(accumulate(lengths)), device=inputs["input_ids"].device) - 1
        inputs |= {"use_cache": False} | ({"text_lengths": lengths} if self._by_text else {})
        if self.head:
            logits = self.head(self.model.base_model(**inputs).last_hidden_state[0, slots])
        else:
            logits = self.model(**inputs, logits_to_keep=slots).logits[0]
        return cast(Tensor, logits)

    def load_head(self) -> None:
        if self.head:
            if not (path := self._folder / HEAD_FILE).exists():
                raise InputError(f"The model in {self._folder} lacks its {HEAD_FILE}.")
            self.head.load_state_dict(load_file(path))

    def save(self, folder: Path) -> None:
        save_with_lora(self.model, folder)
        if self.head:
            save_file(self.head.state_dict(), folder / HEAD_FILE)


def _in_float32(layer: nn.Linear, rows: list[int], hidden: Tensor) -> Tensor:
    """It stands in for the layer's `forward`, so that ZeRO-3 gathers the weights for it."""
    with torch.autocast(hidden.device.type, enabled=False):
        logits = hidden.float() @ layer.weight[rows].float().T
    return logits if layer.bias is None else logits + layer.bias[rows].float()
