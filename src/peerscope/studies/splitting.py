"""Choosing the venues of a study's train set and test set, and sampling their papers."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from peerscope.core.config import Config
from peerscope.core.digests import bucket
from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.venues import Venues, get_year, require_venues
from peerscope.evaluation.cross_validation import Indices

CLASSES = ["accept", "reject"]
MIN_PER_CLASS = 5
"""A train set needs this many papers of each class, or a model can't be validated on it."""
TEST_SHARE = 0.2


def in_holdout(paper_id: str) -> bool:
    """Return whether a paper is in the hold-out, which is a fixed fifth of all papers.

    Changing this rule would test champions on papers that they were trained on.
    """
    return bucket(paper_id) == 0


class SplitConfig(Config):
    """The options that say which papers are in the train set, and which in the test set."""

    train: Venues = Field(
        (), description="The venues to train on. Without --test, they are cross-validated."
    )
    test: Venues = Field(
        (), description="The venues to test on; by default the latest years with both classes."
    )
    folds: int = Field(5, ge=2, le=20, description="The number of folds, for --train alone.")
    sample: int | None = Field(
        None,
        ge=0,
        description="The most papers in the train set, and in the test set. By default, all.",
    )
    holdout: bool = Field(
        False, description="Test on the fixed 20% of papers that decides model promotion."
    )

    @model_validator(mode="after")
    def _require_disjoint_venues(self) -> Self:
        if both := set(self.train) & set(self.test):
            raise ValueError(
                f"{min(both)} is in both the train and the test set; name it for training alone "
                "to get folds"
            )
        return self

    @property
    def named_venues(self) -> list[str]:
        """Return the train venues and the test venues."""
        return [*self.train, *self.test]

    @property
    def has_test_set(self) -> bool:
        """Return whether there is one test set. Otherwise the study cross-validates."""
        return self.holdout or bool(self.test)

    def is_test(self, rows: pd.DataFrame) -> "pd.Series[bool]":
        """Return for each row whether its `paper_id` or `venue` puts it in the test set."""
        if self.holdout:
            return rows["paper_id"].map(in_holdout).astype(bool)
        return rows["venue"].isin(self.test)

    def train_test_split(self, rows: pd.DataFrame) -> tuple[Indices, Indices]:
        """Return the positions of the train rows and of the test rows."""
        is_test = self.is_test(rows)
        parts = {"hold-out": is_test}
        for name, is_in_part in ({"rest": ~is_test} | parts if self.train else parts).items():
            if self.holdout and rows["label"][is_in_part].nunique() < 2:
                raise NotEnoughDataError(
                    f"With {len(rows):,} items in all, the {name} lacks one of the two outcomes."
                )
        return np.flatnonzero(~is_test), np.flatnonzero(is_test)

    def describe_splits(self, n_splits: int) -> str:
        """Return a phrase that says how the papers were split."""
        train, test = ", ".join(self.train), ", ".join(self.test)
        if self.holdout:
            phrase = f"tested on the fixed hold-out of {train or test}"
            return f"{phrase}, trained on the rest" if train else phrase
        if not test and n_splits == 1:
            return f"one of {self.folds} folds by paper over {train} held out"
        if not test:
            return f"{n_splits} folds by paper over {train}"
        return (
            f"trained on {train}, tested on {test}" if train else f"a saved model, tested on {test}"
        )


def venue_pool(corpus: Corpus, named: Sequence[str], allowed: Sequence[str] | None) -> list[str]:
    """Return the `allowed` venues that a study may choose from, beside those that were `named`.

    Real and synthetic venues never mix. Real ones are preferred unless synthetic ones are named.
    """
    table = corpus.venue_facts(allowed)
    require_venues(named, corpus.venues())
    synthetic = set(table["venue"][table["synthetic"]])
    if named and len({venue in synthetic for venue in named}) > 1:
        raise InputError("A study takes either real venues or the demo's synthetic ones, not both.")
    real = [venue for venue in table["venue"] if venue not in synthetic]
    # A journal has no year, so a split by time can't place it beside a conference.
    real = [venue for venue in real if get_year(venue) or venue in named] or real
    use_synthetic = named[0] in synthetic if named else not real
    return sorted(synthetic) if use_synthetic else real


def class_counts(papers: pd.DataFrame, venues: Sequence[str]) -> pd.DataFrame:
    """Count the accepted and the rejected papers, with a row for each venue."""
    counts = papers.groupby(["venue", "label"]).size().unstack(fill_value=0)
    return counts.reindex(index=list(venues), columns=CLASSES, fill_value=0)


def choose_venues(
    config: SplitConfig, counts: pd.DataFrame, *, trains: bool
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the train and the test venues, choosing by their `class_counts` where none is named.

    The test set grows from the latest year back, until it holds a fifth of the papers.
    """
    usable = counts[(counts > 0).all(axis=1)]
    if config.holdout and trains and config.test:
        raise InputError("With --holdout, name the venues with --train alone.")
    if config.holdout:
        every = tuple(usable.index)
        return (config.train or every, ()) if trains else ((), config.test or every)
    if config.train:
        return config.train, config.test
    years = usable.index.map(get_year)
    if config.test:
        earlier = usable.index[years < min(map(get_year, config.test))]
        return tuple(earlier) if trains else (), config.test
    if not trains:
        return (), tuple(usable.index[years == years.max()])
    for first_test_year in sorted(set(years), reverse=True):
        train, test = usable[years < first_test_year], usable[years >= first_test_year]
        is_large = test.to_numpy().sum() >= TEST_SHARE * usable.to_numpy().sum()
        if is_large and train.sum().min() >= MIN_PER_CLASS:
            return tuple(train.index), tuple(test.index)
    return tuple(usable.index), ()


def is_outside_sample(papers: pd.DataFrame, config: SplitConfig, seed: int) -> "pd.Series[bool]":
    """Flag the papers outside a stratified sample of `config.sample` train and test papers each."""
    if not config.sample or papers.empty:
        return pd.Series(False, papers.index)
    is_test = config.is_test(papers)
    random_key = pd.Series(np.random.default_rng(seed).random(len(papers)), papers.index)
    within_class = random_key.groupby([is_test, papers["label"]])
    quantile = (within_class.rank() - 0.5) / within_class.transform("size")
    return quantile.groupby(is_test).rank(method="first") > config.sample
