"""What a candidate for champion is judged on: each paper's decision."""

import pandas as pd

from peerscope.features import catalogue
from peerscope.models.predictor import Predictor
from peerscope.studies.acceptance.dataset import Dataset


def scored(dataset: Dataset, model: Predictor) -> pd.DataFrame:
    papers = dataset.papers
    shown = papers.filter(["venue", "paper_id", "label", "word_count", *catalogue.NAMES])
    return shown.assign(item_id=papers["paper_id"], score=model.predict(papers))
