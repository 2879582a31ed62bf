"""Whether the record allows the rebuttal study, judged without reading a thread."""

from collections.abc import Sequence

import pandas as pd

from peerscope.corpus.corpus import Corpus
from peerscope.corpus.families import why_frozen
from peerscope.studies.rebuttals.threads import frozen_venues
from peerscope.studies.sampling import usable_class_counts
from peerscope.studies.splitting import class_counts
from peerscope.studies.study import Readiness
from peerscope.studies.venue_scales import why_unscaled

LEAST = 10
"""Of the answered reviews that rose, and of those that didn't."""
NEEDS = (
    f"it needs at least {LEAST} answered reviews whose rating rose, and {LEAST} whose didn't, each "
    "with its rating from before the rebuttal. Crawl a venue before and after the discussion, or "
    "import its forums and a dated score list."
)


def rises(corpus: Corpus, venues: Sequence[str] | None = None) -> pd.DataFrame:
    """Each venue's answered reviews: those that rose count as `accept`, the others as `reject`."""
    threads = corpus.visible("threads", venues).dropna(
        subset=["rating_initial", "n_author_replies"]
    )
    threads = threads[
        (threads["n_author_replies"] > 0) & ~threads["venue"].isin(frozen_venues(corpus))
    ]
    rose = threads["rating_latest"] > threads["rating_initial"]
    labelled = threads.assign(label=rose.map({True: "accept", False: "reject"}))
    return class_counts(labelled, sorted(set(threads["venue"])))


def readiness(corpus: Corpus, venues: Sequence[str] | None = None) -> Readiness:
    counts, unscaled = usable_class_counts(corpus, rises(corpus, venues))
    if counts.sum().min() >= LEAST:
        return Readiness(True, f"ready, on the threads of {', '.join(counts.index)}.")
    frozen = (why_frozen(venue, corpus.workspace.settings) for venue in frozen_venues(corpus))
    reasons = [NEEDS, *frozen, *map(why_unscaled, unscaled)]
    return Readiness(False, " ".join(reasons))
