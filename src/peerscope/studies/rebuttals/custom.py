"""Plugging a user's own choices and features into the rebuttal study."""

import re
from dataclasses import replace

import pandas as pd

from peerscope.core.errors import InputError
from peerscope.models.rise import INPUTS
from peerscope.studies.custom import Features, custom_columns, with_custom_provenance
from peerscope.studies.rebuttals.dataset import ThreadDataset
from peerscope.studies.rebuttals.effects import built_in_choices

_RESERVED = ("venue", "paper_id", "label")


def with_custom(
    dataset: ThreadDataset, choices: Features | None, features: Features | None
) -> ThreadDataset:
    """Return the dataset with `choices` to test, and `features` for the model of rises."""
    if choices is None and features is None:
        return dataset
    answered = dataset.answered

    def rebuttals() -> "pd.Series[str]":
        return answered["rebuttal"]

    taken = {*built_in_choices(dataset.rows, answered), *_RESERVED}
    own_choices = custom_columns(choices, answered, rebuttals, taken.__contains__, "choice")
    for name in own_choices.names if own_choices else ():
        if not re.fullmatch(r"[\w -]+", name):
            raise InputError(
                f"The choice '{name}' names a metric, so it may have only letters, digits, "
                "spaces, hyphens and underscores."
            )
    taken = {*answered, *INPUTS, "score", "fold"}
    if own_features := custom_columns(features, answered, rebuttals, taken.__contains__):
        if not dataset.config.trains:
            raise InputError("A trained model takes no further features. Leave `model` out.")
        inputs = (*dataset.inputs, *own_features.names)
        dataset = replace(dataset, answered=answered.join(own_features.values), inputs=inputs)
    dataset = replace(dataset, choices=own_choices, features=own_features)
    return with_custom_provenance(dataset, choices=own_choices, features=own_features)
