"""A Hugging Face language model on this machine."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from peerscope.core.errors import InputError, require_extra
from peerscope.features.subscores.rubric import LONGEST, Question

_ROOM_TO_ANSWER = 100


class LocalModel:
    """It is led through the answer's JSON and chooses only the digits, so every reply is valid."""

    workers = 1
    is_local = True

    def __init__(self, name: str) -> None:
        require_extra("train", "transformers", "A local labeller")
        self._name = name

    def answer(self, question: Question, thread: Mapping[str, str]) -> dict[str, int]:
        import torch

        tokenizer, model, digits = self._loaded
        pending, past, scores = self._prompt(question, thread), None, dict[str, int]()
        for name in question.subscores:
            opening = f'{", " if scores else "{"}"{name}": '
            pending += tokenizer.encode(opening, add_special_tokens=False)
            with torch.inference_mode():
                said = model(
                    torch.tensor([pending], device=model.device),
                    past_key_values=past,
                    use_cache=True,
                    logits_to_keep=1,
                )
            chosen = int(said.logits[0, -1, digits].argmax())
            pending, past, scores[name] = [digits[chosen]], said.past_key_values, chosen + 1
        return scores

    def _prompt(self, question: Question, thread: Mapping[str, str]) -> list[int]:
        """The texts are cut until it fits. The model's control tokens in them are disarmed."""
        tokenizer, model, _ = self._loaded
        room = getattr(model.config.get_text_config(), "max_position_embeddings", 4096)
        longest = LONGEST
        while longest > 100:
            material = question.material(thread, longest)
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
            if len(ids) + _ROOM_TO_ANSWER <= room:
                return ids
            longest = longest * 2 // 3
        raise InputError(f"The labeller {self._name} reads {room} tokens, too few for the rubric.")

    @cached_property
    def _loaded(self) -> tuple[Any, Any, list[int]]:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer

        has_gpu = torch.cuda.is_available()
        try:
            tokenizer: Any = AutoTokenizer.from_pretrained(self._name)
            model: Any = AutoModelForCausalLM.from_pretrained(
                self._name, dtype="auto" if has_gpu else torch.float32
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
