"""LoRA's matrices: adding them, and keeping them beside the weights.

They are never merged in. In bf16, that would round much of a small update away.
"""

from pathlib import Path
from typing import Any

import orjson
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from peerscope.core.errors import InputError
from peerscope.models.neural.settings import Lora

LORA_FILE = "lora.safetensors"


def add_lora(model: Any, lora: Lora, layers: list[str]) -> None:
    """Everything else is frozen."""
    import peft

    config = peft.LoraConfig(
        r=lora.rank, lora_alpha=lora.alpha, lora_dropout=lora.dropout, target_modules=layers
    )
    peft.inject_adapter_in_model(config, model)


def stored_lora(folder: Path) -> tuple[Lora, list[str]] | None:
    if not (folder / LORA_FILE).exists():
        return None
    with safe_open(folder / LORA_FILE, "pt") as file:
        about = file.metadata()
    return Lora.model_validate_json(about["settings"]), orjson.loads(about["layers"])


def check_lora(folder: Path, asked: Lora) -> None:
    """Training goes on with the matrices that a model brings."""
    if (stored := stored_lora(folder)) and stored[0] != asked:
        raise InputError(f"The model in {folder} has LoRA's matrices. Set lora to {stored[0]}.")


def load_lora(model: Any, folder: Path) -> None:
    if stored := stored_lora(folder):
        add_lora(model, *stored)
        own = dict(model.named_parameters())
        for name, value in load_file(folder / LORA_FILE).items():
            own[name].data.copy_(value)


def save_with_lora(model: Any, folder: Path) -> None:
    """As a plain model of transformers, and its matrices in a file of their own. It loses them."""
    if configs := getattr(model, "peft_config", None):
        [config] = configs.values()
        lora = Lora(rank=config.r, alpha=config.lora_alpha, dropout=config.lora_dropout)
        layers = [name for name, layer in model.named_modules() if hasattr(layer, "base_layer")]
        about = {"settings": lora.model_dump_json(), "layers": orjson.dumps(layers).decode()}
        matrices = {name: p.data for name, p in model.named_parameters() if ".lora_" in name}
        folder.mkdir(parents=True, exist_ok=True)
        save_file(matrices, folder / LORA_FILE, about)
        for name in layers:
            model.set_submodule(name, model.get_submodule(name).base_layer)
        del model.peft_config
    model.save_pretrained(folder)
