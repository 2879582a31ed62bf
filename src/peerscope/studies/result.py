"""What every study returns: `tracking` logs it and `reports` draws it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from peerscope.core.data_flags import PRIVATE_NOTE, data_flag_tags, format_data_flags
from peerscope.core.dropped import Dropped
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.view import View
from peerscope.evaluation.audit.findings import Audit
from peerscope.evaluation.cross_validation import Predictions, Split
from peerscope.evaluation.intervals import Estimate
from peerscope.models.predictor import Card, Predictor


@dataclass(frozen=True)
class Provenance:
    """The data behind a result."""

    fingerprint: str
    """Changes if any input, label or dropped item does."""
    batch: int | None
    """The last batch of the record that was read."""
    venues: tuple[str, ...]
    phase: str
    synthetic: bool
    private: bool | None = None
    """It says whether the study or its trained model read private notes; None is unknown."""

    @classmethod
    def from_view(
        cls, fingerprint: str, corpus: Corpus, view: View, card: Card | None = None
    ) -> Self:
        """Describe data that were read from `view`, and scored by the trained model of `card`."""
        synthetic = is_synthetic(corpus, view.venues)
        private = corpus.shows_private or bool(card and card.private)
        return cls(fingerprint, view.batch, view.venues, str(view.phase), synthetic, private)

    @property
    def mark(self) -> str:
        return format_data_flags(self.synthetic, bool(self.private))

    @property
    def notes(self) -> tuple[str, ...]:
        return (PRIVATE_NOTE,) * bool(self.private)

    @property
    def tags(self) -> dict[str, str]:
        return data_flag_tags(self.synthetic, bool(self.private))

    def marked(self, card: Card) -> Card:
        """Return the card of a model that has learnt from these data, and perhaps from others."""
        private = card.private or bool(self.private)
        marks = {"synthetic": card.synthetic or self.synthetic, "private": private}
        return card.model_copy(update=marks)


def is_synthetic(corpus: Corpus, venues: Sequence[str]) -> bool:
    """Return whether the simulator made any of these venues."""
    return bool(corpus.visible("venues", venues)["synthetic"].any())


def table_digest(*tables: pd.DataFrame) -> str:
    """Of every cell, for a `Provenance.fingerprint`."""
    digest = hashlib.sha256()
    for table in tables:
        digest.update(pd.util.hash_pandas_object(table, categorize=False).to_numpy().tobytes())
    return digest.hexdigest()


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    study: str
    config: dict[str, Any]
    """With every default resolved."""
    command: str
    """Repeats the study."""
    data: Provenance
    method: str
    """The method of the model that comes with the result."""
    metrics: dict[str, Estimate]
    counts: dict[str, int]
    """The sizes of the sides and their classes."""
    tables: dict[str, pd.DataFrame]
    predictions: Predictions
    splits: tuple[Split, ...]
    dropped: Dropped
    audit: Audit
    notes: tuple[str, ...] = ()
    """What a reader must know before the figures."""
    predictor: Predictor | None = None

    def __repr__(self) -> str:
        """Short enough for a notebook."""
        metrics = (f"  {name}: {estimate}" for name, estimate in self.metrics.items())
        opening = f"StudyResult of `{self.command}`; audit: {self.audit.verdict}"
        return "\n".join([opening, *metrics, f"  tables: {', '.join(self.tables)}"])

    def flat_metrics(self) -> dict[str, float]:
        """Plain numbers: `auc`, `auc_low`, `auc_high`, `auc_baseline`, and the counts."""
        flat: dict[str, float] = {}
        for name, estimate in self.metrics.items():
            flat |= estimate.columns(name)
            if estimate.baseline is not None:
                flat[f"{name}_baseline"] = estimate.baseline
        return flat | self.counts | {"n_dropped": self.dropped.total}

    def fold_table(self) -> pd.DataFrame:
        """Each paper's side in each fold."""
        rows = [
            (fold, side, paper)
            for fold, split in enumerate(self.splits)
            for side, papers in (("train", split.train), ("test", split.test))
            for paper in papers
        ]
        return pd.DataFrame(rows, columns=["fold", "side", "paper_id"])

    def dropped_table(self) -> pd.DataFrame:
        rows = [(d.reason, d.label, item) for d in self.dropped.drops for item in d.ids]
        return pd.DataFrame(rows, columns=["reason", "label", "item_id"])
