"""What all tasks share."""

import sqlite3
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

from peerscope.core.errors import why_unwritable

P = ParamSpec("P")
R = TypeVar("R")


def _may_pass(task: Any, task_run: Any, state: Any) -> bool:
    """Only a busy disk or database is worth another try. A user's mistake would fail again."""
    error = state.data
    return isinstance(error, (OSError, sqlite3.OperationalError)) and not why_unwritable(error)


def plain_task(name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """A Prefect task that stores no result: Prefect would pickle it.

    What has been done already is known from the workspace's own caches.
    """
    return task(
        name=name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=2,
        retry_delay_seconds=1,
        retry_condition_fn=_may_pass,
    )
