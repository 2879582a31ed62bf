"""Cache each study's champion (the model in use), so `assess` and `advise` seldom import MLflow."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import orjson

from peerscope.core import atomic, progress
from peerscope.core.digests import stat_fingerprint
from peerscope.core.errors import ServiceError
from peerscope.core.workspace import Workspace
from peerscope.tracking import location


@dataclass(frozen=True)
class Champion:
    """A `Champion` is the model version with MLflow's alias `champion`, downloaded to `folder`."""

    folder: Path
    uri: str
    run_id: str
    venues: tuple[str, ...]
    synthetic: bool

    @property
    def note(self) -> str:
        return f"The model is the champion, {self.uri}."


def get_champion(workspace: Workspace, study: str) -> Champion | None:
    """Return a study's champion, or the one that was fetched last if MLflow can't be used.

    The workspace's own MLflow is asked only if its database has changed since the last answer.
    """
    if not location.has_store(workspace):
        return None
    path = workspace.cache / "champions" / f"{study}.json"
    database = stat_fingerprint(workspace.mlflow.glob(f"{location.DATABASE}*"))
    answer = _read_answer(workspace, path)
    if location.server_uri(workspace) or answer.get("database") != database:
        try:
            answer = _ask_mlflow(workspace, study, answer)
        except ServiceError as error:
            fallback = "the last champion known" if "uri" in answer else "no champion"
            progress.say(f"{error}\nGoing on with {fallback}.")
        else:
            # An answer from a server must not be reused as the local database's.
            answer["database"] = "" if location.server_uri(workspace) else database
            with suppress(OSError):  # The workspace may be read-only.
                atomic.write_bytes(path, orjson.dumps(answer))
    if "uri" not in answer:
        return None
    folder, venues = _folder(workspace, answer), tuple(filter(None, answer["venues"].split(",")))
    return Champion(folder, answer["uri"], answer["run_id"], venues, answer["synthetic"] == "true")


def _ask_mlflow(workspace: Workspace, study: str, last_answer: dict[str, str]) -> dict[str, str]:
    """Return the champion's details, and download it unless `last_answer` already describes it."""
    from peerscope.tracking.registry import Registry

    registry = Registry(workspace, study)
    if not (version := registry.get_champion()):
        return {}
    answer = {name: version.tags.get(name, "") for name in ("venues", "synthetic")}
    answer |= {"uri": version.uri, "run_id": version.run_id}
    if answer.items() <= last_answer.items():
        return last_answer
    folder = registry.tracker.fetch_model(version.uri)
    return answer | {"folder": folder.name, "files": stat_fingerprint(folder.rglob("*"))}


def _read_answer(workspace: Workspace, path: Path) -> dict[str, str]:
    """Return MLflow's last answer, or nothing if it is damaged or its model's files changed."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        answer = dict(orjson.loads(path.read_bytes()))
        if "uri" not in answer or answer["files"] == stat_fingerprint(
            _folder(workspace, answer).rglob("*")
        ):
            return answer
    return {}


def _folder(workspace: Workspace, answer: dict[str, str]) -> Path:
    return workspace.cache / "models" / answer["folder"]
