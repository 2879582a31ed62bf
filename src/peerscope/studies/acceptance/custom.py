"""Plugging a user's own features or estimator into the acceptance study."""

from dataclasses import replace
from typing import Any

import pandas as pd

from peerscope.core.errors import InputError
from peerscope.features import catalogue
from peerscope.features.table import FeatureStore
from peerscope.models.custom import CustomPaperModel, checked_estimator, describe_estimator
from peerscope.models.specs import TEXTS
from peerscope.models.targets import STANDARD_RATING
from peerscope.studies.acceptance.dataset import PaperDataset
from peerscope.studies.acceptance.folds import fit_functions
from peerscope.studies.custom import Features, custom_columns, with_custom_provenance


def with_custom(dataset: PaperDataset, features: Features | None, model: Any) -> PaperDataset:
    """Return the dataset with `features` added, and `model` in place of the study's models."""
    config, papers = dataset.config, dataset.rows

    def bodies() -> "pd.Series[str]":
        if config.input != "features":
            raise InputError("Features that are functions go with the input 'features'.")
        return FeatureStore(dataset.corpus).texts(papers["sha256"])["body"]

    taken = {*papers, *TEXTS, STANDARD_RATING, "score"}
    own = custom_columns(features, papers, bodies, taken.__contains__, renames_functions=False)
    if not own and model is None:
        return dataset
    if not config.trains or config.specs[0].uses_embeddings:
        raise InputError("Your own features or model can't go with 'best' or a trained model.")
    names, description = own.names if own else [], None
    columns, fits = (*dataset.columns, *names), fit_functions(config, names)
    if model is not None:
        if own and config.input in TEXTS:
            raise InputError(f"Your model reads the {config.input}, so it takes no features.")
        model = checked_estimator(model, config.seed, regressor=config.predicts_rating)
        columns = (config.input,) if config.input in TEXTS else (*catalogue.NAMES, *names)
        fits = [lambda train: CustomPaperModel(model, columns, config.predicts_rating).fit(train)]
        description = describe_estimator(model)
    rows = papers.join(own.values) if own else papers
    dataset = replace(dataset, rows=rows, columns=columns, fits=fits, features=own)
    return with_custom_provenance(dataset, features=own, model=description)
