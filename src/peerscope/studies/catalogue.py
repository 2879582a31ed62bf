"""The studies, in the order in which they are run and shown."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Any, Protocol

import pandas as pd

from peerscope.corpus.corpus import Corpus
from peerscope.models.predictor import Predictor
from peerscope.studies import acceptance, rebuttals, reviews
from peerscope.studies.acceptance.config import AcceptanceConfig
from peerscope.studies.config import StudyConfig
from peerscope.studies.rebuttals.config import RebuttalsConfig
from peerscope.studies.result import Provenance, Readiness, StudyResult
from peerscope.studies.reviews.config import ReviewsConfig


class Dataset(Protocol):
    """What is read of a study's data outside the study."""

    config: StudyConfig
    """With every default resolved."""
    notes: tuple[str, ...]
    provenance: Provenance


@dataclass(frozen=True)
class Study:
    """A package's modules are imported when needed: `status` must not load scikit-learn."""

    package: ModuleType
    config: type[StudyConfig]
    candidate: Mapping[str, Any] = field(default_factory=dict)
    """How a candidate for champion departs from the config's defaults."""

    @property
    def version(self) -> int:
        return int(self.package.VERSION)

    @property
    def readiness(self) -> Callable[[Corpus, Sequence[str] | None], Readiness]:
        return self._part("readiness", "readiness")

    @property
    def prepare(self) -> Callable[[Corpus, StudyConfig, Sequence[str] | None], Dataset]:
        return self._part("dataset", "prepare")

    @property
    def evaluate(self) -> Callable[[Dataset], StudyResult]:
        return self._part("study", "evaluate")

    @property
    def scored(self) -> Callable[[Dataset, Predictor], pd.DataFrame]:
        """`promotion.held_out.KEYS`, a model's `score`, and numbers in which to look for drift."""
        return self._part("candidate", "scored")

    def _part(self, module: str, name: str) -> Callable[..., Any]:
        part: Callable[..., Any] = getattr(import_module(f".{module}", self.package.__name__), name)
        return part


STUDIES: dict[str, Study] = {
    acceptance.NAME: Study(acceptance, AcceptanceConfig),
    # Champions are compared on masked last versions, which every venue has.
    reviews.NAME: Study(reviews, ReviewsConfig, {"masked": True, "hard_instances": False}),
    # A champion tells rises from what `advise` knows.
    rebuttals.NAME: Study(
        rebuttals, RebuttalsConfig, {"input": "ratings", "representation": False}
    ),
}
