"""Whether the record allows the acceptance study, judged without parsing a paper."""

from collections.abc import Sequence

from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST, Phase
from peerscope.studies.result import Readiness
from peerscope.studies.splitting import MIN_PER_CLASS, class_counts


def readiness(corpus: Corpus, venues: Sequence[str] | None = None) -> Readiness:
    view, files = corpus.view(LATEST, venues), corpus.visible("files", venues)
    for usable, sentence in (
        (files[files["phase"] == Phase.SUBMISSION], "ready, on the papers as submitted to {}."),
        (files, "ready for {}, but only on versions that are undated or late, which can leak."),
    ):
        counts = class_counts(
            usable[["venue", "paper_id"]].drop_duplicates().merge(view.outcomes), view.venues
        )
        counts = counts[(counts > 0).all(axis=1)]
        if counts.sum().min() >= MIN_PER_CLASS:
            return Readiness(True, sentence.format(", ".join(counts.index)))
    return Readiness(
        False,
        f"it needs PDFs or full texts of at least {MIN_PER_CLASS} accepted and {MIN_PER_CLASS} "
        "rejected papers. Crawl a decided venue, or import a folder of them with a labels.csv. "
        "With abstracts alone, use `study acceptance --input abstract`.",
    )
