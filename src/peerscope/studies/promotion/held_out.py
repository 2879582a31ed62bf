"""What a saved model says of the hold-out."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from peerscope.corpus.corpus import Corpus
from peerscope.models.loading import load_predictor
from peerscope.studies.catalogue import STUDIES

KEYS = ["venue", "paper_id", "item_id", "label"]


def said_of_holdout(
    corpus: Corpus, study: str, folder: Path, venues: Sequence[str], phase: str
) -> pd.DataFrame:
    """`KEYS`, `score`, and numbers that describe the item. It leaves out works that it knows."""
    asked = {"model": str(folder), "test": tuple(venues), "phase": phase, "holdout": True}
    own, model = STUDIES[study], load_predictor(folder)
    dataset = own.prepare(corpus, own.config.parse(asked, study), None)
    return own.scored(dataset, model).astype({"label": int})
