"""Where a workspace's runs are kept. It doesn't import MLflow, so light commands can ask."""

import os
import re
import shlex
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from peerscope.core.errors import ServiceError, is_damage, why_unwritable
from peerscope.core.workspace import Workspace

DATABASE, CHAMPION = "mlflow.db", "champion"
_ALIASES = "registered_model_aliases"
_ABSOLUTE_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def server_uri(workspace: Workspace) -> str | None:
    """The user's own tracking store, if they have named one."""
    return os.environ.get("MLFLOW_TRACKING_URI") or workspace.settings.mlflow_tracking_uri


def tracking_uri(workspace: Workspace) -> str:
    # The path goes into a URL, where these two characters would end or escape it.
    path = str(workspace.mlflow / DATABASE).replace("%", "%25").replace("?", "%3F")
    return server_uri(workspace) or f"sqlite:///{path}"


def has_store(workspace: Workspace) -> bool:
    return bool(server_uri(workspace)) or (workspace.mlflow / DATABASE).exists()


def require_whole(workspace: Workspace) -> None:
    """Refuse a damaged database of the workspace's own. MLflow would fill an emptied one anew."""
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


def champions_run(workspace: Workspace, model: str) -> str | None:
    """In the workspace's own database."""
    if not (workspace.mlflow / DATABASE).exists():
        return None
    with _database(workspace) as db:
        if not db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (_ALIASES,)).fetchone():
            return None
        query = f"SELECT run_id FROM {_ALIASES} JOIN model_versions USING (name, version)"
        found = db.execute(f"{query} WHERE name = ? AND alias = ?", (model, CHAMPION)).fetchone()
    return str(found[0]) if found else None


def artifact_root(workspace: Workspace) -> str:
    return (workspace.mlflow / "artifacts").as_uri()


def without_password(uri: str) -> str:
    return re.sub(r"//[^/@]+@", "//", uri)


def how_to_open(workspace: Workspace) -> str:
    """An address, or a command that serves MLflow's UI on loopback."""
    uri = without_password(tracking_uri(workspace))
    if uri.startswith("http"):
        return uri
    program = Path(sys.executable).with_name("peerscope")
    words = [str(program) if program.exists() else "peerscope", "ui"]
    return shlex.join([*words, "--workspace", str(workspace.root)])


def follow_move(workspace: Workspace) -> None:
    """MLflow stores absolute paths. If the workspace has moved, point them at where it is now."""
    if not (workspace.mlflow / DATABASE).exists():
        return
    here = artifact_root(workspace)
    # A command that has no use for MLflow must not fail on it. The others check it themselves.
    with suppress(ServiceError), _database(workspace) as db:
        tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
        if not tables.issuperset(table for table, _ in _ABSOLUTE_COLUMNS):
            return
        ours = "SELECT artifact_location FROM experiments WHERE name LIKE 'peerscope-%'"
        for there in {location.rpartition("/")[0] for (location,) in db.execute(ours)} - {here}:
            for table, column in _ABSOLUTE_COLUMNS:
                db.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:there) + 1) "
                    f"WHERE instr({column}, :there || '/') = 1",
                    {"here": here, "there": there},
                )
