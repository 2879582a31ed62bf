"""Where a model's first weights come from: Hugging Face, a folder, or chance."""

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from peerscope.core.digests import fingerprint
from peerscope.core.errors import InputError

RANDOM = "random:"
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]


@dataclass(frozen=True)
class Weights:
    folder: Path
    key: str
    """Changes when the weights do. For a model of Hugging Face it is the revision."""
    on_hub: bool = False


def find_weights(name: str, revision: str | None = None, *, described: bool = False) -> Weights:
    """`described`: its configuration and tokenizer are enough."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        files = sorted(path for path in folder.iterdir() if path.is_file())
        if not described and not any(path.suffix == ".safetensors" for path in files):
            raise InputError(f"The model's folder {folder} holds no weights as safetensors.")
        stamps = [(path.name, path.stat().st_size, str(path.stat().st_mtime_ns)) for path in files]
        return Weights(folder.resolve(), fingerprint(stamps))
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name):
        raise InputError(f"The model '{name}' is neither a folder nor a name on Hugging Face.")
    from huggingface_hub import snapshot_download

    patterns = _SMALL_FILES + ["*.safetensors"] * (not described)
    try:
        found = snapshot_download(
            name, revision=revision, allow_patterns=patterns, ignore_patterns="*/*"
        )
    except Exception as error:  # The client raises its own errors, and those of its transport.
        raise InputError(
            f"The model '{name}' is no folder, and Hugging Face doesn't give it: "
            f"{str(error).strip().splitlines()[0]} A gated model needs HF_TOKEN."
        ) from None
    if not described and not any(Path(found).glob("*.safetensors")):
        raise InputError(f"The model {name} has no weights as safetensors.")
    return Weights(Path(found), Path(found).name, on_hub=True)


def share_files(files: Iterable[Path], folder: Path) -> None:
    """Weights run to many gigabytes and never change, so they are linked where that is possible."""
    folder.mkdir(parents=True, exist_ok=True)
    for source in files:
        target = folder / source.name
        if target.exists() and target.samefile(source):
            continue
        target.unlink(missing_ok=True)
        try:
            if source.suffix == ".safetensors":
                os.link(source.resolve(), target)
                continue
        except OSError:
            pass
        shutil.copyfile(source, target)
