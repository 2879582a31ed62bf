"""Requests to OpenReview through openreview-py, with login, timeouts, retries and quota waits."""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, TypeVar

import openreview
import requests
import urllib3
from requests.adapters import HTTPAdapter

from peerscope.core import progress
from peerscope.core.errors import InputError
from peerscope.core.settings import CrawlSettings
from peerscope.corpus.crawl import replies
from peerscope.corpus.crawl.config import Credentials
from peerscope.corpus.crawl.replies import CrawlStoppedError, RefusedError
from peerscope.readers.json_values import loads

T = TypeVar("T")
Params = Mapping[str, str | int]

_WEEK = 7 * 24 * 3600
_MAX_QUOTA_WAITS = 10
_MIN_BYTES_PER_SECOND = 10_000
_MFA_MESSAGE = (
    "This account has a second factor, which can't be entered here. Log in once in a terminal "
    "as docs/crawling.md shows, and set OPENREVIEW_TOKEN to the token. It lasts a week."
)


class Connection:
    """A `Connection` reads raw replies, because openreview-py's `Note` class drops `tmdate`."""

    def __init__(self, credentials: Credentials, settings: CrawlSettings) -> None:
        self.requests: Counter[str] = Counter()
        """The number of attempts for each path, not counting logins."""
        self.downloads_left: str | None = None
        """What is left of the quota after the last download, if the server said so."""
        self._credentials = credentials
        self._settings = settings
        self._clients = _make_clients(credentials, settings.timeout_seconds)
        self._token = ""
        self._challenge_error: CrawlStoppedError | None = None

    def items(self, api: int, path: str, params: Params) -> tuple[list[Any], int | None, int]:
        """Return the items listed at a path like `/notes`, their total, and the server's time."""

        def read(response: requests.Response) -> tuple[list[Any], int | None, int]:
            try:
                reply = loads(b"".join(self._iter_body(response)))
                listed = [dict(item) for item in reply[path.rpartition("/")[2]]]
            except (ValueError, KeyError, TypeError):
                raise replies.TransientError("a reply that is not the list asked for") from None
            return listed, reply.get("count"), replies.served_at(response)

        return self._get(api, path, params, read)

    def download(
        self, api: int, path: str, params: Params, to: Path, on_start: Callable[[int], None]
    ) -> None:
        """Stream a file to the path `to`. `on_start` gets the time at which it was served."""

        def save(response: requests.Response) -> None:
            on_start(replies.served_at(response))
            self.downloads_left = response.headers.get("RateLimit-Remaining")
            with to.open("wb", buffering=0) as file:
                for chunk in self._iter_body(response):
                    file.write(chunk)

        self._get(api, path, params, save)

    def _get(
        self, api: int, path: str, params: Params, read: Callable[[requests.Response], T]
    ) -> T:
        """Send a GET request and `read` the response. If treated as a guest, log in again once."""
        if self._challenge_error:
            raise self._challenge_error
        if api not in self._clients:
            raise InputError("This venue is on API v1. Set OPENREVIEW_API_BASEURL to its host.")
        client = self._clients[api]

        def attempt() -> T:
            self.requests[path] += 1
            url, headers = client.baseurl + path, client.headers
            with client.session.get(url, params=params, headers=headers, stream=True) as response:
                return read(response)

        if not self._token:
            self._set_token(self._credentials.token or self._log_in())
        try:
            return self._with_retries(attempt)
        except replies.ChallengeError as error:
            if not self._credentials.can_log_in:
                raise InputError(
                    f"OpenReview refused OPENREVIEW_TOKEN ({self._redact(error)}). A token lasts a "
                    "week at most: make a new one, or set OPENREVIEW_USERNAME and "
                    "OPENREVIEW_PASSWORD so that peerscope can."
                ) from None
        progress.say("OpenReview no longer takes our token. Logging in again.")
        self._set_token(self._log_in())
        try:
            return self._with_retries(attempt)
        except replies.ChallengeError as error:
            self._challenge_error = CrawlStoppedError(
                f"OpenReview answers with a challenge even after a new login "
                f"({self._redact(error)}). peerscope doesn't try to get round that. Check the "
                "account in a browser, or ask OpenReview."
            )
            raise self._challenge_error from None

    def _log_in(self) -> str:
        """Log in at API v2 and return the token, which is valid for both APIs."""
        client, account = self._clients[2], self._credentials
        client.headers.pop("Authorization", None)
        try:
            with redirect_stdout(sys.stderr):  # At a terminal, it may ask for a second factor.
                self._with_retries(
                    lambda: client.login_user(account.username, account.password, expiresIn=_WEEK)
                )
        except openreview.MfaRequiredException:
            raise InputError(_MFA_MESSAGE) from None
        except (KeyError, TypeError, AttributeError):
            raise CrawlStoppedError("OpenReview's answer to the login has no token.") from None
        except (RefusedError, replies.ChallengeError, openreview.OpenReviewException) as error:
            raise InputError(
                f"OpenReview refused the login ({self._redact(error)}). Check OPENREVIEW_USERNAME "
                "and OPENREVIEW_PASSWORD."
            ) from None
        return str(client.token)

    def _set_token(self, token: str) -> None:
        self._token = token
        for client in self._clients.values():
            client.headers["Authorization"] = f"Bearer {token}"

    def _with_retries(self, attempt: Callable[[], T]) -> T:
        settings, failures = self._settings, 0
        for waits in range(_MAX_QUOTA_WAITS + settings.retries + 1):
            try:
                return attempt()
            except replies.QuotaError as quota:
                self._wait_for_quota(quota.seconds or 30 * settings.backoff_seconds * 2**waits)
            except RefusedError as error:
                raise RefusedError(self._redact(error)) from None
            except (replies.TransientError, requests.RequestException) as error:
                has_message = isinstance(error, replies.TransientError)
                cause = self._redact(error) if has_message else type(error).__name__
                if failures == settings.retries:
                    raise replies.UnavailableError(
                        f"OpenReview failed {failures + 1} times in a row ({cause})."
                    ) from None
                pause, failures = settings.backoff_seconds * 2**failures, failures + 1
                progress.say(f"A request failed ({cause}). Trying again in {pause:g} s.")
                time.sleep(pause)
        raise CrawlStoppedError("OpenReview's quota doesn't free up, however long we wait.")

    def _wait_for_quota(self, seconds: float) -> None:
        if seconds > 60 * self._settings.max_wait_minutes:
            raise CrawlStoppedError(
                f"OpenReview's quota is used up for {_format_duration(seconds)}, which is longer "
                "than max_wait_minutes allows."
            )
        until = time.monotonic() + max(seconds, self._settings.backoff_seconds)
        while (left := until - time.monotonic()) > 0:
            progress.say(f"OpenReview's quota is used up. Waiting: {_format_duration(left)} left.")
            time.sleep(min(left, 300))

    def _iter_body(self, response: requests.Response) -> Iterator[bytes]:
        """Yield the response body. Fail if it arrives too slowly, which the timeout misses."""
        deadline = time.monotonic() + self._settings.timeout_seconds
        while chunk := _read_chunk(response):
            deadline += len(chunk) / _MIN_BYTES_PER_SECOND
            if time.monotonic() > deadline:
                raise replies.TransientError("a reply that comes too slowly")
            yield chunk

    def _redact(self, error: Exception) -> str:
        """Return the error's text without secrets, since a server may quote what it was sent."""
        text, account = str(error), self._credentials
        for secret in filter(None, (account.password, account.token, self._token)):
            text = text.replace(secret, "(hidden)")
        return text


def _read_chunk(response: requests.Response) -> bytes:
    try:
        return bytes(response.raw.read1(1 << 20, decode_content=True))
    except urllib3.exceptions.HTTPError as error:
        raise replies.TransientError(f"a reply cut short: {type(error).__name__}") from None


def _format_duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


class _TimeoutAdapter(HTTPAdapter):
    """An adapter with a timeout and no retries.

    openreview-py sets no timeout, and its retries print to stdout and may sleep for hours.
    """

    def __init__(self, timeout: float) -> None:
        super().__init__(max_retries=0)
        self._timeout = timeout

    def send(
        self, request: requests.PreparedRequest, *args: Any, **kwargs: Any
    ) -> requests.Response:
        return super().send(request, *args, **{**kwargs, "timeout": self._timeout})


def _make_clients(credentials: Credentials, timeout: float) -> dict[int, Any]:
    """Return an openreview-py client for each API version that has a host. No request is sent."""
    # If these variables are set, the constructors log in at once, v1's perhaps at localhost:3001.
    names = ("OPENREVIEW_USERNAME", "OPENREVIEW_PASSWORD")
    hidden = {name: os.environ.pop(name) for name in names if name in os.environ}
    try:
        clients = {
            api: client_class(baseurl=credentials.hosts[api])
            for api, client_class in ((1, openreview.Client), (2, openreview.api.OpenReviewClient))
            if credentials.hosts[api]
        }
    except openreview.OpenReviewException as error:
        raise InputError(f"The two OpenReview hosts seem to be swapped: {error}") from None
    finally:
        os.environ.update(hidden)
    for client in clients.values():
        client.session.adapters.clear()
        for scheme in ("https://", "http://"):
            client.session.mount(scheme, _TimeoutAdapter(timeout))
        client.session.hooks["response"].append(replies.raise_for_error)
        client.session.auth = lambda request: request  # Or ~/.netrc would replace the token.
    return clients
