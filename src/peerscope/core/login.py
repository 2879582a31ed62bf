"""The workspace's login, which the servers of `peerscope up` and `peerscope ui` ask for."""

import re
import secrets
from pathlib import Path

from peerscope.core import atomic
from peerscope.core.errors import WorkspaceError
from peerscope.core.workspace import Workspace


def login_file(workspace: Workspace) -> Path:
    return workspace.root / "login.txt"


def workspace_login(workspace: Workspace) -> str:
    """Return `user:password`. The first call makes it, and only its owner may read the file."""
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
