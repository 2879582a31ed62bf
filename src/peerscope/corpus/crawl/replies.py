"""What a reply from OpenReview means for the crawl."""

import datetime as dt
from email.utils import parsedate_to_datetime
from typing import Any

import requests

from peerscope.corpus.phases import milliseconds


class CrawlStoppedError(Exception):
    """The crawl can't go on now. What it has stored is kept, and a rerun continues."""


class UnavailableError(CrawlStoppedError):
    """One request failed on every try."""


class RefusedError(CrawlStoppedError):
    """OpenReview won't give this one thing: it is private, gone, or was asked for wrongly."""


class TransientError(Exception):
    """Worth another try."""


class ChallengeError(Exception):
    """OpenReview treats us as a guest. An expired token looks the same."""


class QuotaError(Exception):
    def __init__(self, seconds: float | None) -> None:
        self.seconds = seconds


def judge(response: requests.Response, **_: Any) -> None:
    """A response hook: raises for any reply but a good one, before the client sees it."""
    status, kind = response.status_code, response.headers.get("Content-Type", "")
    if response.is_redirect or (status == 200 and "html" not in kind):
        return
    error = _error_body(response)
    name = str(error.get("name", ""))
    said = f"{status} {name} {str(error.get('message', ''))[:200]}".strip()
    if status == 429:
        raise QuotaError(_seconds_to_wait(response, error))
    if status >= 500 or status == 408:
        raise TransientError(said)
    is_page = "html" in kind and status in (200, 403)
    if status == 401 or is_page or name.startswith(("Challenge", "TokenExpired")):
        raise ChallengeError("a web page in place of data" if status == 200 else said)
    raise RefusedError(said)


def served_at(response: requests.Response) -> int:
    """By the server's clock, which is the one that dates its notes."""
    return milliseconds(_http_date(response.headers.get("Date")) or dt.datetime.now(dt.UTC))


def _error_body(response: requests.Response) -> dict[str, Any]:
    try:
        body = response.json()
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _seconds_to_wait(response: requests.Response, error: dict[str, Any]) -> float | None:
    """`Retry-After` if it is there, then the body's `resetTime`, then the quota's header."""
    retry_after, reset = (response.headers.get(h, "") for h in ("Retry-After", "RateLimit-Reset"))
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        until = _http_date(retry_after) or dt.datetime.fromisoformat(error["details"]["resetTime"])
    except (KeyError, TypeError, ValueError):
        return float(reset) if reset.isdecimal() else None
    return (milliseconds(until) - served_at(response)) / 1000


def _http_date(text: str | None) -> dt.datetime | None:
    try:
        moment = parsedate_to_datetime(text or "")
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=dt.UTC)
