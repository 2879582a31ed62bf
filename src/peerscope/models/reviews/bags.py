"""Which runs of words each text has. They are hashed, so no vocabulary is learnt from any side."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

COLUMNS = 2**21


class Bags:
    """A study fits many models on the same texts. They share this, so each text is read once."""

    def __init__(self) -> None:
        self._rows: dict[tuple[int, str], np.ndarray] = {}
        self._lock = threading.Lock()

    def of(self, texts: Sequence[str], longest_run: int) -> Any:
        """Ones and zeros, as a sparse (texts, `COLUMNS`)."""
        with self._lock:
            if new := list({text for text in texts if (longest_run, text) not in self._rows}):
                hashed = HashingVectorizer(
                    token_pattern=r"\w[\w']*|[?!]",
                    ngram_range=(1, longest_run),
                    n_features=COLUMNS,
                    alternate_sign=False,
                    norm=None,
                    dtype=np.float32,
                ).transform(new)
                own = np.split(hashed.indices, hashed.indptr[1:-1])
                self._rows |= {(longest_run, t): row for t, row in zip(new, own, strict=True)}
            rows = [self._rows[longest_run, text] for text in texts]
        columns, ends = np.concatenate(rows), np.cumsum([0, *map(len, rows)], dtype=np.int32)
        return sparse.csr_array(
            (np.ones(len(columns), np.float32), columns, ends), (len(rows), COLUMNS)
        )
