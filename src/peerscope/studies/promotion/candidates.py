"""The config of each study's candidate."""

from collections.abc import Sequence

from peerscope.core.errors import InputError
from peerscope.core.names import StudyName
from peerscope.core.workspace import Workspace
from peerscope.studies.acceptance.recipes.recipe import Recipe, load_recipe, parse_overrides
from peerscope.studies.catalogue import STUDIES
from peerscope.studies.config import StudyConfig


def study_candidate(
    study: StudyName, model: str, inputs: str | None, phase: str | None, venues: str
) -> StudyConfig:
    asked = {**STUDIES[study].candidate, "model": model, "train": venues, "holdout": True}
    asked |= {name: value for name, value in (("input", inputs), ("phase", phase)) if value}
    config = STUDIES[study].config.parse(asked, "The candidate")
    if not config.trains:
        raise InputError("A candidate is trained anew, so name a method and not a trained model.")
    return config


def recipe_candidate(
    workspace: Workspace, recipe: str, overrides: Sequence[str], venues: str
) -> Recipe:
    """A file is looked for from the workspace, which is all that a worker knows."""
    sides = {"data.holdout": True, "data.test": []} | ({"data.train": venues} if venues else {})
    return load_recipe(
        own if (own := workspace.root / recipe).is_file() else recipe,
        parse_overrides(overrides) | sides,
    )
