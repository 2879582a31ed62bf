"""Log a result that a notebook or a script has computed, in the workspace that it came from."""

import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd

from peerscope.core.errors import InputError, ServiceError, WorkspaceError
from peerscope.corpus.corpus import Corpus
from peerscope.studies.result import StudyResult
from peerscope.studies.store import ResultStore

_MAX_NAME_LENGTH = 200


def log(result: StudyResult, *, name: str | None = None) -> str:
    """Put a result into MLflow and the report of its workspace, and return the run's id.

    Logging the same result again returns the same run. It needs no server and prints nothing.

    Args:
        result: What a study function, such as `study_rebuttals`, has returned.
        name: The run's name, and its heading in the report. There, a later result of the same
            study and name replaces this one. Without a name, so does a later one with the same
            options and the same names of features, choices and model. Every run stays in MLflow.

    Example:
        >>> run_id = log(study_acceptance(corpus, features={"length": len}), name="Length")
    """
    if not isinstance(result, StudyResult):
        raise InputError(
            "`log` takes what a study function, such as `study_rebuttals`, returns. It was given "
            f"an object of the type {type(result).__name__}."
        )
    if name is not None and not (
        isinstance(name, str) and name.isprintable() and 0 < len(name.strip()) <= _MAX_NAME_LENGTH
    ):
        raise InputError(f"The name must be one line of 1 to {_MAX_NAME_LENGTH} characters.")
    if not (result.workspace and result.workspace.is_dir()):
        raise WorkspaceError("The workspace of this result is gone. Run the study again.")
    _check_tables(result)
    corpus = Corpus(result.workspace)
    _refuse_erased_items(corpus, result)
    store = ResultStore(corpus.workspace)
    folder = store.folder(result.study, _identity(result))
    with corpus.workspace.lock(folder.name, "logging the same result"):
        if not store.find(folder):
            _write(store, folder, replace(result, command=""))
        return _publish(result.workspace, folder, (name or "").strip())


def _check_tables(result: StudyResult) -> None:
    """Refuse a table that can't be stored. The user may have added it to `result.tables`."""
    for name, table in result.tables.items():
        if not (isinstance(table, pd.DataFrame) and re.fullmatch(r"[\w-]+", str(name))):
            raise InputError(
                f"The result's table '{name}' must be a DataFrame, and its name may have only "
                "letters, digits, _ and -."
            )
        try:
            table.to_parquet(index=False)
        except (ValueError, TypeError, NotImplementedError) as error:
            raise InputError(f"The result's table '{name}' can't be stored: {error}") from None


def _refuse_erased_items(corpus: Corpus, result: StudyResult) -> None:
    """Refuse a result that is older than an erasure, since it would bring the item back."""
    tables = [result.predictions.frame, result.fold_table(), result.dropped_table()]
    ids = {
        item
        for table in (*tables, *result.tables.values())
        for item in table.filter(regex="_id$").to_numpy().flat
        if isinstance(item, str)
    }
    with corpus.record.snapshot() as snapshot:
        if any(map(snapshot.is_forgotten, ids)):
            raise InputError(
                "This result names an item that `peerscope forget` has erased since. Run the "
                "study again, and log that result."
            )


def _identity(result: StudyResult) -> object:
    """Return what was asked, read and measured. A write that the study didn't read is no change."""
    tables = {"predictions": result.predictions.frame} | result.tables
    cells = {name: table.to_csv(index=False) for name, table in tables.items()}
    figures = {name: float(value) for name, value in result.flat_metrics().items()}
    data = replace(result.data, batch=None)
    return ["python", result.config, data, result.method, result.notes, figures, cells]


def _write(store: ResultStore, folder: Path, result: StudyResult) -> None:
    try:
        store.write(folder, result)
    except InputError:  # A model refuses to be saved if that would need pickle.
        note = "The model is not stored, since it can't be saved without pickle."
        store.write(folder, replace(result, predictor=None, notes=(*result.notes, note)))


def _publish(workspace: Path, folder: Path, name: str) -> str:
    """Log a stored result and update the report, and return the run's id.

    A new process does that. MLflow and matplotlib keep their settings in globals, and those of
    this process are the user's.
    """
    done = subprocess.run(
        [sys.executable, "-P", "-m", "peerscope.tracking.notebook", workspace, folder, name],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=_environment() | {"PYTHONIOENCODING": "utf-8"},
    )
    if done.returncode:
        reason = done.stdout.strip() or done.stderr.strip()[-2000:]
        raise ServiceError(f"The result could not be logged. {reason}")
    return done.stdout.split()[-1]


def _environment() -> dict[str, str]:
    """Return the environment, without the address that `mlflow.set_tracking_uri` has exported.

    That address is for the user's own runs. One that they exported themselves applies here too.
    """
    variables, mlflow = dict(os.environ), sys.modules.get("mlflow")
    if mlflow and (uri := os.environ.pop("MLFLOW_TRACKING_URI", None)):
        try:
            if mlflow.is_tracking_uri_set():
                del variables["MLFLOW_TRACKING_URI"]
        finally:
            os.environ["MLFLOW_TRACKING_URI"] = uri
    return variables
