"""The definition of the review study."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from peerscope.core.errors import InputError
from peerscope.core.stored_texts import count_in, count_words
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.models.predictor import Predictor
from peerscope.studies.reviews.config import ReviewsConfig
from peerscope.studies.reviews.readiness import readiness
from peerscope.studies.study import Fitted, PredictionStudy, Readiness

if TYPE_CHECKING:
    from peerscope.studies.reviews.dataset import ReviewDataset


class ReviewStudy(PredictionStudy[ReviewsConfig, "ReviewDataset"]):
    """Predict scores and decisions from the text of reviews.

    It reads first versions where a venue has them all. Elsewhere it masks what was added after the
    rebuttal. The metrics for the unmasked last versions are reported alongside.

    \b
    Examples:
      peerscope study reviews --train iclr2019,iclr2021
      peerscope study reviews --train iclr2021 --test iclr2024 --model best
    """

    config = ReviewsConfig
    version = 6
    run_name_options = ("masked", "stored", "titles", "holdout")
    # Champions are compared on masked last versions, which every venue has.
    candidate_options: ClassVar[Mapping[str, Any]] = {"masked": True, "hard_instances": False}

    def check(self, workspace: Workspace, config: ReviewsConfig) -> None:
        if config.word_vectors and not Path(config.word_vectors).is_file():
            raise InputError(f"--word-vectors: there is no file {config.word_vectors}.")

    def reads_outside_files(self, config: ReviewsConfig) -> bool:
        return bool(config.word_vectors or config.encoder)

    def readiness(self, corpus: Corpus, venues: Sequence[str] | None) -> Readiness:
        return readiness(corpus, venues)

    def prepare(
        self, corpus: Corpus, config: ReviewsConfig, venues: Sequence[str] | None
    ) -> "ReviewDataset":
        from peerscope.studies.reviews.dataset import prepare

        return prepare(corpus, config, venues)

    def fit(self, dataset: "ReviewDataset") -> Fitted:
        from peerscope.studies.reviews.evaluate import FittedReviews

        return FittedReviews(dataset)

    def score_holdout(self, dataset: "ReviewDataset", model: Predictor) -> pd.DataFrame:
        """Predict each paper's decision from its masked reviews."""
        from peerscope.studies.reviews.table import MASKED, select_form

        rows = select_form(dataset.rows, MASKED)
        words = count_in(rows["text"], count_words)
        rows = rows.assign(score=model.predict(rows), words=words, reviews=1)
        per_paper = dict.fromkeys(("score", "words", "score_class"), "mean") | {"reviews": "sum"}
        papers = rows.groupby(["venue", "paper_id", "label"], as_index=False).agg(per_paper)
        return papers.assign(item_id=papers["paper_id"])


STUDY = ReviewStudy()
