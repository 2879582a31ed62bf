"""Tokenise texts into examples, shuffle them, and store them for the training processes (ranks)."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import transformers
from numpy.typing import NDArray

from peerscope.core import atomic
from peerscope.core.chunks import chunks
from peerscope.core.errors import InputError
from peerscope.models.neural.settings import PAPER, ModelSettings

_SCHEMA = pa.schema(
    {
        "tokens": pa.large_list(pa.int32()),
        "pictures": pa.list_(pa.string()),
        "label": pa.int64(),
        "target": pa.float64(),
        "pool": pa.int64(),
    }
)
Tokens = NDArray[np.int32]
_TOKENIZER_BATCH_SIZE = 64


@dataclass(frozen=True, eq=False)
class Example:
    """An `Example` holds the tokens, picture paths and label of one paper, review or block."""

    tokens: Tokens = field(default_factory=lambda: np.zeros(0, np.int32))
    pictures: tuple[str, ...] = ()
    label: int = 0
    truncated_tokens: int = 0
    """This many tokens were cut off the end of its text."""
    target: float = 0.0
    """Fine-tuning learns this: the label, or a standardised rating."""
    pool: int = 0
    """The ranking loss compares only examples of the same pool, which is a year and a domain."""

    def key(self) -> str:
        """Return a hash of the tokens and the pictures' bytes, which ignores their paths."""
        digest = hashlib.sha256(self.tokens.tobytes())
        for path in self.pictures:
            digest.update(Path(path).read_bytes())
        return digest.hexdigest()[:24]


class Prompter:
    """A `Prompter` tokenises texts, inside the prompt or as blocks for pre-training."""

    def __init__(self, folder: Path, settings: ModelSettings, *, no_prompt: bool = False) -> None:
        """With `no_prompt`, as for an encoder, only special tokens are put around a text."""
        try:
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
                folder, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            reason = str(error).splitlines()[0]
            raise InputError(f"The tokenizer of {settings.model} can't be read: {reason}") from None
        self._settings = settings
        before, _, self._ending = settings.prompt.template.partition(PAPER)
        # A space belongs to the word that follows it.
        self._space = " " if before.endswith(" ") else ""
        first = self.tokenizer.encode("a")[:1]
        bos = first if first == [self.tokenizer.bos_token_id] else []
        self.before: list[int] = bos + self._encode(before.removesuffix(" "))
        self.after: list[int] = self._encode(self._ending)
        if no_prompt:
            full, ids = self.tokenizer.encode("a"), self._encode("a")
            index = full.index(ids[0])
            self._space, self.before, self.after = "", full[:index], full[index + len(ids) :]
        prompt_tokens = len(self.before) + len(self.after)
        self._text_budget = settings.max_tokens - prompt_tokens
        if self._text_budget < 1:
            raise InputError(f"The prompt alone has {prompt_tokens} tokens. Raise max_tokens.")

    def prompts(self, texts: Sequence[str]) -> Iterator[tuple[Tokens, int]]:
        """Yield each text's tokens inside the whole prompt, and how many were cut off its end."""
        for ids in self._encode_plain([self._space + text if text else "" for text in texts]):
            full = [*self.before, *ids[: self._text_budget], *self.after]
            yield np.array(full, np.int32), max(len(ids) - self._text_budget, 0)

    def verbalizer(self) -> tuple[list[int], list[int]]:
        """Return the answer words' token ids and their classes. Each word must be one token."""
        prompt, tokens = self._settings.prompt, list[int]()
        space = "" if self._ending[-1].isspace() else " "
        for word in (*prompt.reject, *prompt.accept):
            full = self._encode(self._ending + space + word)
            ids = full[len(self.after) :]
            if len(ids) != 1 or full[:-1] != self.after or ids == [self.tokenizer.unk_token_id]:
                pieces = ", ".join(repr(self.tokenizer.decode([token])) for token in ids)
                raise InputError(
                    f"The verbalizer's word '{word}' is not one token for {self._settings.model}, "
                    f"which reads it as {pieces or 'nothing'}. Choose another."
                )
            if ids[0] in tokens:
                raise InputError(f"The verbalizer's word '{word}' is the same token as another.")
            tokens += ids
        return tokens, [0] * len(prompt.reject) + [1] * len(prompt.accept)

    def blocks(self, texts: Sequence[str]) -> list[Tokens]:
        """Join the texts with EOS and split them into blocks. The last block may be short."""
        end, size = self.tokenizer.eos_token_id, self._settings.pretrain.block
        if end is None:
            raise InputError(f"{self._settings.model} has no EOS token to join texts with.")
        joined = np.concatenate(
            [np.array([*ids, end], np.int32) for ids in self._encode_plain(texts)]
        )
        return np.split(joined, range(size, len(joined), size))

    def _encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def _encode_plain(self, texts: Sequence[str]) -> Iterator[list[int]]:
        """Yield each text's token ids, reading `<image>` or `<|endoftext|>` as plain text."""
        for batch in chunks(texts, _TOKENIZER_BATCH_SIZE):
            encoded = self.tokenizer(batch, add_special_tokens=False, split_special_tokens=True)
            yield from encoded["input_ids"]


def shuffled_order(examples: int, steps: int, batch_size: int, seed: int) -> NDArray[np.intp]:
    """Return `steps` full batches of indices below `examples`, shuffled anew for each epoch."""
    rng, needed = np.random.default_rng(seed), steps * batch_size
    shuffles = [rng.permutation(examples) for _ in range(math.ceil(needed / examples))]
    return np.concatenate(shuffles)[:needed]


def pooled_order(
    pools: NDArray[np.int64], steps: int, batch_size: int, seed: int
) -> NDArray[np.intp]:
    """Return `steps` full batches of indices, each of which keeps to one pool if it can."""
    rng, n_batches, epochs = np.random.default_rng(seed), math.ceil(len(pools) / batch_size), []
    for _ in range(math.ceil(steps / n_batches)):
        by_pool = np.lexsort([rng.random(len(pools)), pools])
        epochs.append(rng.permutation(np.resize(by_pool, (n_batches, batch_size))).ravel())
    return np.concatenate(epochs)[: steps * batch_size]


class ExampleFile:
    """An `ExampleFile` is a memory-mapped Arrow file, so that a machine's ranks share one copy."""

    def __init__(self, path: Path, order: NDArray[np.intp] | None = None) -> None:
        self._table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
        self.order = np.arange(len(self._table)) if order is None else order

    @staticmethod
    def write(path: Path, examples: Sequence[Example]) -> None:
        columns = {name: [getattr(example, name) for example in examples] for name in _SCHEMA.names}
        with atomic.replacing(path) as scratch, pa.ipc.new_file(str(scratch), _SCHEMA) as file:
            file.write_table(pa.table(columns, _SCHEMA))

    def __len__(self) -> int:
        return len(self.order)

    def __getitem__(self, index: int) -> Example:
        tokens, *others = (column[int(self.order[index])] for column in self._table.columns)
        pictures, label, target, pool = (value.as_py() for value in others)
        return Example(tokens.values.to_numpy(), tuple(pictures), label, target=target, pool=pool)

    @property
    def pools(self) -> NDArray[np.int64]:
        return np.asarray(self._table["pool"])
