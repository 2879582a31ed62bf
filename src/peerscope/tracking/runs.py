"""Each study as an MLflow run."""

import hashlib
import logging
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

import mlflow
import orjson
from mlflow.exceptions import MlflowException

import peerscope
from peerscope.core.digests import fingerprint
from peerscope.core.errors import InputError, ServiceError
from peerscope.core.workspace import Workspace
from peerscope.models.predictor import CARD_FILE
from peerscope.studies.result import StudyResult
from peerscope.tracking import location

# peerscope itself is left out: it is installed from its repository, not by name.
_MODEL_REQUIREMENTS = ("numpy", "pandas", "scikit-learn", "skops")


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
        with self._talking(), workspace.lock("mlflow", "setting MLflow up"):
            if own:
                workspace.mlflow.mkdir(parents=True, exist_ok=True)
                location.follow_move(workspace)
            self._client = mlflow.MlflowClient(self._uri)
            name = f"peerscope-{study}"
            found = self._client.get_experiment_by_name(name)
            if found and found.lifecycle_stage != "active":
                self._client.restore_experiment(found.experiment_id)
            served = self._uri.startswith(("http", "databricks"))
            artifacts = None if served else f"{location.artifact_root(workspace)}/{study}"
            self._experiment = (
                found.experiment_id if found else self._client.create_experiment(name, artifacts)
            )

    def has_run(self, run_id: str) -> bool:
        """False if it was deleted, or belongs to another tracking store."""
        with self._talking():
            query = f"attributes.run_id = '{run_id}' and attributes.status = 'FINISHED'"
            return bool(self._client.search_runs([self._experiment], query))

    def log(self, result: StudyResult, model: Path, figures: Mapping[str, bytes]) -> str:
        """Log a result with its saved `model` and its `figures` by file name. Returns the run."""
        data, config = result.data, result.config
        sides = " > ".join(filter(None, (_span(config["train"]), _span(config["test"]))))
        tags = {
            "study": result.study,
            "method": result.method,
            "audit": result.audit.verdict.value,
            "synthetic": str(data.synthetic).lower(),
            "data_fingerprint": data.fingerprint,
            "record_batch": str(data.batch),
            "code_version": code_version(),
            "command": result.command,
            "mlflow.source.name": "peerscope",
            "mlflow.note.content": "\n\n".join([*result.notes, f"Repeat with `{result.command}`"]),
        }
        params = {k: ",".join(v) if isinstance(v, list) else v for k, v in config.items()}
        unusual = [config[key] for key in ("input", "balance", "domain")]
        unusual = [value for value in unusual if value not in ("features", "natural", None)]
        name = ", ".join([sides, data.phase, *unusual, result.method])
        with self._talking(), self._scratch() as scratch:
            _write_artifacts(scratch, result, figures)
            shutil.copytree(model, scratch / "model")
            mlflow.set_tracking_uri(self._uri)
            with mlflow.start_run(experiment_id=self._experiment, run_name=name, tags=tags) as run:
                mlflow.log_params(params)
                mlflow.log_metrics(result.flat_metrics())
                mlflow.log_artifacts(str(scratch))
                mlflow.pyfunc.log_model(
                    name=result.study,
                    loader_module="peerscope.tracking.pyfunc",
                    data_path=str(model),
                    pip_requirements=[f"{p}=={metadata.version(p)}" for p in _MODEL_REQUIREMENTS],
                )
        return str(run.info.run_id)

    def fetch_model(self, uri: str) -> Path:
        """Download `runs:/ID/model` or `models:/...` into the workspace; return its folder."""
        mlflow.set_tracking_uri(self._uri)
        with self._scratch() as scratch:
            try:
                mlflow.artifacts.download_artifacts(uri, dst_path=str(scratch))
            except (MlflowException, OSError) as error:
                raise InputError(f"The model {uri} can't be fetched: {error}") from None
            card = next(scratch.rglob(CARD_FILE), None)
            if card is None:
                raise InputError(f"{uri} holds no model that peerscope saved.")
            folder = self._workspace.cache / "models" / fingerprint(card.read_text("utf-8"))
            shutil.copytree(card.parent, folder, dirs_exist_ok=True)
        return folder

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        self._workspace.cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._workspace.cache) as folder:
            yield Path(folder)

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except MlflowException as error:
            reason = location.without_password(str(error.message).splitlines()[0])[:300]
            where = location.without_password(self._uri)
            raise ServiceError(f"MLflow at {where} can't be used: {reason}") from None


def _span(venues: list[str]) -> str:
    return f"{venues[0]}..{venues[-1]}" if len(venues) > 2 else ",".join(venues)


def _write_artifacts(folder: Path, result: StudyResult, figures: Mapping[str, bytes]) -> None:
    files = {f"figures/{name}": content for name, content in figures.items()}
    for name, value in (("config", result.config), ("audit", result.audit.as_json())):
        files[f"{name}.json"] = orjson.dumps(value, option=orjson.OPT_INDENT_2)
    tables = {f"tables/{name}": table for name, table in result.tables.items()} | {
        "predictions": result.predictions.frame,
        "folds": result.fold_table(),
        "dropped": result.dropped_table(),
    }
    files |= {f"{name}.csv": table.to_csv(index=False).encode() for name, table in tables.items()}
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
