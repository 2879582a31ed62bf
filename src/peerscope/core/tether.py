"""`python -m peerscope.core.tether COMMAND...`, as the leader of a new session.

It runs the command until its own standard input closes, and then ends every process under it. The
system closes that input even if the parent is killed, so nothing is left behind.
"""

import os
import select
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

_SECONDS_TO_END = 20


def main() -> None:
    # A server inherits the socket that it listens on.
    child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, close_fds=False)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    family: set[psutil.Process] = set()  # Remembered: a killed worker's runs get another parent.
    with suppress(KeyboardInterrupt):
        while child.poll() is None and not select.select([sys.stdin], [], [], 1)[0]:
            family = _grown(family)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    family = _grown(family)
    os.killpg(0, signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        child.wait(_SECONDS_TO_END)
    for member in _grown(family):
        with suppress(psutil.Error):
            member.kill()
    os.killpg(0, signal.SIGKILL)


def _grown(family: set[psutil.Process]) -> set[psutil.Process]:
    return {*filter(psutil.Process.is_running, family), *psutil.Process().children(recursive=True)}


if __name__ == "__main__":
    main()
