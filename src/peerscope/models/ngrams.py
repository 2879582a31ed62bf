"""Binary matrices of hashed n-grams, kept in blocks of rows so that their size is not limited."""

import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from peerscope.core.spill import Spill
from peerscope.core.stored_texts import StoredTexts
from peerscope.models.hashing import HASH_SIZE, hash_ngrams

WORD_TOKENS = r"\w[\w']*|[?!]"
BLOCK_ROWS, _HASHED_AT_ONCE = 8000, 200
Array = NDArray[Any]


class BlockMatrix:
    """A `BlockMatrix` is a sparse matrix of ones. `blocks()` yields its rows as CSR arrays."""

    def __init__(self, shape: tuple[int, int], blocks: Callable[[], Iterator[Any]]) -> None:
        self.shape, self._blocks = shape, blocks

    def __iter__(self) -> Iterator[tuple[slice, Any]]:
        start = 0
        for block in self._blocks():
            yield slice(start, start := start + block.shape[0]), block

    def __matmul__(self, columns: Array) -> Array:
        return np.concatenate([block @ columns for _, block in self])

    def transposed_dot(self, rows: Array) -> Array:
        """Return the transposed matrix times `rows`."""
        return np.asarray(sum(block.T @ rows[at] for at, block in self))

    def common_columns(self, min_rows: int) -> Array:
        """Return the columns that `min_rows` rows have, and one row in 10,000, or else the first.

        The second condition bounds the number of columns, however many rows there are.
        """
        counts = self.transposed_dot(np.ones(self.shape[0], np.float32))
        columns = np.flatnonzero(counts >= max(min_rows, self.shape[0] // 10_000))
        return columns if len(columns) else np.zeros(1, int)

    def select(self, columns: Array) -> "BlockMatrix":
        """Return a view of these columns."""
        shape = self.shape[0], len(columns)
        return BlockMatrix(shape, lambda: (block[:, columns] for block in self._blocks()))

    def stored(self, folder: Path | None) -> "BlockMatrix":
        """Return a copy that is quick to read many times."""
        spill, indptrs = Spill(folder), []
        for block in self._blocks():
            spill.extend([block.indices.astype(np.int32, copy=False).tobytes()])
            indptrs.append(block.indptr.astype(np.int32))
        ones = np.ones(max(indptr[-1] for indptr in indptrs), np.float32)

        def blocks() -> Iterator[Any]:
            for at, indptr in enumerate(indptrs):
                indices = spill.read([at])[0].view(np.int32)
                shape = len(indptr) - 1, self.shape[1]
                yield sparse.csr_array((ones[: len(indices)], indices, indptr), shape)

        return BlockMatrix(self.shape, blocks)

    def to_csr(self) -> Any:
        return sparse.vstack(list(self._blocks()), format="csr")

    @classmethod
    def hstack(cls, parts: Sequence["BlockMatrix"]) -> "BlockMatrix":
        def blocks() -> Iterator[Any]:
            for row in zip(*(part._blocks() for part in parts), strict=True):
                yield sparse.hstack(row, format="csr")

        return cls((parts[0].shape[0], sum(part.shape[1] for part in parts)), blocks)


class NgramCache:
    """A study's models share this cache of hashed n-grams, so each text is tokenised once.

    Hashing needs no vocabulary, so nothing leaks between train and test sets. With a `folder`,
    the n-grams of many texts go to a temporary file there.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self.folder, self._lock = folder, threading.Lock()
        self._views: dict[tuple[object, ...], tuple[pd.Index, Spill]] = {}

    def __deepcopy__(self, memo: object) -> "NgramCache":
        return self

    def matrix(
        self,
        texts: "pd.Series[str]",
        max_n: int,
        token_pattern: str = WORD_TOKENS,
        preprocess: Callable[[str], str] = str,
    ) -> BlockMatrix:
        """Return which n-grams, of up to `max_n` tokens, each text has. A null text has none."""
        keys = _keys(texts := texts.fillna(""))
        with self._lock:
            view = max_n, token_pattern, preprocess
            known, spill = self._views.get(view) or (keys[:0], Spill(self.folder))
            new = np.flatnonzero((known.get_indexer(keys) < 0) & ~keys.duplicated())
            remaining = map(preprocess, texts.iloc[new])
            while batch := list(islice(remaining, _HASHED_AT_ONCE)):
                spill.extend(hash_ngrams(batch, max_n, token_pattern))
            known = known.append(keys[new]) if len(new) else known
            self._views[view], positions = (known, spill), known.get_indexer(keys)

        def blocks() -> Iterator[Any]:
            for start in range(0, max(len(positions), 1), BLOCK_ROWS):
                joined, bounds = spill.read(positions[start : start + BLOCK_ROWS])
                indices, indptr = joined.view(np.int32), (bounds // 4).astype(np.int32)
                ones = np.ones(len(indices), np.float32)
                yield sparse.csr_array((ones, indices, indptr), (len(indptr) - 1, HASH_SIZE))

        return BlockMatrix((len(positions), HASH_SIZE), blocks)


def _keys(texts: "pd.Series[str]") -> pd.Index:
    if isinstance(stored := texts.array, StoredTexts):
        return pd.Index(stored.dtype.digests(stored.ids).view(np.int64))
    return pd.Index(np.fromiter(map(hash, texts), np.int64))
