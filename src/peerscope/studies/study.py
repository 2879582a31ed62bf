"""The base class of studies. A study's CLI command, Prefect flow and MLflow run derive from it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import pandas as pd

from peerscope.core import progress
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.evaluation.audit.findings import Audit
from peerscope.models.predictor import Predictor
from peerscope.studies.config import StudyConfig
from peerscope.studies.dataset import Dataset
from peerscope.studies.result import StudyResult

C = TypeVar("C", bound=StudyConfig)
D = TypeVar("D", bound=Dataset[Any])


@dataclass(frozen=True)
class Readiness:
    """A `Readiness` says whether there is enough data for a study: on which venues, or why not."""

    ready: bool
    message: str


class DryRun(Protocol):
    """A dataclass whose fields `--dry-run --json` prints. Without `--json`, it prints `notice`."""

    @property
    def notice(self) -> str: ...


class Fitted(ABC):
    """A `Fitted` fits a study's models when it is created. A flow runs each method as a task."""

    @abstractmethod
    def measure(self) -> StudyResult:
        """Return the metrics and tables, as a result whose audit is still empty."""

    @abstractmethod
    def audit(self, result: StudyResult) -> Audit:
        """Look for leaks in the data and in the fitted models."""

    def with_audit(self, result: StudyResult) -> StudyResult:
        progress.say("Auditing the result")
        return replace(result, audit=self.audit(result))

    def result(self) -> StudyResult:
        return self.with_audit(self.measure())


class Study(ABC, Generic[C, D]):
    """A study has a config `C` and a dataset `D`. Its docstring is its command's help.

    `status` imports every study, so `prepare` and `evaluate` import heavy libraries when called.
    """

    config: type[C]
    version: int
    """Increment it when the same data and config would give another result."""
    run_name_options: ClassVar[Sequence[str]] = ()
    """These options appear in the MLflow run's name when they differ from their defaults."""
    dry_run_help: ClassVar[str] = ""
    """Setting this help text gives the command a `--dry-run` flag, which calls `dry_run`."""

    @abstractmethod
    def readiness(self, corpus: Corpus, venues: Sequence[str] | None) -> Readiness:
        """Say whether these venues have enough data. This must be quick, and parse no paper."""

    @abstractmethod
    def prepare(self, corpus: Corpus, config: C, venues: Sequence[str] | None) -> D:
        """Read the data through views. Where the config names no venues, choose from `venues`."""

    @abstractmethod
    def evaluate(self, dataset: D) -> StudyResult:
        """Fit, measure and audit. The result is cached by the dataset's fingerprint and config."""

    def check(self, workspace: Workspace, config: C) -> None:
        """Refuse a config that can't work, before the command starts Prefect."""

    def reads_outside_files(self, config: C) -> bool:
        """Return whether `prepare` reads more than the tables and a trained model.

        Otherwise a rerun on unchanged tables returns the earlier result without calling it.
        """
        return False

    def venues_to_parse(self, corpus: Corpus, config: C) -> list[str]:
        """Return the venues whose papers the flow must parse before `prepare`."""
        return []

    def comparison(self, corpus: Corpus, config: C) -> C | None:
        """Return the config of a second run for `peerscope run` to show beside that of `config`."""
        return None

    def dry_run(self, corpus: Corpus, config: C) -> DryRun:
        """Return what the study would send or cost."""
        raise NotImplementedError


class PredictionStudy(Study[C, D]):
    """A study that trains a model. Candidate models compete to replace its champion model."""

    candidate_options: ClassVar[Mapping[str, Any]] = {}
    """A candidate's config differs from the defaults in these options."""
    candidate_inputs: ClassVar[Mapping[str, str]] = {}
    """The form for retraining offers these values of the option `input`, with these meanings."""
    baseline_column: ClassVar[str] = ""
    """A candidate must not lose to ranking the hold-out by this column of `score_holdout`."""

    @abstractmethod
    def fit(self, dataset: D) -> Fitted:
        """Fit the models on each split of the dataset."""

    def evaluate(self, dataset: D) -> StudyResult:
        return self.fit(dataset).result()

    @abstractmethod
    def score_holdout(self, dataset: D, model: Predictor) -> pd.DataFrame:
        """Return `venue`, `paper_id`, `item_id`, `label` and the model's `score` for each item.

        Any further columns are numbers, which are watched for drift between cycles.
        """


def get_study(name: str) -> Study[Any, Any]:
    """Return one of the `STUDY_NAMES`, which is defined as `STUDY` in its package's `study.py`."""
    study: Study[Any, Any] = import_module(f"peerscope.studies.{name}.study").STUDY
    return study
