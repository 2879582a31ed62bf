"""Give the deployed flows their workspace, their log and alerts, and run each job only once."""

import re
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, State, flow, get_run_logger
from prefect.context import FlowRunContext
from prefect.runtime import flow_run
from prefect.states import Cancelled

from peerscope.core import alerts, environment, progress
from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.journal import Journal
from peerscope.flows.outcome import Outcome

P = ParamSpec("P")
R = TypeVar("R")


def _alert_on_failure(flow: Any, flow_run: Any, state: Any) -> None:
    if flow_run.deployment_id:  # A flow that a command started shows its error on the terminal.
        alerts.alert(f"{flow.name} ({flow_run.name})", state.message or state.name)


def deployed_flow(name: str) -> Callable[[Callable[P, R]], Flow[P, R]]:
    """Return a flow decorator that sends an alert when a deployed run fails or crashes."""
    return flow(
        name=name,
        persist_result=False,
        on_failure=[_alert_on_failure],
        on_crashed=[_alert_on_failure],
    )


def open_flow_corpus() -> Corpus:
    """Open the corpus at $PEERSCOPE_WORKSPACE, which deployments set. Log progress to the run."""
    environment.confine_to(workspace := Workspace())
    if flow_run.parent_flow_run_id is None and not progress.is_enabled():
        progress.enable(get_run_logger().info)
        if not workspace.root.exists():
            raise InputError(
                f"This worker has no workspace at {workspace.root}. Mount it there, or deploy "
                "with --worker-workspace."
            )
    return Corpus(workspace)


def run_once(
    corpus: Corpus, job: str, queue: str, outcome: Outcome, action: Callable[[], R]
) -> R | State[Any]:
    """Call `action` under the lock named `queue`. Return its result, or the state Skipped.

    An event names its `job`, which is skipped if it is running, is over, or failed within the last
    day. A run that a person starts, copies or retries always does its work.
    """
    workspace, journal = corpus.workspace, Journal(corpus.workspace)
    is_from_event = _is_from_event()
    if not re.fullmatch(r"\w[\w.-]{0,150}", job) or not (is_from_event or journal.job(job)):
        with workspace.wait_for_lock(queue):
            return action()
    with workspace.try_lock(job) if is_from_event else workspace.wait_for_lock(job) as acquired:
        if is_from_event and (not acquired or ((entry := journal.job(job)) and entry.is_over)):
            return skip(outcome, "Another run has done this job, is doing it, or has just failed.")
        journal.update_job(job, "running")  # If it stays so without its lock, it was killed.
        try:
            with workspace.wait_for_lock(queue):
                result = action()
        except NotEnoughDataError as error:
            journal.update_job(job, "skipped", str(error))
            return skip(outcome, str(error))
        except Exception as error:
            journal.update_job(job, "failed", str(error) or type(error).__name__)
            raise
        journal.update_job(job, "done")
        return result


def skip(outcome: Outcome, reason: str) -> State[Any]:
    """Return the state of a run that had nothing to do. Prefect shows it in grey, not in green."""
    progress.say(f"Skipped: {reason}")
    outcome.conclude("Skipped", reason)
    return Cancelled(name="Skipped", message=reason)


def _is_from_event() -> bool:
    """Return whether this is the first attempt of a run that an automation created."""
    run = (context := FlowRunContext.get()) and context.flow_run
    return bool(
        run and run.run_count <= 1 and run.created_by and run.created_by.type == "AUTOMATION"
    )
