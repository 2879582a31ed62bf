"""Turn papers into examples, and examples into the input tensors of each architecture."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd
import torch
import transformers
from PIL import Image, ImageOps

from peerscope.core.errors import InputError
from peerscope.documents.input_names import PICTURES_PER_PAPER
from peerscope.models.neural.architecture import Architecture, Family
from peerscope.models.neural.examples import Example, Prompter
from peerscope.models.neural.settings import ModelSettings

_PROCESSORS = {
    "dinov2": "BitImageProcessorPil",
    "gemma3": "Gemma3ImageProcessorPil",
    "idefics3": "Idefics3ImageProcessorPil",
    "qwen2_5_vl": "Qwen2VLImageProcessorPil",
}
_TOKEN_TYPE_KEYS = {"gemma3": "token_type_ids", "qwen2_5_vl": "mm_token_type_ids"}
_MAX_ASPECT_RATIO = 8
CPU_ROW_TOKENS, GPU_ROW_TOKENS = 2048, 16_384
"""In prediction, texts are packed into rows of this many tokens. A longer text has its own row."""


class Collator:
    """A `Collator` batches examples: packed in a row, padded for an encoder, or one at a time."""

    def __init__(self, weights: Path, settings: ModelSettings) -> None:
        architecture = Architecture(weights, settings.model)
        architecture.check(settings)
        self.architecture, self._settings, family = architecture, settings, architecture.family
        self.prompter: Prompter | None = None
        if family != Family.IMAGE:
            self.prompter = Prompter(weights, settings, no_prompt=family == Family.ENCODER)
        self._tokenizer: Any = self.prompter and self.prompter.tokenizer
        self._images: ImagePreprocessor | None = None
        if family.reads_images:
            self._images = ImagePreprocessor(architecture, self._tokenizer, settings.image_size)

    def make_examples(self, papers: pd.DataFrame) -> list[Example]:
        """Tokenise each paper into an example. Without the column `label`, every label is 0."""
        settings, blank = self._settings, [""] * len(papers)
        texts = blank if settings.text == "none" else list(papers[settings.text].fillna(""))
        pictures = list(papers[settings.picture_column]) if settings.picture_column else blank
        if settings.text == "none" and not all(map(len, pictures)):
            raise InputError(f"The model reads only {settings.images}, and a paper has none.")
        no_prompts = [(Example().tokens, 0)] * len(papers)
        prompts = self.prompter.prompts(texts) if self.prompter else no_prompts
        labels = papers["label"] if "label" in papers else [0] * len(papers)
        return [
            Example(tokens, tuple(map(str, paths)), int(label), truncated)
            for (tokens, truncated), paths, label in zip(prompts, pictures, labels, strict=True)
        ]

    def max_batch_size(self, requested: int) -> int:
        """Return `requested`, or 1 if the architecture takes one example at a time."""
        stacks_rows = self.architecture.family in (Family.IMAGE, Family.ENCODER)
        return requested if self.architecture.supports_packing or stacks_rows else 1

    def count_image_tokens(self, example: Example) -> int:
        if not (self._images and example.pictures):
            return 0
        return len(self._images.encode(example.pictures)[0])

    def __call__(self, examples: Sequence[Example]) -> dict[str, Any]:
        if self.prompter is None and self._images:
            pixels = [self._images.encode(e.pictures)[1]["pixel_values"] for e in examples]
            return {"pixel_values": torch.cat(pixels)}
        rows = [example.tokens for example in examples]
        inputs: dict[str, Any] = {"lengths": tuple(map(len, rows))}
        if self.architecture.family == Family.ENCODER:
            unpadded = {"input_ids": [row.tolist() for row in rows]}
            padded = self._tokenizer.pad(unpadded, padding_side="right", return_tensors="pt")
            return inputs | dict(padded)
        if self.architecture.supports_packing:
            inputs["position_ids"] = torch.cat([torch.arange(len(row)) for row in rows])[None]
        elif self.prompter and self._images and examples[0].pictures:
            image_tokens, inputs = self._images.encode(examples[0].pictures)
            image = self.architecture.config.image_token_id
            text = rows[0][rows[0] != image]  # A paper's own text may yield the image token.
            rows = [np.insert(text, len(self.prompter.before), image_tokens)]
            if key := self._images.token_type_key:
                inputs[key] = torch.from_numpy(rows[0] == image).long()[None]
        tokens = torch.from_numpy(np.concatenate(rows)).long()[None]
        return inputs | {"input_ids": tokens, "lengths": tuple(map(len, rows))}

    def save(self, folder: Path) -> None:
        if self.prompter:
            self._tokenizer.save_pretrained(folder)
        if self._images:
            self._images.processor.save_pretrained(folder)


class ImagePreprocessor:
    """An `ImagePreprocessor` turns picture files into image tokens and pixel values.

    It uses only the image processors, since Qwen2.5-VL's full processor needs torchvision.
    """

    def __init__(self, architecture: Architecture, tokenizer: Any, size: int) -> None:
        self._kind, self._config = architecture.kind, architecture.config
        self._tokenizer, self._size = tokenizer, size
        try:
            processor_class = getattr(transformers, _PROCESSORS[self._kind])
            self.processor = processor_class.from_pretrained(architecture.folder)
        except (OSError, orjson.JSONDecodeError):
            raise InputError(f"{architecture.folder} holds no image processor.") from None
        self.token_type_key = _TOKEN_TYPE_KEYS.get(self._kind)
        """This names the model input that flags the image tokens, if the model has one."""

    def encode(self, paths: Sequence[str]) -> tuple[list[int], dict[str, Any]]:
        """Return the tokens that stand for the pictures, and the model's inputs for them."""
        images, config = [self._open_image(path) for path in paths], self._config
        if self._kind == "dinov2":
            side = self.processor.crop_size["height"]
            images += [Image.new("RGB", (side, side), "white")] * (PICTURES_PER_PAPER - len(images))
            # Pad with white, since the processor would crop most of a wide figure away.
            squares = [ImageOps.pad(image, (side, side), color="white") for image in images]
            return [], self._process(squares, do_resize=False)
        if self._kind == "qwen2_5_vl":
            inputs = self._process(images)
            sizes = (inputs["image_grid_thw"].prod(1) // self.processor.merge_size**2).tolist()
            before, after = [config.vision_start_token_id], [config.vision_end_token_id]
        elif self._kind == "gemma3":
            inputs = {"pixel_values": self._process(images)["pixel_values"]}
            sizes, gap = [config.mm_tokens_per_image] * len(images), self._tokenize("\n\n")
            before, after = [*gap, config.boi_token_id], [config.eoi_token_id, *gap]
        else:
            tile = {"longest_edge": config.vision_config.image_size}
            inputs = self._process([images], do_image_splitting=False, size=tile)
            side = tile["longest_edge"] // config.vision_config.patch_size // config.scale_factor
            sizes, after = [side**2] * len(images), self._tokenize("<fake_token_around_image>")
            before = after + self._tokenize("<global-img>")
        runs = ([*before, *[config.image_token_id] * size, *after] for size in sizes)
        return [token for run in runs for token in run], inputs

    def _process(self, images: Sequence[Any], **options: Any) -> dict[str, Any]:
        return dict(self.processor(images, return_tensors="pt", **options))

    def _tokenize(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def _open_image(self, path: str) -> Image.Image:
        try:
            with Image.open(path) as file:
                image = file.convert("RGB")
        except OSError as error:
            raise InputError(f"The picture {path} can't be read: {error}") from None
        image.thumbnail((self._size, self._size))
        min_side = max(max(image.size) // _MAX_ASPECT_RATIO, 28)
        if min(image.size) < min_side:
            padded = (max(image.width, min_side), max(image.height, min_side))
            return ImageOps.pad(image, padded, color="white")
        return image
