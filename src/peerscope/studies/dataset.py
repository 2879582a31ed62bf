"""The data of one study, and the steps that leave rows out of it and count them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

import pandas as pd

from peerscope.core.digests import fingerprint
from peerscope.core.dropped import Dropped
from peerscope.core.errors import NotEnoughDataError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.view import View
from peerscope.evaluation.audit.findings import Audit
from peerscope.evaluation.cross_validation import COLUMNS, Predictions, Split
from peerscope.evaluation.intervals import Estimate
from peerscope.models.predictor import Predictor
from peerscope.studies.config import StudyConfig
from peerscope.studies.result import Provenance, StudyResult, table_digest
from peerscope.studies.splitting import SplitConfig

C = TypeVar("C", bound=StudyConfig)
Remaining = tuple[pd.DataFrame, Dropped]
"""These are the rows that are left, and the account of all that were dropped so far."""


@dataclass(frozen=True, eq=False)
class Dataset(Generic[C]):
    """A `Dataset` is what a study's `prepare` hands to its `evaluate`. A study may subclass it."""

    config: C
    """The choices that the user left open, such as the venues, are filled in."""
    corpus: Corpus
    rows: pd.DataFrame
    """There is one for each paper, review or thread."""
    dropped: Dropped
    provenance: Provenance
    notes: tuple[str, ...]
    """A reader must know these before the figures."""

    def result(
        self,
        metrics: dict[str, Estimate],
        audit: Audit,
        *,
        tables: dict[str, pd.DataFrame] | None = None,
        counts: dict[str, int] | None = None,
        predictor: Predictor | None = None,
        predictions: Predictions | None = None,
        splits: Sequence[Split] = (),
        notes: Sequence[str] = (),
    ) -> StudyResult:
        """Return a result with these figures, and the dataset's config, provenance and notes."""
        return StudyResult(
            study=self.config.study,
            config=self.config.model_dump(mode="json"),
            command=self.config.command(),
            data=self.provenance,
            method=predictor.card.method if predictor else "",
            metrics=metrics,
            counts=counts or {},
            tables=tables or {},
            predictions=predictions or Predictions(pd.DataFrame(columns=COLUMNS)),
            splits=tuple(splits),
            dropped=self.dropped,
            audit=audit,
            notes=(*self.notes, *notes),
            predictor=predictor,
        )


def table_dataset(config: C, corpus: Corpus, view: View, table: str) -> Dataset[C]:
    """Return a view's `papers`, `documents`, `reviews` or `comments`, as they are, as a dataset."""
    dropped, rows = view.dropped(table), getattr(view, table)
    provenance = Provenance.from_view(fingerprint([table_digest(rows), dropped]), corpus, view)
    return Dataset(config, corpus, rows, dropped, provenance, provenance.notes)


def drop_papers(
    papers: pd.DataFrame, mask: "pd.Series[bool]", reason: str, dropped: Dropped
) -> Remaining:
    """Drop the papers in `mask` and count them by their `label`. The rest are numbered anew."""
    dropped += Dropped.from_items(reason, papers["paper_id"][mask], papers["label"][mask])
    return papers[~mask].reset_index(drop=True), dropped


def drop_reviews(
    reviews: pd.DataFrame, mask: "pd.Series[bool]", reason: str, dropped: Dropped
) -> Remaining:
    """Drop the reviews in `mask` and count them by their `outcome`. The rest keep their index."""
    gone = reviews[mask.loc[reviews.index]]
    dropped += Dropped.from_items(reason, gone["review_id"], gone["outcome"])
    return reviews.drop(gone.index), dropped


def drop_overlap(
    rows: pd.DataFrame,
    config: SplitConfig,
    was_trained_on: "pd.Series[bool] | None",
    dropped: Dropped,
    drop: Callable[[pd.DataFrame, "pd.Series[bool]", str, Dropped], Remaining],
) -> Remaining:
    """Drop the train rows whose `group` is also in the test set, with the function `drop`.

    For a trained model, `was_trained_on` flags the rows that it knows. Only its other test rows
    are kept.
    """
    if was_trained_on is not None:
        rows, dropped = drop(rows, was_trained_on, "the model was trained on it", dropped)
        return drop(rows, ~config.is_test(rows), "not in the hold-out", dropped)
    is_test = config.is_test(rows)
    is_shared = ~is_test & rows["group"].isin(rows["group"][is_test])
    return drop(rows, is_shared, "same paper as one in the test set", dropped)


@contextmanager
def naming_private_notes(corpus: Corpus, included: bool) -> Iterator[None]:
    """Add to a `NotEnoughDataError` that private notes were left out, if any were."""
    try:
        yield
    except NotEnoughDataError as error:
        if included or not (venues := corpus.private_venues()):
            raise
        raise NotEnoughDataError(
            f"{error} The private notes of {', '.join(venues)} were left out; --include-private "
            "reads them."
        ) from None
