"""What a candidate for champion is judged on: whether each answered review's rating rose."""

import pandas as pd

from peerscope.models.predictor import Predictor
from peerscope.studies.rebuttals.dataset import Dataset

_WATCHED = ("rating_initial", "step", "others_mean", "n_others", "n_words", "n_table")


def scored(dataset: Dataset, model: Predictor) -> pd.DataFrame:
    threads = dataset.studied
    shown = threads[["venue", "paper_id", "label", *_WATCHED]]
    return shown.assign(item_id=threads["review_id"], score=model.predict(threads))
