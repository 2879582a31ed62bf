"""The result that every study returns, and the provenance of the data behind it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from peerscope.core.data_flags import PRIVATE_NOTE, data_flag_tags, format_data_flags
from peerscope.core.dropped import Dropped
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.view import View
from peerscope.evaluation.audit.findings import Audit
from peerscope.evaluation.cross_validation import Predictions, Split
from peerscope.evaluation.intervals import Estimate, flatten
from peerscope.models.predictor import Card, Predictor

TRAINING_TABLE = "training"
"""A table of this name has a network's figures by `task`, `fold` and `step`, for MLflow to plot."""


@dataclass(frozen=True)
class Provenance:
    """A `Provenance` identifies the data that a result was computed from."""

    fingerprint: str
    """This hash changes if any input, label or dropped item does."""
    batch: int | None
    """This is the last batch (one committed write) that was read from the store of raw data."""
    venues: tuple[str, ...]
    phase: str
    synthetic: bool
    private: bool | None = None
    """This says whether the study or its trained model read non-public data; None is unknown."""
    custom: dict[str, str] = field(default_factory=dict)
    """This maps `features`, `choices` and `model`, if the user gave any, to names and a digest."""

    @classmethod
    def from_view(
        cls, fingerprint: str, corpus: Corpus, view: View, card: Card | None = None
    ) -> Self:
        """Describe data that were read from `view`, and scored by the trained model of `card`."""
        synthetic = is_synthetic(corpus, view.venues)
        private = corpus.shows_private or bool(card and card.private)
        return cls(fingerprint, view.batch, view.venues, str(view.phase), synthetic, private)

    @property
    def data_flags(self) -> str:
        return format_data_flags(self.synthetic, bool(self.private))

    @property
    def custom_names(self) -> str:
        """Return `custom` in words and without its digests, such as "features (length)"."""
        return " and ".join(f"{k} ({text.rpartition(' #')[0]})" for k, text in self.custom.items())

    @property
    def notes(self) -> tuple[str, ...]:
        return (PRIVATE_NOTE,) if self.private else ()

    @property
    def tags(self) -> dict[str, str]:
        return data_flag_tags(self.synthetic, bool(self.private))

    def flag_card(self, card: Card) -> Card:
        """Return a copy of a model's card that is also synthetic or private if these data are."""
        synthetic, private = card.synthetic or self.synthetic, card.private or bool(self.private)
        return card.model_copy(update={"synthetic": synthetic, "private": private})


def is_synthetic(corpus: Corpus, venues: Sequence[str]) -> bool:
    """Return whether the simulator made any of these venues."""
    return bool(corpus.venue_facts(venues)["synthetic"].any())


def table_digest(*tables: pd.DataFrame) -> str:
    """Return a hash of every cell of the tables, for a `Provenance.fingerprint`."""
    digest = hashlib.sha256()
    for table in tables:
        digest.update(pd.util.hash_pandas_object(table, categorize=False).to_numpy().tobytes())
    return digest.hexdigest()


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    """A `StudyResult` holds all that a study measured. `tracking` logs it and `reports` draws it.

    Args:
        config: The study's options, with every default resolved.
        command: The command line that repeats the study. It is empty if `data.custom` is set.
        method: The method of `predictor`, which is the trained or tested model.
        counts: The sizes of the train set, the test set and their classes.
        notes: The caveats that a reader must know before the metrics.
        workspace: The folder that the data came from, and where `log` puts the result.

    Example:
        >>> result = study_acceptance(corpus)
        >>> result.metrics["auc"].value, result.audit.verdict, result.tables["venues"]
    """

    study: str
    config: dict[str, Any]
    command: str
    data: Provenance
    method: str
    metrics: dict[str, Estimate]
    counts: dict[str, int]
    tables: dict[str, pd.DataFrame]
    predictions: Predictions
    splits: tuple[Split, ...]
    dropped: Dropped
    audit: Audit
    notes: tuple[str, ...] = ()
    predictor: Predictor | None = None
    workspace: Path | None = None

    def __repr__(self) -> str:
        """Return a summary that is short enough for a notebook."""
        metrics = (f"  {name}: {estimate}" for name, estimate in self.metrics.items())
        custom = f" with your {self.data.custom_names}" if self.data.custom else ""
        what = f"`{self.command}`" if self.command else f"the study {self.study}{custom}"
        opening = f"StudyResult of {what}; audit: {self.audit.verdict}"
        return "\n".join([opening, *metrics, f"  tables: {', '.join(self.tables)}"])

    def flat_metrics(self) -> dict[str, float]:
        """Return the counts, and each metric as `auc`, `auc_low`, `auc_high` and `auc_baseline`."""
        return flatten(self.metrics) | self.counts | {"n_dropped": self.dropped.total}

    def fold_table(self) -> pd.DataFrame:
        """Return a row for each fold and paper, whose `side` is `train` or `test`."""
        rows = [
            (fold, name, paper)
            for fold, split in enumerate(self.splits)
            for name, papers in (("train", split.train), ("test", split.test))
            for paper in papers
        ]
        return pd.DataFrame(rows, columns=["fold", "side", "paper_id"])

    def dropped_table(self) -> pd.DataFrame:
        rows = [(d.reason, d.label, item) for d in self.dropped.drops for item in d.ids]
        return pd.DataFrame(rows, columns=["reason", "label", "item_id"])
