"""This module reads word vectors from a user's file, or trains them on texts."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from peerscope.core.errors import InputError
from peerscope.readers import streams

Vectors = NDArray[np.float32]
WIDTH = 100
_WINDOW = 4
_Entries = Iterator[tuple[str, bytes, bytes]]
"""Each entry of a file has its location for error messages, its word and its unparsed numbers."""


def train_vectors(texts: Sequence[Sequence[int]], n_words: int, seed: int) -> Vectors:
    """Return word vectors from an SVD of the positive PMI matrix, which word2vec approximates."""
    gap = np.zeros(_WINDOW, np.int32)  # Word 0 is padding.
    joined = np.concatenate([part for text in texts for part in (np.array(text, np.int32), gap)])
    counts = sparse.csr_array((n_words, n_words), dtype=np.float32)
    for distance in range(1, _WINDOW + 1):
        left, right = joined[:-distance], joined[distance:]
        both = (left > 0) & (right > 0)
        ones = np.ones(both.sum(), np.float32)
        counts += sparse.csr_array((ones, (left[both], right[both])), (n_words, n_words))
    pairs = (counts + counts.T).tocoo()
    totals = pairs.sum(axis=0)
    expected = totals[pairs.row] * totals[pairs.col] ** 0.75 / (totals**0.75).sum()
    pairs.data = np.maximum(np.log(pairs.data / expected), 0)
    u, s, _ = randomized_svd(pairs.tocsr(), min(WIDTH, n_words), n_iter=3, random_state=seed)
    vectors = np.pad(u * np.sqrt(s), ((0, 0), (0, WIDTH - len(s))))
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6) * 3, "f4")


def read_vectors(path: Path, words: Sequence[str], seed: int) -> Vectors:
    """Return the vectors of `words` from a GloVe or word2vec file, which may be compressed.

    `words` are in lower case, and the file's lower-case entry is preferred to other spellings.
    A missing word gets a random vector.
    """
    rows, by_row = {word: i for i, word in enumerate(words)}, dict[int, Vectors]()
    try:
        for word, vector in _parse_file(path, rows):
            if word in rows or rows[word.lower()] not in by_row:
                by_row[rows[word.lower()]] = vector
    except (OSError, EOFError, InputError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"The word vectors in {path} can't be read: {reason}") from None
    if not by_row:
        raise InputError(f"{path} has a vector for none of the reviews' words.")
    matched = np.array(list(by_row.values()))
    vectors = np.random.default_rng(seed).normal(0, matched.std(), (len(words), matched.shape[1]))
    vectors[list(by_row)] = matched
    return vectors.astype(np.float32)


def _parse_file(path: Path, words: dict[str, int]) -> Iterator[tuple[str, Vectors]]:
    first, _, rest = streams.read_head(path).removeprefix(b"\xef\xbb\xbf").lstrip().partition(b"\n")
    sizes = first.split()
    has_header = len(sizes) == 2 and all(map(bytes.isdigit, sizes))
    width = int(sizes[1]) if has_header else len(sizes) - 1
    if width < 1:
        raise InputError("its first line is neither a word with numbers, nor two sizes")
    is_binary = has_header and bool(set(rest.partition(b" ")[2][: 4 * width]) & set(range(9)))
    with streams.open_unpacked(path) as file:
        entries = _split_binary(file, width) if is_binary else _split_text(file, width, has_header)
        for location, raw_word, data in entries:
            if (word := raw_word.decode("utf-8-sig", "replace")).lower() not in words:
                continue
            try:
                vector = np.frombuffer(data, "<f4") if is_binary else np.array(data.split(), "f4")
            except ValueError:
                vector = np.zeros(0, np.float32)
            if len(vector) != width or not np.isfinite(vector).all():
                raise InputError(f"{location} lacks {width} numbers after '{word}'")
            yield word, vector


def _split_text(file: io.BufferedIOBase, width: int, has_header: bool) -> _Entries:
    for number, line in enumerate(file, 1):
        word, numbers = [*line.split(None, 1), b"", b""][:2]
        # A few of GloVe's words hold spaces. No review's word does.
        is_phrase = len(numbers.split(None, width)) > width and not numbers[:1].isdigit()
        if word and not (has_header and number == 1) and not (is_phrase and numbers[:1] != b"-"):
            yield f"line {number:,}", word, numbers


def _split_binary(file: io.BufferedIOBase, width: int) -> _Entries:
    for number in range(1, int(file.readline().split()[0]) + 1):
        word = bytearray()
        while (byte := file.read(1)) not in (b" ", b""):
            word += byte
        if len(numbers := file.read(4 * width)) < 4 * width:
            raise InputError(f"it ends within entry {number:,}")
        yield f"entry {number:,}", bytes(word.strip()), numbers
