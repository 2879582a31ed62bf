"""The definition of the reliability study."""

from collections.abc import Sequence

from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST
from peerscope.studies.reliability.caveats import MIN_PAPERS
from peerscope.studies.reliability.config import ReliabilityConfig
from peerscope.studies.reliability.dataset import PAPER, RatingDataset, prepare
from peerscope.studies.result import StudyResult
from peerscope.studies.splitting import venue_pool
from peerscope.studies.study import Readiness, Study
from peerscope.studies.venue_scales import unknown_scale_message, unscaled_venues


class ReliabilityStudy(Study[ReliabilityConfig, RatingDataset]):
    """Measure how far reviewers agree, and how much of a decision is luck.

    It also measures how ratings move, whether equal ratings fare equally across areas, and what
    becomes of rejected papers that return.

    \b
    Examples:
      peerscope study reliability
      peerscope study reliability --phase review --venues iclr2024
    """

    config = ReliabilityConfig
    version = 1

    def readiness(self, corpus: Corpus, venues: Sequence[str] | None) -> Readiness:
        pool = venue_pool(corpus, (), venues)
        unscaled = unscaled_venues(corpus, pool)
        view = corpus.view(LATEST, [venue for venue in pool if venue not in unscaled])
        sizes = view.review_ratings.groupby(PAPER)["rating_final"].count().reset_index()
        rated = sizes["venue"][sizes["rating_final"] > 1]
        if len(rated) >= MIN_PAPERS:
            return Readiness(True, f"ready, on the ratings of {', '.join(rated.unique())}.")
        needs = (
            f"it needs at least {MIN_PAPERS} papers with two or more ratings. Crawl a reviewed "
            "venue, or import its reviews or a score list."
        )
        return Readiness(False, " ".join([needs, *map(unknown_scale_message, unscaled)]))

    def prepare(
        self, corpus: Corpus, config: ReliabilityConfig, venues: Sequence[str] | None
    ) -> RatingDataset:
        return prepare(corpus, config, venues)

    def evaluate(self, dataset: RatingDataset) -> StudyResult:
        from peerscope.studies.reliability.evaluate import evaluate

        return evaluate(dataset)


STUDY = ReliabilityStudy()
