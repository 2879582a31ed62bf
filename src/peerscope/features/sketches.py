"""Finding texts that are versions of one another, by the runs of words that they share."""

from collections.abc import Iterable, Sequence
from zlib import crc32

import numpy as np

from peerscope.features.wording import real_words

SHARED = 0.2
"""Two texts are one work if they share this much of the shorter one's uncommon runs."""
_RUN = 4
_SIZE = 400
_LEAST_SHARED = 12
_MOST_HOLDERS = 5
"""A run that more texts have is a stock phrase."""


def sketch(text: str) -> list[int]:
    """The smallest hashes of a text's runs of words: a sample that similar texts draw alike."""
    return [int(value) for value in _runs(text)[:_SIZE]]


def contained_in(texts: Iterable[str], sketches: Sequence[Sequence[int]]) -> list[int]:
    """The places of the sketches of which the texts, however long, hold half or more."""
    wanted = {run for own in sketches for run in own}
    found = {run for text in texts for run in wanted.intersection(_runs(text).tolist())}
    return [at for at, own in enumerate(sketches) if 2 * len(found.intersection(own)) > len(own)]


def _runs(text: str) -> np.ndarray:
    words = np.fromiter(map(crc32, real_words(text)), np.uint32)
    count = len(words) - _RUN + 1
    runs = np.zeros(max(count, 0), np.uint64)
    for offset in range(_RUN if count > 0 else 0):
        runs = (runs ^ words[offset : offset + count]) * np.uint64(0x9E3779B97F4A7C15)
    return np.unique(runs >> np.uint64(16))


def near_duplicates(sketches: Sequence[Sequence[int]]) -> list[tuple[int, int, float]]:
    """Pairs of places in `sketches`, with the share that they have in common."""
    from scipy import sparse

    sizes = np.fromiter(map(len, sketches), int, len(sketches))
    if not sizes.sum():
        return []
    runs = np.concatenate([np.asarray(own, np.int64) for own in sketches])
    _, columns, holders = np.unique(runs, return_inverse=True, return_counts=True)
    rows = np.repeat(np.arange(len(sketches)), sizes)
    useful = (holders[columns] > 1) & (holders[columns] <= _MOST_HOLDERS)
    shape = (len(sketches), len(holders))
    holds = sparse.csr_array((np.ones(useful.sum()), (rows[useful], columns[useful])), shape)
    common = sparse.triu(holds @ holds.T, k=1).tocoo()
    shares = common.data / np.minimum(sizes[common.row], sizes[common.col])
    found = (shares >= SHARED) & (common.data >= _LEAST_SHARED)
    pairs = zip(common.row[found], common.col[found], shares[found], strict=True)
    return sorted((int(one), int(other), float(share)) for one, other, share in pairs)
