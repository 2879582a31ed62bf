"""The small model of `assess`: a linear model and quantiles, in JSON and plain Python."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self

import orjson
from pydantic import Field, model_validator

from peerscope.core import atomic
from peerscope.core.config import Config
from peerscope.core.errors import InputError
from peerscope.core.formats import require_known_format
from peerscope.core.workspace import Workspace
from peerscope.features.wording import phrases_in
from peerscope.models import MOST_DEVIATIONS

SHIPPED = Path(__file__).with_name("draft_model.json")
FORMAT = 1


class Term(Config):
    """One feature: on a log scale it has this `centre` and `scale`, and then this `slope`."""

    centre: float
    scale: float = Field(gt=0)
    slope: float
    accepted: tuple[float, ...] = Field(min_length=2)
    """Quantiles at even steps from the least to the greatest, as for `rejected`."""
    rejected: tuple[float, ...] = Field(min_length=2)


class Wording(Config):
    """A text's score from the phrases that it has, standardised like a `Term`."""

    centre: float
    scale: float = Field(gt=0)
    slope: float
    phrases: dict[str, float]

    def deviations(self, text: str) -> float:
        weights = [self.phrases[phrase] for phrase in phrases_in(text) & self.phrases.keys()]
        score = math.fsum(weights) / math.sqrt(len(weights)) if weights else self.centre
        return _capped((score - self.centre) / self.scale)


class DraftModel(Config):
    format: Literal[1] = 1
    command: str
    """Refits it."""
    venues: tuple[str, ...]
    papers: int
    synthetic: bool
    acceptance_rate: float
    """The intercept is moved to it."""
    auc: tuple[float, float, float]
    """On held-out papers, with its 95% interval."""
    intercept: float
    terms: dict[str, Term]
    wording: Wording | None = None
    covariance: tuple[tuple[float, ...], ...]
    """Of the intercept, the terms' slopes and the wording's."""

    @model_validator(mode="after")
    def _is_square(self) -> Self:
        size = 1 + len(self.terms) + (self.wording is not None)
        if {len(self.covariance), *map(len, self.covariance)} != {size}:
            raise ValueError("the covariance doesn't fit the terms")
        return self

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            values = orjson.loads(path.read_bytes())
        except ValueError:
            raise InputError(f"{path} is not a model that `models refit` wrote.") from None
        require_known_format(values, FORMAT, path)
        return cls.parse(values, str(path))

    def write(self, path: Path) -> None:
        atomic.write_bytes(path, orjson.dumps(self.model_dump(), option=orjson.OPT_APPEND_NEWLINE))

    def probability(
        self, values: Mapping[str, float | None], text: str
    ) -> tuple[float, float, float]:
        """Return a paper's probability, and the 95% range that the slopes' uncertainty gives it."""
        row = [1.0, *(_standard(values.get(name), term) for name, term in self.terms.items())]
        slopes = [self.intercept, *(term.slope for term in self.terms.values())]
        if self.wording:
            row.append(self.wording.deviations(text))
            slopes.append(self.wording.slope)
        logit = _dot(row, slopes)
        margin = 1.96 * math.sqrt(max(_dot(row, [_dot(row, list(r)) for r in self.covariance]), 0))
        middle, low, high = (
            1 / (1 + math.exp(-x)) for x in (logit, logit - margin, logit + margin)
        )
        return middle, low, high


def own_model_path(workspace: Workspace) -> Path:
    return workspace.root / "models" / "assess.json"


def percentile(value: float, quantiles: tuple[float, ...]) -> int:
    """Of papers below the value, with equal ones counting a half."""
    steps = len(quantiles) - 1
    below, through = bisect_left(quantiles, value), bisect_right(quantiles, value)
    if below == through and 0 < below <= steps:
        lower, upper = quantiles[below - 1], quantiles[below]
        return round(100 * (below - 1 + (value - lower) / (upper - lower)) / steps)
    return round(100 * min(max((below + through - 1) / 2, 0), steps) / steps)


def _standard(value: float | None, term: Term) -> float:
    return 0 if value is None else _capped((math.asinh(value) - term.centre) / term.scale)


def _capped(deviations: float) -> float:
    return min(max(deviations, -MOST_DEVIATIONS), MOST_DEVIATIONS)


def _dot(one: list[float], other: list[float]) -> float:
    return sum(a * b for a, b in zip(one, other, strict=True))
