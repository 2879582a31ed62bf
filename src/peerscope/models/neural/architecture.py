"""Identify the architecture in a model's folder, and check the settings against it."""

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
ENCODERS = (*MODEL_FOR_MASKED_LM_MAPPING_NAMES, "xlnet")
_PLAIN_ATTENTION = ("llama", "qwen2", "qwen3")

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class Family(StrEnum):
    """A `Family` groups the architectures that take the same kinds of input."""

    LANGUAGE = "language"
    VISION_LANGUAGE = "vision-language"
    IMAGE = "image"
    ENCODER = "text encoder"

    @property
    def reads_images(self) -> bool:
        return self in (Family.VISION_LANGUAGE, Family.IMAGE)


class Architecture:
    """An `Architecture` holds a model's transformers config and family, without its weights."""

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
        classes = self.config.architectures or [MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(self.kind)]
        if self.kind in _VISION_LANGUAGE:
            self.family = Family.VISION_LANGUAGE
        elif self.kind == "dinov2":
            self.family = Family.IMAGE
        elif self.kind in ENCODERS and not getattr(self.config, "is_encoder_decoder", False):
            self.family = Family.ENCODER
        elif any(str(c).endswith(("CausalLM", "LMHeadModel")) for c in classes):
            self.family = Family.LANGUAGE
        else:
            raise InputError(
                f"{name} is of the architecture '{self.kind}'. A recipe takes a causal language "
                f"model, an encoder, dinov2, or one of {', '.join(_VISION_LANGUAGE)}."
            )

    @property
    def supports_packing(self) -> bool:
        """Return whether sequence packing works. It needs full causal attention in all layers."""
        layers = getattr(self.config, "layer_types", None) or ()
        return self.kind in _PLAIN_ATTENTION and set(layers) <= {"full_attention"}

    @property
    def auto_class(self) -> Any:
        if self.family == Family.VISION_LANGUAGE:
            return transformers.AutoModelForImageTextToText
        is_causal = self.family == Family.LANGUAGE
        return transformers.AutoModelForCausalLM if is_causal else transformers.AutoModel

    def meta_model(self) -> Any:
        """Return the model on the meta device, where its weights take no memory."""
        with torch.device("meta"):
            return self.auto_class.from_config(self.config)

    def check(self, settings: ModelSettings) -> None:
        """Raise `InputError` if the settings ask for something that this model can't do."""
        article = "an" if self.family == Family.IMAGE else "a"
        subject = f"{self._name} is {article} {self.family} model"
        if not self.family.reads_images and settings.images != "none":
            raise InputError(f"{subject}, and can't read images. Set images = none.")
        if self.family != Family.LANGUAGE and settings.pretrain.epochs:
            raise InputError(f"{subject}; it can't be pre-trained here. Set pretrain.epochs = 0.")
        if self.family == Family.ENCODER and settings.head == "verbalizer":
            raise InputError(f"{subject}. Set head = linear, or probe.")
        if self.family != Family.ENCODER and settings.head == "probe":
            raise InputError(
                f"{subject}, and only a text encoder takes a probe. Set head = linear."
            )
        if settings.frozen_layers >= (depth := self.config.get_text_config().num_hidden_layers):
            raise InputError(f"{self._name} has {depth} layers. Set frozen_layers below that.")
        if self.family == Family.IMAGE:
            if (settings.text, settings.head) != ("none", "linear"):
                raise InputError(f"{subject}. Set text = none and head = linear.")
            return
        context = getattr(self.config.get_text_config(), "max_position_embeddings", None)
        if self.family == Family.ENCODER and context and context % 8 == 2:
            context -= 2  # RoBERTa's positions start after that of padding.
        block = settings.pretrain.block if settings.pretrain.epochs else 0
        for key, tokens in (("max_tokens", settings.max_tokens), ("pretrain.block", block)):
            if context and 0 < context < tokens:
                raise InputError(f"{self._name} reads {context:,} tokens at most. Lower {key}.")
