"""From a table's columns to a matrix: numbers, words, or an embedding. Each is saved as JSON."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from peerscope.features.wording import real_words, without_formulas
from peerscope.models.draft_model import MOST_DEVIATIONS
from peerscope.models.training import log_scale

_MOST_WORDS = 50_000


class Encoding(ABC):
    penalties: tuple[float, ...]
    """The values of a logistic regression's C that suit the matrix."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = list(columns)

    @abstractmethod
    def learn(self, training: pd.DataFrame) -> dict[str, Any]:
        """What `matrix` needs to know, with the `names` of its columns."""

    @abstractmethod
    def matrix(self, frame: pd.DataFrame, learnt: dict[str, Any]) -> Any: ...


class Numbers(Encoding):
    """On a log scale, standardised, and capped, so that one odd value can't decide a paper."""

    penalties = (0.003, 0.01, 0.1)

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

    penalties = (0.3, 1.0, 3.0)

    def __init__(self, columns: Sequence[str]) -> None:
        super().__init__(columns)
        self._ids: dict[bytes, int] = {}
        self._counted: dict[int, tuple[Any, Any]] = {}

    def learn(self, training: pd.DataFrame) -> dict[str, Any]:
        counts = self._counts(training)
        holders = np.bincount(counts.indices, minlength=counts.shape[1])
        words = list(self._ids)
        common = np.flatnonzero(holders >= min(5, 1 + len(training) // 50))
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


class Embedding(Encoding):
    penalties = (0.3, 1.0, 3.0)

    def learn(self, training: pd.DataFrame) -> dict[str, Any]:
        return {"names": []}

    def matrix(self, frame: pd.DataFrame, learnt: dict[str, Any]) -> Any:
        return np.vstack(list(frame[self.columns[0]]))
