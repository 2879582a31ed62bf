"""What can be checked in venues that have first and final ratings, but no recorded discussion."""

from collections.abc import Sequence

import pandas as pd

from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.metrics import auc
from peerscope.models.predictor import Predictor
from peerscope.studies.rebuttals.counted_scales import counted_scales
from peerscope.studies.rebuttals.readiness import LEAST
from peerscope.studies.rebuttals.threads import frozen_venues, on_reference_scale, with_others
from peerscope.studies.splitting import CLASSES


def rated_without_threads(corpus: Corpus, venues: Sequence[str]) -> pd.DataFrame:
    """Return the decided papers' reviews that have both ratings, where no thread is recorded."""
    threads = corpus.visible("threads", venues, ["venue", "n_author_replies"]).dropna()
    unsuited = {*threads["venue"], *frozen_venues(corpus)}
    view = corpus.view(LATEST, [venue for venue in venues if venue not in unsuited])
    decided = view.outcomes[view.outcomes["label"].isin(CLASSES)][["venue", "paper_id"]]
    rated = view.review_ratings.query("paired_by == 'review_id'").merge(decided)
    if rated.empty:
        return rated
    rated = rated.rename(columns={"rating_first": "rating_initial"})
    scales = counted_scales(corpus, list(rated["venue"].unique()))
    rated = with_others(on_reference_scale(rated, scales, True)).dropna(subset="rating_change")
    rated = rated.assign(label=(rated["rating_change"] > 0).astype(int))
    return rated[rated.groupby("venue")["label"].transform("sum") >= LEAST]


def replication_table(rated: pd.DataFrame, model: Predictor, seed: int) -> pd.DataFrame:
    """Test the model of first ratings on each venue, whether or not its reviews were answered.

    `with_others` is the correlation of a rating's change with that of the paper's other ratings.
    """
    rows = []
    for venue, reviews in rated.groupby("venue"):
        change = reviews["rating_change"]
        tested = reviews.assign(item_id=reviews["review_id"], fold=0, score=model.predict(reviews))
        found = Bootstrap(Predictions(tested), seed).estimate(auc)
        rows.append(
            {"venue": venue, "n": len(reviews), "rose": reviews["label"].mean()}
            | {"fell": (change < 0).mean(), "with_others": change.corr(reviews["others_change"])}
            | found.columns("auc")
        )
    return pd.DataFrame(rows)
