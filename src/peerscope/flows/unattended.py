"""Give the deployed flows their workspace, their log and alerts, and run each job only once."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, flow, get_run_logger
from prefect.runtime import flow_run

from peerscope.core import alerts, environment, progress
from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.journal import Journal

P = ParamSpec("P")
R = TypeVar("R")


def _alert_on_failure(flow: Any, flow_run: Any, state: Any) -> None:
    if flow_run.deployment_id:  # A flow that a command started shows its error on the terminal.
        alerts.alert(f"{flow.name} ({flow_run.name})", state.message or state.name)


def deployed_flow(name: str, run_name: str | None = None) -> Callable[[Callable[P, R]], Flow[P, R]]:
    """Return a flow decorator that sends an alert when a deployed run fails or crashes."""
    return flow(
        name=name,
        flow_run_name=run_name,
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


def run_once(corpus: Corpus, job: str, queue: str, action: Callable[[], R]) -> R | None:
    """Call `action` under the lock named `queue`, and return its result.

    `job` is an optional deduplication key. Return None if that job is running, is done or skipped,
    or failed within the last day.
    """
    workspace, journal = corpus.workspace, Journal(corpus.workspace)
    if not job:
        with workspace.wait_for_lock(queue):
            return action()
    if not re.fullmatch(r"\w[\w.-]{0,150}", job):
        raise InputError(f"'{job[:40]}' names no job. Leave `job` empty.")
    with workspace.try_lock(job) as acquired:
        if not acquired or ((entry := journal.job(job)) and entry.is_over):
            progress.say("This job is done, under way, or has just failed.")
            return None
        with _track_job(journal, job), workspace.wait_for_lock(queue):
            return action()
    return None


@contextmanager
def _track_job(journal: Journal, job: str) -> Iterator[None]:
    """Journal a job's state. A killed job stays `running` with no lock, as `watch_flow` detects."""
    journal.update_job(job, "running", str(flow_run.id))
    try:
        yield
    except NotEnoughDataError as error:
        progress.say(f"Skipped: {error}")
        journal.update_job(job, "skipped", str(error))
    except Exception as error:
        journal.update_job(job, "failed", str(error) or type(error).__name__)
        raise
    else:
        journal.update_job(job, "done")
