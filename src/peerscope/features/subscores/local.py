"""A labeller that runs a Hugging Face language model on this machine."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from peerscope.core.errors import InputError, require_extra
from peerscope.features.subscores.rubric import MAX_CHARACTERS, Question

_ANSWER_TOKENS = 100


class LocalModel:
    """A `LocalModel` uses constrained decoding: the JSON is given, and it picks only the digits."""

    workers = 1
    is_local = True

    def __init__(self, name: str) -> None:
        require_extra("train", "transformers", "A local labeller")
        self._name = name

    def answer(self, question: Question, thread: Mapping[str, str]) -> dict[str, int]:
        import torch

        from peerscope.core.attention import without_cudnn_attention

        tokenizer, model, digits = self._loaded
        pending, cache, scores = self._prompt(question, thread), None, dict[str, int]()
        for name in question.subscores:
            opening = f'{", " if scores else "{"}"{name}": '
            pending += tokenizer.encode(opening, add_special_tokens=False)
            with torch.inference_mode(), without_cudnn_attention():
                output = model(
                    torch.tensor([pending], device=model.device),
                    cache=cache,
                    use_cache=True,
                    logits_to_keep=1,
                )
            chosen = int(output.logits[0, -1, digits].argmax())
            pending, cache, scores[name] = [digits[chosen]], output.cache, chosen + 1
        return scores

    def _prompt(self, question: Question, thread: Mapping[str, str]) -> list[int]:
        """Return the prompt's ids, with texts cut to fit and their special tokens broken up."""
        tokenizer, model, _ = self._loaded
        limit = getattr(model.config.get_text_config(), "max_position_embeddings", 4096)
        max_characters = MAX_CHARACTERS
        while max_characters > 100:
            material = question.material(thread, max_characters)
            for token in filter(lambda token: token.strip()[1:], tokenizer.get_added_vocab()):
                material = material.replace(token, f"{token[0]} {token[1:]}")
            text = f"{question.instructions()}\n\n{material}\n\n"
            if tokenizer.chat_template:
                roles = {"system": question.instructions(), "user": material}
                text = tokenizer.apply_chat_template(
                    [{"role": role, "content": content} for role, content in roles.items()],
                    tokenize=False,
                    add_generation_prompt=True,
                    enable_thinking=False,
                )
            ids: list[int] = tokenizer.encode(text, add_special_tokens=not tokenizer.chat_template)
            if len(ids) + _ANSWER_TOKENS <= limit:
                return ids
            max_characters = max_characters * 2 // 3
        raise InputError(f"The labeller {self._name} reads {limit} tokens, too few for the rubric.")

    @cached_property
    def _loaded(self) -> tuple[Any, Any, list[int]]:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer

        has_gpu = torch.cuda.is_available()
        try:
            tokenizer: Any = AutoTokenizer.from_pretrained(self._name)
            model: Any = AutoModelForCausalLM.from_pretrained(
                self._name, dtype="auto" if has_gpu else torch.float32, use_kernels=False
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"The labeller '{self._name}' is neither `proxies`, nor MODEL@URL, nor a language "
                f"model that can be loaded: {str(error).splitlines()[0][:200]}"
            ) from None
        digits = [tokenizer.encode(str(n), add_special_tokens=False)[-1] for n in range(1, 6)]
        if len(set(digits)) < 5:
            raise InputError(f"The labeller {self._name} has no token for each of the digits.")
        return tokenizer, model.to("cuda" if has_gpu else "cpu").eval(), digits
