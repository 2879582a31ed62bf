"""The small model of `advise`: chances from ratings, and guidance, in JSON."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import model_validator

from peerscope.core import atomic
from peerscope.core.config import Config
from peerscope.core.errors import InputError, require_known_format
from peerscope.core.workspace import Workspace
from peerscope.features.ratings import RATINGS, RatingScale, rating_design
from peerscope.models.acceptance_chances import AcceptanceChances

SHIPPED = Path(__file__).with_name("advice_model.json")
FORMAT = 2
ADVICE = "advice"
"""Where the card of a candidate of the rebuttal study holds one, from the same threads."""


class Logistic(Config):
    intercept: float
    slopes: tuple[float, ...]
    n: int
    auc: tuple[float, float, float]
    """On held-out papers, with its 95% interval."""

    def chances(self, design: NDArray[np.float64]) -> list[float]:
        logits = design @ np.array(self.slopes) + self.intercept
        return [float(chance) for chance in 1 / (1 + np.exp(-logits))]


class Guidance(Config):
    choice: str
    wording: str
    size: float
    """What it adds to the chance of a rise: the smaller of the two designs' estimates."""
    low: float
    high: float


class AdviceModel(Config):
    format: Literal[1, 2] = 1
    """A model of format 1 learnt from the ratings' numbers, and one of 2 from their places."""
    command: str
    """Refits it."""
    venues: tuple[str, ...]
    synthetic: bool
    rise: Logistic
    """Of an answered review, from `rating_design`."""
    acceptance: AcceptanceChances | Logistic
    """Format 1 has a regression on `panel_design`, of the papers that were not withdrawn."""
    guidance: tuple[Guidance, ...]
    not_shown: tuple[str, ...]
    """The choices that were tried, and did not pass."""

    @model_validator(mode="after")
    def _fits_the_designs(self) -> Self:
        fits = len(self.rise.slopes) == rating_design({name: [1] for name in RATINGS}).size
        if isinstance(self.acceptance, Logistic):
            fits &= len(self.acceptance.slopes) == panel_design([[1]]).size
        if not fits:
            raise ValueError("the slopes don't fit the ratings")
        return self

    @classmethod
    def read(cls, path: Path) -> Self:
        """From its own file, or a candidate's folder."""
        try:
            values = dict(
                orjson.loads((path / "card.json" if path.is_dir() else path).read_bytes())
            )
            values = dict(values["details"][ADVICE]) if path.is_dir() else values
        except (ValueError, TypeError, KeyError, FileNotFoundError):
            values = {}
        if "format" in values:
            require_known_format(values, FORMAT, path)
        if "rise" not in values:
            raise InputError(f"{path} holds no model for `advise`; `models refit` makes one.")
        return cls.parse(values, str(path))

    @property
    def reads_places(self) -> bool:
        return self.format > 1

    def reads(self, ratings: Sequence[float], scale: RatingScale) -> list[float]:
        """Return the ratings as this model learnt to read them."""
        convert = scale.on_reference if self.reads_places else scale.at_face_value
        return [float(rating) for rating in convert(ratings)]

    def write(self, path: Path) -> None:
        atomic.write_bytes(path, self.model_dump_json().encode() + b"\n")


def shipped_chances() -> AcceptanceChances:
    chances = AdviceModel.read(SHIPPED).acceptance
    assert isinstance(chances, AcceptanceChances)
    return chances


def own_model_path(workspace: Workspace) -> Path:
    return workspace.root / "models" / "advise.json"


def panel_design(panels: Sequence[Sequence[float]]) -> NDArray[np.float64]:
    """Each paper's mean and median rating, on the reference scale."""
    return np.array([[np.mean(panel), np.median(panel)] for panel in panels], float)
