"""Reading OpenReview's HTTP responses: the errors they signal, and the public part to store."""

import datetime as dt
from email.utils import parsedate_to_datetime
from typing import Any

import requests

from peerscope.corpus.notes import is_public
from peerscope.corpus.phases import milliseconds
from peerscope.corpus.record.entries import Payload


class CrawlStoppedError(Exception):
    """The crawl can't go on now. What it has stored is kept, and a rerun continues."""


class UnavailableError(CrawlStoppedError):
    """One request failed on every try."""


class RefusedError(CrawlStoppedError):
    """OpenReview refused one item, which is private, gone, or was requested wrongly."""


class TransientError(Exception):
    """A request failed in a way that is worth another try."""


class ChallengeError(Exception):
    """OpenReview treats the client as a guest, as it also does when the token has expired."""


class QuotaError(Exception):
    """The quota is used up. `seconds` is the time until it resets, if the server says so."""

    def __init__(self, seconds: float | None) -> None:
        self.seconds = seconds


def raise_for_error(response: requests.Response, **_: Any) -> None:
    """Raise the matching error for a bad response. This hook runs before openreview-py sees it."""
    status, content_type = response.status_code, response.headers.get("Content-Type", "")
    if response.is_redirect or (status == 200 and "html" not in content_type):
        return
    error = _error_body(response)
    name = str(error.get("name", ""))
    message = f"{status} {name} {str(error.get('message', ''))[:200]}".strip()
    if status == 429:
        raise QuotaError(_seconds_to_wait(response, error))
    if status >= 500 or status == 408:
        raise TransientError(message)
    is_web_page = "html" in content_type and status in (200, 403)
    if status == 401 or is_web_page or name.startswith(("Challenge", "TokenExpired")):
        raise ChallengeError("a web page in place of data" if status == 200 else message)
    raise RefusedError(message)


def served_at(response: requests.Response) -> int:
    """Return the reply's time in milliseconds by the server's clock, which also dates the notes."""
    return milliseconds(_http_date(response.headers.get("Date")) or dt.datetime.now(dt.UTC))


def _error_body(response: requests.Response) -> dict[str, Any]:
    try:
        body = response.json()
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _seconds_to_wait(response: requests.Response, error: dict[str, Any]) -> float | None:
    """Return the wait from `Retry-After`, else the body's `resetTime`, else `RateLimit-Reset`."""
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


def public_part(raw: Payload) -> Payload | None:
    """Return a note, reference or edit without its private fields, or None if it is private.

    Only what everyone may read is kept. A reviewer's or a chair's account is shown much more.
    """
    if not isinstance(raw.get("readers"), list) or not is_public(raw):
        return None
    # `tauthor` is who really wrote an anonymous note; `details` may hold the unblinded original.
    public = {key: value for key, value in raw.items() if key not in ("tauthor", "details")}
    if isinstance(note := raw.get("note"), dict):  # An edit. Its note may inherit the readers.
        public["note"] = public_part({"readers": raw["readers"], **note})
        if public["note"] is None:
            return None
    content = raw.get("content")
    public["content"] = {
        name: field
        for name, field in (content.items() if isinstance(content, dict) else ())
        if not isinstance(field, dict) or is_public(field)
    }
    return public
