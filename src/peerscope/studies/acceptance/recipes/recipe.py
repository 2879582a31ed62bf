"""Load recipes, which say what neural model to train, how, on which papers and where."""

import shlex
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import orjson
from pydantic import Field

from peerscope.core.config import deep_merge, read_toml
from peerscope.core.errors import InputError
from peerscope.documents.input_names import FIGURES, PAGES
from peerscope.models.neural import KIND
from peerscope.models.neural.settings import LaunchSettings, ModelSettings, Text
from peerscope.models.specs import ModelSpec
from peerscope.studies.acceptance.config import (
    SPECS,
    AcceptanceConfig,
    PaperSplitConfig,
    PhaseName,
    main_input,
)

_PRESETS = Path(__file__).with_name("presets")
PUBLISHED_PRESETS = ("qwen3-4b", "qwen3-8b", "qwen2.5-vl-3b", "gemma-3-4b", "dinov2")
"""These presets are the models of the published study."""
_FLAGS = {
    **{f"data.{name}": f"--{name}" for name in ("train", "test", "phase", "balance", "domain")},
    **{f"launch.{name}": f"--{name}" for name in ("ranks", "zero")},
}


class RecipeData(PaperSplitConfig):
    """`RecipeData` selects the papers. With `train` alone, one of the `folds` is the test set."""

    phase: PhaseName | None = None
    source: str | None = None
    having: tuple[Literal["figures", "pages"], ...] = ()
    """Keep only papers that have these images, to compare fairly with a model that reads them."""


class RecipeDatasetConfig(AcceptanceConfig):
    """A `RecipeDatasetConfig` asks the acceptance study for the columns that a recipe reads."""

    reads: tuple[str, ...]

    @property
    def specs(self) -> tuple[ModelSpec, ...]:
        return (SPECS[KIND],)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.reads


class Recipe(ModelSettings):
    """A `Recipe` adds a name, a choice of papers and launch settings to a model's settings."""

    text: Text | Literal["none"] = "body"
    classes: Literal[2] = 2
    name: str = Field(pattern=r"^\w[\w.-]*$", max_length=100)
    """This names the model in MLflow's registry. It defaults to the preset's or file's name."""
    data: RecipeData = RecipeData()
    launch: LaunchSettings = LaunchSettings()
    origin: str
    """The recipe was loaded from this preset or file, with the overrides in `changes`."""
    changes: dict[str, Any] = Field(default_factory=dict)

    def with_overrides(self, changes: Mapping[str, Any]) -> Self:
        """Return a copy with these changes, whose keys are dotted, such as `finetune.epochs`."""
        values = self.model_dump(mode="json") | {"changes": self.changes | dict(changes)}
        return self.parse(_apply_overrides(values, changes), f"The recipe {self.origin}")

    def command(self) -> str:
        """Return the `peerscope train` command that runs this recipe."""
        words = ["peerscope", "train", self.origin]
        for key, value in sorted(self.changes.items()):
            if key in _FLAGS and value is not None:
                listed = ",".join(value) if isinstance(value, list | tuple) else str(value)
                words += [_FLAGS[key], listed] if listed else []
            else:
                is_plain = isinstance(value, str) and parse_value(value) == value
                words += ["--set", f"{key}={value if is_plain else orjson.dumps(value).decode()}"]
        return shlex.join(words)

    def dataset_config(self) -> RecipeDatasetConfig:
        reads = [*self.inputs, self.pretraining_text] if self.pretrain.epochs else [*self.inputs]
        reads += [{"figures": FIGURES, "pages": PAGES}[name] for name in self.data.having]
        if self.text == "abstract" and self.data.having:
            raise InputError("data.having needs a text of the file: set text = abstract_intro.")
        options = self.data.model_dump(exclude={"having"}) | {"seed": self.seed}
        inputs = {"input": main_input(self.inputs), "reads": tuple(dict.fromkeys(reads))}
        return RecipeDatasetConfig.model_validate(options | inputs)


def list_presets() -> list[str]:
    return sorted(path.stem for path in _PRESETS.glob("*.toml"))


def load_recipe(origin: str | Path, changes: Mapping[str, Any] | None = None) -> Recipe:
    """Load a recipe, for `train_recipe` to run.

    Args:
        origin: A preset's name, or the path of a TOML file.
        changes: Overrides with dotted keys, as `--set` takes them.

    Example:
        >>> load_recipe("tiny", {"lora.rank": 16}).lora.rank
        16
    """
    origin, changes = str(origin), dict(changes or {})
    values = _apply_overrides(_read_recipe(origin, Path(), ()), changes)
    if reserved := [key for key in ("origin", "changes") if key in values]:
        raise InputError(f"The recipe {origin}: unknown key '{reserved[0]}'")
    stem = Path(origin).stem if Path(origin).is_file() else origin.lower()
    name = "".join(c if (c.isascii() and c.isalnum()) or c in "._" else "-" for c in stem)
    defaults = {"name": name.strip("-.")[:100] or "recipe", "origin": origin, "changes": changes}
    return Recipe.parse(defaults | values, f"The recipe {origin}")


def parse_overrides(overrides: Sequence[str]) -> dict[str, Any]:
    pairs = [override.partition("=") for override in overrides]
    for key, equals, _ in pairs:
        if not (key.strip() and equals):
            raise InputError(f"--set takes KEY=VALUE, such as finetune.epochs=2, not '{key}'.")
    return {key.strip(): parse_value(value.strip()) for key, _, value in pairs}


def parse_value(text: str) -> Any:
    """Parse a value as TOML does, except that a string needs no quotes and `null` is None."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return None if text == "null" else text


def _read_recipe(origin: str, folder: Path, seen: Sequence[Path]) -> dict[str, Any]:
    """Load a recipe and merge it onto its `extends` parent. Paths are relative to its file."""
    is_preset = origin.lower() in list_presets()
    path = _PRESETS / f"{origin.lower()}.toml" if is_preset else folder / Path(origin).expanduser()
    if not path.is_file():
        raise InputError(
            f"The recipe '{origin}' is neither a file nor one of {', '.join(list_presets())}."
        )
    if path.resolve() in seen:
        raise InputError(f"The recipe {path} extends itself.")
    values = read_toml(path)
    if isinstance(model := values.get("model"), str) and model and (path.parent / model).is_dir():
        values["model"] = str(path.parent / model)
    launch = values.get("launch")
    if isinstance(launch, dict) and isinstance(launch.get("deepspeed"), str):
        launch["deepspeed"] = str(path.parent / launch["deepspeed"])
    if "extends" not in values:
        return values
    base = _read_recipe(str(values.pop("extends")), path.parent, [*seen, path.resolve()])
    return deep_merge(_drop_stale_release(base, values), values)


def _apply_overrides(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = _drop_stale_release(values, changes)
    for key, value in changes.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        merged = deep_merge(merged, value)
    return merged


def _drop_stale_release(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return `base`, without its release date if `overrides` name another model."""
    is_new_model = overrides.get("model", base.get("model")) != base.get("model")
    return {key: value for key, value in base.items() if not (key == "released" and is_new_model)}
