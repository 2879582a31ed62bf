"""Where a venue lives on OpenReview: its API, its invitations and its names."""

from dataclasses import dataclass
from typing import Any

from peerscope.core.errors import InputError
from peerscope.core.venue_facts import Form
from peerscope.corpus.crawl.connection import Connection
from peerscope.corpus.crawl.replies import RefusedError
from peerscope.corpus.notes import public_content
from peerscope.corpus.venues import venue_name

# In this order, a paper that is withdrawn during the sweep turns up in a later list.
_V1_LISTS = ("Blind_Submission", "Withdrawn_Submission", "Desk_Rejected_Submission")


class NotPublicError(InputError):
    """OpenReview shows no submissions for the venue."""


@dataclass(frozen=True)
class Site:
    venue: str
    group: str
    api: int
    form: Form
    counts: dict[str, int]
    """The submissions under each invitation, as of `found_at`. It only feeds estimates."""
    found_at: int


def find_site(connection: Connection, group: str) -> Site:
    described = _group(connection, 2, group) or {}
    if described.get("domain"):
        content = public_content({"content": described.get("content") or {}})
        api, form = 2, Form.of_group(content)
        invitations = [content.get("submission_id") or f"{group}/-/Submission"]
    else:
        names = ["submission"] if group.endswith("/conference") else _V1_LISTS
        api, form, invitations = 1, Form(), [f"{group}/-/{name}" for name in names]
    counts, found_at = {}, 0
    for invitation in invitations:
        params = {"invitation": invitation, "limit": 1} | ({"count": "true"} if api == 2 else {})
        notes, count, found_at = connection.items(api, "/notes", params)
        counts[invitation] = count or len(notes)
    if not any(counts.values()):
        raise no_submissions(group, api)
    return Site(venue_name(group), group, api, form, counts, found_at)


def no_submissions(group: str, api: int) -> NotPublicError:
    return NotPublicError(
        f"OpenReview shows no public submissions for {group} on API v{api}. It answers the same "
        "to a misspelt venue, a wrong host, and a venue whose papers are not public yet."
    )


def _group(connection: Connection, api: int, group: str) -> dict[str, Any] | None:
    try:
        return next(iter(connection.items(api, "/groups", {"id": group})[0]), None)
    except RefusedError:
        return None
