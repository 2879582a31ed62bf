"""What a candidate for champion is judged on: each paper's decision, from masked reviews."""

import pandas as pd

from peerscope.models.predictor import Predictor
from peerscope.studies.reviews.dataset import Dataset
from peerscope.studies.reviews.forms import MASKED, as_read


def scored(dataset: Dataset, model: Predictor) -> pd.DataFrame:
    rows = as_read(dataset.reviews, MASKED)
    rows = rows.assign(score=model.predict(rows), words=rows["text"].str.count(r"\S+"), reviews=1)
    how = dict.fromkeys(("score", "words", "score_class"), "mean") | {"reviews": "sum"}
    papers = rows.groupby(["venue", "paper_id", "label"], as_index=False).agg(how)
    return papers.assign(item_id=papers["paper_id"])
