"""Define the task decorator that retries after transient errors."""

import sqlite3
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

from peerscope.core.errors import why_unwritable

P = ParamSpec("P")
R = TypeVar("R")


def _is_transient(task: Any, task_run: Any, state: Any) -> bool:
    """Return whether a disk or database error may pass on a retry. A user's mistake would recur."""
    error = state.data
    return isinstance(error, (OSError, sqlite3.OperationalError)) and not why_unwritable(error)


def retrying_task(name: str, run_name: str | None = None) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Return a task decorator. Results stay in the workspace's caches, not in Prefect's pickles."""
    return task(
        name=name,
        task_run_name=run_name or name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=2,
        retry_delay_seconds=1,
        retry_condition_fn=_is_transient,
    )
