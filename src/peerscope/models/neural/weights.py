"""Find a model's weights in a folder or on Hugging Face, and link them into other folders."""

import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from peerscope.core.digests import stat_fingerprint
from peerscope.core.errors import InputError
from peerscope.models.neural.job import TRAINING_METADATA

RANDOM_PREFIX = "random:"
LEGACY_LORA_FILE = "lora.safetensors"
"""Models of earlier releases hold LoRA's matrices in this file, with the settings as metadata."""
ADAPTER_FOLDER = "peerscope_adapter"
"""LoRA's adapter has a subfolder, since transformers would load one that lay beside the weights."""
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]


@dataclass(frozen=True)
class Weights:
    """`Weights` locate a model's files, and identify them by a key."""

    folder: Path
    key: str
    """The key changes when the weights do. For a model on Hugging Face it is the revision."""
    on_hub: bool = False


def find_weights(name: str, revision: str | None = None, *, config_only: bool = False) -> Weights:
    """Find or download a model. With `config_only`, its config and tokenizer are enough."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        files = sorted(path for path in folder.iterdir() if path.is_file())
        if not config_only and not any(path.suffix == ".safetensors" for path in files):
            raise InputError(f"The model's folder {folder} holds no weights as safetensors.")
        files += sorted(folder.glob(f"{ADAPTER_FOLDER}/*"))
        return Weights(folder.resolve(), stat_fingerprint(files))
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name):
        raise InputError(f"The model '{name}' is neither a folder nor a name on Hugging Face.")
    from huggingface_hub import snapshot_download

    patterns = _SMALL_FILES if config_only else [*_SMALL_FILES, "*.safetensors"]
    try:
        snapshot = snapshot_download(
            name, revision=revision, allow_patterns=patterns, ignore_patterns="*/*"
        )
        if Path(snapshot, TRAINING_METADATA).exists():  # peerscope trained it, perhaps with LoRA.
            adapter = f"{ADAPTER_FOLDER}/*"
            snapshot_download(name, revision=Path(snapshot).name, allow_patterns=adapter)
    except Exception as error:  # The client raises its own errors, and those of its transport.
        raise InputError(
            f"The model '{name}' is no folder, and Hugging Face doesn't give it: "
            f"{str(error).strip().splitlines()[0]} A gated model needs HF_TOKEN."
        ) from None
    if not config_only and not any(Path(snapshot).glob("*.safetensors")):
        raise InputError(f"The model {name} has no weights as safetensors.")
    return Weights(Path(snapshot), Path(snapshot).name, on_hub=True)


def link_files(files: Iterable[Path], folder: Path) -> None:
    """Copy files into `folder`. Weights are large and never change, so they are hard-linked."""
    folder.mkdir(parents=True, exist_ok=True)
    for source in files:
        target = folder / source.name
        if target.exists() and target.samefile(source):
            continue
        target.unlink(missing_ok=True)
        if source.suffix == ".safetensors":
            with suppress(OSError):
                os.link(source.resolve(), target)
        if not target.exists():
            shutil.copyfile(source, target)
