"""Check whether there is enough data for the review study, without reading any review."""

from collections.abc import Sequence

import pandas as pd

from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST
from peerscope.studies.sampling import usable_class_counts
from peerscope.studies.splitting import MIN_PER_CLASS, class_counts
from peerscope.studies.study import Readiness
from peerscope.studies.venue_scales import unknown_scale_message


def count_reviewed_papers(
    corpus: Corpus,
    venues: Sequence[str] | None = None,
    phase: str = LATEST,
    source: str | None = None,
) -> pd.DataFrame:
    """Count each venue's accepted and rejected papers that have at least one review."""
    view, keys = corpus.view(phase, venues, source), ["venue", "paper_id"]
    is_whole = phase == LATEST and not source
    reviews = view.versions("reviews", keys) if is_whole else view.review_columns([])[keys]
    return class_counts(reviews.drop_duplicates().merge(view.outcomes), view.venues)


def readiness(corpus: Corpus, venues: Sequence[str] | None = None) -> Readiness:
    """Say on which venues the study can run, or what it still needs."""
    counts, unscaled = usable_class_counts(corpus, count_reviewed_papers(corpus, venues))
    if counts.sum().min() >= MIN_PER_CLASS:
        return Readiness(True, f"ready, on the reviews of {', '.join(counts.index)}.")
    needs = (
        f"it needs the reviews of at least {MIN_PER_CLASS} accepted and {MIN_PER_CLASS} rejected "
        "papers. Crawl a decided venue, or import its forums."
    )
    return Readiness(False, " ".join([needs, *map(unknown_scale_message, unscaled)]))
