"""The local Prefect and MLflow servers: their login, and how a command finds them.

`peerscope up` holds a lock and writes the servers' addresses to a file, which other commands read.
"""

import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from peerscope.core import atomic
from peerscope.core.errors import WorkspaceError
from peerscope.core.workspace import Workspace

_LOCK, _FILE = "up", "servers.json"


class Server(NamedTuple):
    """A `Server` holds a URL and a login. The login is None if `up` did not start the server."""

    url: str
    login: str | None = None

    def is_at(self, url: str) -> bool:
        return url.replace("//localhost:", "//127.0.0.1:").rstrip("/") == self.url


@contextmanager
def claim(workspace: Workspace) -> Iterator[None]:
    """Hold the lock that allows one `peerscope up` in a workspace, or raise if it is taken."""
    with workspace.try_lock(_LOCK) as acquired:
        if not acquired:
            raise WorkspaceError(f"`peerscope up` is running in {workspace.root} already.")
        (file := workspace.prefect / _FILE).unlink(missing_ok=True)
        try:
            yield
        finally:
            file.unlink(missing_ok=True)


def announce(workspace: Workspace, servers: dict[str, Server]) -> None:
    """Write the servers' addresses and logins to the file that `find` reads."""
    atomic.write_private(workspace.prefect / _FILE, json.dumps(servers))


def find(workspace: Workspace, name: str) -> Server | None:
    """Return the server `prefect` or `mlflow`, if another process announced it and still runs."""
    try:
        servers = json.loads((workspace.prefect / _FILE).read_text(encoding="utf-8"))
    except (FileNotFoundError, PermissionError):
        return None
    return Server(*servers[name]) if workspace.is_locked(_LOCK) else None


def bypass_proxies() -> None:
    """Keep requests to loopback, and the logins in them, away from the user's HTTP proxy."""
    hosts = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ["no_proxy"] = ",".join(filter(None, [hosts, "127.0.0.1"]))


def log_in_to_mlflow(workspace: Workspace) -> None:
    """Give MLflow's client the login, if the configured server is the one that `up` started."""
    if not (server := find(workspace, "mlflow")) or not server.login:
        return
    uri = os.environ.get("MLFLOW_TRACKING_URI") or workspace.settings.mlflow_tracking_uri
    if uri and server.is_at(uri):
        bypass_proxies()
        user, _, password = server.login.partition(":")
        os.environ.update(
            MLFLOW_TRACKING_URI=server.url,
            MLFLOW_TRACKING_USERNAME=user,
            MLFLOW_TRACKING_PASSWORD=password,
        )


def login_file(workspace: Workspace) -> Path:
    return workspace.root / "login.txt"


def workspace_login(workspace: Workspace) -> str:
    """Return the servers' `user:password`. The first call writes it to an owner-only file."""
    file = login_file(workspace)
    with workspace.lock("login", "making the login"):
        if not file.exists():
            atomic.write_private(file, f"peerscope:{secrets.token_hex(16)}\n")
    file.chmod(0o600)  # A copy of the workspace may have lost the mode.
    login = file.read_text(encoding="ascii", errors="replace").strip()
    if not re.fullmatch(r"[!-9;-~]+:[ -~]+", login):
        raise WorkspaceError(
            f"{file} must hold one line, user:password, in ASCII. Delete it to get a new login."
        )
    return login
