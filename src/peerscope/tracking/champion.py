"""A study's champion as a folder. MLflow is imported only to fetch one, or to ask a server."""

from pathlib import Path

import orjson

from peerscope.core import atomic, progress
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
    """While a server can't be reached, it is the one that was fetched last."""
    pointer = workspace.cache / "champions" / f"{study}.json"
    last = Champion(workspace, orjson.loads(pointer.read_bytes())) if pointer.exists() else None
    last = last if last and last.folder.exists() else None
    if not location.server_uri(workspace):
        run_id = location.champions_run(workspace, f"peerscope-{study}")
        if run_id is None or (last and last.run_id == run_id):
            return last if run_id else None

    from peerscope.tracking.registry import Registry

    try:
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
    atomic.write_bytes(pointer, orjson.dumps(known))
    return Champion(workspace, known)
