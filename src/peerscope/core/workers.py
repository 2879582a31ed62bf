"""Running a function on many items in processes of its own, each item under caps.

`multiprocessing` won't do: forking is unsafe beside Prefect's threads, spawning runs a user's
script again, and its pools can't stop one item. Arguments and results travel as JSON.
"""

import os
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

from peerscope.core.errors import ServiceError

_AHEAD = 500
"""Results that each worker may finish while an earlier item is still running."""
_ITEMS_IN_A_LIFE = 1000
"""A worker is then replaced, in case a library leaks memory."""
_SECONDS_BETWEEN_LOOKS = 0.1


@dataclass(frozen=True)
class Caps:
    seconds: float
    gigabytes: float


@dataclass(frozen=True)
class Stopped:
    """An item that gave no result. `reason` completes a sentence about the work on it."""

    reason: str


def run_isolated(
    function: str, items: Iterable[dict[str, Any]], workers: int, caps: Caps
) -> Generator[Any, None, None]:
    """The result of `module:function` on each item's keywords, or `Stopped`, in their order.

    A `PeerscopeError` in a worker is about the installation, not the item: it ends the whole run.
    """
    crew = [_Worker(function, caps) for _ in range(workers)]
    idle: LifoQueue[_Worker] = LifoQueue()
    for worker in crew:
        idle.put(worker)
    over = threading.Event()

    def work(item: dict[str, Any]) -> Any:
        worker = idle.get()
        try:
            return worker.run(item)
        finally:
            idle.put(worker)

    def watch() -> None:
        while not over.wait(_SECONDS_BETWEEN_LOOKS):
            for worker in crew:
                worker.enforce_caps()

    threads = ThreadPoolExecutor(workers)
    threading.Thread(target=watch, daemon=True).start()
    pending: deque[Future[Any]] = deque()
    try:
        for item in items:
            pending.append(threads.submit(work, item))
            if len(pending) > _AHEAD * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        over.set()
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in crew:
            worker.dismiss()
        threads.shutdown()
        for worker in crew:
            worker.end()


class _Worker:
    def __init__(self, function: str, caps: Caps) -> None:
        self._function, self._caps = function, caps
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._done = 0
        self._busy_since: float | None = None
        self._stopped: Stopped | None = None
        self._dismissed = False

    def run(self, item: dict[str, Any]) -> Any:
        if self._process is None:
            self._start()
        self._busy_since, self._stopped = time.monotonic(), None
        reply = self._ask(orjson.dumps(item) + b"\n")
        with self._lock:
            self._busy_since = None
        self._done += 1
        if reply is None or self._stopped or self._done >= _ITEMS_IN_A_LIFE:
            self.end()
        if reply is None:
            return self._stopped or Stopped("crashed")
        if "fault" in reply:
            raise ServiceError(reply["fault"])
        return reply["result"] if "result" in reply else Stopped(f"failed ({reply['exception']})")

    def enforce_caps(self) -> None:
        with self._lock:
            if self._busy_since is None or self._stopped or self._process is None:
                return
            busy = time.monotonic() - self._busy_since
            if busy > self._caps.seconds:
                self._stopped = Stopped(f"took more than the limit of {self._caps.seconds:g} s")
            elif busy > _SECONDS_BETWEEN_LOOKS and _resident(self._process) > self._caps.gigabytes:
                self._stopped = Stopped(
                    f"needed more than the limit of {self._caps.gigabytes:g} GB"
                )
            if self._stopped:
                _kill(self._process)

    def dismiss(self) -> None:
        with self._lock:
            self._dismissed = True
            if self._process and self._busy_since is not None:
                _kill(self._process)

    def end(self) -> None:
        with self._lock:
            process, self._process, self._done = self._process, None, 0
        if process:
            _kill(process)
            with suppress(OSError):
                process.communicate()

    def _start(self) -> None:
        command = [sys.executable, "-P", "-m", "peerscope.core.worker", self._function]
        self._process = subprocess.Popen(
            [*command, str(self._caps.seconds)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # So that its own children can be ended with it.
        )
        if (greeting := self._ask(b"")) != {}:
            cause = (greeting or {}).get("exception", "it ended at once")
            raise ServiceError(f"A worker for {self._function} did not start: {cause}")

    def _ask(self, request: bytes) -> dict[str, Any] | None:
        assert self._process and self._process.stdin and self._process.stdout
        if self._dismissed:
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


def _resident(process: "subprocess.Popen[bytes]") -> float:
    """In gigabytes. A limit on address space would refuse the maps that GPU libraries make."""
    import psutil

    try:
        return psutil.Process(process.pid).memory_info().rss / 1e9
    except psutil.Error:
        return 0
