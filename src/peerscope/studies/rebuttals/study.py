"""The definition of the rebuttal study."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from peerscope.core.errors import InputError
from peerscope.core.names import is_model_uri
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.families import require_changeable_scores
from peerscope.features.subscores import PROXIES
from peerscope.models.predictor import Predictor
from peerscope.studies.rebuttals.config import RebuttalsConfig
from peerscope.studies.rebuttals.readiness import readiness
from peerscope.studies.study import DryRun, Fitted, PredictionStudy, Readiness

if TYPE_CHECKING:
    from peerscope.studies.rebuttals.dataset import ThreadDataset

_DRIFT_COLUMNS = ("rating_initial", "step", "others_mean", "n_others", "n_words", "n_table")


class RebuttalStudy(PredictionStudy[RebuttalsConfig, "ThreadDataset"]):
    """Find which ratings rise after a rebuttal, and what authors can do about it.

    \b
    Examples:
      peerscope study rebuttals --train iclr2024
      peerscope study rebuttals --labeller MODEL@http://127.0.0.1:8000/v1 --dry-run
    """

    config = RebuttalsConfig
    version = 6
    run_name_options = ("input", "threads", "holdout")
    dry_run_help = "Say what the labeller would be sent, and its cost."
    # A champion predicts rises from the ratings alone, which is all that `advise` knows.
    candidate_options: ClassVar[Mapping[str, Any]] = {"input": "ratings", "representation": False}
    candidate_inputs: ClassVar = {
        "ratings": "the first ratings alone",
        "ratings,rebuttal": "with the authors' answer",
        "ratings,rebuttal,first_text": "and with the review before any edit",
    }

    def check(self, workspace: Workspace, config: RebuttalsConfig) -> None:
        require_changeable_scores(config.named_venues, workspace.settings)

    def reads_outside_files(self, config: RebuttalsConfig) -> bool:
        return config.labeller != PROXIES

    def readiness(self, corpus: Corpus, venues: Sequence[str] | None) -> Readiness:
        return readiness(corpus, venues)

    def prepare(
        self, corpus: Corpus, config: RebuttalsConfig, venues: Sequence[str] | None
    ) -> "ThreadDataset":
        from peerscope.studies.rebuttals.dataset import prepare

        return prepare(corpus, config, venues)

    def fit(self, dataset: "ThreadDataset") -> Fitted:
        from peerscope.studies.rebuttals.evaluate import FittedThreads

        return FittedThreads(dataset)

    def dry_run(self, corpus: Corpus, config: RebuttalsConfig) -> DryRun:
        from peerscope.features.subscores.labelling import Labelling
        from peerscope.studies.rebuttals import dataset

        if config.labeller == PROXIES or is_model_uri(config.model):
            raise InputError(
                "--dry-run tells what a language model would be sent. Give --labeller, and no URI "
                "as --model. Proxies send nothing and cost nothing."
            )
        threads = dataset.select_threads(corpus, config).threads
        answered = dataset.with_masked_reviews(corpus.workspace, threads[threads["answered"]])
        sample = dataset.sample_by_area(answered, config.share, config.seed)
        return Labelling(corpus.workspace, config.labeller, sample).estimate_cost(config.price)

    def score_holdout(self, dataset: "ThreadDataset", model: Predictor) -> pd.DataFrame:
        """Predict whether each answered review's rating rose."""
        threads = dataset.studied
        columns = threads[["venue", "paper_id", "label", *_DRIFT_COLUMNS]]
        return columns.assign(item_id=threads["review_id"], score=model.predict(threads))


STUDY = RebuttalStudy()
