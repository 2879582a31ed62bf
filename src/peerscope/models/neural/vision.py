"""Pictures as each architecture takes them.

Only the image processors are used: the whole processor of Qwen2.5-VL would need torchvision.
"""

from collections.abc import Sequence
from typing import Any

import orjson
import transformers
from PIL import Image, ImageOps

from peerscope.core.errors import InputError
from peerscope.documents.input_names import PICTURES_PER_PAPER
from peerscope.models.neural.architecture import Architecture

_PROCESSORS = {
    "dinov2": "BitImageProcessorPil",
    "gemma3": "Gemma3ImageProcessorPil",
    "idefics3": "Idefics3ImageProcessorPil",
    "qwen2_5_vl": "Qwen2VLImageProcessorPil",
}
_MARKS = {"gemma3": "token_type_ids", "qwen2_5_vl": "mm_token_type_ids"}
_MOST_ASPECT = 8


class Vision:
    def __init__(self, architecture: Architecture, tokenizer: Any, size: int) -> None:
        self._kind, self._config = architecture.kind, architecture.config
        self._tokenizer, self._size = tokenizer, size
        try:
            loader = getattr(transformers, _PROCESSORS[self._kind])
            self.processor = loader.from_pretrained(architecture.folder)
        except (OSError, orjson.JSONDecodeError):
            raise InputError(f"{architecture.folder} holds no image processor.") from None
        self.marks = _MARKS.get(self._kind)
        """The input that tells the network which tokens are an image's."""

    def encode(self, paths: Sequence[str]) -> tuple[list[int], dict[str, Any]]:
        """The tokens that stand for the pictures, and the network's inputs for them."""
        images, config = [self._opened(path) for path in paths], self._config
        if self._kind == "dinov2":
            side = self.processor.crop_size["height"]
            images += [Image.new("RGB", (side, side), "white")] * (PICTURES_PER_PAPER - len(images))
            # Whole, on white: the processor would crop most of a wide figure away.
            squares = [ImageOps.pad(image, (side, side), color="white") for image in images]
            return [], self._processed(squares, do_resize=False)
        if self._kind == "qwen2_5_vl":
            inputs = self._processed(images)
            sizes = (inputs["image_grid_thw"].prod(1) // self.processor.merge_size**2).tolist()
            before, after = [config.vision_start_token_id], [config.vision_end_token_id]
        elif self._kind == "gemma3":
            inputs = {"pixel_values": self._processed(images)["pixel_values"]}
            sizes, gap = [config.mm_tokens_per_image] * len(images), self._tokens("\n\n")
            before, after = [*gap, config.boi_token_id], [config.eoi_token_id, *gap]
        else:
            tile = {"longest_edge": config.vision_config.image_size}
            inputs = self._processed([images], do_image_splitting=False, size=tile)
            side = tile["longest_edge"] // config.vision_config.patch_size // config.scale_factor
            sizes, after = [side**2] * len(images), self._tokens("<fake_token_around_image>")
            before = after + self._tokens("<global-img>")
        runs = ([*before, *[config.image_token_id] * size, *after] for size in sizes)
        return [token for run in runs for token in run], inputs

    def _processed(self, images: Sequence[Any], **options: Any) -> dict[str, Any]:
        return dict(self.processor(images, return_tensors="pt", **options))

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def _opened(self, path: str) -> Image.Image:
        try:
            with Image.open(path) as file:
                image = file.convert("RGB")
        except OSError as error:
            raise InputError(f"The picture {path} can't be read: {error}") from None
        image.thumbnail((self._size, self._size))
        least = max(max(image.size) // _MOST_ASPECT, 28)
        if min(image.size) < least:
            padded = (max(image.width, least), max(image.height, least))
            return ImageOps.pad(image, padded, color="white")
        return image
