"""Each study as an MLflow run."""

import hashlib
import logging
import os
import shutil
import tempfile
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from peerscope.core.config import flatten_dict
from peerscope.core.digests import file_digests, fingerprint
from peerscope.core.errors import InputError, ServiceError, why_unwritable
from peerscope.core.workspace import Workspace
from peerscope.corpus.venues import get_year
from peerscope.models.predictor import CARD_FILE
from peerscope.studies.result import StudyResult
from peerscope.studies.study import get_study
from peerscope.tracking import location
from peerscope.tracking.killed_runs import alive, end_killed_runs

# peerscope itself is left out: it is installed from its repository, not by name.
MODEL_REQUIREMENTS = ("numpy", "pandas", "scikit-learn", "skops")
_KIND = {"mlflow.experimentKind": "custom_model_development"}
"""MLflow's UI then opens on the runs, and not on traces of language models."""


def code_version() -> str:
    """The release and a hash of the source, which a wheel has as well as a checkout."""
    digest = hashlib.sha256()
    for path in sorted(Path(peerscope.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return f"{peerscope.__version__}+{digest.hexdigest()[:12]}"


class Tracker:
    """Connects when it is made, so that a study fails before its work and not after."""

    def __init__(self, workspace: Workspace, study: str) -> None:
        self._workspace = workspace
        self._uri = location.tracking_uri(workspace)
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
        logging.getLogger("alembic").setLevel(logging.ERROR)
        own = location.server_uri(workspace) is None
        self._study = study
        with self.talking(), workspace.lock("mlflow", "setting MLflow up", only_reads=True):
            if own:
                workspace.mlflow.mkdir(parents=True, exist_ok=True)
                location.require_whole(workspace)
                location.follow_move(workspace)
            mlflow.set_tracking_uri(self._uri)
            if own:  # MLflow has exported it, and it would pass for a server that the user named.
                os.environ.pop("MLFLOW_TRACKING_URI", None)
            self.client = mlflow.MlflowClient(self._uri, self._uri)
            end_killed_runs(self.client, workspace, is_own_store=own)

    @cached_property
    def _experiment(self) -> str:
        name, workspace = f"peerscope-{self._study}", self._workspace
        with self.talking(), workspace.lock("mlflow", "setting MLflow up"):
            if found := self.client.get_experiment_by_name(name):
                if found.lifecycle_stage != "active":
                    self.client.restore_experiment(found.experiment_id)
                return str(found.experiment_id)
            served = self._uri.startswith(("http", "databricks"))
            artifacts = None if served else f"{location.artifact_root(workspace)}/{self._study}"
            return str(self.client.create_experiment(name, artifacts, _KIND))

    def has_run(self, run_id: str) -> bool:
        """False if it was deleted, or belongs to another tracking store."""
        with self.talking():
            query = f"attributes.run_id = '{run_id}' and attributes.status = 'FINISHED'"
            return bool(self.client.search_runs([self._experiment], query))

    def log(self, result: StudyResult, model: Path, figures: Mapping[str, bytes]) -> str:
        """Log a result with its saved `model` and its `figures` by file name. Returns the run."""
        with self.running(_run_name(result)) as run_id:
            self.log_result(run_id, result, figures)
            if model.exists():
                with self.talking():
                    self.client.log_artifacts(run_id, str(model), "model")
                self.log_model(run_id, result.study, model, MODEL_REQUIREMENTS)
        return run_id

    @contextmanager
    def running(self, name: str, parent: str | None = None) -> Iterator[str]:
        """Yield a new run's id. The run ends with the block, and says why if that fails."""
        tags = {"code_version": code_version(), "mlflow.source.name": "peerscope"}
        tags |= {"mlflow.parentRunId": parent} if parent else {}
        with alive(self._workspace) as sign_of_life:
            with self.talking():
                run = self.client.create_run(self._experiment, None, tags | sign_of_life, name)
            try:
                yield (run_id := run.info.run_id)
            except BaseException as error:
                with suppress(MlflowException):
                    why = str(error) or type(error).__name__
                    self.client.set_tag(run_id, "error", why[:5000])
                    status = "FAILED" if isinstance(error, Exception) else "KILLED"
                    self.client.set_terminated(run_id, status)
                raise
            with self.talking():
                self.client.set_terminated(run_id)

    def log_values(
        self,
        run_id: str,
        params: Mapping[str, Any] | None = None,
        metrics: Mapping[str, float] | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        """Nested parameters get dotted names."""
        flat, now = flatten_dict(params or {}), round(time.time() * 1000)
        with self.talking():
            self.client.log_batch(
                run_id,
                [Metric(name, value, now, 0) for name, value in (metrics or {}).items()],
                [Param(k, ",".join(v) if isinstance(v, list) else str(v)) for k, v in flat.items()],
                [RunTag(name, value) for name, value in (tags or {}).items()],
            )

    def log_files(self, run_id: str, files: Mapping[str, bytes]) -> None:
        with self.talking(), self._scratch() as scratch:
            for name, content in files.items():
                (scratch / name).parent.mkdir(exist_ok=True)
                (scratch / name).write_bytes(content)
            self.client.log_artifacts(run_id, str(scratch))

    def log_result(self, run_id: str, result: StudyResult, figures: Mapping[str, bytes]) -> None:
        data = result.data
        tags = {
            "study": result.study,
            "method": result.method,
            "audit": result.audit.verdict.value,
            **data.tags,
            "data_fingerprint": data.fingerprint,
            "record_batch": str(data.batch),
            "command": result.command,
            "cycle": max(data.venues, key=get_year),
            "mlflow.note.content": "\n\n".join([*result.notes, f"Repeat with `{result.command}`"]),
        }
        self.log_values(run_id, result.config, result.flat_metrics(), tags)
        self.log_files(run_id, _artifacts(result, figures))

    def log_model(self, run_id: str, name: str, folder: Path, requirements: Iterable[str]) -> str:
        """As a model that MLflow can load and serve. Returns its URI."""
        with self.talking(), self._scratch() as scratch:
            mlflow.pyfunc.save_model(
                str(scratch / "model"),
                loader_module="peerscope.tracking.pyfunc",
                data_path=str(folder),
                pip_requirements=[f"{p}=={metadata.version(p)}" for p in requirements],
            )
            logged = self.client.create_logged_model(self._experiment, name, source_run_id=run_id)
            self.client.log_model_artifacts(logged.model_id, str(scratch / "model"))
            self.client.finalize_logged_model(logged.model_id, "READY")
            self.client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, 0)])
        return str(logged.model_uri)

    def add_version(self, name: str, logged: str, run_id: str, tags: dict[str, str]) -> int:
        """Of the registered model `name`, made if it is absent. `logged` is from `log_model`."""
        with self.talking():
            try:
                self.client.create_registered_model(name)
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
            model_id = logged.rpartition("/")[2]
            made = self.client.create_model_version(name, logged, run_id, tags, model_id=model_id)
        return int(made.version)

    def fetch_model(self, uri: str) -> Path:
        """Download `runs:/ID/model` or `models:/...` into the workspace; return its folder."""
        with self._scratch() as scratch:
            try:
                mlflow.artifacts.download_artifacts(uri, dst_path=str(scratch / "fetched"))
            except (MlflowException, OSError) as error:
                raise InputError(f"The model {uri} can't be fetched: {error}") from None
            card = next(scratch.rglob(CARD_FILE), None)
            if card is None:
                raise InputError(f"{uri} holds no model that peerscope saved.")
            folder = self._workspace.cache / "models" / fingerprint(card.read_text("utf-8"))
            if file_digests(folder) != file_digests(card.parent):
                shutil.rmtree(folder, ignore_errors=True)
                folder.parent.mkdir(exist_ok=True)
                card.parent.rename(folder)
        return folder

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        self._workspace.cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._workspace.cache) as folder:
            yield Path(folder)

    @contextmanager
    def talking(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except (MlflowException, RequestException) as error:
            reason = location.without_password(str(error).splitlines()[0])[:300]
            if self._uri.startswith("sqlite"):
                reason = why_unwritable(error) or reason
            where = location.without_password(self._uri)
            raise ServiceError(f"MLflow at {where} can't be used: {reason}") from None


def _run_name(result: StudyResult) -> str:
    """Name a run for its model, its unusual options, its phase, and its train and test venues."""
    study, config, parts = get_study(result.study), result.config, [result.method]
    for option in study.run_name_options:
        if (value := config[option]) != study.config.model_fields[option].default:
            parts.append(option if value is True else value)
    if result.data.private:
        parts.append("PRIVATE")
    splits = [config[name] for name in ("train", "test") if config.get(name)] or [
        result.data.venues
    ]
    return ", ".join(filter(None, [*parts, result.data.phase, " > ".join(map(_span, splits))]))


def _span(venues: Sequence[str]) -> str:
    return f"{venues[0]}..{venues[-1]}" if len(venues) > 2 else ",".join(venues)


def _artifacts(result: StudyResult, figures: Mapping[str, bytes]) -> dict[str, bytes]:
    files = {f"figures/{name}": content for name, content in figures.items()}
    for name, value in (("config", result.config), ("audit", result.audit.as_json())):
        files[f"{name}.json"] = orjson.dumps(value, option=orjson.OPT_INDENT_2)
    tables = {f"tables/{name}": table for name, table in result.tables.items()} | {
        "predictions": result.predictions.frame,
        "folds": result.fold_table(),
        "dropped": result.dropped_table(),
    }
    return files | {f"{name}.csv": t.to_csv(index=False).encode() for name, t in tables.items()}
