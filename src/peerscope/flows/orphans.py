"""End the flow runs whose process is gone, which Prefect would show as running for good.

A run holds a lock in the workspace until its process ends, and the system frees it after a kill.
"""

import datetime as dt
import time
from contextlib import ExitStack, suppress
from uuid import UUID

from httpx import HTTPError
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Crashed

from peerscope.core import alerts
from peerscope.core.workspace import Workspace

KILLED = (
    "Its process is gone: it was stopped with `peerscope up` or its machine, or memory ran out."
)
_UNFINISHED = {"type": {"any_": [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]}}
_SECONDS_TO_LOCK = 2
"""A lock's file exists a moment before it is locked, so a newer one is left alone."""
_UNTIL_EXIT = ExitStack()


def claim_run(workspace: Workspace, run: FlowRun) -> None:
    """Show that this process runs the flow, and first end the runs that no process does."""
    end_orphaned_runs(workspace)
    _UNTIL_EXIT.enter_context(workspace.lock(_lock_name(run), "running the flow"))


def end_orphaned_runs(workspace: Workspace) -> None:
    """End the unfinished runs whose lock is free. If Prefect is down, a later call does it."""
    with suppress(HTTPError):
        for file in workspace.lock_file("flow").parent.glob("flow-*.lock"):
            with suppress(FileNotFoundError):  # Another process may be doing the same.
                is_new = time.time() < file.stat().st_mtime + _SECONDS_TO_LOCK
                if is_new or workspace.is_locked_by_anyone(file.stem):
                    continue
                run_id = UUID(file.stem.removeprefix("flow-").rpartition("-")[0])
                with suppress(ObjectNotFound), get_client(sync_client=True) as client:
                    run = client.read_flow_run(run_id)
                    awaits_retry = run.state and run.state.is_pending()
                    if _lock_name(run) == file.stem and not awaits_retry:
                        _end(client, run)
                file.unlink()


def end_runs_before(workspace: Workspace, start: dt.datetime) -> None:
    """End all that was under way before a server of our own started, with or without a lock."""
    with suppress(HTTPError), get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=FlowRunFilter(state=_UNFINISHED)):
            is_older = run.state and run.state.timestamp < start
            if is_older and not run.parent_task_run_id and not workspace.is_locked(_lock_name(run)):
                _end(client, run)


def _lock_name(run: FlowRun) -> str:
    """Name the lock for the attempt, since a retry keeps the run's id."""
    return f"flow-{run.id}-{run.run_count}"


def _end(client: SyncPrefectClient, run: FlowRun) -> None:
    if not run.state or run.state.is_final() or run.state.is_scheduled():
        return
    state = Cancelled if run.state.is_cancelling() else Crashed
    within = FlowRunFilter(parent_flow_run_id={"any_": [run.id]}, state=_UNFINISHED)
    for subflow in client.read_flow_runs(flow_run_filter=within):
        _end(client, subflow)
    tasks = TaskRunFilter(flow_run_id={"any_": [run.id]}, state=_UNFINISHED)
    for task in client.read_task_runs(task_run_filter=tasks):
        client.set_task_run_state(task.id, state(message=KILLED), force=True)
    client.set_flow_run_state(run.id, state(message=KILLED), force=True)
    # The scheduled flow alerts about a job, when it starts it again.
    if state is Crashed and run.deployment_id and not run.parameters.get("job"):
        alerts.alert(run.name, KILLED)
