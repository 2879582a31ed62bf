"""Open the workspace, the corpus and the models that a command's options name.

Imports are inside the functions, so that `--help` stays fast.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from peerscope.core import progress
from peerscope.core.errors import InputError, WorkspaceError
from peerscope.core.names import is_model_uri

if TYPE_CHECKING:
    from peerscope.core.workspace import Workspace
    from peerscope.corpus.corpus import Corpus
    from peerscope.tracking.champion import Champion


def open_workspace(folder: Path | None, *, resume_erasure: bool = True) -> "Workspace":
    """Open a workspace. Refuse a damaged or too new one, then resume any interrupted `forget`."""
    from peerscope.core import environment, workspace
    from peerscope.corpus.record.store import Record
    from peerscope.tracking.location import follow_move

    opened = workspace.Workspace(folder)
    (record := Record(opened)).check()
    environment.confine_to(opened)
    follow_move(opened)
    if resume_erasure and record.erasure_plan_path.exists():
        _resume_erasure(opened)
    return opened


def _resume_erasure(workspace: "Workspace") -> None:
    from peerscope.corpus.forgetting.run import finish_forgetting

    try:
        if erasure := finish_forgetting(workspace):
            progress.say(f"The interrupted erasure of {erasure.item} is now finished.")
            for model in erasure.models:
                progress.say(f"  The model {model} was trained on its paper.")
            for file in erasure.still_in:
                progress.say(f"  {file} still holds it.")
    except WorkspaceError as error:
        progress.say(f"Warning: {error}")


def open_corpus(folder: Path | None, *, needs_data: bool = False) -> "Corpus":
    workspace = open_workspace(folder)
    if needs_data:
        require_data(workspace)
    from peerscope.corpus.corpus import Corpus

    return Corpus(workspace)


def require_data(workspace: "Workspace") -> list[str]:
    """Return the workspace's venues, or raise an `InputError` if it has none."""
    from peerscope.corpus.record.store import Record

    with Record(workspace).snapshot() as snapshot:
        venues = list(snapshot.venue_fingerprints())
    if not venues:
        raise InputError(
            f"The workspace {workspace.root} is empty. Add data with `peerscope fetch`, "
            "`peerscope import` or `peerscope crawl`, or try `peerscope run --demo`."
        )
    return venues


def resolve_model_uri(model: str, folder: Path | None) -> str:
    """Download the model at an MLflow URI and return its folder. Return other names unchanged."""
    if not is_model_uri(model):
        return model
    workspace = open_workspace(folder)
    from peerscope.tracking.runs import Tracker

    return str(Tracker(workspace, "acceptance").fetch_model(model))


def resolve_champion(model: str | None, workspace: "Workspace", study: str) -> "Champion | None":
    """Return the study's champion, or None if there is none or `model` names another model."""
    from peerscope.core import environment
    from peerscope.tracking import location
    from peerscope.tracking.champion import get_champion

    if model not in (None, location.CHAMPION):
        return None
    environment.confine_to(workspace)
    location.follow_move(workspace)
    if not (champion := get_champion(workspace, study)) and model:
        raise InputError(f"There is no champion yet. Run `peerscope models refit {study}`.")
    return champion
