"""The names of studies and models, for settings and commands that must not import them."""

from typing import Literal, get_args

StudyName = Literal["acceptance", "reviews", "rebuttals", "reliability"]
"""The names of the studies, in the order in which they are run and shown."""
STUDY_NAMES: tuple[StudyName, ...] = get_args(StudyName)


def is_model_uri(model: str) -> bool:
    return model.startswith(("runs:/", "models:/"))
