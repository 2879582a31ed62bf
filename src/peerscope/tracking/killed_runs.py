"""Ending the runs of processes that were killed, which could not end them themselves."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from peerscope.core.workspace import Workspace

_LOCK_TAG = "peerscope.lock"


@contextmanager
def alive(workspace: Workspace) -> Iterator[dict[str, str]]:
    """Hold a lock for as long as a run lasts, and yield the tag that names it."""
    name = f"run-{uuid.uuid4().hex}"
    with workspace.lock(name, "logging a run"):
        yield {_LOCK_TAG: name}
    workspace.lock_file(name).unlink(missing_ok=True)


def end_killed_runs(client: MlflowClient, workspace: Workspace, *, is_own_store: bool) -> None:
    """A server may be shared, so there it ends only runs whose lock is in this workspace."""
    experiments = client.search_experiments(filter_string="name LIKE 'peerscope-%'")
    query = "attributes.status = 'RUNNING' and tags.`mlflow.source.name` = 'peerscope'"
    ids = [experiment.experiment_id for experiment in experiments]
    for run in client.search_runs(ids, query) if ids else ():
        name = run.data.tags.get(_LOCK_TAG, "")
        is_here = bool(re.fullmatch(r"run-\w+", name)) and workspace.lock_file(name).exists()
        if workspace.is_locked_by_anyone(name) if is_here else not is_own_store:
            continue
        with suppress(MlflowException, OSError):  # The store may be read-only.
            if client.get_run(run.info.run_id).info.status == "RUNNING":  # It may just have ended.
                client.set_tag(run.info.run_id, "error", "Its process was killed.")
                client.set_terminated(run.info.run_id, "KILLED")
            if is_here:
                workspace.lock_file(name).unlink()
