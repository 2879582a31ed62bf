"""Train the small model of `advise` on a workspace's data."""

import pandas as pd

from peerscope.core.errors import NotEnoughDataError
from peerscope.corpus.corpus import Corpus
from peerscope.models.advice_model import AdviceModel
from peerscope.studies.rebuttals.advice_model import fit_advice_model
from peerscope.studies.rebuttals.config import RebuttalsConfig
from peerscope.studies.rebuttals.dataset import prepare, select_threads
from peerscope.studies.rebuttals.readiness import rise_counts
from peerscope.studies.splitting import MIN_PER_CLASS


def refit_advice_model(corpus: Corpus, train: str | None = None) -> AdviceModel:
    """Fit rating increases on venues with review threads, and acceptance on all with ratings."""
    config = RebuttalsConfig.parse({"train": train or ()}, "--train")
    if train:
        with_threads = list(rise_counts(corpus, config.train).index) or list(config.train)
    else:
        split = select_threads(corpus, config).config
        with_threads = [*split.train, *split.test]
    venues = tuple(sorted(with_threads))
    dataset = prepare(corpus, config.model_copy(update={"train": venues, "sample": 0}))
    if model := fit_advice_model(dataset, pd.Series(True, dataset.rows.index), config.train):
        return model
    raise NotEnoughDataError(
        f"The model of `advise` needs {MIN_PER_CLASS} accepted and {MIN_PER_CLASS} rejected papers "
        "with their first and final ratings, in a venue that is decided."
    )
