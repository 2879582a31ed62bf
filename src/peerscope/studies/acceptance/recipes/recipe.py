"""A recipe: a neural model, how it learns, on which papers and on which machines."""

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
from peerscope.models.neural.settings import Launch, ModelSettings, Text
from peerscope.studies.acceptance.config import (
    AcceptanceConfig,
    PaperSplitConfig,
    PhaseName,
    main_input,
)

_PRESETS = Path(__file__).with_name("presets")
PAPER = ("qwen3-4b", "qwen3-8b", "qwen2.5-vl-3b", "gemma-3-4b", "dinov2")
"""The models of the published study."""
_FLAGS = {
    **{f"data.{name}": f"--{name}" for name in ("train", "test", "phase", "balance", "domain")},
    **{f"launch.{name}": f"--{name}" for name in ("ranks", "zero")},
}
_NOT_A_USERS = ("origin", "changes")


class RecipeData(PaperSplitConfig):
    """A recipe trains once. With `train` alone, one of the `folds` is held out."""

    phase: PhaseName | None = None
    source: str | None = None
    having: tuple[Literal["figures", "pages"], ...] = ()
    """Keep to papers that have these, to compare with a model that reads them."""


class ToTrain(AcceptanceConfig):
    """A recipe's papers, as the study asks for them."""

    reads: tuple[str, ...]

    @property
    def methods(self) -> tuple[str, ...]:
        return (KIND,)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.reads


class Recipe(ModelSettings):
    text: Text | Literal["none"] = "body"
    classes: Literal[2] = 2
    name: str = Field(pattern=r"^\w[\w.-]*$", max_length=100)
    """Of its model in MLflow's registry; by default that of the preset or the file."""
    data: RecipeData = RecipeData()
    launch: Launch = Launch()
    origin: str
    """With `changes`, the preset or file and the overrides that give this recipe."""
    changes: dict[str, Any] = Field(default_factory=dict)

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """Keys are dotted, such as `finetune.epochs`."""
        values = self.model_dump(mode="json") | {"changes": self.changes | dict(changes)}
        return self.parse(_with(values, changes), f"The recipe {self.origin}")

    def command(self) -> str:
        words = ["peerscope", "train", self.origin]
        for key, value in sorted(self.changes.items()):
            if key in _FLAGS and value is not None:
                listed = ",".join(value) if isinstance(value, list | tuple) else str(value)
                words += [_FLAGS[key], listed] * bool(listed)
            else:
                is_plain = isinstance(value, str) and parse_value(value) == value
                words += ["--set", f"{key}={value if is_plain else orjson.dumps(value).decode()}"]
        return shlex.join(words)

    def papers(self) -> ToTrain:
        reads = [*self.inputs, *[self.pretraining_text] * bool(self.pretrain.epochs)]
        reads += [{"figures": FIGURES, "pages": PAGES}[name] for name in self.data.having]
        if self.text == "abstract" and self.data.having:
            raise InputError("data.having needs a text of the file: set text = abstract_intro.")
        asked = self.data.model_dump(exclude={"having"}) | {"seed": self.seed}
        own = {"input": main_input(self.inputs), "reads": tuple(dict.fromkeys(reads))}
        return ToTrain.model_validate(asked | own)


def presets() -> list[str]:
    return sorted(path.stem for path in _PRESETS.glob("*.toml"))


def load_recipe(origin: str | Path, changes: Mapping[str, Any] | None = None) -> Recipe:
    """`origin` is a preset's name or a TOML file. `changes` has dotted keys."""
    origin, changes = str(origin), dict(changes or {})
    values = _with(_values(origin, Path(), ()), changes)
    if taken := [key for key in _NOT_A_USERS if key in values]:
        raise InputError(f"The recipe {origin}: unknown key '{taken[0]}'")
    stem = Path(origin).stem if Path(origin).is_file() else origin.lower()
    name = "".join(c if (c.isascii() and c.isalnum()) or c in "._" else "-" for c in stem)
    own = {"name": name.strip("-.")[:100] or "recipe", "origin": origin, "changes": changes}
    return Recipe.parse(own | values, f"The recipe {origin}")


def parse_overrides(overrides: Sequence[str]) -> dict[str, Any]:
    pairs = [override.partition("=") for override in overrides]
    for key, equals, _ in pairs:
        if not (key.strip() and equals):
            raise InputError(f"--set takes KEY=VALUE, such as finetune.epochs=2, not '{key}'.")
    return {key.strip(): parse_value(value.strip()) for key, _, value in pairs}


def parse_value(text: str) -> Any:
    """As in TOML, but a string needs no quotes, and `null` unsets."""
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return None if text == "null" else text
    return value


def _values(origin: str, beside: Path, seen: Sequence[Path]) -> dict[str, Any]:
    """A file's paths are relative to the file."""
    is_preset = origin.lower() in presets()
    path = _PRESETS / f"{origin.lower()}.toml" if is_preset else beside / Path(origin).expanduser()
    if not path.is_file():
        raise InputError(
            f"The recipe '{origin}' is neither a file nor one of {', '.join(presets())}."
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
    below = _values(str(values.pop("extends")), path.parent, [*seen, path.resolve()])
    return deep_merge(_for_model(below, values), values)


def _with(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = _for_model(values, changes)
    for key, value in changes.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        merged = deep_merge(merged, value)
    return merged


def _for_model(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    """A date of release belongs to its model, and doesn't pass to another."""
    is_another = above.get("model", below.get("model")) != below.get("model")
    return {key: value for key, value in below.items() if not (key == "released" and is_another)}
