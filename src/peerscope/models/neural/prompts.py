"""Texts as tokens: the prompt around a paper, the verbalizer, and blocks for pre-training."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import transformers
from numpy.typing import NDArray

from peerscope.core.chunks import chunks
from peerscope.core.errors import InputError
from peerscope.models.neural.settings import PAPER, ModelSettings

Tokens = NDArray[np.int32]
_TEXTS_AT_ONCE = 64


class Prompter:
    def __init__(self, folder: Path, settings: ModelSettings, *, bare: bool = False) -> None:
        """`bare`: for an encoder, which gets only its own special tokens around a text."""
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
        self._space = " " * before.endswith(" ")
        first = self.tokenizer.encode("a")[:1]
        opening = first * (first == [self.tokenizer.bos_token_id])
        self.before: list[int] = opening + self._encode(before.removesuffix(" "))
        self.after: list[int] = self._encode(self._ending)
        if bare:
            whole, own = self.tokenizer.encode("a"), self._encode("a")
            at = whole.index(own[0])
            self._space, self.before, self.after = "", whole[:at], whole[at + len(own) :]
        self._room = settings.max_tokens - len(self.before) - len(self.after)
        if self._room < 1:
            raise InputError(
                f"The prompt alone has {settings.max_tokens - self._room} tokens. Raise max_tokens."
            )

    def prompts(self, texts: Sequence[str]) -> Iterator[tuple[Tokens, int]]:
        """Each text in the prompt, and how many of its last tokens had no room. The slot stays."""
        for own in self._as_data([self._space + text if text else "" for text in texts]):
            whole = [*self.before, *own[: self._room], *self.after]
            yield np.array(whole, np.int32), max(len(own) - self._room, 0)

    def verbalizer(self) -> tuple[list[int], list[int]]:
        """The words' tokens, and the class of each. A word must be one token where it stands."""
        prompt, tokens = self._settings.prompt, list[int]()
        space = " " * (not self._ending[-1].isspace())
        for word in (*prompt.reject, *prompt.accept):
            whole = self._encode(self._ending + space + word)
            own = whole[len(self.after) :]
            if len(own) != 1 or whole[:-1] != self.after or own == [self.tokenizer.unk_token_id]:
                pieces = ", ".join(repr(self.tokenizer.decode([token])) for token in own)
                raise InputError(
                    f"The verbalizer's word '{word}' is not one token for {self._settings.model}, "
                    f"which reads it as {pieces or 'nothing'}. Choose another."
                )
            if own[0] in tokens:
                raise InputError(f"The verbalizer's word '{word}' is the same token as another.")
            tokens += own
        return tokens, [0] * len(prompt.reject) + [1] * len(prompt.accept)

    def blocks(self, texts: Sequence[str]) -> list[Tokens]:
        """The texts, each followed by EOS, cut into blocks. The last block takes what is left."""
        end, size = self.tokenizer.eos_token_id, self._settings.pretrain.block
        if end is None:
            raise InputError(f"{self._settings.model} has no EOS token to join texts with.")
        joined = np.concatenate([np.array([*own, end], np.int32) for own in self._as_data(texts)])
        return np.split(joined, range(size, len(joined), size))

    def _encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def _as_data(self, texts: Sequence[str]) -> Iterator[list[int]]:
        """A paper that prints `<image>` or `<|endoftext|>` must not get the control token."""
        for some in chunks(texts, _TEXTS_AT_ONCE):
            encoded = self.tokenizer(some, add_special_tokens=False, split_special_tokens=True)
            yield from encoded["input_ids"]
