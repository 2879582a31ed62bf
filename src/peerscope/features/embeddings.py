"""Sentence embeddings from a small public encoder. It runs on ONNX Runtime, and needs no torch."""

import os
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peerscope.core.cache import StageCache
from peerscope.core.environment import HUB_FOLDER, switch_off_telemetry
from peerscope.core.errors import ServiceError, require_extra
from peerscope.core.workspace import Workspace

MODEL, DIMENSIONS = "Xenova/all-MiniLM-L6-v2", 384
VERSION = 1
_MODULES = ("onnxruntime", "tokenizers", "huggingface_hub")
_PASSAGE_TOKENS = 256
_PASSAGES = 2
"""Only a text's first passages are embedded: title, abstract and the start of the introduction."""


def can_embed() -> bool:
    return all(map(find_spec, _MODULES))


class Embedder:
    """An `Embedder` turns texts into vectors. With `quick`, the encoder has 8-bit weights.

    The encoder's files are kept in the workspace, unless HF_HOME names a place for them.
    """

    def __init__(self, workspace: Workspace, *, quick: bool = False) -> None:
        for module in _MODULES:
            require_extra("embeddings", module, "This model")
        self._workspace, self._variant = workspace, "_quantized" if quick else ""

    def embed(self, texts: Sequence[str]) -> list[NDArray[np.float64]]:
        """Return each text's vector, from the cache where possible."""
        cache = StageCache(self._workspace, f"embeddings{self._variant}", VERSION)
        return list(map(np.array, cache.map_texts(texts, self.vector, "Embedding texts", 50)))

    def vector(self, text: str) -> list[float]:
        """Return one text's mean-pooled embedding at unit length, without using the cache."""
        tokenizer, session = self._encoder
        first = tokenizer.encode(text[: 12 * _PASSAGE_TOKENS * _PASSAGES])
        total = np.zeros(1)
        for passage in [first, *first.overflowing][:_PASSAGES]:
            ids = np.array([passage.ids], np.int64)
            inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            total = total + session.run(None, inputs)[0][0].sum(axis=0)
        return [round(float(value), 5) for value in total / np.linalg.norm(total)]

    @cached_property
    def _encoder(self) -> tuple[Any, Any]:
        switch_off_telemetry()
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer

        shared = {"HF_HOME", "HF_HUB_CACHE"} & set(os.environ)
        folder = None if shared else self._workspace.cache / HUB_FOLDER
        try:
            tokenizer_file, model_file = (
                hf_hub_download(MODEL, name, cache_dir=folder)
                for name in ("tokenizer.json", f"onnx/model{self._variant}.onnx")
            )
        except Exception as error:  # The hub's client has no common base class for its errors.
            raise ServiceError(
                f"The encoder {MODEL} can't be fetched from Hugging Face ({error!r:.150}). Fetch "
                "it on another machine and point HF_HOME at the copy, or use --model auto."
            ) from None
        tokenizer = Tokenizer.from_file(tokenizer_file)
        tokenizer.no_padding()
        tokenizer.enable_truncation(_PASSAGE_TOKENS)
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return tokenizer, onnxruntime.InferenceSession(
            model_file, options, ["CPUExecutionProvider"]
        )
