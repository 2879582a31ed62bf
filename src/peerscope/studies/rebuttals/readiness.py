"""Check whether there is enough data for the rebuttal study, without reading any text."""

from collections.abc import Sequence

import pandas as pd

from peerscope.corpus.corpus import Corpus
from peerscope.corpus.families import why_frozen
from peerscope.corpus.phases import LATEST
from peerscope.studies.rebuttals.threads import frozen_venues
from peerscope.studies.sampling import usable_class_counts
from peerscope.studies.splitting import class_counts
from peerscope.studies.study import Readiness
from peerscope.studies.venue_scales import unknown_scale_message

MIN_REVIEWS = 10
"""Training needs this many answered reviews that rose, and as many that didn't."""
REQUIREMENT = (
    f"it needs at least {MIN_REVIEWS} answered reviews whose rating rose, and {MIN_REVIEWS} whose "
    "didn't, each with its rating from before the rebuttal. Crawl a venue before and after the "
    "discussion, or import its forums and a dated score list."
)


def rise_counts(corpus: Corpus, venues: Sequence[str] | None = None) -> pd.DataFrame:
    """Count each venue's answered reviews that rose, as `accept`, and the rest, as `reject`."""
    threads = corpus.view(LATEST, venues).threads
    threads = threads.dropna(subset=["rating_initial", "n_author_replies"])
    is_frozen = threads["venue"].isin(frozen_venues(corpus))
    threads = threads[(threads["n_author_replies"] > 0) & ~is_frozen]
    rose = threads["rating_latest"] > threads["rating_initial"]
    labelled = threads.assign(label=rose.map({True: "accept", False: "reject"}))
    return class_counts(labelled, sorted(set(threads["venue"])))


def readiness(corpus: Corpus, venues: Sequence[str] | None = None) -> Readiness:
    counts, unscaled = usable_class_counts(corpus, rise_counts(corpus, venues))
    if counts.sum().min() >= MIN_REVIEWS:
        return Readiness(True, f"ready, on the threads of {', '.join(counts.index)}.")
    frozen = (why_frozen(venue, corpus.workspace.settings) for venue in frozen_venues(corpus))
    reasons = [REQUIREMENT, *frozen, *map(unknown_scale_message, unscaled)]
    return Readiness(False, " ".join(reasons))
