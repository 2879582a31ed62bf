"""Which venues train and which test, for every study."""

import hashlib
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from peerscope.core.config import Config
from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.venues import Venues, among_held, year_of
from peerscope.evaluation.cross_validation import Indices

CLASSES = ["accept", "reject"]
MIN_PER_CLASS = 5
"""On the training side. Fewer can't be validated."""
TEST_SHARE = 0.2


def in_holdout(paper_id: str) -> bool:
    """A fixed fifth of all papers. Changing this rule would test champions on what they learnt."""
    return int.from_bytes(hashlib.sha256(paper_id.encode()).digest()) % 5 == 0


class TwoSides(Config):
    train: Venues = ()
    """Alone, it means folds by paper."""
    test: Venues = ()
    """With no `train` either, the latest years that have both classes."""
    folds: int = Field(default=5, ge=2, le=20)
    sample: int | None = Field(default=None, ge=0)
    """At most so many papers on each side, with the classes in their shares; 0 is all.

    By default all for acceptance, and `sampling.MOST_PAPERS` for reviews and rebuttals.
    """
    holdout: bool = False
    """Test on each venue's fixed fifth, and train on the rest. By default on all venues."""
    include_private: bool = False
    """Read the notes that the public can't, and mark the result."""

    @model_validator(mode="after")
    def _sides_apart(self) -> Self:
        if both := set(self.train) & set(self.test):
            raise ValueError(
                f"{min(both)} is on both sides; name it for training alone to get folds"
            )
        return self

    @property
    def has_test_side(self) -> bool:
        """Otherwise there are folds."""
        return self.holdout or bool(self.test)

    def tested(self, rows: pd.DataFrame) -> "pd.Series[bool]":
        if self.holdout:
            return rows["paper_id"].map(in_holdout).astype(bool)
        return rows["venue"].isin(self.test)

    def split(self, rows: pd.DataFrame) -> tuple[Indices, Indices]:
        tested = self.tested(rows)
        for side, own, least in (("rest", ~tested, 2 * bool(self.train)), ("hold-out", tested, 2)):
            if self.holdout and rows["label"][own].nunique() < least:
                raise NotEnoughDataError(
                    f"With {len(rows):,} items in all, the {side} lacks one of the two outcomes."
                )
        return np.flatnonzero(~tested), np.flatnonzero(tested)

    def how(self, splits: int) -> str:
        train, test = ", ".join(self.train), ", ".join(self.test)
        if self.holdout:
            return (
                f"tested on the fixed hold-out of {train or test}"
                + ", trained on the rest" * bool(train)
            )
        if not test and splits == 1:
            return f"one of {self.folds} folds by paper over {train} held out"
        if not test:
            return f"{splits} folds by paper over {train}"
        return (
            f"trained on {train}, tested on {test}" if train else f"a saved model, tested on {test}"
        )


def pool_of(
    corpus: Corpus, named: Sequence[str], among: Sequence[str] | None
) -> tuple[list[str], bool]:
    """The venues to choose from, and whether they are synthetic. The two kinds never mix."""
    table = corpus.visible("venues", among)
    among_held(named, corpus.venues())
    synthetic = set(table["venue"][table["synthetic"]])
    if named and len({venue in synthetic for venue in named}) > 1:
        raise InputError("A study takes either real venues or the demo's synthetic ones, not both.")
    real = [venue for venue in table["venue"] if venue not in synthetic]
    # A journal has no year, so a split by time can't place it beside a conference.
    real = [venue for venue in real if year_of(venue) or venue in named] or real
    use_synthetic = named[0] in synthetic if named else not real
    return sorted(synthetic) if use_synthetic else real, use_synthetic


def class_counts(papers: pd.DataFrame, venues: Sequence[str]) -> pd.DataFrame:
    """Each venue's accepted and rejected papers."""
    counts = papers.groupby(["venue", "label"]).size().unstack(fill_value=0)
    return counts.reindex(index=list(venues), columns=CLASSES, fill_value=0)


def choose_sides(
    asked: TwoSides, counts: pd.DataFrame, *, trains: bool
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The test side grows from the latest year back, until it holds a fifth of the papers."""
    usable = counts[(counts > 0).all(axis=1)]
    if asked.holdout and trains and asked.test:
        raise InputError("With --holdout, name the venues with --train alone.")
    if asked.holdout:
        every = tuple(usable.index)
        return (asked.train or every, ()) if trains else ((), asked.test or every)
    if asked.train:
        return asked.train, asked.test
    years = usable.index.map(year_of)
    if asked.test:
        earlier = usable.index[years < min(map(year_of, asked.test))]
        return tuple(earlier) if trains else (), asked.test
    if not trains:
        return (), tuple(usable.index[years == years.max()])
    for first_tested in sorted(set(years), reverse=True):
        train, test = usable[years < first_tested], usable[years >= first_tested]
        large = test.to_numpy().sum() >= TEST_SHARE * usable.to_numpy().sum()
        if large and train.sum().min() >= MIN_PER_CLASS:
            return tuple(train.index), tuple(test.index)
    return tuple(usable.index), ()


def outside_the_sample(papers: pd.DataFrame, asked: TwoSides, seed: int) -> "pd.Series[bool]":
    """`papers` has a row for each, with `venue` and `label`."""
    if not asked.sample or papers.empty:
        return pd.Series(False, papers.index)
    side = asked.tested(papers)
    luck = pd.Series(np.random.default_rng(seed).random(len(papers)), papers.index)
    within_class = luck.groupby([side, papers["label"]])
    spread = (within_class.rank() - 0.5) / within_class.transform("size")
    return spread.groupby(side).rank(method="first") > asked.sample
