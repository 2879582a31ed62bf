"""Log studies and training steps as MLflow runs, and store and fetch their models."""

import hashlib
import logging
import os
import re
import shutil
import tempfile
import time
import uuid
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import mlflow
import orjson
from mlflow.entities import LoggedModelOutput, Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from requests import RequestException

import peerscope
from peerscope.core import progress
from peerscope.core.config import flatten_dict
from peerscope.core.digests import file_digests, fingerprint
from peerscope.core.errors import InputError, ServiceError, why_unwritable
from peerscope.core.workspace import Workspace
from peerscope.corpus.venues import get_year
from peerscope.models.predictor import CARD_FILE
from peerscope.studies.result import TRAINING_TABLE, StudyResult
from peerscope.studies.study import get_study
from peerscope.tracking import location

# peerscope itself is left out: it is installed from its repository, not by name.
_LINEAR_REQUIREMENTS = ("numpy", "pandas", "scikit-learn", "skops")
_NEURAL_REQUIREMENTS = (
    "numpy",
    "pandas",
    "peft",
    "pillow",
    "scikit-learn",
    "torch",
    "transformers",
)
_EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
"""With this tag, MLflow's UI opens on the runs, and not on traces of language models."""
_LOCK_TAG = "peerscope.lock"
"""This tag names the lock that a run's process holds for as long as the run lasts."""
_RETRY_SECONDS = 60
_FROM_PYTHON = "This result was logged from Python, so no command repeats it."


def code_version() -> str:
    """Return the release number and a hash of the source files, which needs no git checkout."""
    digest = hashlib.sha256()
    for path in sorted(Path(peerscope.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return f"{peerscope.__version__}+{digest.hexdigest()[:12]}"


class Tracker:
    """A `Tracker` logs a study's runs. It connects at once, so that a study fails early."""

    def __init__(self, workspace: Workspace, study: str) -> None:
        self._workspace, self._study = workspace, study
        self._uri = location.tracking_uri(workspace)
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
        logging.getLogger("alembic").setLevel(logging.ERROR)
        is_local = location.server_uri(workspace) is None
        with self.service_errors(), workspace.lock("mlflow", "setting MLflow up", only_reads=True):
            if is_local:
                workspace.mlflow.mkdir(parents=True, exist_ok=True)
                location.require_whole(workspace)
                location.follow_move(workspace)
            mlflow.set_tracking_uri(self._uri)
            if is_local:  # MLflow exports this variable, which would look like the user's server.
                os.environ.pop("MLFLOW_TRACKING_URI", None)
            self.client = mlflow.MlflowClient(self._uri, self._uri)
            self._end_killed_runs(is_local=is_local)

    def _end_killed_runs(self, *, is_local: bool) -> None:
        """End the runs of killed processes. On a shared server, end only this workspace's."""
        client, workspace = self.client, self._workspace
        experiments = client.search_experiments(filter_string="name LIKE 'peerscope-%'")
        query = "attributes.status = 'RUNNING' and tags.`mlflow.source.name` = 'peerscope'"
        ids = [experiment.experiment_id for experiment in experiments]
        for run in client.search_runs(ids, query) if ids else ():
            run_id, name = run.info.run_id, run.data.tags.get(_LOCK_TAG, "")
            has_lock = bool(re.fullmatch(r"run-\w+", name)) and workspace.lock_file(name).exists()
            if workspace.is_locked_by_anyone(name) if has_lock else not is_local:
                continue
            with suppress(MlflowException, OSError):  # The store may be read-only.
                if client.get_run(run_id).info.status == "RUNNING":  # It may just have ended.
                    client.set_tag(run_id, "error", "Its process was killed.")
                    client.set_terminated(run_id, "KILLED")
                if has_lock:
                    workspace.lock_file(name).unlink()

    @cached_property
    def _experiment_id(self) -> str:
        name, workspace = f"peerscope-{self._study}", self._workspace
        with self.service_errors(), workspace.lock("mlflow", "setting MLflow up"):
            if experiment := self.client.get_experiment_by_name(name):
                if experiment.lifecycle_stage != "active":
                    self.client.restore_experiment(experiment.experiment_id)
                return str(experiment.experiment_id)
            is_remote = self._uri.startswith(("http", "databricks"))
            artifacts = None if is_remote else f"{location.artifact_root(workspace)}/{self._study}"
            return str(self.client.create_experiment(name, artifacts, _EXPERIMENT_TAGS))

    def has_run(self, run_id: str) -> bool:
        """Return whether a finished run is in this tracking store, and has not been deleted."""
        with self.service_errors():
            query = f"attributes.run_id = '{run_id}' and attributes.status = 'FINISHED'"
            return bool(self.client.search_runs([self._experiment_id], query))

    def log(self, result: StudyResult, model: Path, figures: Mapping[str, bytes]) -> str:
        """Log a result, its saved `model` and its `figures` by file name. Return the run's id."""
        with self.start_run(_run_name(result)) as run_id:
            self.log_result(run_id, result, figures)
            if model.exists():
                with self.service_errors():
                    self.client.log_artifacts(run_id, str(model), "model")
                self.log_model(run_id, result.study, model)
        return run_id

    @contextmanager
    def start_run(self, name: str, parent: str | None = None) -> Iterator[str]:
        """Yield a new run's id. The run ends with the block, and is tagged with any error."""
        lock = f"run-{uuid.uuid4().hex}"
        tags = {"code_version": code_version(), "mlflow.source.name": "peerscope", _LOCK_TAG: lock}
        tags |= {"mlflow.parentRunId": parent} if parent else {}
        with self._workspace.lock(lock, "logging a run"):
            with self.service_errors():
                run = self.client.create_run(self._experiment_id, None, tags, name)
            try:
                yield (run_id := run.info.run_id)
            except BaseException as error:
                with suppress(MlflowException):
                    reason = str(error) or type(error).__name__
                    self.client.set_tag(run_id, "error", reason[:5000])
                    status = "FAILED" if isinstance(error, Exception) else "KILLED"
                    self.client.set_terminated(run_id, status)
                raise
            with self.service_errors():
                self.client.set_terminated(run_id)
        self._workspace.lock_file(lock).unlink(missing_ok=True)

    def log_values(
        self,
        run_id: str,
        params: Mapping[str, Any] | None = None,
        metrics: Mapping[str, float] | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        """Log parameters, metrics and tags in one batch. Nested parameters get dotted names."""
        flat, now = flatten_dict(params or {}), round(time.time() * 1000)
        with self.service_errors():
            self.client.log_batch(
                run_id,
                [Metric(name, value, now, 0) for name, value in (metrics or {}).items()],
                [Param(k, ",".join(v) if isinstance(v, list) else str(v)) for k, v in flat.items()],
                [RunTag(name, value) for name, value in (tags or {}).items()],
            )

    def log_files(self, run_id: str, files: Mapping[str, bytes]) -> None:
        with self.service_errors(), self._temporary_folder() as temporary:
            for name, content in files.items():
                (temporary / name).parent.mkdir(exist_ok=True)
                (temporary / name).write_bytes(content)
            self.client.log_artifacts(run_id, str(temporary))

    def log_result(self, run_id: str, result: StudyResult, figures: Mapping[str, bytes]) -> None:
        data = result.data
        tags = {
            "study": result.study,
            "method": result.method,
            "audit": result.audit.verdict.value,
            **data.tags,
            "data_fingerprint": data.fingerprint,
            "record_batch": str(data.batch),
            "cycle": max(data.venues, key=get_year),
        }
        tags |= {"command": result.command} if result.command else {"origin": "python"}
        tags |= {f"own_{argument}": description for argument, description in data.custom.items()}
        origin = f"Repeat with `{result.command}`" if result.command else _FROM_PYTHON
        tags["mlflow.note.content"] = "\n\n".join([*result.notes, origin])
        self.log_values(run_id, result.config, result.flat_metrics(), tags)
        if (training := result.tables.get(TRAINING_TABLE)) is not None:
            for (task, fold), steps in training.groupby(["task", "fold"]):
                logger = StepLogger(self, run_id, f"{task}/fold_{fold}" if fold else str(task))
                logger(steps.filter(regex="step|loss|validation").to_dict("records"))  # type: ignore[arg-type]
        self.log_files(run_id, _artifact_files(result, figures))

    def log_model(self, run_id: str, name: str, folder: Path) -> str:
        """Log a saved model as a pyfunc that MLflow can load and serve, and return its URI."""
        is_neural = any(folder.rglob("*.safetensors"))
        requirements = _NEURAL_REQUIREMENTS if is_neural else _LINEAR_REQUIREMENTS
        with self.service_errors(), self._temporary_folder() as temporary:
            mlflow.pyfunc.save_model(
                str(temporary / "model"),
                loader_module="peerscope.tracking.pyfunc",
                data_path=str(folder),
                pip_requirements=[f"{p}=={metadata.version(p)}" for p in requirements],
            )
            logged = self.client.create_logged_model(
                self._experiment_id, name, source_run_id=run_id
            )
            self.client.log_model_artifacts(logged.model_id, str(temporary / "model"))
            self.client.finalize_logged_model(logged.model_id, "READY")
            self.client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, 0)])
        return str(logged.model_uri)

    def fetch_model(self, uri: str) -> Path:
        """Download `runs:/ID/model` or `models:/...` into the workspace; return its folder."""
        with self._temporary_folder() as temporary:
            try:
                mlflow.artifacts.download_artifacts(uri, dst_path=str(temporary / "fetched"))
            except (MlflowException, OSError) as error:
                raise InputError(f"The model {uri} can't be fetched: {error}") from None
            card = next(temporary.rglob(CARD_FILE), None)
            if card is None:
                raise InputError(f"{uri} holds no model that peerscope saved.")
            digests = file_digests(card.parent)
            folder = self._workspace.cache / "models" / fingerprint(digests)
            if file_digests(folder) != digests:
                shutil.rmtree(folder, ignore_errors=True)
                folder.parent.mkdir(exist_ok=True)
                card.parent.rename(folder)
        return folder

    @contextmanager
    def _temporary_folder(self) -> Iterator[Path]:
        self._workspace.cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._workspace.cache) as folder:
            yield Path(folder)

    @contextmanager
    def service_errors(self) -> Iterator[None]:
        """Raise MLflow's errors as a `ServiceError` without passwords, and hide its warnings."""
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except (MlflowException, RequestException) as error:
            reason = location.without_password(str(error).splitlines()[0])[:300]
            if self._uri.startswith("sqlite"):
                reason = why_unwritable(error) or reason
            uri = location.without_password(self._uri)
            raise ServiceError(f"MLflow at {uri} can't be used: {reason}") from None


class StepLogger:
    """A `StepLogger` logs training steps. In an outage it buffers them, so training goes on."""

    def __init__(self, tracker: Tracker, run_id: str, stage: str) -> None:
        self._tracker, self._run_id, self._stage = tracker, run_id, stage
        self._buffer: list[Metric] = []
        self._next_try = 0.0

    def __call__(self, steps: list[dict[str, float]]) -> None:
        now = round(time.time() * 1000)
        self._buffer += [
            Metric(f"{self._stage}/{name}", value, now, int(step["step"]))
            for step in steps
            for name, value in step.items()
            if name != "step"
        ]
        if time.monotonic() >= self._next_try:
            try:
                self.flush()
            except ServiceError as error:
                progress.say(f"{error} Training goes on.")
                self._next_try = time.monotonic() + _RETRY_SECONDS

    def flush(self) -> None:
        with self._tracker.service_errors():
            self._tracker.client.log_batch(self._run_id, self._buffer)
        self._buffer = []


def _run_name(result: StudyResult) -> str:
    """Name a run for its model, its unusual options, its phase, and its train and test venues."""
    study, config, parts = get_study(result.study), result.config, [result.method]
    for option in study.run_name_options:
        if (value := config[option]) != study.config.model_fields[option].default:
            parts.append(option if value is True else value)
    if not result.command:
        parts += [result.data.custom_names, "from Python"]
    if result.data.private:
        parts.append("PRIVATE")
    splits = [config[name] for name in ("train", "test") if config.get(name)]
    venues = " > ".join(map(_format_venues, splits or [result.data.venues]))
    return ", ".join(filter(None, [*parts, result.data.phase, venues]))


def _format_venues(venues: Sequence[str]) -> str:
    return f"{venues[0]}..{venues[-1]}" if len(venues) > 2 else ",".join(venues)


def _artifact_files(result: StudyResult, figures: Mapping[str, bytes]) -> dict[str, bytes]:
    files = {f"figures/{name}": content for name, content in figures.items()}
    for name, value in (("config", result.config), ("audit", result.audit.as_json())):
        files[f"{name}.json"] = orjson.dumps(value, option=orjson.OPT_INDENT_2)
    tables = {f"tables/{name}": table for name, table in result.tables.items()} | {
        "predictions": result.predictions.frame,
        "folds": result.fold_table(),
        "dropped": result.dropped_table(),
    }
    return files | {f"{name}.csv": t.to_csv(index=False).encode() for name, t in tables.items()}
