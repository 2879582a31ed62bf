"""Take a study through its steps, and store and log its result or return an earlier one."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any, Self

from peerscope.core import progress
from peerscope.core.cache import StageCache
from peerscope.core.digests import file_digests, fingerprint, stat_fingerprint
from peerscope.core.errors import InputError, NotEnoughDataError, ServiceError
from peerscope.core.names import is_model_uri
from peerscope.corpus.corpus import Corpus
from peerscope.features.domains import Domains
from peerscope.studies.config import PredictionConfig, StudyConfig
from peerscope.studies.dataset import Dataset, naming_private_notes
from peerscope.studies.result import StudyResult
from peerscope.studies.store import ResultStore, StoredResult
from peerscope.studies.study import Fitted, PredictionStudy, get_study
from peerscope.tracking.results import log_saved_result
from peerscope.tracking.runs import Tracker, code_version


@dataclass(frozen=True)
class StudyRun:
    """A `StudyRun` is a study's stored result, as a flow hands it to its caller."""

    stored: StoredResult
    reused: bool
    """This is true if code, config and data were unchanged, so an earlier run was returned."""
    link: str
    """This is a Markdown link to the run in MLflow."""
    model_uri: str | None = None
    """A recipe's model has this URI in the registry."""


class StudyJob:
    """A `StudyJob` holds one study between its steps.

    Each step returns what the next one takes, which is how Prefect draws the edges of its graph.
    """

    _dataset: Dataset[Any]
    _fitted: Fitted
    _result: StudyResult
    _folder: Path
    _run_id: str

    def __init__(
        self, corpus: Corpus, config: StudyConfig, venues: Sequence[str] | None, flow_run: str = ""
    ) -> None:
        self._started, self._corpus, self._venues = time.time(), corpus, venues
        self.study, self._store = get_study(config.study), ResultStore(corpus.workspace)
        self._tracker = tracker = Tracker(corpus.workspace, config.study, flow_run)
        # The result names a URI, not its download.
        self._as_given = config.model_dump(include={"model", "member"}, exclude_none=True)
        uris = {option: name for option, name in self._as_given.items() if is_model_uri(name)}
        folders = {option: str(tracker.fetch_model(uri)) for option, uri in uris.items()}
        self.config = config.model_copy(update=folders)
        self._model_key = _model_key(self.config)
        self._requests = StageCache(corpus.workspace, "study-requests", 1)
        self._request = self._request_key()

    def find_unchanged(self) -> StudyRun | None:
        """Return the run that answered this very request, without reading any data."""
        if self.study.reads_outside_files(self.config):
            return None
        if not (name := self._requests.get([self._request]).get(self._request)):
            return None
        self._folder = self._corpus.workspace.results / name
        with self.lock():
            return self.find_earlier()

    def prepare(self) -> Self:
        """Read the data. A failure leaves a failed run, unless it only refuses the request."""
        config = self.config
        try:
            with naming_private_notes(self._corpus, config.include_private):
                corpus = self._corpus.with_private(config.include_private)
                self._dataset = dataset = self.study.prepare(corpus, config, self._venues)
        except (InputError, NotEnoughDataError):
            raise
        except Exception:
            with self._start_run(config.model_copy(update=self._as_given)):
                raise
        for note in dataset.notes:
            progress.say(f"Note: {note}")
        self._resolved = dataset.config.model_copy(update=self._as_given)
        key = [self.study.version, self._resolved.model_dump(), dataset.provenance.fingerprint]
        self._folder = self._store.folder(config.study, [*key, self._model_key, dataset.notes])
        self._requests.put({self._request: self._folder.name})
        return self

    def lock(self) -> Any:
        return self._corpus.workspace.lock(self._folder.name, "running the same study")

    def find_earlier(self) -> StudyRun | None:
        """Return the run of the same code, config and data, if MLflow still has it."""
        earlier = self._store.find(self._folder)
        if earlier and self._tracker.has_run(earlier.run_id):
            return self._finish(earlier.run_id, reused=True)
        return None

    def load_unlogged(self) -> bool:
        """Take up a result that was finished while MLflow was down. Return whether there is one."""
        if result := self._store.find_unlogged(self._folder):
            self._result = result
        return bool(result)

    @contextmanager
    def start_run(self) -> Iterator[None]:
        """Keep an MLflow run that lasts from the job's creation to the end of the block."""
        with self._start_run(self._resolved) as self._run_id:
            yield

    def fit(self) -> Self:
        assert isinstance(self.study, PredictionStudy)
        self._fitted = self.study.fit(self._dataset)
        return self

    def evaluate(self) -> Self:
        """Measure the fitted models. A study without a model also audits in this step."""
        if isinstance(self.study, PredictionStudy):
            self._result = self._fitted.measure()
        else:
            self._save(self.study.evaluate(self._dataset))
        return self

    def audit(self) -> Self:
        self._save(self._fitted.with_audit(self._result))
        return self

    def log(self) -> StudyRun:
        progress.say("Logging the run to MLflow")
        try:
            log_saved_result(self._tracker, self._run_id, self._result, self._folder)
        except ServiceError as error:
            message = f"{error}\nThe result is kept, and the same command logs it."
            raise ServiceError(message) from None
        return self._finish(self._run_id, reused=False)

    def _finish(self, run_id: str, *, reused: bool) -> StudyRun:
        stored = self._store.set_run(self._folder, run_id)
        return StudyRun(stored, reused, self._tracker.run_link(run_id))

    def _save(self, result: StudyResult) -> None:
        config, command = self._resolved.model_dump(mode="json"), self._resolved.command()
        self._result = replace(result, config=config, command=command)
        self._store.write(self._folder, self._result)

    @contextmanager
    def _start_run(self, config: StudyConfig) -> Iterator[str]:
        """Name the run for its command. `log` renames it, once the method and verdict are known."""
        command = config.command()
        name = command.removeprefix("peerscope study ")[:200]
        with self._tracker.start_run(name, started=self._started) as run_id:
            tags = {"study": config.study, "command": command}
            self._tracker.log_values(run_id, config.model_dump(mode="json"), tags=tags)
            yield run_id

    def _request_key(self) -> str:
        """Hash the config and all that `prepare` depends on: code, settings and tables."""
        workspace, state = self._corpus.workspace, self._corpus.refresh()
        tables = stat_fingerprint(workspace.tables.rglob("*.parquet"))
        packages = sorted(
            f"{package.name} {package.version}" for package in metadata.distributions()
        )
        request = [self.config.study, self.config.model_dump(mode="json"), self._as_given]
        code = [code_version(), self.study.version, self._model_key, packages]
        settings = [
            repr(workspace.settings),
            list(Domains.for_workspace(workspace).keywords.items()),
        ]
        return fingerprint([*request, self._venues, code, settings, state, tables])


def _model_key(config: StudyConfig) -> object:
    """Return the versions of the models to fit, and a hash of each file of a trained model."""
    if not isinstance(config, PredictionConfig):
        return None
    versions = {spec.name: spec.version for spec in config.specs}
    if member := getattr(config, "member", None):
        return [versions, file_digests(Path(member))]
    return versions or file_digests(Path(config.model))
