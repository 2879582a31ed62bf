"""A process pool that runs a function on many items, with time and memory limits for each.

`multiprocessing` won't do: forking is unsafe beside Prefect's threads, spawning runs a user's
script again, and its pools can't stop one item. Arguments and results travel as JSON.
"""

import gc
import os
import pkgutil
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from queue import LifoQueue
from typing import Any

import orjson

from peerscope.core.errors import PeerscopeError, ServiceError

_MAX_RESULTS_AHEAD = 500
"""The number of results that each worker may finish while an earlier item is still running."""
_MAX_ITEMS_PER_WORKER = 1000
"""A worker is replaced after this many items, in case a library leaks memory."""
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 5


@dataclass(frozen=True)
class ResourceLimits:
    """`ResourceLimits` holds the time and memory that a worker may use on one item."""

    seconds: float
    gigabytes: float


@dataclass(frozen=True)
class WorkerFailure:
    """A `WorkerFailure` replaces an item's result. `reason` is a verb phrase, like `crashed`."""

    reason: str


def run_isolated(
    function: str, items: Iterable[dict[str, Any]], workers: int, limits: ResourceLimits
) -> Generator[Any, None, None]:
    """Yield `function(**item)` or a `WorkerFailure` in item order. `function` is `module:name`.

    A `PeerscopeError` in a worker means a broken installation, so it ends the whole run.
    """
    pool = [_Worker(function, limits) for _ in range(workers)]
    idle: LifoQueue[_Worker] = LifoQueue()
    for worker in pool:
        idle.put(worker)
    finished = threading.Event()

    def work(item: dict[str, Any]) -> Any:
        worker = idle.get()
        try:
            return worker.run(item)
        finally:
            idle.put(worker)

    def watch() -> None:
        while not finished.wait(_POLL_SECONDS):
            for worker in pool:
                worker.enforce_limits()

    threads = ThreadPoolExecutor(workers)
    threading.Thread(target=watch, daemon=True).start()
    pending: deque[Future[Any]] = deque()
    try:
        for item in items:
            pending.append(threads.submit(work, item))
            if len(pending) > _MAX_RESULTS_AHEAD * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        finished.set()
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in pool:
            worker.cancel()
        threads.shutdown()
        for worker in pool:
            worker.close()


class _Worker:
    """A `_Worker` is the parent's handle on one process that runs `serve`."""

    def __init__(self, function: str, limits: ResourceLimits) -> None:
        self._function, self._limits = function, limits
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._n_done = 0
        self._busy_since: float | None = None
        self._failure: WorkerFailure | None = None
        self._cancelled = False

    def run(self, item: dict[str, Any]) -> Any:
        if self._process is None:
            self._start()
        self._busy_since, self._failure = time.monotonic(), None
        reply = self._request(orjson.dumps(item) + b"\n")
        with self._lock:
            self._busy_since = None
        self._n_done += 1
        if reply is None or self._failure or self._n_done >= _MAX_ITEMS_PER_WORKER:
            self.close()
        if reply is None:
            return self._failure or WorkerFailure("crashed")
        if "fault" in reply:
            raise ServiceError(reply["fault"])
        if "exception" in reply:
            return WorkerFailure(f"failed ({reply['exception']})")
        return reply["result"]

    def enforce_limits(self) -> None:
        with self._lock:
            if self._busy_since is None or self._failure or self._process is None:
                return
            elapsed = time.monotonic() - self._busy_since
            seconds, gigabytes = self._limits.seconds, self._limits.gigabytes
            if elapsed > seconds:
                self._failure = WorkerFailure(f"took more than the limit of {seconds:g} s")
            elif elapsed > _POLL_SECONDS and _resident_gigabytes(self._process) > gigabytes:
                self._failure = WorkerFailure(f"needed more than the limit of {gigabytes:g} GB")
            if self._failure:
                _kill(self._process)

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            if self._process and self._busy_since is not None:
                _kill(self._process)

    def close(self) -> None:
        with self._lock:
            process, self._process, self._n_done = self._process, None, 0
        if process:
            _kill(process)
            with suppress(OSError):
                process.communicate()

    def _start(self) -> None:
        command = [sys.executable, "-P", "-m", "peerscope.core.workers", self._function]
        self._process = subprocess.Popen(
            [*command, str(self._limits.seconds)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # So that its own children can be ended with it.
        )
        if (handshake := self._request(b"")) != {}:
            cause = (handshake or {}).get("exception", "it ended at once")
            raise ServiceError(f"A worker for {self._function} did not start: {cause}")

    def _request(self, request: bytes) -> dict[str, Any] | None:
        assert self._process and self._process.stdin and self._process.stdout
        if self._cancelled:
            return None
        try:
            self._process.stdin.write(request)
            self._process.stdin.flush()
        except OSError:
            return None
        line = self._process.stdout.readline()
        return dict(orjson.loads(line)) if line.endswith(b"\n") else None


def _kill(process: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _resident_gigabytes(process: "subprocess.Popen[bytes]") -> float:
    """Return resident memory. An address-space limit would refuse GPU libraries' mappings."""
    import psutil

    try:
        return psutil.Process(process.pid).memory_info().rss / 1e9
    except psutil.Error:
        return 0


def serve(name: str, seconds: float) -> None:
    """Run the worker process: call the function `name` on each JSON line of standard input."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not be taken for a reply.

    def reply(**content: Any) -> None:
        replies.write(orjson.dumps(content, option=orjson.OPT_APPEND_NEWLINE))
        replies.flush()

    try:
        function = pkgutil.resolve_name(name)
    except Exception as error:
        reply(exception=repr(error))
        return
    gc.freeze()
    gc.set_threshold(100_000)
    reply()
    for line in sys.stdin.buffer:
        signal.alarm(round(seconds) + _GRACE_SECONDS)  # Ends a hung worker whose parent is gone.
        try:
            reply(result=function(**orjson.loads(line)))
        except PeerscopeError as error:
            reply(fault=str(error))
        except Exception as error:
            reply(exception=ascii(error)[:200])
        signal.alarm(0)


if __name__ == "__main__":
    serve(sys.argv[1], float(sys.argv[2]))
