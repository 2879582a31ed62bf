"""A language model behind an OpenAI-compatible endpoint."""

import ipaddress
import os
import time
from collections.abc import Mapping
from urllib.parse import urlsplit

import requests

from peerscope.core.errors import InputError, ServiceError
from peerscope.features.subscores.address import KEY
from peerscope.features.subscores.rubric import Question

_TRIES, _ASKINGS = 5, 3
_FIRST_PAUSE, _LONGEST_PAUSE, _TIMEOUT = 0.5, 60.0, 300.0


class Endpoint:
    workers = 4

    def __init__(self, model: str, address: str) -> None:
        self.model, self.host = model, urlsplit(address).hostname or ""
        self.url = address.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"

    @property
    def is_local(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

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

    def _reply(self, messages: list[dict[str, str]]) -> str:
        response = self._post({"model": self.model, "messages": messages, "temperature": 0})
        if response.status_code == 400 and "temperature" in response.text:
            response = self._post({"model": self.model, "messages": messages})
        if response.status_code in (400, 413, 422):  # Too long, or filtered.
            raise ValueError(f"the endpoint refused it: {self._said(response)}")
        if response.status_code != 200:
            hint = f" Is {KEY} set, and right?" * (response.status_code in (401, 403))
            raise ServiceError(f"{self.url} answered {self._said(response)}.{hint}")
        try:
            return str(response.json()["choices"][0]["message"]["content"])
        except (ValueError, LookupError, TypeError):
            raise ServiceError(
                f"{self.url} does not answer in OpenAI's form: {self._said(response)}"
            ) from None

    def _post(self, body: Mapping[str, object]) -> requests.Response:
        """A redirect is not followed: the texts go to the named address alone."""
        key = os.environ.get(KEY, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{KEY} holds a line break or another character that no key has.")

        def signed(request: requests.PreparedRequest) -> requests.PreparedRequest:
            """As `auth`, since a .netrc would replace a plain header."""
            request.headers.update({"Authorization": f"Bearer {key}"} if key else {})
            return request

        for attempt in range(_TRIES):
            pause = _FIRST_PAUSE * 2**attempt
            try:
                with requests.Session() as session:
                    session.trust_env = not self.is_local
                    response = session.post(
                        self.url, json=body, auth=signed, timeout=_TIMEOUT, allow_redirects=False
                    )
            except requests.RequestException as error:
                fault = type(error).__name__
            else:
                if response.status_code not in (408, 429) and response.status_code < 500:
                    return response
                fault, asked = self._said(response), response.headers.get("Retry-After", "")
                pause = min(float(asked), _LONGEST_PAUSE) if asked.isdecimal() else pause
            time.sleep(pause * (attempt + 1 < _TRIES))
        raise ServiceError(
            f"{self.url} failed {_TRIES} times ({fault}). The answers so far are kept, and the "
            "same command goes on from there."
        )

    def _said(self, response: requests.Response) -> str:
        key = os.environ.get(KEY, "").strip()
        text = response.text.replace(key, "***") if key else response.text
        return f"{response.status_code} {' '.join(text.split())[:200]}".strip()
