"""A wrapper process that makes sure that a command and its descendants end with their parent.

Run `python -m peerscope.core.supervisor COMMAND...` as the leader of a new session. It runs the
command until standard input closes, which happens even if the parent is killed.
"""

import os
import select
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

_SHUTDOWN_SECONDS = 20


def main() -> None:
    # A server inherits the socket that it listens on.
    child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, close_fds=False)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    processes: set[psutil.Process] = set()  # Tracked, since orphans get a new parent.
    with suppress(KeyboardInterrupt):
        while child.poll() is None and not select.select([sys.stdin], [], [], 1)[0]:
            processes = _add_descendants(processes)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    processes = _add_descendants(processes)
    os.killpg(0, signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        child.wait(_SHUTDOWN_SECONDS)
    for process in _add_descendants(processes):
        with suppress(psutil.Error):
            process.kill()
    os.killpg(0, signal.SIGKILL)


def _add_descendants(processes: set[psutil.Process]) -> set[psutil.Process]:
    running = filter(psutil.Process.is_running, processes)
    return {*running, *psutil.Process().children(recursive=True)}


if __name__ == "__main__":
    main()
