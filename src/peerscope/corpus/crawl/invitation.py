"""Reading a review form from the invitation that defines it, on either API."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from peerscope.core.venue_facts import Form
from peerscope.corpus.notes import is_public, whole_number
from peerscope.corpus.record.entries import Payload
from peerscope.corpus.review_fields import REVIEW_SCORES, is_formality

_V1_CHOICES = ("value-dropdown", "value-radio", "values-dropdown", "values-checkbox")
_NUMBERED = re.compile(r"\s*(-?\d+(?:\.\d+)?)[\s:=.)\-\u2013]*(.*)", re.DOTALL)
_DIGIT_RANGE = re.compile(r"\^?\[(\d)-(\d)\]\$?")
_ANY_CHARACTER = re.compile(r"(?<!\\)\.|\\S|\[\^")
# The first match counts: "below the acceptance threshold" is against, and "above the acceptance
# threshold, but would not mind if it is rejected" is in favour.
_SIDE = re.compile(r"(?P<against>reject|below|not good|(?:not |un)accept)|accept|above", re.I)
_MOST_VALUES = 101

Labels = dict[float, str]
"""The values of a score, each with its wording, which may be empty."""


@dataclass(frozen=True)
class _Field:
    labels: Labels
    is_text: bool = False


def read_form(invitation: Payload, names: Form) -> Payload:
    """Return the scale and form that an invitation states, under the keys of `VenueYear`.

    `names` may say which field is the rating. The result is empty if no form can be made out.
    """
    fields = {
        name: field
        for name, definition in _definitions(invitation).items()
        if not is_formality(name) and (field := _field(definition))
    }
    scores = {name: field.labels for name, field in fields.items() if not field.is_text}
    with_a_line = (name for name, labels in scores.items() if accept_from(labels) is not None)
    candidates = (names.review_rating, *REVIEW_SCORES["rating"], *with_a_line)
    rating = next((name for name in candidates if name and len(scores.get(name, ())) > 1), None)
    form = {
        "review_rating": rating,
        "review_text": [
            name
            for name, field in fields.items()
            if field.is_text and name not in (names.review_rating, "rating", "confidence")
        ],
        "review_scores": {name: sorted(own) for name, own in scores.items() if name != rating},
    }
    stated: Payload = {"form": {key: value for key, value in form.items() if value}}
    if rating:
        stated["scale"] = sorted(scores[rating])
        if (line := accept_from(scores[rating])) is not None:
            stated["accept_from"] = line
    return stated if stated["form"] else {}


def accept_from(labels: Labels) -> float | None:
    """Return the lowest rating that is worded in favour, if the wording leaves no doubt of it."""
    against: list[float] = []
    in_favour: list[float] = []
    for value, label in labels.items():
        if side := _SIDE.search(re.split(r"[:.(]", label)[0]):
            (against if side["against"] else in_favour).append(value)
    if not against or not in_favour or max(against) > min(in_favour):
        return None
    between = (label for value, label in labels.items() if max(against) < value < min(in_favour))
    return min(in_favour) if all(between) else None


def _definitions(invitation: Payload) -> dict[str, Mapping[str, Any]]:
    """Return the definition of each public field, in the form's order."""
    content = (
        _nested(invitation, "edit", "note", "content")
        # On API v2, a venue's invitation holds the template of those of its papers.
        or _nested(invitation, "edit", "invitation", "edit", "note", "content")
        or _nested(invitation, "reply", "content")
    )
    public = {
        name: own for name, own in content.items() if isinstance(own, dict) and is_public(own)
    }

    def place(name: str) -> float:
        order = whole_number(public[name].get("order"))
        return math.inf if order is None else order

    return {name: public[name] for name in sorted(public, key=place)}


def _nested(holder: Any, *keys: str) -> Mapping[str, Any]:
    for key in keys:
        holder = holder.get(key) if isinstance(holder, dict) else None
    return holder if isinstance(holder, dict) else {}


def _field(definition: Mapping[str, Any]) -> _Field | None:
    """Return None for a field that is neither written nor chosen, such as a file or a constant."""
    param = _nested(definition, "value", "param")
    for choices in (param.get("enum"), param.get("items"), *map(definition.get, _V1_CHOICES)):
        if isinstance(choices, list):
            return _Field(dict(filter(None, map(_numbered, choices))))
    if param.get("type") in ("integer", "float"):
        bounds = param.get("range") or [param.get("minimum"), param.get("maximum")]
        return _Field(_whole_numbers(bounds) if param["type"] == "integer" else {})
    pattern = str(param.get("regex") or definition.get("value-regex") or "")
    if digits := _DIGIT_RANGE.fullmatch(pattern):
        return _Field(_whole_numbers([int(digit) for digit in digits.groups()]))
    if pattern:
        return _Field({}, is_text=bool(_ANY_CHARACTER.search(pattern)))
    is_free = param.get("type") == "string" and "const" not in param
    return _Field({}, is_text=True) if is_free else None


def _numbered(choice: Any) -> tuple[float, str] | None:
    """Read `3`, `"3: weak accept"` or `{"value": 3, "description": "3: weak accept"}`."""
    value = choice.get("value") if isinstance(choice, dict) else choice
    if not (number := _NUMBERED.fullmatch(str(value))):
        return None
    description = str(choice.get("description") or "") if isinstance(choice, dict) else ""
    repeated = _NUMBERED.fullmatch(description)
    return float(number[1]), (repeated[2] if repeated else description) or number[2]


def _whole_numbers(bounds: Any) -> Labels:
    ends = [whole_number(end) for end in bounds] if isinstance(bounds, list) else []
    match ends:
        case [int(low), int(high)] if high - low < _MOST_VALUES:
            return dict.fromkeys(map(float, range(low, high + 1)), "")
    return {}
