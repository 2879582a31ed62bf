"""Examples as a network's inputs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from peerscope.models.neural.architecture import Architecture, Family
from peerscope.models.neural.examples import Example
from peerscope.models.neural.prompts import Prompter
from peerscope.models.neural.settings import ModelSettings
from peerscope.models.neural.vision import Vision

_IN_ROWS = (Family.IMAGE, Family.ENCODER)


class Batcher:
    """Texts follow each other in one row where the architecture allows, or else go one by one.

    Only an encoder's are padded.
    """

    def __init__(self, weights: Path, settings: ModelSettings) -> None:
        architecture = Architecture(weights, settings.model)
        architecture.check(settings)
        self.architecture, family = architecture, architecture.family
        self.prompter = (
            None
            if family == Family.IMAGE
            else Prompter(architecture.folder, settings, bare=family == Family.ENCODER)
        )
        self._tokenizer: Any = self.prompter and self.prompter.tokenizer
        self._vision = (
            Vision(architecture, self._tokenizer, settings.image_size) if family.sees else None
        )

    def most(self, asked: int) -> int:
        """How many examples a batch can have."""
        return asked if self.architecture.packs or self.architecture.family in _IN_ROWS else 1

    def picture_tokens(self, example: Example) -> int:
        if not (self._vision and example.pictures):
            return 0
        return len(self._vision.encode(example.pictures)[0])

    def __call__(self, examples: Sequence[Example]) -> dict[str, Any]:
        labels = {"labels": torch.tensor([example.label for example in examples])}
        if self.prompter is None and self._vision:
            each = [self._vision.encode(one.pictures)[1]["pixel_values"] for one in examples]
            return labels | {"pixel_values": torch.cat(each)}
        rows = [example.tokens for example in examples]
        inputs: dict[str, Any] = {"lengths": tuple(map(len, rows))}
        if self.architecture.family == Family.ENCODER:
            listed = {"input_ids": [row.tolist() for row in rows]}
            padded = self._tokenizer.pad(listed, padding_side="right", return_tensors="pt")
            return labels | inputs | dict(padded)
        if self.architecture.packs:
            inputs["position_ids"] = torch.cat([torch.arange(len(row)) for row in rows])[None]
        elif self.prompter and self._vision and examples[0].pictures:
            seen, inputs = self._vision.encode(examples[0].pictures)
            image = self.architecture.config.image_token_id
            text = rows[0][rows[0] != image]  # In case the tokenizer doesn't hold it for special.
            rows = [np.insert(text, len(self.prompter.before), seen)]
            if self._vision.marks:
                inputs[self._vision.marks] = torch.from_numpy(rows[0] == image).long()[None]
        tokens = torch.from_numpy(np.concatenate(rows)).long()[None]
        return labels | inputs | {"input_ids": tokens, "lengths": tuple(map(len, rows))}

    def save(self, folder: Path) -> None:
        if self.prompter:
            self._tokenizer.save_pretrained(folder)
        if self._vision:
            self._vision.processor.save_pretrained(folder)
