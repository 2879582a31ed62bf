"""A study's champion as a folder. MLflow is imported only to fetch one, or to ask a server."""

from pathlib import Path

import orjson

from peerscope.core import atomic, progress
from peerscope.core.digests import fingerprint
from peerscope.core.errors import ServiceError
from peerscope.core.workspace import Workspace
from peerscope.tracking import location


class Champion:
    def __init__(self, workspace: Workspace, known: dict[str, str]) -> None:
        self.folder: Path = workspace.cache / "models" / known["folder"]
        self.uri, self.run_id = known["uri"], known["run_id"]
        self.venues = tuple(filter(None, known["venues"].split(",")))
        self.synthetic = known["synthetic"] == "true"
        self.note = f"The model is the champion, {self.uri}."


def champion_of(workspace: Workspace, study: str) -> Champion | None:
    """While MLflow can't be used, it is the one that was fetched last."""
    pointer = workspace.cache / "champions" / f"{study}.json"
    last = _last_fetched(workspace, pointer)
    try:
        if not location.server_uri(workspace):
            run_id = location.champions_run(workspace, f"peerscope-{study}")
            if run_id is None or (last and last.run_id == run_id):
                return last if run_id else None

        from peerscope.tracking.registry import Registry

        registry = Registry(workspace, study)
        if not (version := registry.champion()):
            pointer.unlink(missing_ok=True)
            return None
        if last and (last.uri, last.run_id) == (version.uri, version.run_id):
            return last
        folder = registry.tracker.fetch_model(version.uri)
    except ServiceError as error:
        progress.say(
            f"{error}\nGoing on with {'the last champion known' if last else 'no champion'}."
        )
        return last
    known = {name: version.tags.get(name, "") for name in ("venues", "synthetic")}
    known |= {"folder": folder.name, "uri": version.uri, "run_id": version.run_id}
    known["files"] = _stamp(folder)
    atomic.write_bytes(pointer, orjson.dumps(known))
    return Champion(workspace, known)


def _last_fetched(workspace: Workspace, pointer: Path) -> Champion | None:
    """Return None if the copy in the cache is absent, or has changed since it was fetched."""
    try:
        last = Champion(workspace, known := orjson.loads(pointer.read_bytes()))
        return last if known["files"] == _stamp(last.folder) else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _stamp(folder: Path) -> str:
    files = ((path.name, path.stat()) for path in sorted(folder.rglob("*")))
    return fingerprint([(name, own.st_size, str(own.st_mtime_ns)) for name, own in files])
