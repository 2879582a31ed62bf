"""Locate and check a workspace's MLflow store, without the slow import of MLflow."""

import os
import re
import shlex
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from peerscope.core import local_servers
from peerscope.core.errors import ServiceError, is_damage, why_unwritable
from peerscope.core.workspace import Workspace

DATABASE, CHAMPION = "mlflow.db", "champion"
DEFAULT_UI = "http://127.0.0.1:5000"
_ABSOLUTE_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def server_uri(workspace: Workspace) -> str | None:
    """Return the URI of the user's tracking store, if they have named one."""
    return os.environ.get("MLFLOW_TRACKING_URI") or workspace.settings.mlflow_tracking_uri


def tracking_uri(workspace: Workspace) -> str:
    # The path goes into a URL, where these two characters would end or escape it.
    path = str(workspace.mlflow / DATABASE).replace("%", "%25").replace("?", "%3F")
    return server_uri(workspace) or f"sqlite:///{path}"


def has_store(workspace: Workspace) -> bool:
    return bool(server_uri(workspace)) or (workspace.mlflow / DATABASE).exists()


def require_whole(workspace: Workspace) -> None:
    """Raise if the database is damaged or emptied. MLflow would silently set an empty one up."""
    if (workspace.mlflow / DATABASE).exists():
        with _database(workspace) as db:
            has_tables = db.execute("SELECT 1 FROM sqlite_master").fetchone()
            is_whole = db.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
        if not is_whole or (not has_tables and (workspace.mlflow / "artifacts").exists()):
            raise _damaged(workspace)


@contextmanager
def _database(workspace: Workspace) -> Iterator[sqlite3.Connection]:
    path = workspace.mlflow / DATABASE
    try:
        with closing(sqlite3.connect(path, timeout=60)) as db, db:
            yield db
    except sqlite3.DatabaseError as error:
        if is_damage(error):
            raise _damaged(workspace) from None
        why = why_unwritable(error) or error
        raise ServiceError(f"MLflow's database {path} can't be used: {why}.") from None


def _damaged(workspace: Workspace) -> ServiceError:
    return ServiceError(
        f"MLflow's database {workspace.mlflow / DATABASE} is damaged. Restore a copy of it, or "
        f"move the folder {workspace.mlflow} away to start without the earlier runs and champions. "
        "The record and the results are not affected."
    )


def artifact_root(workspace: Workspace) -> str:
    return (workspace.mlflow / "artifacts").as_uri()


def without_password(uri: str) -> str:
    return re.sub(r"//[^/@]+@", "//", uri)


def ui_page(workspace: Workspace, path: str) -> str:
    """Return the address of a page of MLflow's UI, with the menu for models and not for traces."""
    return f"{ui_address(workspace)}/#/{path}?workflowType=machine_learning"


def ui_address(workspace: Workspace) -> str:
    """Return where a browser finds MLflow's UI, which is where `up` or `ui` would serve it."""
    uri, running = (
        without_password(tracking_uri(workspace)),
        local_servers.find(workspace, "mlflow"),
    )
    address = uri if uri.startswith("http") else running.url if running else DEFAULT_UI
    return (os.environ.get("PEERSCOPE_MLFLOW_UI_URL") or address).rstrip("/")


def how_to_open(workspace: Workspace) -> str:
    """Return the address of MLflow's UI if it is served, or else the shortest command that does."""
    if tracking_uri(workspace).startswith("http") or local_servers.find(workspace, "mlflow"):
        return ui_address(workspace)
    program, found = Path(sys.executable).with_name("peerscope"), shutil.which("peerscope")
    is_on_path = not program.exists() or bool(found and program.samefile(found))
    words = ["peerscope" if is_on_path else _short_path(program), "ui"]
    is_default = workspace.root == Workspace().root
    return shlex.join(words if is_default else [*words, "-w", _short_path(workspace.root)])


def _short_path(path: Path) -> str:
    is_bare = path.parent == Path.cwd() and path.is_file()  # A shell would look for it on PATH.
    is_below = Path.cwd() in path.parents and not is_bare
    return str(path.relative_to(Path.cwd()) if is_below else path)


def follow_move(workspace: Workspace) -> None:
    """Update MLflow's absolute paths if the workspace has moved. Its client can't change them."""
    if not (workspace.mlflow / DATABASE).exists():
        return
    new_root = artifact_root(workspace)
    # A command that has no use for MLflow must not fail on it. The others check it themselves.
    with suppress(ServiceError), _database(workspace) as db:
        tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
        if not tables.issuperset(table for table, _ in _ABSOLUTE_COLUMNS):
            return
        query = "SELECT artifact_location FROM experiments WHERE name LIKE 'peerscope-%'"
        for old_root in {path.rpartition("/")[0] for (path,) in db.execute(query)} - {new_root}:
            for table, column in _ABSOLUTE_COLUMNS:
                db.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE instr({column}, :old || '/') = 1",
                    {"new": new_root, "old": old_root},
                )
