"""Which n-grams each text has. They are hashed, so no vocabulary is learnt from any side."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

COLUMNS = 2**21
_WORDS = r"\w[\w']*|[?!]"


def vectorizer(longest_run: int, token_pattern: str) -> HashingVectorizer:
    return HashingVectorizer(
        token_pattern=token_pattern,
        ngram_range=(1, longest_run),
        n_features=COLUMNS,
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
    )


class Bags:
    """A study fits many models on the same texts. They share this, so each text is read once."""

    def __init__(self) -> None:
        self._rows: dict[tuple[object, ...], dict[int, np.ndarray]] = {}
        self._lock = threading.Lock()

    def __deepcopy__(self, memo: object) -> "Bags":
        return self

    def of(
        self,
        texts: Sequence[str],
        longest_run: int,
        token_pattern: str = _WORDS,
        excerpt: Callable[[str], str] = str,
    ) -> Any:
        """Return ones and zeros for each text's `excerpt`, as a sparse (texts, `COLUMNS`)."""
        with self._lock:
            known = self._rows.setdefault((longest_run, token_pattern, excerpt), {})
            if new := {hash(text): text for text in texts if hash(text) not in known}:
                excerpts = map(excerpt, new.values())
                hashed = vectorizer(longest_run, token_pattern).transform(excerpts)
                known |= zip(new, np.split(hashed.indices, hashed.indptr[1:-1]), strict=True)
            rows = [known[hash(text)] for text in texts]
        columns, ends = np.concatenate(rows), np.cumsum([0, *map(len, rows)], dtype=np.int32)
        return sparse.csr_array(
            (np.ones(len(columns), np.float32), columns, ends), (len(rows), COLUMNS)
        )
