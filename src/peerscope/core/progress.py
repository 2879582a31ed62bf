"""Progress messages and bars on stderr. They are off unless a command enables them."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import contextmanager
from typing import TypeVar

from peerscope.core.text import to_printable

Batch = TypeVar("Batch", bound=Sized)
_SECONDS_BETWEEN_LINES = 10.0
_enabled = False
_log: Callable[[str], None] | None = None


def enable(log: Callable[[str], None] | None = None) -> None:
    """Turn progress on. If `log` is given, it receives the lines instead of stderr."""
    global _enabled, _log
    _enabled, _log = True, log


def is_enabled() -> bool:
    return _enabled


def say(message: str) -> None:
    if _log:
        _log(to_printable(message))
    elif _enabled:
        print(to_printable(message), file=sys.stderr, flush=True)


def in_batches(label: str, batches: Sequence[Batch]) -> Iterator[Batch]:
    """Yield each batch, under one progress bar that counts their items."""
    with bar(label, sum(map(len, batches))) as advance:
        for batch in batches:
            yield batch
            advance(len(batch))


@contextmanager
def bar(label: str, total: int, *, beside_output: bool = False) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar. Logs get periodic progress lines instead.

    Set `beside_output` if results are printed meanwhile. It hides the bar if stdout is a terminal.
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
        done, reported_at = 0, time.monotonic()

        def advance(steps: int) -> None:
            nonlocal done, reported_at
            done += steps
            if time.monotonic() - reported_at > _SECONDS_BETWEEN_LINES:
                reported_at = time.monotonic()
                say(f"  {done:,} of {total:,}")

        yield advance
