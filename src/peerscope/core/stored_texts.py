"""A pandas column whose texts are on disk, so that a table of a million reviews fits in memory.

Each cell is the number of a text in a `TextStore`. Selecting, joining and comparing rows moves only
those numbers, and iterating reads the texts a batch at a time. There is no accessor `.str`.
"""

import builtins
import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray, ExtensionDtype, take
from pandas.api.indexers import check_array_indexer
from pandas.api.types import is_integer, is_scalar

from peerscope.core.spill import Spill

BATCH = 4000
_MISSING = -1
Ids = NDArray[np.int32]


class TextStore(ExtensionDtype):
    """A `TextStore` holds each distinct text once, and is the dtype of the columns that it serves.

    `astype(store)` moves a column of strings into it, and `astype("str")` reads one back.
    """

    name, type, na_value = "stored text", str, np.nan

    def __init__(self, folder: Path | None = None) -> None:
        self._spill, self._lock = Spill(folder), threading.Lock()
        self._digests = np.zeros(0, np.uint64)
        self._by_digest = np.zeros(0, np.int32)
        """These are the ids in the order of their digests."""
        self._counts: dict[Callable[[str], int], NDArray[np.int32]] = {}

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def construct_array_type(self) -> builtins.type["StoredTexts"]:
        return StoredTexts

    def column(self, texts: Iterable[object], index: pd.Index) -> "pd.Series[str]":
        """Store the texts, a batch at a time. None and NaN are missing ones."""
        return pd.Series(StoredTexts(self.add(texts), self), index)

    def add(self, texts: Iterable[object]) -> Ids:
        remaining, ids = iter(texts), [np.zeros(0, np.int32)]
        while batch := list(islice(remaining, BATCH)):
            ids.append(found := np.full(len(batch), _MISSING, np.int32))
            present = [at for at, text in enumerate(batch) if isinstance(text, str)]
            if pd.notna(np.fromiter(batch, object)).sum() > len(present):
                raise TypeError("A column of stored texts holds only strings.")
            found[present] = self._add_bytes([str(batch[at]).encode() for at in present])
        return np.concatenate(ids)

    def read(self, ids: Ids) -> list[Any]:
        joined, bounds = self._spill.read(ids[ids >= 0])
        texts = (str(joined.data[low:high], "utf-8") for low, high in pairwise(bounds.tolist()))
        return [next(texts) if number >= 0 else np.nan for number in ids.tolist()]

    def digests(self, ids: Ids) -> NDArray[np.uint64]:
        """Return a hash of each text, which is the same in every process, or 0 if it is missing."""
        return np.asarray(take(self._digests, ids, allow_fill=True, fill_value=np.uint64(0)))

    def count(self, ids: Ids, counter: Callable[[str], int]) -> NDArray[np.int32]:
        """Return `counter` of each text, or 0 if it is missing. No text is counted twice."""
        with self._lock:
            counts = self._counts.get(counter, np.zeros(0, np.int32))
            if len(counts) < len(self._digests):
                counts = np.pad(counts, (0, len(self._digests) - len(counts)), constant_values=-1)
            present = ids[ids >= 0]
            new = np.unique(present[counts[present] < 0])
            counts[new] = [counter(text) for text in StoredTexts(new, self)]
            self._counts[counter] = counts
        return np.asarray(take(counts, ids, allow_fill=True, fill_value=0))

    def _add_bytes(self, texts: Sequence[bytes]) -> Ids:
        joined = b"".join(hashlib.sha256(text).digest()[:8] for text in texts)
        digests, first, inverse = np.unique(np.frombuffer(joined, "<u8"), True, True)
        with self._lock:
            places = np.searchsorted(self._digests, digests, sorter=self._by_digest)
            ids = np.append(self._by_digest, np.int32(_MISSING))[places]
            is_new = self.digests(ids) != digests
            order = np.flatnonzero(is_new)[first[is_new].argsort()]  # Neighbours stay together.
            ids[order] = len(self._digests) + np.arange(len(order))
            self._spill.extend(texts[at] for at in first[order])
            self._digests = np.append(self._digests, digests[order])
            self._by_digest = np.insert(self._by_digest, places[is_new], ids[is_new])
        return ids[inverse]


class StoredTexts(ExtensionArray):
    """`StoredTexts` is the array behind a column whose dtype is a `TextStore`."""

    def __init__(self, ids: Ids, store: TextStore) -> None:
        self.ids, self._store = ids, store

    @classmethod
    def _from_sequence(cls, scalars: Any, *, dtype: Any = None, copy: bool = False) -> Self:
        is_stored = isinstance(scalars, cls) and scalars.dtype is dtype
        return cls(scalars.ids.copy() if is_stored else dtype.add(scalars), dtype)

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[Self]) -> Self:
        return cls(np.concatenate([part.ids for part in to_concat]), to_concat[0].dtype)

    @property
    def dtype(self) -> TextStore:
        return self._store

    @property
    def nbytes(self) -> int:
        return self.ids.nbytes

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), BATCH):
            yield from self._store.read(self.ids[start : start + BATCH])

    def __getitem__(self, key: Any) -> Any:
        if is_integer(key):
            return self._store.read(self.ids[[int(key)]])[0]
        return StoredTexts(self.ids[check_array_indexer(self.ids, key)], self._store)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.ids[check_array_indexer(self.ids, key)] = self._to_ids(value)

    def __eq__(self, other: object) -> Any:
        return (self.ids == self._to_ids(other)) & (self.ids >= 0)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.fromiter(self, object, len(self)).astype(dtype or object, copy=False)

    def isna(self) -> NDArray[np.bool_]:
        return self.ids < 0

    def take(self, indices: Any, *, allow_fill: bool = False, fill_value: Any = None) -> Self:
        ids = take(self.ids, indices, allow_fill=allow_fill, fill_value=self._to_ids(fill_value))
        return type(self)(np.asarray(ids, np.int32), self._store)

    def copy(self) -> Self:
        return type(self)(self.ids.copy(), self._store)

    def _hash_pandas_object(self, **options: Any) -> NDArray[np.uint64]:
        return self._store.digests(self.ids)

    def _to_ids(self, value: Any) -> Any:
        if is_scalar(value):
            return self._store.add([value])[0] if isinstance(value, str) else _MISSING
        return self._from_sequence(value, dtype=self._store).ids


def count_in(texts: "pd.Series[str]", counter: Callable[[str], int]) -> "pd.Series[int]":
    """Return a count for each text of any column, or 0 if it is missing. A store remembers them."""
    if isinstance(stored := texts.array, StoredTexts):
        return pd.Series(stored.dtype.count(stored.ids, counter), texts.index)
    return pd.Series([counter(text) for text in texts.fillna("")], texts.index, np.int32)


def count_words(text: str) -> int:
    return len(text.split())


def with_plain_texts(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table with its stored texts read into memory."""
    stored = [name for name, dtype in table.dtypes.items() if isinstance(dtype, TextStore)]
    return table.astype(dict.fromkeys(stored, "str"))
