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
    if own_choices:
        _require_metric_names(own_choices.names, taken)
    taken = {*answered, *INPUTS, "score", "fold"}
    if own_features := custom_columns(features, answered, rebuttals, taken.__contains__):
        if not dataset.config.trains:
            raise InputError("A trained model takes no further features. Leave `model` out.")
        inputs = (*dataset.inputs, *own_features.names)
        dataset = replace(dataset, answered=answered.join(own_features.values), inputs=inputs)
    dataset = replace(dataset, choices=own_choices, features=own_features)
    return with_custom_provenance(dataset, choices=own_choices, features=own_features)


def _require_metric_names(names: list[str], built_in: set[str]) -> None:
    """Refuse a choice whose metrics MLflow would reject, or would confuse with another's bounds."""
    for name in names:
        if not re.fullmatch(r"[\w -]{1,100}", name):
            raise InputError(
                f"The choice '{name}' names a metric, so it must have 1 to 100 letters, digits, "
                "spaces, hyphens or underscores."
            )
        stem, _, end = name.rpartition("_")
        if end in ("low", "high", "baseline") and stem in {*names, *built_in}:
            raise InputError(
                f"The metric effect_{name} already belongs to the choice '{stem}'. Give the "
                f"choice '{name}' another name."
            )
