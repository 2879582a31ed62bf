"""Encodings turn a table's columns into a matrix of numbers, words, n-grams or embeddings."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils import murmurhash3_32

from peerscope.features.wording import PROSE_TOKENS, real_words, without_formulas
from peerscope.models import MOST_DEVIATIONS
from peerscope.models.hashing import HASH_SIZE
from peerscope.models.ngrams import NgramCache
from peerscope.models.training import log_scale

Params = dict[str, Any]
_ABSTRACT_TOKENS = r"[a-z]+|\d+|[^\w\s]"
_MAX_WORDS, _MAX_NGRAMS = 50_000, 200_000


class Encoding(ABC):
    """An encoding is a transformer whose caller keeps the fitted parameters, to save as JSON."""

    penalties: tuple[float, ...]
    """Cross-validation tries these L2 penalties for a regression on the encoded matrix."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = list(columns)

    def fit_params(self, training: pd.DataFrame) -> Params:
        """Return the parameters that `transform` needs, with the `names` of its output columns."""
        return {"names": []}

    @abstractmethod
    def transform(self, frame: pd.DataFrame, params: Params) -> Any: ...


class NumberEncoding(Encoding):
    """Numbers are log-scaled, standardised and clipped, so that no outlier can decide a paper."""

    penalties = (300.0, 1000.0, 3000.0)

    def fit_params(self, training: pd.DataFrame) -> Params:
        values = log_scale(training, self.columns)
        centres, deviations = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
        scales = np.where(deviations > 1e-9, deviations, 1)
        return {"names": self.columns, "centres": centres.tolist(), "scales": scales.tolist()}

    def transform(self, frame: pd.DataFrame, params: Params) -> Any:
        values = (log_scale(frame, self.columns) - params["centres"]) / params["scales"]
        return np.nan_to_num(values).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)


class WordEncoding(Encoding):
    """Words are weighted by TF-IDF with logarithmic counts. Each text's counts are cached."""

    penalties = (3.0, 1.0, 0.3)

    def __init__(self, columns: Sequence[str]) -> None:
        super().__init__(columns)
        self._ids: dict[bytes, int] = {}
        self._cache: dict[int, tuple[Any, Any]] = {}

    def fit_params(self, training: pd.DataFrame) -> Params:
        counts = self._count_matrix(training)
        frequency, words = document_frequency(counts), list(self._ids)
        common = np.flatnonzero(frequency >= _min_document_frequency(training))
        kept = sorted(common, key=lambda i: (-frequency[i], words[i]))[:_MAX_WORDS]
        idf = fit_idf(counts)[kept]
        return {"names": [words[i].decode() for i in kept], "rarity": idf.tolist()}

    def transform(self, frame: pd.DataFrame, params: Params) -> Any:
        ids = [self._ids.setdefault(word.encode(), len(self._ids)) for word in params["names"]]
        return apply_tfidf(self._count_matrix(frame)[:, ids], params["rarity"], sublinear_tf=True)

    def _count_matrix(self, frame: pd.DataFrame) -> Any:
        rows = [self._count_words(text) for text in frame[self.columns[0]].fillna("")]
        ids, counts = (np.concatenate(part) for part in zip(*rows, strict=True))
        indptr = np.cumsum([0, *(len(row_ids) for row_ids, _ in rows)]).astype(np.int32)
        return sparse.csr_array((counts.astype(float), ids, indptr), (len(rows), len(self._ids)))

    def _count_words(self, text: str) -> tuple[Any, Any]:
        if (key := hash(text)) not in self._cache:
            counts = Counter(real_words(without_formulas(text)))
            ids = [self._ids.setdefault(word, len(self._ids)) for word in counts]
            self._cache[key] = np.array(ids, np.int32), np.array(list(counts.values()), np.int32)
        return self._cache[key]


class NgramEncoding(Encoding):
    """It flags which n-grams of words and punctuation a text has, and scales rows to unit length.

    A paper's body gets up to bigrams, without IDF, since common ones show how the paper is written.
    An abstract gets trigrams too, and its n-grams are weighted by their IDF.
    """

    def __init__(self, columns: Sequence[str], ngrams: NgramCache) -> None:
        super().__init__(columns)
        self._ngrams, self._is_abstract = ngrams, "abstract" in columns
        self._options = (3, _ABSTRACT_TOKENS) if self._is_abstract else (2, PROSE_TOKENS)
        self.penalties = (1.0, 5.0) if self._is_abstract else (1.0,)

    def fit_params(self, training: pd.DataFrame) -> Params:
        frequency = document_frequency(matrix := self._ngram_matrix(training))
        common = np.flatnonzero(frequency >= _min_document_frequency(training))
        kept = np.sort(common[np.argsort(-frequency[common], kind="stable")[:_MAX_NGRAMS]])
        params = {"names": [], "columns": kept.tolist()}
        if self._is_abstract:
            params["rarity"] = fit_idf(matrix[:, kept]).round(3).tolist()
        return params

    def transform(self, frame: pd.DataFrame, params: Params) -> Any:
        matrix = self._ngram_matrix(frame)[:, params["columns"]]
        if "rarity" in params:
            return apply_tfidf(matrix, params["rarity"])
        return normalize(matrix, copy=False) if matrix.shape[1] else matrix

    def name_top_terms(self, training: pd.DataFrame, params: Params, count: int) -> None:
        """Add the n-grams with the `count` highest and lowest coefficients to `params`."""
        order, matrix = np.argsort(params["slopes"]), self._ngram_matrix(training)
        top = np.unique([*order[:count], *order[-count:]])
        columns = np.asarray(params["columns"])[top]
        # The columns are hashes, so each n-gram is looked up in a text that has it.
        examples = training.iloc[np.unique(matrix[:, columns].toarray().argmax(axis=0))]
        max_n, pattern = self._options
        analyzer = HashingVectorizer(token_pattern=pattern, ngram_range=(1, max_n)).build_analyzer()
        texts = map(without_formulas, examples[self.columns[0]].fillna(""))
        ngrams = {ngram for text in texts for ngram in analyzer(text)}
        names = {abs(murmurhash3_32(ngram)) % HASH_SIZE: ngram for ngram in sorted(ngrams)}
        params["names"] = [names[column] for column in columns]
        params["named_slopes"] = [params["slopes"][i] for i in top]

    def _ngram_matrix(self, frame: pd.DataFrame) -> Any:
        texts = frame[self.columns[0]]
        return self._ngrams.matrix(texts, *self._options, without_formulas).to_csr()


class EmbeddingEncoding(Encoding):
    """A column of embedding vectors is stacked into a matrix as it is."""

    penalties = (3.0, 30.0)

    def transform(self, frame: pd.DataFrame, params: Params) -> Any:
        return np.vstack(list(frame[self.columns[0]]))


def document_frequency(matrix: Any) -> np.ndarray:
    """Return how many rows of a CSR matrix have each column."""
    return np.bincount(matrix.indices, minlength=matrix.shape[1])


def fit_idf(counts: Any, smooth_idf: bool = True) -> Any:
    """Return each column's inverse document frequency, in double precision."""
    if not counts.shape[1]:
        return np.zeros(0)
    return TfidfTransformer(smooth_idf=smooth_idf).fit(counts.astype(float, copy=False)).idf_


def apply_tfidf(counts: Any, idf: Any, sublinear_tf: bool = False) -> Any:
    """Turn `counts` into TF-IDF rows of unit length, in place, with a fitted or saved `idf`."""
    transformer = TfidfTransformer(sublinear_tf=sublinear_tf)
    transformer.idf_ = np.asarray(idf, counts.dtype)
    return transformer.transform(counts, copy=False) if counts.shape[1] else counts


def _min_document_frequency(training: pd.DataFrame) -> int:
    return min(5, 1 + len(training) // 50)
