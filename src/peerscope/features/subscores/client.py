"""Posting to a labeller's endpoint, with waits for its faults and its rate limit."""

import ipaddress
import os
import re
import threading
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import urlsplit

import requests

from peerscope.core import progress
from peerscope.core.errors import InputError, ServiceError
from peerscope.core.text import count
from peerscope.features.subscores.address import KEY

GOES_ON = "The answers so far are kept, and the same command goes on from there."
_TRIES = 5
"""A request is given up after this many faults. A 429 is no fault, and is bounded by time."""
_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_WAIT, _TIMEOUT = 0.5, 60.0, 600.0, 300.0
_PAUSE_WORTH_TELLING = 10.0


class Client:
    """Setting `stop` ends every wait with an InterruptedError."""

    def __init__(self, url: str, stop: threading.Event) -> None:
        self.url, self._stop = url, stop

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    def post(self, body: Mapping[str, object]) -> requests.Response:
        """Returns the first response that another try would not change."""
        faults, waited, backoff = 0, 0.0, _FIRST_PAUSE
        while True:
            try:
                response = self._send(body)
            except requests.RequestException as error:
                fault, asked, is_limited = type(error).__name__, None, False
            else:
                is_limited = response.status_code == 429
                if is_limited and "insufficient_quota" in response.text:
                    raise ServiceError(
                        f"The account at {self.url} has no credit left ({said(response)}). "
                        f"{GOES_ON}"
                    )
                if not (is_limited or response.status_code == 408 or response.status_code >= 500):
                    return response
                fault, asked = said(response), _retry_after(response)
            faults += not is_limited
            if faults == _TRIES:
                raise ServiceError(f"{self.url} failed {_TRIES} times ({fault}). {GOES_ON}")
            pause = max(asked, _FIRST_PAUSE) if asked else backoff
            if waited + pause > _LONGEST_WAIT:
                why = (
                    f"asks for a wait of {count(round(pause / 60), 'minute')}"
                    if pause > _LONGEST_WAIT / 2
                    else f"still turns requests away after {count(round(waited / 60), 'minute')}"
                )
                raise ServiceError(f"{self.url} {why} ({fault}). {GOES_ON}")
            if pause >= _PAUSE_WORTH_TELLING:
                progress.say(f"The endpoint is busy. The next try is in {pause:.0f} seconds.")
            if self._is_stopped_within(pause):
                raise InterruptedError("the wait for the endpoint was interrupted")
            waited, backoff = waited + pause, min(2 * backoff, _LONGEST_PAUSE)

    def _is_stopped_within(self, seconds: float) -> bool:
        return self._stop.wait(seconds)

    def _send(self, body: Mapping[str, object]) -> requests.Response:
        """A redirect is not followed: the texts go to the named address alone."""
        key = os.environ.get(KEY, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{KEY} holds a line break or another character that no key has.")

        def signed(request: requests.PreparedRequest) -> requests.PreparedRequest:
            """As `auth`, since a .netrc would replace a plain header."""
            request.headers.update({"Authorization": f"Bearer {key}"} if key else {})
            return request

        with requests.Session() as session:
            session.trust_env = not self.is_local
            return session.post(
                self.url, json=body, auth=signed, timeout=_TIMEOUT, allow_redirects=False
            )


def said(response: requests.Response) -> str:
    """Gives a response's status and opening for a message, without the key."""
    key = os.environ.get(KEY, "").strip()
    text = response.text.replace(key, "***") if key else response.text
    return f"{response.status_code} {' '.join(text.split())[:200]}".strip()


def _retry_after(response: requests.Response) -> float | None:
    """Reads `Retry-After` as seconds, or as a date by the server's clock."""
    asked = response.headers.get("Retry-After", "").strip()
    if re.fullmatch(r"\d{1,9}(\.\d+)?", asked):
        return float(asked)
    until, now = parsedate_tz(asked), parsedate_tz(response.headers.get("Date"))
    try:
        return (
            max(mktime_tz(until) - (mktime_tz(now) if now else time.time()), 0) if until else None
        )
    except (ValueError, OverflowError):
        return None
