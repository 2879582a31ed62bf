"""Load a pretrained model as a classifier, choose what it trains, and compute its logits."""

from functools import partial
from itertools import accumulate, takewhile
from pathlib import Path
from typing import Any, cast

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from peerscope.core.errors import InputError
from peerscope.documents.input_names import PICTURES_PER_PAPER
from peerscope.models.neural.architecture import Architecture, Family
from peerscope.models.neural.attention import PACKED_ATTENTION
from peerscope.models.neural.batches import Collator
from peerscope.models.neural.lora import add_lora, load_lora, save_with_lora
from peerscope.models.neural.losses import class_logits
from peerscope.models.neural.settings import ModelSettings

HEAD_FILE = "head.safetensors"


def load_model(architecture: Architecture, dtype: torch.dtype, attention: str) -> Any:
    """Load a transformers model, with the LoRA matrices that were saved beside it."""
    packed = PACKED_ATTENTION if architecture.supports_packing else None  # None prefers SDPA.
    try:
        model, info = architecture.auto_class.from_pretrained(
            architecture.folder,
            dtype=dtype,
            attn_implementation=packed if attention == "sdpa" else attention,
            use_safetensors=True,
            use_kernels=False,  # On a GPU, transformers would fetch code from the Hub and run it.
            output_loading_info=True,
        )
    except (OSError, SafetensorError) as error:
        raise InputError(f"The weights in {architecture.folder} can't be read: {error}") from None
    # transformers would initialise missing weights at random. An encoder's pooler is not used.
    if missing := sorted(key for key in info["missing_keys"] if not key.startswith("pooler.")):
        raise InputError(f"The weights in {architecture.folder} lack {missing[0]}.")
    if getattr(model, "pooler", None):
        model.pooler = None
    if architecture.kind == "xlnet":  # It ignores `dtype` for its positions and attention.
        model.to(dtype)
        positions = model.relative_positional_encoding
        model.relative_positional_encoding = lambda *a, **k: positions(*a, **k).to(model.dtype)
    load_lora(model, architecture.folder)
    return model


def set_trainable(model: Any, family: Family, settings: ModelSettings) -> None:
    """Freeze the unused and fixed parts, and add any LoRA to the remaining linear layers."""
    if family.reads_images and (not settings.train_vision or settings.images == "none"):
        (model if family == Family.IMAGE else model.get_encoder("image")).requires_grad_(False)
    if family == Family.VISION_LANGUAGE and settings.images == "none":
        used = {*model.get_decoder().parameters(), *model.get_output_embeddings().parameters()}
        for parameter in set(model.parameters()) - used:
            parameter.requires_grad_(False)
    if settings.frozen_layers:
        text_model = model.get_decoder() if family == Family.VISION_LANGUAGE else model
        _freeze_lowest_layers(text_model, settings.frozen_layers)
    if not settings.dropout:
        for name, layer in model.named_modules():
            if isinstance(layer, nn.Dropout) and "lora_" not in name:
                layer.p = 0.0
    layers = find_lora_layers(model)
    if settings.lora.rank and layers and not getattr(model, "peft_config", None):
        add_lora(model, settings.lora, layers)


def find_lora_layers(model: Any) -> list[str]:
    """Name the linear layers that are not frozen, except the output layer."""
    output = model.get_output_embeddings()
    return [
        name
        for name, layer in model.named_modules()
        if type(layer).__name__ in ("Linear", "Conv1D")
        and layer is not output
        and layer.weight.requires_grad
    ]


def _freeze_lowest_layers(model: Any, count: int) -> None:
    """Freeze the first `count` layers and all before them, so that the backward pass ends there."""
    layers = next(module for module in model.modules() if isinstance(module, nn.ModuleList))
    first_trained = next(layers[count].parameters())
    for parameter in takewhile(lambda other: other is not first_trained, model.parameters()):
        parameter.requires_grad_(False)


def enable_gradient_checkpointing(
    model: Any, family: Family, settings: ModelSettings, zero: int
) -> None:
    """Enable checkpointing, and the input gradients that it needs, except in frozen parts."""
    if not model.supports_gradient_checkpointing:
        return
    # ZeRO-3 has freed a layer's weights by the time that non-reentrant mode compares shapes.
    model.activation_checkpointing_enable({"use_reentrant": zero == 3})
    model.disable_input_require_grads()
    if settings.train_vision or not family.reads_images:
        model.enable_input_require_grads()
    elif family == Family.VISION_LANGUAGE:
        model.get_decoder().enable_input_require_grads()


class Classifier(nn.Module):
    """A `Classifier` returns each example's logits, of the answer words or of a linear head.

    The logits are in float32, since bf16 rounds values as large as a language model's to 1/8.
    """

    def __init__(
        self,
        collator: Collator,
        settings: ModelSettings,
        dtype: torch.dtype,
        attention: str = "sdpa",
    ) -> None:
        super().__init__()
        architecture = collator.architecture
        self._packed = architecture.supports_packing and attention == "sdpa"
        self._reads_all_layers = settings.head == "probe"
        self.model = load_model(architecture, dtype, attention)
        self.config, self._folder = self.model.config, architecture.folder
        self.head: nn.Linear | None = None
        output = self.model.get_output_embeddings()
        if settings.head == "verbalizer" and collator.prompter:
            words, classes = collator.prompter.verbalizer()
            output.forward = partial(_linear_float32, output, words)
        else:
            pictures = 1 if collator.prompter else PICTURES_PER_PAPER
            width = self.config.get_text_config().hidden_size * pictures
            width *= self.config.num_hidden_layers + 1 if self._reads_all_layers else 1
            classes = list(range(settings.classes))
            self.head = nn.Linear(width, len(classes), dtype=dtype)
            self.head.forward = partial(_linear_float32, self.head, classes)  # type: ignore[method-assign]
            for parameter in self.head.parameters():
                nn.init.zeros_(parameter)
            if output and output.weight is not self.model.get_input_embeddings().weight:
                output.requires_grad_(False)
        self.classes = classes

    def forward(self, lengths: tuple[int, ...] = (), **inputs: Any) -> Tensor:
        if "pixel_values" in inputs:
            inputs["pixel_values"] = inputs["pixel_values"].to(self.model.dtype)
        if "attention_mask" in inputs and self.head:
            return cast(Tensor, self.head(self.mean_states(**inputs)))
        if not lengths and self.head:  # An image model has no text.
            pooled = self.model(**inputs).pooler_output
            return cast(Tensor, self.head(pooled.reshape(-1, self.head.in_features)))
        slots = torch.tensor(list(accumulate(lengths)), device=inputs["input_ids"].device) - 1
        inputs |= {"use_cache": False} | ({"text_lengths": lengths} if self._packed else {})
        if not self.head:
            return cast(Tensor, self.model(**inputs, logits_to_keep=slots).logits[0])
        return cast(Tensor, self.head(self.model.base_model(**inputs).last_hidden_state[0, slots]))

    def mean_states(self, **inputs: Tensor) -> Tensor:
        """Return an encoder's mean over the tokens: in its last layer, or in all for a probe."""
        output = self.model(**inputs, output_hidden_states=self._reads_all_layers)
        layers = output.hidden_states if self._reads_all_layers else [output.last_hidden_state]
        mask = inputs["attention_mask"][..., None]
        return torch.cat([(states.float() * mask).sum(1) for states in layers], 1) / mask.sum(1)

    def load_head(self) -> None:
        if self.head:
            if not (path := self._folder / HEAD_FILE).exists():
                raise InputError(f"The model in {self._folder} lacks its {HEAD_FILE}.")
            self.head.load_state_dict(load_file(path))

    def save(self, folder: Path) -> None:
        save_with_lora(self.model, folder)
        if self.head:
            save_file(self.head.state_dict(), folder / HEAD_FILE)


def class_probabilities(logits: Tensor, classes: Tensor) -> Tensor:
    """Return a softmax over each class's largest logit, so that the top word's class wins."""
    return class_logits(logits, classes).double().softmax(1)


def _linear_float32(layer: nn.Linear, rows: list[int], hidden: Tensor) -> Tensor:
    """Compute only the outputs `rows`. As `layer.forward`, this makes ZeRO-3 gather the weights."""
    with torch.autocast(hidden.device.type, enabled=False):
        logits = hidden.float() @ layer.weight[rows].float().T
    return logits if layer.bias is None else logits + layer.bias[rows].float()
