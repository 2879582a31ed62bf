"""Add LoRA's matrices to a model, and save and load them as a peft adapter.

They are never merged, because in bf16 that would round much of a small update away.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from peerscope.core.errors import InputError
from peerscope.models.neural.settings import LoraSettings
from peerscope.models.neural.weights import ADAPTER_FOLDER, LEGACY_LORA_FILE

_ADAPTER_WEIGHTS = "adapter_model.safetensors"


def add_lora(model: Any, lora: LoraSettings, layers: list[str]) -> None:
    """Add LoRA's matrices to the named layers, in place, and freeze everything else."""
    import peft

    config = peft.LoraConfig(
        r=lora.rank, lora_alpha=lora.alpha, lora_dropout=lora.dropout, target_modules=layers
    )
    peft.inject_adapter_in_model(config, model)


def read_lora(folder: Path) -> tuple[LoraSettings, list[str]] | None:
    """Return a saved model's LoRA settings and adapted layers, or None if it has no LoRA."""
    try:
        if (adapter := folder / ADAPTER_FOLDER).exists():
            config = orjson.loads((adapter / "adapter_config.json").read_bytes())
            rank, alpha, dropout = config["r"], config["lora_alpha"], config["lora_dropout"]
            return LoraSettings(rank=rank, alpha=alpha, dropout=dropout), config["target_modules"]
        if not (folder / LEGACY_LORA_FILE).exists():
            return None
        with safe_open(folder / LEGACY_LORA_FILE, "pt") as file:
            settings, layers = file.metadata()["settings"], file.metadata()["layers"]
        return LoraSettings.model_validate_json(settings), orjson.loads(layers)
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise InputError(f"The LoRA adapter in {folder} can't be read: {error}") from None


def check_lora(folder: Path, requested: LoraSettings) -> None:
    """Raise `InputError` if a saved adapter's settings differ, since training would continue it."""
    if (stored := read_lora(folder)) and stored[0] != requested:
        raise InputError(f"The model in {folder} has LoRA's matrices. Set lora to {stored[0]}.")


def load_lora(model: Any, folder: Path) -> None:
    """Add the folder's LoRA matrices to `model`, if it has any. They stay trainable."""
    if not (stored := read_lora(folder)):
        return
    import peft

    add_lora(model, *stored)
    loaded: Any
    try:
        if (adapter := folder / ADAPTER_FOLDER).exists():
            loaded = peft.set_peft_model_state_dict(model, load_file(adapter / _ADAPTER_WEIGHTS))
        else:
            loaded = model.load_state_dict(load_file(folder / LEGACY_LORA_FILE), strict=False)
    except (OSError, SafetensorError) as error:
        raise InputError(f"The LoRA adapter in {folder} can't be read: {error}") from None
    if missing := [key for key in loaded.missing_keys if ".lora_" in key]:
        raise InputError(f"The LoRA adapter in {folder} lacks {missing[0]}.")


def save_with_lora(model: Any, folder: Path) -> None:
    """Save the base model, and any LoRA as an adapter. This removes the adapter from `model`."""
    if configs := getattr(model, "peft_config", None):
        import peft

        [config], adapter = configs.values(), folder / ADAPTER_FOLDER
        layers = [name for name, layer in model.named_modules() if hasattr(layer, "base_layer")]
        # `PeftModel.save_pretrained` would record the base model's path on this machine.
        replace(
            config, target_modules=layers, base_model_name_or_path=None, inference_mode=True
        ).save_pretrained(adapter)
        matrices = peft.get_peft_model_state_dict(model, save_embedding_layers=False)
        prefixed = {f"base_model.model.{name}": value for name, value in matrices.items()}
        save_file(prefixed, adapter / _ADAPTER_WEIGHTS, {"format": "pt"})
        for name in layers:
            model.set_submodule(name, model.get_submodule(name).base_layer)
        del model.peft_config
    model.save_pretrained(folder)
