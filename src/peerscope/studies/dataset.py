"""A study's dataset, and helpers that drop rows from it and count the drops by reason."""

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
"""This pairs the remaining rows with the tally of all rows dropped so far."""


@dataclass(frozen=True, eq=False)
class Dataset(Generic[C]):
    """A `Dataset` is what a study's `prepare` hands to its `evaluate`. A study may subclass it."""

    config: C
    """The options that the user left unset, such as the venues, are filled in."""
    corpus: Corpus
    rows: pd.DataFrame
    """There is one row for each paper, review or thread."""
    dropped: Dropped
    provenance: Provenance
    notes: tuple[str, ...]
    """These are caveats that a reader must know before the metrics."""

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
        """Return a result with these metrics, and the dataset's config, provenance and notes."""
        custom = self.provenance.custom
        return StudyResult(
            study=self.config.study,
            config=self.config.model_dump(mode="json") | ({"custom": custom} if custom else {}),
            command="" if custom else self.config.command(),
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
            workspace=self.corpus.workspace.root,
        )


def table_dataset(config: C, corpus: Corpus, view: View, table: str) -> Dataset[C]:
    """Return a view's `papers`, `documents`, `reviews` or `comments`, as they are, as a dataset."""
    dropped, rows = view.dropped(table), getattr(view, table)
    provenance = Provenance.from_view(fingerprint([table_digest(rows), dropped]), corpus, view)
    return Dataset(config, corpus, rows, dropped, provenance, provenance.notes)


def drop_papers(
    papers: pd.DataFrame, mask: "pd.Series[bool]", reason: str, dropped: Dropped
) -> Remaining:
    """Drop the papers in `mask` and count them by their `label`. The index is reset."""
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
    """Drop the train rows whose `group` (a paper and its resubmissions) is in the test set.

    For a trained model, `was_trained_on` flags its training rows, and only the test rows that it
    has not seen are kept. `drop` is `drop_papers` or `drop_reviews`.
    """
    if was_trained_on is not None:
        rows, dropped = drop(rows, was_trained_on, "the model was trained on it", dropped)
        return drop(rows, ~config.is_test(rows), "not in the hold-out", dropped)
    is_test = config.is_test(rows)
    is_shared = ~is_test & rows["group"].isin(rows["group"][is_test])
    return drop(rows, is_shared, "same paper as one in the test set", dropped)


def training_keys(train: pd.DataFrame) -> tuple[str, ...]:
    """Return the rows' `keys` without the paper ids, by which a card recognises resubmissions."""
    return tuple(sorted({key for keys in train["keys"] for key in keys[1:]}))


@contextmanager
def naming_private_notes(corpus: Corpus, included: bool) -> Iterator[None]:
    """If private OpenReview notes were left out, say so in any `NotEnoughDataError`."""
    try:
        yield
    except NotEnoughDataError as error:
        if included or not (venues := corpus.private_venues()):
            raise
        raise NotEnoughDataError(
            f"{error} The private notes of {', '.join(venues)} were left out; --include-private "
            "reads them."
        ) from None
