"""Progress on stderr. Silent unless a command turns it on, so the library prints nothing."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import contextmanager
from typing import TypeVar

from peerscope.core.text import printable

Batch = TypeVar("Batch", bound=Sized)
_SECONDS_BETWEEN_LINES = 10.0
_enabled = False
_log: Callable[[str], None] | None = None


def enable(log: Callable[[str], None] | None = None) -> None:
    """`log` takes the lines in place of stderr."""
    global _enabled, _log
    _enabled, _log = True, log


def is_enabled() -> bool:
    return _enabled


def say(message: str) -> None:
    if _log:
        _log(printable(message))
    elif _enabled:
        print(printable(message), file=sys.stderr, flush=True)


def in_batches(label: str, batches: Sequence[Batch]) -> Iterator[Batch]:
    """Each batch in turn, under one bar that counts their items."""
    with bar(label, sum(map(len, batches))) as advance:
        for batch in batches:
            yield batch
            advance(len(batch))


@contextmanager
def bar(label: str, total: int, *, beside_output: bool = False) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar. A log file gets a line now and then instead.

    `beside_output`: results are printed meanwhile, and on a terminal they are progress enough.
    """
    if not _enabled or not total or (beside_output and sys.stdout.isatty()):
        yield lambda steps: None
    elif sys.stderr.isatty() and not _log:
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), redirect_stdout=False) as progress:
            task = progress.add_task(label, total=total)
            yield lambda steps: progress.advance(task, steps)
    else:
        say(f"{label} ({total:,})" if total > 1 else label)
        done, said_at = 0, time.monotonic()

        def advance(steps: int) -> None:
            nonlocal done, said_at
            done += steps
            if time.monotonic() - said_at > _SECONDS_BETWEEN_LINES:
                said_at = time.monotonic()
                say(f"  {done:,} of {total:,}")

        yield advance
