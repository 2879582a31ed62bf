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
_WEIGHT_FILES = "*.safetensors"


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

    patterns = _SMALL_FILES if config_only else [*_SMALL_FILES, _WEIGHT_FILES]
    try:
        snapshot = snapshot_download(
            name, revision=revision, allow_patterns=patterns, ignore_patterns="*/*"
        )
        if Path(snapshot, TRAINING_METADATA).exists():  # peerscope trained it, perhaps with LoRA.
            adapter = f"{ADAPTER_FOLDER}/*{'.json' if config_only else ''}"
            snapshot_download(name, revision=Path(snapshot).name, allow_patterns=adapter)
    except Exception as error:  # The client raises its own errors, and those of its transport.
        raise _explain(name, error) from None
    if not config_only and not any(Path(snapshot).glob(_WEIGHT_FILES)):
        raise InputError(f"The model {name} has no weights as safetensors.")
    return Weights(Path(snapshot), Path(snapshot).name, on_hub=True)


def download_bytes(name: str, weights: Weights) -> int:
    """Return the size of the weights that the cache lacks, or raise if access to them is denied."""
    if not weights.on_hub:
        return 0
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import GatedRepoError

    try:
        files = snapshot_download(
            name,
            revision=weights.key,
            allow_patterns=_WEIGHT_FILES,
            ignore_patterns="*/*",
            dry_run=True,
        )
    except Exception as error:
        is_gated = isinstance(error.__cause__ or error, GatedRepoError)
        if not is_gated and any(weights.folder.glob(_WEIGHT_FILES)):
            return 0  # Without the hub, the cache must do.
        raise _explain(name, error) from None
    if not files:
        raise InputError(f"The model {name} has no weights as safetensors.")
    return sum(file.file_size or 0 for file in files if file.will_download)


def hub_cache() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE)


def _explain(name: str, error: Exception) -> InputError:
    from huggingface_hub import get_token
    from huggingface_hub.errors import GatedRepoError

    if not any(isinstance(cause, GatedRepoError) for cause in (error, error.__cause__)):
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        return InputError(
            f"The model '{name}' is no folder, and Hugging Face doesn't give it: {reason} A "
            "private model needs HF_TOKEN."
        )
    terms = f"Accept its terms at https://huggingface.co/{name}"
    if get_token():
        return InputError(
            f"The model {name} is gated, and your token has no access to it. {terms} with that "
            "token's account, and check that the token may read gated models."
        )
    return InputError(f"The model {name} is gated. {terms}, and set HF_TOKEN to your token.")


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
