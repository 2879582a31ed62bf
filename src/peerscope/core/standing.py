"""How a command finds the servers of the `peerscope up` that is running in its workspace."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from peerscope.core import atomic
from peerscope.core.errors import WorkspaceError
from peerscope.core.workspace import Workspace

_LOCK, _FILE = "up", "servers.json"


class Server(NamedTuple):
    """Its login is None if the user named the server, so that `up` did not start it."""

    url: str
    login: str | None = None

    def is_at(self, url: str) -> bool:
        return url.replace("//localhost:", "//127.0.0.1:").rstrip("/") == self.url


@contextmanager
def claim(workspace: Workspace) -> Iterator[None]:
    """Be the workspace's one `up` for the length of the block."""
    with workspace.unless_locked(_LOCK) as is_ours:
        if not is_ours:
            raise WorkspaceError(f"`peerscope up` is running in {workspace.root} already.")
        (file := workspace.prefect / _FILE).unlink(missing_ok=True)
        try:
            yield
        finally:
            file.unlink(missing_ok=True)


def announce(workspace: Workspace, servers: dict[str, Server]) -> None:
    atomic.write_private(workspace.prefect / _FILE, json.dumps(servers))


def find(workspace: Workspace, name: str) -> Server | None:
    """Return the server `prefect` or `mlflow`, if another process has announced it and lives."""
    try:
        servers = json.loads((workspace.prefect / _FILE).read_text(encoding="utf-8"))
    except (FileNotFoundError, PermissionError):
        return None
    return Server(*servers[name]) if workspace.is_locked(_LOCK) else None


def bypass_proxies() -> None:
    """Keep requests to loopback, and the logins in them, away from the user's HTTP proxy."""
    named = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ["no_proxy"] = ",".join(filter(None, [named, "127.0.0.1"]))


def log_in_to_mlflow(workspace: Workspace) -> None:
    """Give MLflow's client the login, if the tracking server that the user names is `up`'s own."""
    if not (server := find(workspace, "mlflow")) or not server.login:
        return
    named = os.environ.get("MLFLOW_TRACKING_URI") or workspace.settings.mlflow_tracking_uri
    if named and server.is_at(named):
        bypass_proxies()
        user, _, password = server.login.partition(":")
        os.environ.update(
            MLFLOW_TRACKING_URI=server.url,
            MLFLOW_TRACKING_USERNAME=user,
            MLFLOW_TRACKING_PASSWORD=password,
        )
