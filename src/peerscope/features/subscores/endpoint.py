"""A language model behind an OpenAI-compatible endpoint."""

import os
import threading
from collections.abc import Mapping
from typing import Any

import requests

from peerscope.core.errors import InputError, ServiceError
from peerscope.features.subscores.address import KEY
from peerscope.features.subscores.client import GOES_ON, Client, said
from peerscope.features.subscores.rubric import Question

MAX_TOKENS = "PEERSCOPE_LLM_MAX_TOKENS"
_DEFAULT_MAX_TOKENS = 2048
"""The scores take under 100 tokens, and the rest is room for a model that reasons first."""
_ASKINGS = 3
_REFUSALS = (400, 413, 422)
_MOST_CHARACTERS_A_TOKEN = 6
_FILLER_TOKENS = 32

Messages = list[dict[str, str]]


class Endpoint:
    workers = 4

    def __init__(self, model: str, address: str, stop: threading.Event) -> None:
        self.model, self.max_tokens = model, _max_tokens()
        self.url = address.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._client = Client(self.url, stop)
        self._limit_name, self._takes_temperature = "max_tokens", True

    @property
    def is_local(self) -> bool:
        return self._client.is_local

    def answer(self, question: Question, thread: Mapping[str, str]) -> dict[str, int]:
        """A ValueError if the model can't answer this one."""
        messages = [
            {"role": "system", "content": question.instructions()},
            {"role": "user", "content": question.material(thread)},
        ]
        for _ in range(_ASKINGS - 1):
            reply = self._reply(messages)
            try:
                return question.scores_in(reply)
            except ValueError as error:
                again = f"That can't be used: {error}. Answer with the JSON object alone."
                messages.append({"role": "assistant", "content": reply[-2000:]})
                messages.append({"role": "user", "content": again})
        return question.scores_in(self._reply(messages))

    def _reply(self, messages: Messages) -> str:
        response = self._complete(messages, self.max_tokens)
        if response.status_code in _REFUSALS:  # Too long, or filtered.
            hint = f" (a lower {MAX_TOKENS} may help)" * (self._limit_name in response.text)
            raise ValueError(f"the endpoint refused it{hint}: {said(response)}")
        if response.status_code != 200:
            hint = f" Is {KEY} set, and right?" * (response.status_code in (401, 403))
            raise ServiceError(f"{self.url} answered {said(response)}.{hint}")
        try:
            choice = response.json()["choices"][0]
            reply, reason = str(choice["message"].get("content")), choice.get("finish_reason")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ServiceError(
                f"{self.url} does not answer in OpenAI's form: {said(response)}"
            ) from None
        self._refuse_a_cut_prompt(messages, _prompt_tokens(response))
        if reason == "length":
            raise ValueError(
                f"the answer was cut off before its end. Set {MAX_TOKENS} above "
                f"{self.max_tokens}, or take a model that reasons less. If the server's context "
                "ran out first, raise that (OLLAMA_CONTEXT_LENGTH for Ollama)."
            )
        return reply

    def _complete(self, messages: Messages, max_tokens: int) -> requests.Response:
        """Asks again without a parameter that the server refuses, and remembers the refusal."""
        while True:
            body = {"model": self.model, "messages": messages, self._limit_name: max_tokens}
            body |= {"temperature": 0} if self._takes_temperature else {}
            response = self._client.post(body)
            refusal = response.text if response.status_code in _REFUSALS else ""
            if "max_tokens" in body and "max_completion_tokens" in refusal:
                self._limit_name = "max_completion_tokens"
            elif "temperature" in body and "temperature" in refusal:
                self._takes_temperature = False
            else:
                return response

    def _refuse_a_cut_prompt(self, messages: Messages, read: int | None) -> None:
        """Stops the labelling, since leaving out the long threads would bias the sample.

        The model's tokenizer is unknown, so a count can only raise a suspicion. Sending the prompt
        again with filler settles it: a server that cuts the prompt counts as many tokens as before.
        """
        characters = sum(len(message["content"]) for message in messages)
        if read is None or not _may_be_cut(characters, read):
            return
        instructions, material, *others = messages
        filled = material | {"content": "word " * _FILLER_TOKENS + material["content"]}
        again = _prompt_tokens(self._complete([instructions, filled, *others], max_tokens=16))
        if again is not None and abs(again - read) < _FILLER_TOKENS / 2:
            raise ServiceError(
                f"{self.url} read only {read:,} tokens of a prompt of {characters:,} characters, "
                "so its answer is not used. Give the server a longer context: for Ollama, start it "
                f"with OLLAMA_CONTEXT_LENGTH=32768. {GOES_ON}"
            )


def _max_tokens() -> int:
    given = os.environ.get(MAX_TOKENS, "").strip() or str(_DEFAULT_MAX_TOKENS)
    if not (given.isdecimal() and int(given)):
        raise InputError(f"{MAX_TOKENS} must be a whole number above 0, and is '{given}'.")
    return int(given)


def _may_be_cut(characters: int, tokens: int) -> bool:
    """Tells whether the count is low for the text, or round like a context or the half of one."""
    is_round = tokens > 900 and any((tokens + 4) % step <= 8 for step in (500, 512))
    return is_round or characters > _MOST_CHARACTERS_A_TOKEN * tokens


def _prompt_tokens(response: requests.Response) -> int | None:
    """Gives the tokens that the server read, or None where it reports none or a placeholder."""
    try:
        usage: dict[str, Any] = response.json()["usage"]
        read, details = int(usage["prompt_tokens"]), usage.get("prompt_tokens_details") or {}
        cached = int(details.get("cached_tokens") or 0) or sum(
            int(usage.get(f"cache_{use}_input_tokens") or 0) for use in ("read", "creation")
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    # Most servers include the cached tokens in `prompt_tokens`, and some count them apart.
    total = read + cached if cached > read else read
    return total if total > 1 else None
