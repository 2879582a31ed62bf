"""What the deployed flows share: their workspace, their log, alerts, and doing a job once."""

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


def _alert(flow: Any, flow_run: Any, state: Any) -> None:
    if flow_run.deployment_id:  # Whoever runs a command reads its error.
        alerts.alert(f"{flow.name} ({flow_run.name})", state.message or state.name)


def deployed_flow(name: str, run_name: str | None = None) -> Callable[[Callable[P, R]], Flow[P, R]]:
    return flow(
        name=name,
        flow_run_name=run_name,
        persist_result=False,
        on_failure=[_alert],
        on_crashed=[_alert],
    )


def own_corpus() -> Corpus:
    """That of $PEERSCOPE_WORKSPACE, which a deployment sets. Progress goes to the run's log."""
    environment.confine_to(workspace := Workspace())
    if flow_run.parent_flow_run_id is None and not progress.is_enabled():
        progress.enable(get_run_logger().info)
        if not workspace.root.exists():
            raise InputError(
                f"This worker has no workspace at {workspace.root}. Mount it there, or deploy "
                "with --worker-workspace."
            )
    return Corpus(workspace)


def once(corpus: Corpus, job: str, queue: str, work: Callable[[], R]) -> R | None:
    """Do a job in its turn, unless it is done or under way. By hand, `job` is empty."""
    workspace, journal = corpus.workspace, Journal(corpus.workspace)
    if not job:
        with workspace.wait_for_lock(queue):
            return work()
    if not re.fullmatch(r"\w[\w.-]{0,150}", job):
        raise InputError(f"'{job[:40]}' names no job. Leave `job` empty.")
    with workspace.try_lock(job) as is_ours:
        if not is_ours or ((noted := journal.job(job)) and noted.is_over):
            progress.say("This job is done, under way, or has just failed.")
            return None
        with _noted(journal, job), workspace.wait_for_lock(queue):
            return work()
    return None


@contextmanager
def _noted(journal: Journal, job: str) -> Iterator[None]:
    """A job that is killed stays `running` without its lock, and the next watch finds it so."""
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
