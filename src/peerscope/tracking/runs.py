"""Connect to MLflow, start and end its runs, log their values and files, and fetch models."""

import hashlib
import logging
import os
import re
import shutil
import tempfile
import time
import uuid
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from requests import RequestException

import peerscope
from peerscope.core import progress
from peerscope.core.config import flatten_dict
from peerscope.core.digests import file_digests, fingerprint
from peerscope.core.errors import InputError, ServiceError, why_unwritable
from peerscope.core.workspace import Workspace
from peerscope.models.predictor import CARD_FILE
from peerscope.tracking import location
from peerscope.tracking.descriptions import describe_experiment

_EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
"""With this tag, MLflow's UI opens on the runs, and not on traces of language models."""
_LOCK_TAG = "peerscope.lock"
"""This tag names the lock that a run's process holds for as long as the run lasts."""
_RETRY_SECONDS = 60
DESCRIPTION_TAG, MAX_DESCRIPTION = "mlflow.note.content", 5000


@cache
def code_version() -> str:
    """Return the release number and a hash of the source files, which needs no git checkout."""
    digest = hashlib.sha256()
    for path in sorted(Path(peerscope.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return f"{peerscope.__version__}+{digest.hexdigest()[:12]}"


class Tracker:
    """A `Tracker` logs a study's runs. It connects at once, so that a study fails early."""

    def __init__(self, workspace: Workspace, study: str, flow_run: str = "") -> None:
        """`flow_run` is the address of the Prefect run that is logging, for links back to it."""
        self.workspace, self._study, self.flow_run = workspace, study, flow_run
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
        client, workspace = self.client, self.workspace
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
                    self._end_early(run_id, "KILLED", "Its process was killed.")
                if has_lock:
                    workspace.lock_file(name).unlink()

    @cached_property
    def experiment_id(self) -> str:
        name, workspace, client = f"peerscope-{self._study}", self.workspace, self.client
        with self.service_errors(), workspace.lock("mlflow", "setting MLflow up"):
            if not (experiment := client.get_experiment_by_name(name)):
                is_remote = self._uri.startswith(("http", "databricks"))
                folder = None if is_remote else f"{location.artifact_root(workspace)}/{self._study}"
                created = client.create_experiment(name, folder, _EXPERIMENT_TAGS)
                experiment = client.get_experiment(created)
            number = str(experiment.experiment_id)
            if experiment.lifecycle_stage != "active":
                client.restore_experiment(number)
            if DESCRIPTION_TAG not in experiment.tags:
                client.set_experiment_tag(number, DESCRIPTION_TAG, describe_experiment(self._study))
            return number

    def run_link(self, run_id: str) -> str:
        """Return a Markdown link to a run's page in MLflow's UI."""
        page = location.ui_page(self.workspace, f"experiments/{self.experiment_id}/runs/{run_id}")
        return f"[MLflow run {run_id[:8]}]({page})"

    @property
    def flow_link(self) -> str:
        """Return a Markdown link to the Prefect run that is logging, or an empty string."""
        return self.flow_run and f"[Prefect run]({self.flow_run})"

    def is_active(self, run_id: str) -> bool:
        """Return whether a run can still be logged to: it has not been deleted."""
        with self.service_errors():
            query = f"attributes.run_id = '{run_id}'"
            return bool(self.client.search_runs([self.experiment_id], query))

    def has_run(self, run_id: str) -> bool:
        """Return whether a finished run is in this tracking store, and has not been deleted."""
        with self.service_errors():
            query = f"attributes.run_id = '{run_id}' and attributes.status = 'FINISHED'"
            return bool(self.client.search_runs([self.experiment_id], query))

    @contextmanager
    def start_run(
        self, name: str, parent: str | None = None, started: float | None = None
    ) -> Iterator[str]:
        """Yield a new run's id. The run ends with the block, and records any error.

        `started` is when the work began, in seconds since the epoch. An error gets the run's link
        as a note.
        """
        lock = f"run-{uuid.uuid4().hex}"
        tags = {"code_version": code_version(), "mlflow.source.name": "peerscope", _LOCK_TAG: lock}
        tags |= {"mlflow.parentRunId": parent} if parent else {}
        if self.flow_run:
            tags |= {"prefect_run": self.flow_run, DESCRIPTION_TAG: self.flow_link}
        with self.workspace.lock(lock, "logging a run"):
            with self.service_errors():
                start_time = round((started or time.time()) * 1000)
                run = self.client.create_run(self.experiment_id, start_time, tags, name)
            try:
                yield (run_id := run.info.run_id)
            except BaseException as error:
                error.add_note(self.run_link(run_id))
                status = "FAILED" if isinstance(error, Exception) else "KILLED"
                with suppress(MlflowException):
                    self._end_early(run_id, status, str(error) or type(error).__name__)
                raise
            with self.service_errors():
                self.client.set_terminated(run_id)
        self.workspace.lock_file(lock).unlink(missing_ok=True)

    def _end_early(self, run_id: str, status: str, reason: str) -> None:
        self.client.set_tag(run_id, "error", reason[:MAX_DESCRIPTION])
        self.prepend_description(run_id, f"**{status.capitalize()}.** {reason}")
        self.client.set_terminated(run_id, status)

    def prepend_description(self, run_id: str, paragraph: str) -> None:
        rest = self.client.get_run(run_id).data.tags.get(DESCRIPTION_TAG, "")
        description = f"{paragraph[: MAX_DESCRIPTION // 2]}\n\n{rest}".strip()
        self.client.set_tag(run_id, DESCRIPTION_TAG, description[:MAX_DESCRIPTION])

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
        with self.service_errors(), self.temporary_folder() as temporary:
            for name, content in files.items():
                (temporary / name).parent.mkdir(exist_ok=True)
                (temporary / name).write_bytes(content)
            self.client.log_artifacts(run_id, str(temporary))

    def fetch_model(self, uri: str) -> Path:
        """Download `runs:/ID/model` or `models:/...` into the workspace; return its folder."""
        with self.temporary_folder() as temporary:
            try:
                mlflow.artifacts.download_artifacts(uri, dst_path=str(temporary / "fetched"))
            except (MlflowException, OSError) as error:
                raise InputError(f"The model {uri} can't be fetched: {error}") from None
            card = next(temporary.rglob(CARD_FILE), None)
            if card is None:
                raise InputError(f"{uri} holds no model that peerscope saved.")
            digests = file_digests(card.parent)
            folder = self.workspace.cache / "models" / fingerprint(digests)
            if file_digests(folder) != digests:
                shutil.rmtree(folder, ignore_errors=True)
                folder.parent.mkdir(exist_ok=True)
                card.parent.rename(folder)
        return folder

    @contextmanager
    def temporary_folder(self) -> Iterator[Path]:
        self.workspace.cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.workspace.cache) as folder:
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
