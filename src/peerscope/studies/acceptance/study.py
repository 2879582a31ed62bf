"""The definition of the acceptance study."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST, Phase
from peerscope.features import catalogue
from peerscope.models.predictor import Predictor
from peerscope.studies.acceptance.config import AcceptanceConfig
from peerscope.studies.splitting import MIN_PER_CLASS, class_counts
from peerscope.studies.study import Fitted, PredictionStudy, Readiness

if TYPE_CHECKING:
    from peerscope.studies.acceptance.dataset import PaperDataset


class AcceptanceStudy(PredictionStudy[AcceptanceConfig, "PaperDataset"]):
    """Predict acceptance or the mean rating from the paper, and audit the result.

    \b
    Examples:
      peerscope study acceptance --train iclr2020,iclr2021 --test iclr2022
      peerscope study acceptance --train iclr2025 --balance balanced --by-domain
      peerscope study acceptance --input abstract --train iclr2024 --test iclr2025
      peerscope study acceptance --target mean_rating
    """

    config = AcceptanceConfig
    version = 5
    run_name_options = ("target", "input", "balance", "domain", "holdout")
    candidate_inputs: ClassVar = {
        "features": "counts such as the paper's length and figures",
        "abstract": "its abstract alone",
        "body": "its whole text",
    }
    baseline_column = "word_count"

    def readiness(self, corpus: Corpus, venues: Sequence[str] | None) -> Readiness:
        view = corpus.view(LATEST, venues)
        files = view.versions("files", ["venue", "paper_id", "phase"])
        for usable, message in (
            (files[files["phase"] == Phase.SUBMISSION], "ready, on the papers as submitted to {}."),
            (files, "ready for {}, but only on versions that are undated or late, which can leak."),
        ):
            papers = usable[["venue", "paper_id"]].drop_duplicates().merge(view.outcomes)
            counts = class_counts(papers, view.venues)
            counts = counts[(counts > 0).all(axis=1)]
            if counts.sum().min() >= MIN_PER_CLASS:
                return Readiness(True, message.format(", ".join(counts.index)))
        return Readiness(
            False,
            f"it needs PDFs or full texts of at least {MIN_PER_CLASS} accepted and {MIN_PER_CLASS} "
            "rejected papers. Crawl a decided venue, or import a folder of them with a labels.csv. "
            "With abstracts alone, use `study acceptance --input abstract`.",
        )

    def venues_to_parse(self, corpus: Corpus, config: AcceptanceConfig) -> list[str]:
        if config.input == "abstract":
            return []
        return config.named_venues if config.train else corpus.venues()

    def prepare(
        self, corpus: Corpus, config: AcceptanceConfig, venues: Sequence[str] | None
    ) -> "PaperDataset":
        from peerscope.studies.acceptance.dataset import prepare

        return prepare(corpus, config, venues)

    def fit(self, dataset: "PaperDataset") -> Fitted:
        from peerscope.studies.acceptance.evaluate import FittedPapers

        return FittedPapers(dataset)

    def comparison(self, corpus: Corpus, config: AcceptanceConfig) -> AcceptanceConfig | None:
        """Rerun on last versions to show their leakage, if a tenth of papers have a later file."""
        studied, last = (
            corpus.view(phase, config.named_venues).documents
            for phase in (str(config.phase), LATEST)
        )
        both = studied.merge(last, on=["venue", "paper_id"])
        share_changed = (both["sha256_x"] != both["sha256_y"]).mean()
        return config.model_copy(update={"phase": LATEST}) if share_changed >= 0.1 else None

    def score_holdout(self, dataset: "PaperDataset", model: Predictor) -> pd.DataFrame:
        papers = dataset.rows
        columns = papers.filter(["venue", "paper_id", "label", "word_count", *catalogue.NAMES])
        return columns.assign(item_id=papers["paper_id"], score=model.predict(papers))


STUDY = AcceptanceStudy()
