"""Build tiny random models of the real architectures, to test the code with no download."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import transformers
from safetensors.torch import save_model
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from peerscope.core import atomic
from peerscope.core.digests import fingerprint
from peerscope.core.errors import InputError
from peerscope.models.neural.settings import ModelSettings
from peerscope.models.neural.weights import RANDOM_PREFIX, Weights

ARCHITECTURES = ("qwen3", "qwen2.5-vl", "gemma3", "dinov2", "bert", "roberta", "xlnet")
_VOCABULARY_SIZE = 2000
_SPECIAL = ("<pad>", "<unk>", "<bos>", "<eos>", "<boi>", "<image>", "<eoi>")
_PAD, _, _BOS, _EOS, _BOI, _IMAGE, _EOI = range(len(_SPECIAL))
_LAYERS = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
_PICTURE = {"image_size": 56, "patch_size": 14}


def random_weights(settings: ModelSettings, texts: Iterable[str], root: Path) -> Weights:
    """Save a random model in `root`, whose vocabulary is the prompt and common words of `texts`."""
    architecture = settings.model.removeprefix(RANDOM_PREFIX)
    if architecture not in ARCHITECTURES:
        raise InputError(f"There is no {settings.model}, only {', '.join(ARCHITECTURES)}.")
    prompt = settings.prompt
    words = _make_vocabulary([prompt.template, *prompt.accept, *prompt.reject], texts)
    key = fingerprint([architecture, settings.seed, words])
    folder = root / f"random-{key}"
    if not folder.exists():
        transformers.set_seed(settings.seed)
        with atomic.new_folder(folder) as scratch:
            model, *processors = _make_model(architecture, len(words))
            # The model's own `save_pretrained` would import DeepSpeed, which takes seconds.
            save_model(model, str(scratch / "model.safetensors"), {"format": "pt"})
            for part in (_make_tokenizer(words), model.config, *processors):
                part.save_pretrained(scratch)
    return Weights(folder, key)


def _make_vocabulary(needed: Sequence[str], texts: Iterable[str]) -> list[str]:
    split = pre_tokenizers.Whitespace().pre_tokenize_str
    first, rest = (
        Counter(word for text in group for word, _ in split(text.lower()))
        for group in (needed, texts)
    )
    return list(dict.fromkeys([*_SPECIAL, *first, *dict(rest.most_common(_VOCABULARY_SIZE))]))


def _make_tokenizer(words: Sequence[str]) -> Any:
    tokenizer = Tokenizer(
        models.WordLevel({word: index for index, word in enumerate(words)}, "<unk>")
    )
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    special_tokens = {f"{token.strip('<>')}_token": token for token in _SPECIAL}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special_tokens)


def _make_model(architecture: str, words: int) -> list[Any]:
    """Return the model, followed by its image processor if it has one."""
    t: Any = transformers
    text = _LAYERS | {
        "vocab_size": words,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "pad_token_id": _PAD,
        "bos_token_id": _BOS,
        "eos_token_id": _EOS,
    }
    vision = _LAYERS | _PICTURE | {"num_attention_heads": 4}
    if architecture == "qwen3":
        config = t.Qwen3Config(**text, head_dim=16, tie_word_embeddings=True)
        return [t.Qwen3ForCausalLM(config)]
    if architecture == "xlnet":
        sizes = {"d_model": 64, "d_inner": 128, "n_layer": 2, "n_head": 4, "d_head": 16}
        return [t.XLNetModel(t.XLNetConfig(vocab_size=words, pad_token_id=_PAD, **sizes))]
    if architecture in ("bert", "roberta"):
        del text["num_key_value_heads"]
        return [t.AutoModel.from_config(t.AutoConfig.for_model(architecture, **text))]
    if architecture == "dinov2":
        side = {"height": 56, "width": 56}
        return [t.Dinov2Model(t.Dinov2Config(**vision)), t.BitImageProcessorPil(crop_size=side)]
    if architecture == "gemma3":
        layers = ["sliding_attention", "full_attention"]
        config = t.Gemma3Config(
            text_config=text | {"head_dim": 16, "sliding_window": 32, "layer_types": layers},
            vision_config=vision | {"vision_use_head": False},
            mm_tokens_per_image=4,
            boi_token_index=_BOI,
            image_token_index=_IMAGE,
            eoi_token_index=_EOI,
        )
        model = t.Gemma3ForConditionalGeneration(config)
        # The projection starts at zero, which would leave the model blind.
        model.model.multi_modal_projector.mm_input_projection_weight.data.normal_(std=0.02)
        return [model, t.Gemma3ImageProcessorPil(size={"height": 56, "width": 56})]
    rope = {"rope_type": "default", "rope_theta": 10_000.0, "mrope_section": [2, 3, 3]}
    config = t.Qwen2_5_VLConfig(
        text_config=text | {"rope_parameters": rope},
        vision_config=_LAYERS
        | {"depth": 2, "num_heads": 4, "out_hidden_size": 64, "fullatt_block_indexes": [1]},
        vision_start_token_id=_BOI,
        image_token_id=_IMAGE,
        vision_end_token_id=_EOI,
    )
    return [t.Qwen2_5_VLForConditionalGeneration(config), t.Qwen2VLImageProcessorPil()]
