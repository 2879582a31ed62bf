"""Connect one command to a Prefect API: the user's server, or a temporary one started here.

Prefect's own temporary server is not used: it starts only after the client's slow imports, prints
its tracebacks on the user's terminal, and outlives a killed parent.
"""

import base64
import logging
import os
import secrets
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from peerscope.core import local_servers, progress
from peerscope.core.errors import ServiceError
from peerscope.core.workspace import Workspace

_SECONDS_TO_START = 180
_UI_OF_UP = "http://127.0.0.1:4200/v2"
"""A temporary server has no UI, but `peerscope up` later shows its runs at this address."""
_SERVER_SETTINGS = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
}


def find_server(workspace: Workspace) -> local_servers.Server | None:
    """Return the Prefect server that the user names, or else that of a running `peerscope up`."""
    url = os.environ.get("PREFECT_API_URL") or workspace.settings.prefect_api_url
    running = local_servers.find(workspace, "prefect")
    if url and not (running and running.is_at(url)):
        return local_servers.Server(url)
    return running


def use_server(server: local_servers.Server) -> None:
    """Point Prefect's client at a server, in this process and in those that it starts."""
    os.environ["PREFECT_API_URL"] = server.url
    if server.login:
        os.environ["PREFECT_API_AUTH_STRING"] = server.login
        local_servers.bypass_proxies()


def use_running_server(workspace: Workspace) -> bool:
    """Point Prefect's client at an existing server, if any. Return whether there is one."""
    if server := find_server(workspace):
        use_server(server)
    return bool(server)


@contextmanager
def prefect_session(workspace: Workspace) -> Iterator[None]:
    """Connect to a Prefect API for the length of the block, and start one if none is running.

    Enter this before anything imports Prefect, which reads its settings once.
    """
    with workspace.lock("start", "starting a flow"):  # Fail early on a full or read-only disk.
        workspace.prefect.mkdir(exist_ok=True)
    if use_running_server(workspace):
        _connect(workspace, None)
        yield
        return
    login = f"peerscope:{secrets.token_urlsafe()}"
    with (
        workspace.lock("prefect", "running a flow"),
        (workspace.prefect / "server.log").open("wb") as log,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "peerscope.flows.server"],
            env=os.environ | _SERVER_SETTINGS | {"PREFECT_SERVER_API_AUTH_STRING": login},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,  # Survive Ctrl-C, so the flow can report its final state.
        ) as server,
    ):
        progress.say("Starting Prefect")
        assert server.stdout is not None
        port = server.stdout.readline().decode().strip()
        use_server(local_servers.Server(f"http://127.0.0.1:{port}/api", login))
        os.environ.setdefault("PREFECT_UI_URL", _UI_OF_UP)
        try:
            _connect(workspace, server)
            yield
        finally:
            _flush_history()


def _connect(workspace: Workspace, server: "subprocess.Popen[bytes] | None") -> None:
    """Import the flows, and wait until the API answers. `server` is our subprocess, if any."""
    import_module("peerscope.flows.main")  # This slow import overlaps the server's start-up.
    _log_to_file(workspace)
    url = os.environ["PREFECT_API_URL"]
    if server is None:
        from prefect import get_client

        with get_client(sync_client=True) as client:
            if error := client.api_healthcheck():
                raise ServiceError(f"Prefect at {url} can't be reached: {error}")
        return
    login = base64.b64encode(os.environ["PREFECT_API_AUTH_STRING"].encode()).decode()
    request = urllib.request.Request(f"{url}/health", headers={"Authorization": f"Basic {login}"})
    try:
        # The socket is already listening, so this request blocks until the server is ready.
        urllib.request.urlopen(request, timeout=_SECONDS_TO_START).close()
    except (OSError, ValueError):
        server.kill()
        raise ServiceError(
            f"Prefect's server did not start; {workspace.prefect / 'server.log'} says why. That "
            "folder holds only the history of flow runs, and can be deleted."
        ) from None


def _log_to_file(workspace: Workspace) -> None:
    """Send Prefect's log messages to `prefect/flows.log` instead of the terminal."""
    from prefect.logging.configuration import setup_logging

    setup_logging()
    file_handler = logging.FileHandler(workspace.prefect / "flows.log", encoding="utf-8")
    file_handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s %(message)s"))
    logging.captureWarnings(True)
    names = [name for name in logging.root.manager.loggerDict if name.startswith("prefect")]
    for logger in map(logging.getLogger, ["", *names]):
        logger.handlers = [h for h in logger.handlers if not isinstance(h, logging.StreamHandler)]
    logging.getLogger().addHandler(file_handler)


def _flush_history() -> None:
    """Let Prefect finish sending task states and logs in the background before its server stops."""
    if "prefect" in sys.modules:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        for worker in (EventsWorker, APILogWorker):
            worker.drain_all(timeout=10)
        time.sleep(0.2)
