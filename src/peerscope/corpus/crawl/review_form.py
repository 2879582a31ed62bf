"""Reading a venue's review form (fields and scale), so that no rating is read on a wrong scale."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from peerscope.core import progress
from peerscope.core.cache import StageCache
from peerscope.core.venue_facts import Form, VenueYear
from peerscope.corpus.crawl.replies import RefusedError, UnavailableError
from peerscope.corpus.crawl.session import SOURCE, Session
from peerscope.corpus.crawl.site import Site
from peerscope.corpus.crawl.survey import Survey
from peerscope.corpus.notes import is_public, whole_number
from peerscope.corpus.record.entries import Kind, Payload, Sighting
from peerscope.corpus.review_fields import REVIEW_SCORES, is_formality

_V1_CHOICES = ("value-dropdown", "value-radio", "values-dropdown", "values-checkbox")
_NUMBERED = re.compile(r"\s*(-?\d+(?:\.\d+)?)[\s:=.)\-\u2013]*(.*)", re.DOTALL)
_DIGIT_RANGE = re.compile(r"\^?\[(\d)-(\d)\]\$?")
_ANY_CHARACTER = re.compile(r"(?<!\\)\.|\\S|\[\^")
# The first match counts: "below the acceptance threshold" is against, and "above the acceptance
# threshold, but would not mind if it is rejected" is in favour.
_VERDICT = re.compile(r"(?P<against>reject|below|not good|(?:not |un)accept)|accept|above", re.I)
_MAX_VALUES = 101

Labels = dict[float, str]
"""A mapping from each value of a score to its wording, which may be empty."""


@dataclass(frozen=True)
class _Field:
    labels: Labels
    is_text: bool = False


def read_form(invitation: Payload, names: Form) -> Payload:
    """Return the scale and form in an invitation of either API, under the keys of `VenueYear`.

    `names` may say which field is the rating. The result is empty if no form can be parsed.
    """
    fields = {
        name: field
        for name, definition in _public_fields(invitation).items()
        if not is_formality(name) and (field := _parse_field(definition))
    }
    scores = {name: field.labels for name, field in fields.items() if not field.is_text}
    with_threshold = (name for name, labels in scores.items() if accept_from(labels) is not None)
    candidates = (names.review_rating, *REVIEW_SCORES["rating"], *with_threshold)
    rating = next((name for name in candidates if name and len(scores.get(name, ())) > 1), None)
    form = {
        "review_rating": rating,
        "review_text": [
            name
            for name, field in fields.items()
            if field.is_text and name not in (names.review_rating, "rating", "confidence")
        ],
        "review_scores": {name: sorted(scores[name]) for name in scores if name != rating},
    }
    stated: Payload = {"form": {key: value for key, value in form.items() if value}}
    if rating:
        stated["scale"] = sorted(scores[rating])
        if (threshold := accept_from(scores[rating])) is not None:
            stated["accept_from"] = threshold
    return stated if stated["form"] else {}


def accept_from(labels: Labels) -> float | None:
    """Return the lowest rating whose label favours acceptance, or None if that is ambiguous."""
    against: list[float] = []
    in_favour: list[float] = []
    for value, label in labels.items():
        if verdict := _VERDICT.search(re.split(r"[:.(]", label)[0]):
            (against if verdict["against"] else in_favour).append(value)
    if not against or not in_favour or max(against) > min(in_favour):
        return None
    between = (label for value, label in labels.items() if max(against) < value < min(in_favour))
    return min(in_favour) if all(between) else None


def _public_fields(invitation: Payload) -> dict[str, Mapping[str, Any]]:
    """Return the definition of each public field, in the form's order."""
    content = (
        _get_nested(invitation, "edit", "note", "content")
        # On API v2, the venue's invitation holds the template for its per-paper invitations.
        or _get_nested(invitation, "edit", "invitation", "edit", "note", "content")
        or _get_nested(invitation, "reply", "content")
    )
    public = {name: f for name, f in content.items() if isinstance(f, dict) and is_public(f)}

    def position(name: str) -> float:
        order = whole_number(public[name].get("order"))
        return math.inf if order is None else order

    return {name: public[name] for name in sorted(public, key=position)}


def _get_nested(node: Any, *keys: str) -> Mapping[str, Any]:
    for key in keys:
        node = node.get(key) if isinstance(node, dict) else None
    return node if isinstance(node, dict) else {}


def _parse_field(definition: Mapping[str, Any]) -> _Field | None:
    """Parse a field. Return None if it is neither text nor a choice, like a file or a constant."""
    param = _get_nested(definition, "value", "param")
    for choices in (param.get("enum"), param.get("items"), *map(definition.get, _V1_CHOICES)):
        if isinstance(choices, list):
            return _Field(dict(filter(None, map(_parse_choice, choices))))
    if param.get("type") in ("integer", "float"):
        bounds = param.get("range") or [param.get("minimum"), param.get("maximum")]
        return _Field(_integer_range(bounds) if param["type"] == "integer" else {})
    pattern = str(param.get("regex") or definition.get("value-regex") or "")
    if digits := _DIGIT_RANGE.fullmatch(pattern):
        return _Field(_integer_range([int(digit) for digit in digits.groups()]))
    if pattern:
        return _Field({}, is_text=bool(_ANY_CHARACTER.search(pattern)))
    is_free = param.get("type") == "string" and "const" not in param
    return _Field({}, is_text=True) if is_free else None


def _parse_choice(choice: Any) -> tuple[float, str] | None:
    """Return the number and label of `3`, `"3: accept"` or `{"value": 3, "description": ...}`."""
    value = choice.get("value") if isinstance(choice, dict) else choice
    if not (number := _NUMBERED.fullmatch(str(value))):
        return None
    description = str(choice.get("description") or "") if isinstance(choice, dict) else ""
    repeated = _NUMBERED.fullmatch(description)
    return float(number[1]), (repeated[2] if repeated else description) or number[2]


def _integer_range(bounds: Any) -> Labels:
    ends = [whole_number(end) for end in bounds] if isinstance(bounds, list) else []
    match ends:
        case [int(low), int(high)] if high - low < _MAX_VALUES:
            return dict.fromkeys(map(float, range(low, high + 1)), "")
    return {}


def record_review_form(session: Session, site: Site, survey: Survey) -> None:
    """Store the form of the listed reviews, if the venue lets everyone read its invitation."""
    if sighting := fetch_form(session, site, survey):
        with session.record.batch(f"crawl of {site.venue}: review form") as batch:
            batch.add(sighting, once=True)


def fetch_form(session: Session, site: Site, survey: Survey) -> Sighting | None:
    """Fetch the form from one review's invitation, or else from the venue's template for it."""
    if not (review_invitation := survey.review_invitation):
        return None
    template = f"{site.group}/-/{review_invitation.rpartition('/')[2]}"
    for name in dict.fromkeys([review_invitation, template]):
        params = {"id": name, "expired": "true"}
        try:
            invitations, _, seen_at = session.connection.items(site.api, "/invitations", params)
        except (RefusedError, UnavailableError):
            continue
        for invitation in filter(is_public, invitations):
            if stated := read_form(invitation, survey.form):
                payload = {"invitation": name, **stated}
                times = (whole_number(invitation.get("tmdate")), seen_at)
                return Sighting(Kind.VENUE, payload, SOURCE, site.venue, "", "", *times)
    return None


def ask_for_missing_scale(session: Session, venue: str, survey: Survey, facts: VenueYear) -> None:
    """If the venue's rating scale is unknown, tell the user once how to state it."""
    has_no_ratings = not survey.reviews or (facts.form.review_text and not survey.has_ratings)
    if facts.scale or has_no_ratings:
        return
    warned_venues = StageCache(session.workspace, "missing-scales", 1)
    if warned_venues.missing([venue]):
        progress.say(
            f"OpenReview doesn't show the rating scale of {venue}, and peerscope doesn't know it. "
            "The ratings are stored all the same. State the scale and its lowest rating in favour "
            "of acceptance in peerscope.toml, for example:\n"
            f"[venues.{venue}]\nscale = [1, 2, 3, 4]\naccept_from = 3"
        )
        warned_venues.put({venue: True})
