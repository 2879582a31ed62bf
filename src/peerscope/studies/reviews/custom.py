"""Plugging a user's own features or classifier into the review study."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

from peerscope.core.errors import InputError
from peerscope.features.rebuttal_counts import count_review
from peerscope.models.custom import checked_estimator, describe_estimator
from peerscope.models.reviews.custom import BUILT_IN, CustomReviewModel, reads_texts
from peerscope.studies.custom import Features, custom_columns, with_custom_provenance
from peerscope.studies.reviews.dataset import ReviewDataset
from peerscope.studies.reviews.table import EARLY, MASKED

_RESERVED_PREFIXES = (f"{EARLY}_", f"{MASKED}_", BUILT_IN)


def with_custom(dataset: ReviewDataset, features: Features | None, model: Any) -> ReviewDataset:
    """Return the dataset with `features` added, and `model` in place of the study's own.

    A function reads the first version or the masked text, even in a study of the stored ones.
    """
    config, reviews = dataset.config, dataset.rows

    def is_taken(name: str) -> bool:
        return name in reviews or name.startswith(_RESERVED_PREFIXES)

    own = custom_columns(features, reviews, lambda: reviews[f"{EARLY}_text"], is_taken)
    if not own and model is None:
        return dataset
    if not config.is_cheap:
        raise InputError("Your own features or model go with the config's model auto or best.")
    description = None
    if model is not None:
        description = describe_estimator(model := checked_estimator(model, config.seed))
        if own and reads_texts(model):
            raise InputError("Your model reads texts, so it takes no features. Leave one out.")
    if config.hard_instances is None:
        config = config.model_copy(update={"hard_instances": False})
    names = own.names if own else []
    customise = partial(
        CustomReviewModel, estimator=model, features=names, count=cache(count_review)
    )
    rows = reviews.join(own.values) if own else reviews
    dataset = replace(dataset, config=config, rows=rows, features=own, customise=customise)
    return with_custom_provenance(dataset, features=own, model=description)
