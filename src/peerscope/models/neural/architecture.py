"""What kind of network a folder of weights holds."""

from enum import StrEnum
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
)

from peerscope.core.errors import InputError
from peerscope.models.neural.settings import ModelSettings

_VISION_LANGUAGE = ("gemma3", "idefics3", "qwen2_5_vl")
_ENCODERS = (*MODEL_FOR_MASKED_LM_MAPPING_NAMES, "xlnet")
_PLAIN_ATTENTION = ("llama", "qwen2", "qwen3")

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class Family(StrEnum):
    LANGUAGE = "language"
    VISION_LANGUAGE = "vision-language"
    IMAGE = "image"
    ENCODER = "text encoder"

    @property
    def sees(self) -> bool:
        return self in (Family.VISION_LANGUAGE, Family.IMAGE)


class Architecture:
    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self._name = folder, name
        try:
            self.config: Any = transformers.AutoConfig.from_pretrained(
                folder, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            reason = str(error).splitlines()[0]
            raise InputError(f"transformers can't read the model {name}: {reason}") from None
        self.kind: str = self.config.model_type
        if self.kind in _VISION_LANGUAGE:
            self.family = Family.VISION_LANGUAGE
        elif self.kind == "dinov2":
            self.family = Family.IMAGE
        elif self.kind in _ENCODERS and not getattr(self.config, "is_encoder_decoder", False):
            self.family = Family.ENCODER
        elif any(str(c).endswith(("CausalLM", "LMHeadModel")) for c in self._classes()):
            self.family = Family.LANGUAGE
        else:
            raise InputError(
                f"{name} is of the architecture '{self.kind}'. A recipe takes a causal language "
                f"model, an encoder, dinov2, or one of {', '.join(_VISION_LANGUAGE)}."
            )

    @property
    def packs(self) -> bool:
        """Whether texts can share a row: only plain causal attention carries anything along it."""
        layers = getattr(self.config, "layer_types", None) or ()
        return self.kind in _PLAIN_ATTENTION and set(layers) <= {"full_attention"}

    @property
    def loader(self) -> Any:
        return {
            Family.LANGUAGE: transformers.AutoModelForCausalLM,
            Family.VISION_LANGUAGE: transformers.AutoModelForImageTextToText,
            Family.IMAGE: transformers.AutoModel,
            Family.ENCODER: transformers.AutoModel,
        }[self.family]

    def skeleton(self) -> Any:
        """The network without its weights."""
        with torch.device("meta"):
            return self.loader.from_config(self.config)

    def check(self, settings: ModelSettings) -> None:
        named = f"{self._name} is a{'n' * (self.family == Family.IMAGE)} {self.family} model"
        if not self.family.sees and settings.images != "none":
            raise InputError(f"{named}, and can't read images. Set images = none.")
        if self.family != Family.LANGUAGE and settings.pretrain.epochs:
            raise InputError(f"{named}; it can't be pre-trained here. Set pretrain.epochs = 0.")
        if self.family == Family.ENCODER and settings.head != "linear":
            raise InputError(f"{named}. Set head = linear.")
        if self.family == Family.IMAGE:
            if (settings.text, settings.head) != ("none", "linear"):
                raise InputError(f"{named}. Set text = none and head = linear.")
            return
        context = getattr(self.config.get_text_config(), "max_position_embeddings", None)
        if self.family == Family.ENCODER and context and context % 8 == 2:
            context -= 2  # RoBERTa's positions start after that of padding.
        asked = {
            "max_tokens": settings.max_tokens,
            "pretrain.block": settings.pretrain.block * bool(settings.pretrain.epochs),
        }
        for key, tokens in asked.items():
            if context and 0 < context < tokens:
                raise InputError(f"{self._name} reads {context:,} tokens at most. Lower {key}.")

    def _classes(self) -> list[str | None]:
        return self.config.architectures or [MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(self.kind)]
