"""Papers as a network's examples, and the order in which it meets them."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from peerscope.core import atomic
from peerscope.core.errors import InputError
from peerscope.models.neural.settings import ModelSettings

if TYPE_CHECKING:
    from peerscope.models.neural.prompts import Prompter

_SCHEMA = pa.schema(
    {"tokens": pa.large_list(pa.int32()), "pictures": pa.list_(pa.string()), "label": pa.int64()}
)


@dataclass(frozen=True, eq=False)
class Example:
    tokens: NDArray[np.int32] = field(default_factory=lambda: np.zeros(0, np.int32))
    pictures: tuple[str, ...] = ()
    label: int = 0
    cut: int = 0
    """Tokens of its text that had no room."""

    def key(self) -> str:
        """Of what the network sees, wherever the files lie."""
        digest = hashlib.sha256(self.tokens.tobytes())
        for path in self.pictures:
            digest.update(Path(path).read_bytes())
        return digest.hexdigest()[:24]


def examples_of(
    papers: pd.DataFrame, settings: ModelSettings, prompter: "Prompter | None"
) -> list[Example]:
    """An image model has no prompter."""
    blank = [""] * len(papers)
    texts = blank if settings.text == "none" else list(papers[settings.text].fillna(""))
    pictures = list(papers[settings.picture_column]) if settings.picture_column else blank
    if settings.text == "none" and not all(map(len, pictures)):
        raise InputError(f"The model reads only {settings.images}, and a paper has none.")
    prompts = prompter.prompts(texts) if prompter else [(Example().tokens, 0)] * len(papers)
    labels = papers["label"] if "label" in papers else [0] * len(papers)
    return [
        Example(tokens, tuple(map(str, own)), int(label), cut)
        for (tokens, cut), own, label in zip(prompts, pictures, labels, strict=True)
    ]


def order_of(examples: int, steps: int, per_step: int, seed: int) -> NDArray[np.intp]:
    """One shuffle after another. The last step is filled from the next, so that all are equal."""
    rng, needed = np.random.default_rng(seed), steps * per_step
    shuffles = [rng.permutation(examples) for _ in range(math.ceil(needed / examples))]
    return np.concatenate(shuffles)[:needed]


class ExampleFile:
    """Mapped into memory, so that the ranks of a machine share one copy."""

    def __init__(self, path: Path, order: NDArray[np.intp] | None = None) -> None:
        self._table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
        self.order = np.arange(len(self._table)) if order is None else order

    @classmethod
    def write(cls, path: Path, examples: Sequence[Example]) -> Self:
        columns = {name: [getattr(one, name) for one in examples] for name in _SCHEMA.names}
        with atomic.replacing(path) as scratch, pa.ipc.new_file(str(scratch), _SCHEMA) as file:
            file.write_table(pa.table(columns, _SCHEMA))
        return cls(path)

    def __len__(self) -> int:
        return len(self.order)

    def __getitem__(self, at: int) -> Example:
        tokens, pictures, label = (column[int(self.order[at])] for column in self._table.columns)
        return Example(tokens.values.to_numpy(), tuple(pictures.as_py()), label.as_py())
