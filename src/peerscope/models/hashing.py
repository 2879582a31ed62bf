"""Hash texts' n-grams to the columns that scikit-learn's `HashingVectorizer` gives them.

That class makes a Python string of every n-gram, which takes most of a review model's time. Here
an n-gram is a slice of one buffer of tokens, and MurmurHash3 runs on all slices at once.
"""

import re
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

HASH_BITS = 21
HASH_SIZE = 2**HASH_BITS
_TAIL_MASKS = np.array([0, 0xFF, 0xFFFF, 0xFFFFFF], np.uint32)
_Hashes = NDArray[np.uint32]


def hash_ngrams(texts: Iterable[str], max_n: int, token_pattern: str) -> list[bytes]:
    """Return each text's distinct columns in ascending order, as the bytes of 32-bit integers."""
    find_tokens = re.compile(token_pattern).findall
    tokens = [find_tokens(text.lower()) for text in texts]
    buffer = " ".join([*map(" ".join, filter(None, tokens)), "\0" * 4]).encode()
    ends = np.flatnonzero(np.frombuffer(buffer, np.uint8) == ord(" "))
    starts = np.append(0, ends[:-1] + 1)[: len(ends)]
    rows, cells = np.repeat(np.arange(len(tokens)), list(map(len, tokens))), []
    for n in range(max_n):
        first = np.flatnonzero(rows[n:] == rows[: max(len(rows) - n, 0)])
        hashes = _murmur(buffer, starts[first], ends[first + n] - starts[first])
        cells.append(rows[first] << HASH_BITS | np.abs(hashes.view(np.int32)) & HASH_SIZE - 1)
    ordered = np.sort(np.concatenate(cells))
    ordered = ordered[np.diff(ordered, prepend=-1) > 0]
    bounds = (4 * np.searchsorted(ordered, np.arange(len(tokens) + 1) << HASH_BITS)).tolist()
    columns = (ordered & HASH_SIZE - 1).astype(np.int32).tobytes()
    return [columns[start:end] for start, end in pairwise(bounds)]


def _murmur(buffer: bytes, starts: NDArray[np.intp], lengths: NDArray[np.intp]) -> _Hashes:
    """Return the 32-bit MurmurHash3 of each slice, with the seed 0."""
    words = np.ndarray(len(buffer) - 3, "<u4", buffer, strides=(1,))  # One starts at every byte.
    hashes, offset = np.zeros(len(starts), np.uint32), 0
    longer = np.flatnonzero(lengths >= 4)
    while len(longer):
        mixed = _rotate(hashes[longer] ^ _scramble(words[starts[longer] + offset]), 13)
        hashes[longer] = mixed * np.uint32(5) + np.uint32(0xE6546B64)
        longer = longer[lengths[longer] >= (offset := offset + 4) + 4]
    hashes ^= _scramble(words[starts + (lengths & ~3)] & _TAIL_MASKS[lengths & 3])
    hashes ^= lengths.astype(np.uint32)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        hashes = (hashes ^ hashes >> shift) * np.uint32(factor)
    return hashes


def _scramble(words: _Hashes) -> _Hashes:
    return _rotate(words * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)


def _rotate(values: _Hashes, bits: int) -> _Hashes:
    return np.asarray(values << bits | values >> 32 - bits)
