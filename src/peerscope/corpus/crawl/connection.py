"""Requests to OpenReview: logged in, timed, retried, and patient with quotas."""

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

from peerscope.core import progress
from peerscope.core.errors import InputError
from peerscope.core.settings import CrawlSettings
from peerscope.corpus.crawl import replies
from peerscope.corpus.crawl.clients import make_clients
from peerscope.corpus.crawl.credentials import Credentials
from peerscope.readers.json_values import loads

T = TypeVar("T")
Params = Mapping[str, str | int]

_A_WEEK = 7 * 24 * 3600
_WAITS_FOR_ONE_REQUEST = 10
_SLOWEST_BYTES_A_SECOND = 10_000
_SECOND_FACTOR = (
    "This account has a second factor, which can't be entered here. Log in once in a terminal "
    "as docs/crawling.md shows, and set OPENREVIEW_TOKEN to the token. It lasts a week."
)


class Connection:
    """Replies are taken raw from the clients' sessions: their own `Note` drops `tmdate`."""

    def __init__(self, credentials: Credentials, settings: CrawlSettings) -> None:
        self.requests: Counter[str] = Counter()
        """Tries by path, logins aside."""
        self._credentials = credentials
        self._settings = settings
        self._clients = make_clients(credentials, settings.timeout_seconds)
        self._token = ""
        self._challenged: replies.CrawlStoppedError | None = None

    def items(self, api: int, path: str, params: Params) -> tuple[list[Any], int | None, int]:
        """The list that `/notes` or `/groups` answers with, its count, and when it was sent."""

        def read(response: requests.Response) -> tuple[list[Any], int | None, int]:
            try:
                reply = loads(b"".join(self._chunks(response)))
                listed = [dict(item) for item in reply[path.rpartition("/")[2]]]
            except (ValueError, KeyError, TypeError):
                raise replies.TransientError("a reply that is not the list asked for") from None
            return listed, reply.get("count"), replies.served_at(response)

        return self._get(api, path, params, read)

    def download(
        self, api: int, path: str, params: Params, to: Path, on_start: Callable[[int], None]
    ) -> None:
        """Stream a file to disk. `on_start` gets the time at which it was served."""

        def save(response: requests.Response) -> None:
            on_start(replies.served_at(response))
            with to.open("wb", buffering=0) as file:
                for chunk in self._chunks(response):
                    file.write(chunk)

        self._get(api, path, params, save)

    def _get(
        self, api: int, path: str, params: Params, read: Callable[[requests.Response], T]
    ) -> T:
        if self._challenged:
            raise self._challenged
        if api not in self._clients:
            raise InputError("This venue is on API v1. Set OPENREVIEW_API_BASEURL to its host.")
        client = self._clients[api]

        def attempt() -> T:
            self.requests[path] += 1
            url, headers = client.baseurl + path, client.headers
            with client.session.get(url, params=params, headers=headers, stream=True) as response:
                return read(response)

        if not self._token:
            self._use(self._credentials.token or self._log_in())
        try:
            return self._persevere(attempt)
        except replies.ChallengeError as error:
            if not self._credentials.can_log_in:
                raise InputError(
                    f"OpenReview refused OPENREVIEW_TOKEN ({self._scrub(error)}). A token lasts a "
                    "week at most: make a new one, or set OPENREVIEW_USERNAME and "
                    "OPENREVIEW_PASSWORD so that peerscope can."
                ) from None
        progress.say("OpenReview no longer takes our token. Logging in again.")
        self._use(self._log_in())
        try:
            return self._persevere(attempt)
        except replies.ChallengeError as error:
            self._challenged = replies.CrawlStoppedError(
                f"OpenReview answers with a challenge even after a new login "
                f"({self._scrub(error)}). peerscope doesn't try to get round that. Check the "
                "account in a browser, or ask OpenReview."
            )
            raise self._challenged from None

    def _log_in(self) -> str:
        """Always at v2, whose token serves both."""
        client, account = self._clients[2], self._credentials
        client.headers.pop("Authorization", None)
        try:
            with redirect_stdout(sys.stderr):  # At a terminal, it may ask for a second factor.
                self._persevere(
                    lambda: client.login_user(account.username, account.password, expiresIn=_A_WEEK)
                )
        except openreview.MfaRequiredException:
            raise InputError(_SECOND_FACTOR) from None
        except (KeyError, TypeError, AttributeError):
            raise replies.CrawlStoppedError(
                "OpenReview's answer to the login has no token."
            ) from None
        except (
            replies.RefusedError,
            replies.ChallengeError,
            openreview.OpenReviewException,
        ) as error:
            raise InputError(
                f"OpenReview refused the login ({self._scrub(error)}). Check OPENREVIEW_USERNAME "
                "and OPENREVIEW_PASSWORD."
            ) from None
        return str(client.token)

    def _use(self, token: str) -> None:
        self._token = token
        for client in self._clients.values():
            client.headers["Authorization"] = f"Bearer {token}"

    def _persevere(self, attempt: Callable[[], T]) -> T:
        settings, failures = self._settings, 0
        for waits in range(_WAITS_FOR_ONE_REQUEST + settings.retries + 1):
            try:
                return attempt()
            except replies.QuotaError as quota:
                self._wait(quota.seconds or 30 * settings.backoff_seconds * 2**waits)
            except replies.RefusedError as error:
                raise replies.RefusedError(self._scrub(error)) from None
            except (replies.TransientError, requests.RequestException) as error:
                is_ours = isinstance(error, replies.TransientError)
                cause = self._scrub(error) if is_ours else type(error).__name__
                if failures == settings.retries:
                    raise replies.UnavailableError(
                        f"OpenReview failed {failures + 1} times in a row ({cause})."
                    ) from None
                pause, failures = settings.backoff_seconds * 2**failures, failures + 1
                progress.say(f"A request failed ({cause}). Trying again in {pause:g} s.")
                time.sleep(pause)
        raise replies.CrawlStoppedError("OpenReview's quota doesn't free up, however long we wait.")

    def _wait(self, seconds: float) -> None:
        if seconds > 60 * self._settings.max_wait_minutes:
            raise replies.CrawlStoppedError(
                f"OpenReview's quota is used up for {_duration(seconds)}, which is longer than "
                "max_wait_minutes allows."
            )
        until = time.monotonic() + max(seconds, self._settings.backoff_seconds)
        while (left := until - time.monotonic()) > 0:
            progress.say(f"OpenReview's quota is used up. Waiting: {_duration(left)} left.")
            time.sleep(min(left, 300))

    def _chunks(self, response: requests.Response) -> Iterator[bytes]:
        """The timeout is for silence; this also ends a reply that only trickles."""
        deadline = time.monotonic() + self._settings.timeout_seconds
        while chunk := _read_some(response):
            deadline += len(chunk) / _SLOWEST_BYTES_A_SECOND
            if time.monotonic() > deadline:
                raise replies.TransientError("a reply that comes too slowly")
            yield chunk

    def _scrub(self, error: Exception) -> str:
        """A server's message may quote what it was sent."""
        text, account = str(error), self._credentials
        for secret in filter(None, (account.password, account.token, self._token)):
            text = text.replace(secret, "(hidden)")
        return text


def _read_some(response: requests.Response) -> bytes:
    try:
        return bytes(response.raw.read1(1 << 20, decode_content=True))
    except urllib3.exceptions.HTTPError as error:
        raise replies.TransientError(f"a reply cut short: {type(error).__name__}") from None


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
