"""From a table's columns to a matrix: numbers, words, n-grams or an embedding."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import murmurhash3_32

from peerscope.features.wording import PROSE_TOKENS, real_words, without_formulas
from peerscope.models import MOST_DEVIATIONS
from peerscope.models.ngrams import COLUMNS, Bags, vectorizer
from peerscope.models.training import log_scale

_MOST_WORDS = 50_000
_MOST_NGRAMS = 200_000
_ABSTRACT_TOKENS = r"[a-z]+|\d+|[^\w\s]"


class Encoding(ABC):
    penalties: tuple[float, ...]
    """The strengths of a regression's L2 penalty that suit the matrix."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = list(columns)

    @abstractmethod
    def learn(self, training: pd.DataFrame) -> dict[str, Any]:
        """What `matrix` needs to know, with the `names` of its columns."""

    @abstractmethod
    def matrix(self, frame: pd.DataFrame, learnt: dict[str, Any]) -> Any: ...

    def name_terms(self, training: pd.DataFrame, member: dict[str, Any], shown: int) -> None:
        """Name the `shown` highest and lowest of a member's slopes, if `learn` gave no names."""
        return


class Numbers(Encoding):
    """On a log scale, standardised, and capped, so that one odd value can't decide a paper."""

    penalties = (300.0, 1000.0, 3000.0)

    def learn(self, training: pd.DataFrame) -> dict[str, Any]:
        values = log_scale(training, self.columns)
        spread = np.nanstd(values, axis=0)
        return {
            "names": self.columns,
            "centres": np.nanmean(values, axis=0).tolist(),
            "scales": np.where(spread > 1e-9, spread, 1).tolist(),
        }

    def matrix(self, frame: pd.DataFrame, learnt: dict[str, Any]) -> Any:
        values = (log_scale(frame, self.columns) - learnt["centres"]) / learnt["scales"]
        return np.nan_to_num(values).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)


class Words(Encoding):
    """TF-IDF with logarithmic counts. Each text is counted once, however often it is asked for."""

    penalties = (3.0, 1.0, 0.3)

    def __init__(self, columns: Sequence[str]) -> None:
        super().__init__(columns)
        self._ids: dict[bytes, int] = {}
        self._counted: dict[int, tuple[Any, Any]] = {}

    def learn(self, training: pd.DataFrame) -> dict[str, Any]:
        counts = self._counts(training)
        holders = np.bincount(counts.indices, minlength=counts.shape[1])
        words = list(self._ids)
        common = np.flatnonzero(holders >= _least_texts(training))
        kept = sorted(common, key=lambda at: (-holders[at], words[at]))[:_MOST_WORDS]
        return {
            "names": [words[at].decode() for at in kept],
            "rarity": (np.log((1 + len(training)) / (1 + holders[kept])) + 1).tolist(),
        }

    def matrix(self, frame: pd.DataFrame, learnt: dict[str, Any]) -> Any:
        wanted = [self._ids.setdefault(word.encode(), len(self._ids)) for word in learnt["names"]]
        weights = self._counts(frame)[:, wanted]
        weights.data = (1 + np.log(weights.data)) * np.asarray(learnt["rarity"])[weights.indices]
        lengths = np.sqrt((weights * weights).sum(axis=1))
        weights.data /= np.repeat(lengths, np.diff(weights.indptr))
        return weights

    def _counts(self, frame: pd.DataFrame) -> Any:
        rows = [self._count(text) for text in frame[self.columns[0]].fillna("")]
        ids, counts = (np.concatenate(part) for part in zip(*rows, strict=True))
        starts = np.cumsum([0, *(len(own) for own, _ in rows)]).astype(np.int32)
        return sparse.csr_array((counts.astype(float), ids, starts), (len(rows), len(self._ids)))

    def _count(self, text: str) -> tuple[Any, Any]:
        if (key := hash(text)) not in self._counted:
            tally = Counter(real_words(without_formulas(text)))
            ids = [self._ids.setdefault(word, len(self._ids)) for word in tally]
            self._counted[key] = np.array(ids, np.int32), np.array(list(tally.values()), np.int32)
        return self._counted[key]


class Ngrams(Encoding):
    """Whether a text has each run of words and punctuation marks, scaled to unit length.

    A body gives pairs, in which the common ones say most: they show how the paper is written. An
    abstract gives triples too, each weighted by its rarity.
    """

    def __init__(self, columns: Sequence[str], bags: Bags) -> None:
        super().__init__(columns)
        self._bags, self._is_abstract = bags, "abstract" in columns
        self._runs = (3, _ABSTRACT_TOKENS) if self._is_abstract else (2, PROSE_TOKENS)
        self.penalties = (1.0, 5.0) if self._is_abstract else (1.0,)

    def learn(self, training: pd.DataFrame) -> dict[str, Any]:
        holders = np.bincount(self._bag(training).indices, minlength=COLUMNS)
        common = np.flatnonzero(holders >= _least_texts(training))
        kept = np.sort(common[np.argsort(-holders[common], kind="stable")[:_MOST_NGRAMS]])
        learnt = {"names": [], "columns": kept.tolist()}
        if self._is_abstract:
            rarity = np.log((1 + len(training)) / (1 + holders[kept])) + 1
            learnt["rarity"] = rarity.round(3).tolist()
        return learnt

    def matrix(self, frame: pd.DataFrame, learnt: dict[str, Any]) -> Any:
        bag = self._bag(frame)[:, learnt["columns"]]
        if "rarity" in learnt:
            bag.data = np.asarray(learnt["rarity"], np.float32)[bag.indices]
        return normalize(bag, copy=False) if bag.shape[1] else bag

    def name_terms(self, training: pd.DataFrame, member: dict[str, Any], shown: int) -> None:
        """The columns are hashes, so each name is looked up in a text that has it."""
        order, bag = np.argsort(member["slopes"]), self._bag(training)
        ends = np.unique([*order[:shown], *order[-shown:]])
        columns = np.asarray(member["columns"])[ends]
        holders = training.iloc[np.unique(bag[:, columns].toarray().argmax(axis=0))]
        ngrams_of = vectorizer(*self._runs).build_analyzer()
        texts = map(without_formulas, self._texts(holders))
        ngrams = {ngram for text in texts for ngram in ngrams_of(text)}
        names = {abs(murmurhash3_32(ngram)) % COLUMNS: ngram for ngram in sorted(ngrams)}
        member["names"] = [names[column] for column in columns]
        member["named_slopes"] = [member["slopes"][at] for at in ends]

    def _bag(self, frame: pd.DataFrame) -> Any:
        return self._bags.of(self._texts(frame), *self._runs, without_formulas)

    def _texts(self, frame: pd.DataFrame) -> list[str]:
        return list(frame[self.columns[0]].fillna(""))


class Embedding(Encoding):
    penalties = (3.0, 30.0)

    def learn(self, training: pd.DataFrame) -> dict[str, Any]:
        return {"names": []}

    def matrix(self, frame: pd.DataFrame, learnt: dict[str, Any]) -> Any:
        return np.vstack(list(frame[self.columns[0]]))


def _least_texts(training: pd.DataFrame) -> int:
    """Return how many of these texts must have a word for it to count."""
    return min(5, 1 + len(training) // 50)
