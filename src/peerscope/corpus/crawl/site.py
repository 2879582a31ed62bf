"""Finding a venue on OpenReview: its API version, its invitations and its field names."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from peerscope.core.errors import InputError
from peerscope.core.venue_facts import Form
from peerscope.corpus.crawl.connection import Connection, Params
from peerscope.corpus.crawl.replies import RefusedError
from peerscope.corpus.notes import public_content
from peerscope.corpus.venues import venue_name

# In this order, a paper that is withdrawn during the crawl still appears in a later list.
_V1_CLOSED = ("Withdrawn_Submission", "Desk_Rejected_Submission")
# These are API v1's submission invitations for double-blind, pre-2018 and single-blind venues.
_V1_LISTS = (("Blind_Submission", *_V1_CLOSED), ("submission",), ("Submission", *_V1_CLOSED))


class NotPublicError(InputError):
    """OpenReview shows no submissions for the venue."""


@dataclass(frozen=True)
class Site:
    """A `Site` says where and how a venue's submissions are listed on OpenReview."""

    venue: str
    group: str
    api: int
    form: Form
    counts: dict[str, int]
    """The number of submissions under each invitation at `found_at`, used only for estimates."""
    found_at: int


def find_site(connection: Connection, group: str) -> Site:
    """Look up the venue with this group id. Raise `NotPublicError` if it shows no submissions."""
    group_info: dict[str, Any] = {}
    with suppress(RefusedError):
        group_info = next(iter(connection.items(2, "/groups", {"id": group})[0]), {})
    if group_info.get("domain"):
        content = public_content({"content": group_info.get("content") or {}})
        api, form = 2, Form.from_group(content)
        layouts = [[content.get("submission_id") or f"{group}/-/Submission"]]
    else:
        api, form = 1, Form()
        layouts = [[f"{group}/-/{name}" for name in names] for names in _V1_LISTS]
    for main, *closed in layouts:
        count, found_at = _count(connection, api, main)
        if count:
            counts = {main: count} | {name: _count(connection, api, name)[0] for name in closed}
            return Site(venue_name(group), group, api, form, counts, found_at)
    raise no_submissions_error(group, api)


def _count(connection: Connection, api: int, invitation: str) -> tuple[int, int]:
    """Return the number of notes under an invitation, and when it was served."""
    params: Params = {"invitation": invitation, "limit": 1}
    count_param = {"count": "true"} if api == 2 else {}
    notes, count, served_at = connection.items(api, "/notes", {**params, **count_param})
    return count or len(notes), served_at


def no_submissions_error(group: str, api: int) -> NotPublicError:
    return NotPublicError(
        f"OpenReview shows no public submissions for {group} on API v{api}. It answers the same "
        "to a misspelt venue, a wrong host, and a venue whose papers are not public yet."
    )
