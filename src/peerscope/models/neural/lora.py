"""Add LoRA's matrices to a model, and save and load them beside the base weights.

They are never merged, because in bf16 that would round much of a small update away.
"""

from pathlib import Path
from typing import Any

import orjson
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from peerscope.core.errors import InputError
from peerscope.models.neural.settings import LoraSettings

LORA_FILE = "lora.safetensors"


def add_lora(model: Any, lora: LoraSettings, layers: list[str]) -> None:
    """Add LoRA's matrices to the named layers, in place, and freeze everything else."""
    import peft

    config = peft.LoraConfig(
        r=lora.rank, lora_alpha=lora.alpha, lora_dropout=lora.dropout, target_modules=layers
    )
    peft.inject_adapter_in_model(config, model)


def read_lora(folder: Path) -> tuple[LoraSettings, list[str]] | None:
    """Return a saved model's LoRA settings and adapted layers, or None if it has no LoRA."""
    if not (folder / LORA_FILE).exists():
        return None
    with safe_open(folder / LORA_FILE, "pt") as file:
        metadata = file.metadata()
    return LoraSettings.model_validate_json(metadata["settings"]), orjson.loads(metadata["layers"])


def check_lora(folder: Path, requested: LoraSettings) -> None:
    """Raise `InputError` if the model has LoRA of other settings, as training continues it."""
    if (stored := read_lora(folder)) and stored[0] != requested:
        raise InputError(f"The model in {folder} has LoRA's matrices. Set lora to {stored[0]}.")


def load_lora(model: Any, folder: Path) -> None:
    if stored := read_lora(folder):
        add_lora(model, *stored)
        parameters = dict(model.named_parameters())
        for name, value in load_file(folder / LORA_FILE).items():
            parameters[name].data.copy_(value)


def save_with_lora(model: Any, folder: Path) -> None:
    """Save the base model and, apart, any LoRA matrices. This removes them from `model`."""
    if configs := getattr(model, "peft_config", None):
        [config] = configs.values()
        lora = LoraSettings(rank=config.r, alpha=config.lora_alpha, dropout=config.lora_dropout)
        layers = [name for name, layer in model.named_modules() if hasattr(layer, "base_layer")]
        metadata = {"settings": lora.model_dump_json(), "layers": orjson.dumps(layers).decode()}
        matrices = {name: p.data for name, p in model.named_parameters() if ".lora_" in name}
        folder.mkdir(parents=True, exist_ok=True)
        save_file(matrices, folder / LORA_FILE, metadata)
        for name in layers:
            model.set_submodule(name, model.get_submodule(name).base_layer)
        del model.peft_config
    model.save_pretrained(folder)
