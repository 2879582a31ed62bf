"""Reviews and other replies that were saved as plain fields, put into the shape of notes."""

import re
from collections.abc import Mapping
from typing import Any

from peerscope.corpus.notes import NoteKind, is_public
from peerscope.corpus.record.entries import Payload
from peerscope.corpus.review_fields import REVIEW_PARTS, REVIEW_SCORES, STATED_PARTS
from peerscope.corpus.scores import is_blank, one_score
from peerscope.readers.binary_tables import cell_text
from peerscope.readers.table import column_key

PRIVACY = ("readers", "nonreaders", "visibility")
FLAGS = {
    **dict.fromkeys(("public", "is_public"), ("false", "no", "0")),
    **dict.fromkeys(
        ("private", "is_private", "confidential", "is_confidential"), ("true", "yes", "1")
    ),
}
"""The names of the fields that are yes or no, each with the values that make a review private."""
REVIEWER = ("reviewer", "reviewer_id", "reviewer_name", "referee", "signature", "other_keys")
"""The names of the field that says who wrote a review. The last is PeerRead's."""
TEXT = (
    *("review", "review_text", "main_review", "review_body", "review_content", "report"),
    *("comments", "comment", "text", "body", "content"),
)
"""The names of the field that holds the whole of a review."""
PART = re.compile(r"strength|weakness|question|summary|limitation|reasons?_to_|^(pros|cons)$")
UNREAD_RATING = "unread_rating"
"""The key under which a note keeps what stood in the place of its rating, if that is no number."""

_RATING = re.compile(
    r"(overall_|final_|review_|reviewer_)?(rating|score|recommendation|grade)(_score|_value)?"
    r"|overall(_assessment|_evaluation|_merit)?"
)
_STATE_READERS = {*PRIVACY, *FLAGS}
_IDS = ("review_id", "note_id", "comment_id", "id")
_TIMES = ("number", "tcdate", "cdate", "tmdate", "mdate", "ddate")
_OF_THE_PAPER = {"abstract", "paper_title", "authors", "keywords", "venue", "conference"}
_PUBLIC = {"public", "everyone", "open", "all"}
_CONFIDENTIAL = re.compile(
    r"^confidential(_|$)|^private($|_(review|comment|note|remark|feedback|message|repl|text))"
    r"|(review|comment|note|remark)s?_(confidential|private)$"
    r"|(^|_)(to|for)_(the_)?(\w+_)?(ac|pc|chair|editor|committee)s?(_only)?$"
)
_ABOUT_A_REVIEW = {"meta", "metadata", "meta_data", "info", "access", "permissions"}
_LEADING_NUMBER = re.compile(r"\d+(\.\d+)?(?= +[A-Za-z]+( [A-Za-z]+){0,3}$)")
_ACTIONS = {NoteKind.REVIEW: "Official_Review", NoteKind.COMMENT: "Official_Comment"}
_KINDS = (
    (re.compile(r"meta_?review"), NoteKind.META_REVIEW),
    (re.compile(r"(^|_)(repl(y|ies)|rebuttals?|responses|discussions?)$"), NoteKind.COMMENT),
    (re.compile(r"^((official|public|author)_)?(comments?|response)$"), NoteKind.COMMENT),
    (re.compile(r"(^|_)(review(er)?|referee)s?(_?\d+|_list|_data|_texts?)?$"), NoteKind.REVIEW),
)


def kind_named(name: str) -> NoteKind | None:
    """Return what a key such as `reviews` or `rebuttals` says that its entries are."""
    key = column_key(name)
    return next((kind for pattern, kind in _KINDS if pattern.search(key)), None)


def is_confidential(name: str) -> bool:
    """Tell a key such as `private_reviews` or `comments_to_chairs`."""
    return bool(_CONFIDENTIAL.search(column_key(name)))


def invitation_for(kind: NoteKind) -> str:
    """Return an invitation that marks a note as of this kind, and names no venue."""
    return f"/-/{_ACTIONS.get(kind) or kind.title().replace('Rejection', 'Reject')}"


def has_rating(fields: Mapping[str, Any]) -> bool:
    return any(
        _RATING.fullmatch(name) and _score(value) is not None
        for name, value in _flat(fields).items()
    )


def as_note(plain: Mapping[str, Any], kind: NoteKind | None) -> Payload | None:
    """Return a reply's fields as a note, or None if they hold no rating, decision or text.

    `kind` is what its place says that it is. The note has no id or forum unless the fields do.
    Fields that are neither scores nor writing stay in it under `other`, out of the tables.
    """
    fields = _flat(plain)
    note = readers_in(fields)
    content: Payload = {}
    rated = sorted(filter(_RATING.fullmatch, fields), key=lambda name: name != "rating")
    if (best := next((name for name in rated if _score(fields[name]) is not None), None)) is None:
        if odd := [n for n in rated if len(cell_text(_bare(fields[n])).split()) < 6]:
            note[UNREAD_RATING] = cell_text(_bare(fields.pop(odd[0])))
    else:
        content["rating"] = _with_value(fields[best], _score(fields.pop(best)))
    kind = _kind(fields, kind, "rating" in content)
    if "reviewer_confidence" in fields:
        fields.setdefault("confidence", fields.pop("reviewer_confidence"))
    if whole := next((name for name in TEXT if isinstance(_bare(fields.get(name)), str)), None):
        content["review" if kind == NoteKind.REVIEW else "comment"] = fields.pop(whole)
    note |= _identity(fields)
    if isinstance(text := content.get("review"), str):  # It may be joined from the other fields.
        parts = [p for p in REVIEW_PARTS if isinstance(fields.get(p), str) and fields[p] in text]
        note |= {STATED_PARTS: {part: fields.pop(part) for part in parts}} if parts else {}
    for name in [name for name in fields if _is_content(name, _bare(fields[name]), kind)]:
        value = fields.pop(name)
        if name in REVIEW_SCORES and (score := _score(value)) is not None:
            value = _with_value(value, score)
        content[name] = cell_text(value) if isinstance(value, list) else value
    if not content.keys() - {"title"}:
        return None
    if kind != NoteKind.REVIEW or "rating" not in content:  # A rating alone marks a review.
        note.setdefault("invitation", invitation_for(kind))
    if kind != NoteKind.REVIEW:
        note.pop(UNREAD_RATING, None)
    other = {name: value for name, value in fields.items() if name not in PRIVACY}
    return {**note, "content": content, **({"other": other} if other else {})}


def readers_in(fields: Mapping[str, Any]) -> Payload:
    """Return the `readers` and `nonreaders` that fields or cells of these names state.

    A `visibility` other than public leaves no readers, and so does one of the `FLAGS`.
    """
    found = {name: names_in(fields[name]) for name in PRIVACY[:2] if fields.get(name) is not None}
    is_flagged = any(cell_text(fields[n]).lower() in FLAGS[n] for n in FLAGS if n in fields)
    if visibility := "private" if is_flagged else cell_text(fields.get("visibility")).lower():
        if visibility in _PUBLIC:
            found.setdefault("readers", ["everyone"])
        else:
            found["readers"] = [name for name in found.get("readers", ()) if name != "everyone"]
    return found


def limit_in(holder: Mapping[str, Any]) -> Payload:
    """Return the readers of an object that is not public, and nothing for one that is."""
    stated = {key: v for name, v in holder.items() if (key := column_key(name)) in _STATE_READERS}
    if not stated or cell_text(stated.get("readers")).isdecimal():  # It may count the readers.
        return {}
    return {} if is_public(readers := readers_in(stated)) else readers


def names_in(value: Any) -> list[str]:
    """Read a list of groups, or a cell such as `a; b` or `['a', 'b']`."""
    names = value if isinstance(value, list) else re.findall(r"""[^\s,;|'"\[\]]+""", str(value))
    return ["everyone" if str(name).lower() == "everyone" else str(name) for name in names]


def _flat(plain: Mapping[str, Any]) -> dict[str, Any]:
    """Return the filled fields by `column_key`, with those of an object such as `scores`."""
    fields: dict[str, Any] = {}
    for name, value in plain.items():
        key = column_key(name)
        if isinstance(value, dict) and "value" not in value:
            if key in _ABOUT_A_REVIEW or key in PRIVACY:
                fields = _flat(value) | fields
            elif not (limit_in(value) or is_confidential(key)):
                fields = {k: v for k, v in _flat(value).items() if k not in PRIVACY} | fields
        elif key in PRIVACY or not is_blank(cell_text(_bare(value))):
            fields[key] = value
    return fields


def _bare(field: Any) -> Any:
    return field.get("value") if isinstance(field, dict) else field


def _with_value(field: Any, value: Any) -> Any:
    """A field of API v2 keeps its own readers."""
    return {**field, "value": value} if isinstance(field, dict) else value


def _score(field: Any) -> float | None:
    text = cell_text(_bare(field))
    return float(number[0]) if (number := _LEADING_NUMBER.match(text)) else one_score(text)


def _kind(fields: Mapping[str, Any], by_place: NoteKind | None, is_rated: bool) -> NoteKind:
    stated = (kind_named(str(fields[name])) for name in ("type", "kind") if name in fields)
    kind = next(filter(None, stated), by_place)
    if str(fields.get("is_meta_review")).lower() in ("true", "1") or kind == NoteKind.META_REVIEW:
        return NoteKind.META_REVIEW
    if is_rated:
        return NoteKind.REVIEW
    if "decision" in fields and kind != NoteKind.REVIEW:
        return NoteKind.DECISION
    # PeerRead, which has this field, lists every comment of a forum among its reviews.
    return NoteKind.COMMENT if "is_meta_review" in fields or not kind else kind


def _identity(fields: dict[str, Any]) -> Payload:
    """Take out the fields that a note has beside its content."""
    note: Payload = {}
    for key, names in (("id", _IDS), ("forum", ("forum",)), ("replyto", ("replyto", "reply_to"))):
        if name := next((name for name in names if name in fields), None):
            note[key] = cell_text(fields.pop(name))
    if invitations := names_in(fields.pop("invitations", None) or fields.pop("invitation", [])):
        note["invitation"] = invitations[0]
    if "signatures" in fields:
        note["signatures"] = names_in(fields.pop("signatures"))
    elif name := next((name for name in REVIEWER if name in fields), None):
        signer = cell_text(fields.pop(name))
        role = re.search(r"(anon)?reviewer[ _]?\w+$|\b(pcs|authors)$", signer, re.IGNORECASE)
        note["signatures"] = ["/" + role[0].replace(" ", "_") if role else signer]
    for name in _TIMES:
        if (digits := cell_text(fields.get(name))).isdecimal():
            note[name] = int(digits)
            del fields[name]
    return note


def _is_content(name: str, value: Any, kind: NoteKind) -> bool:
    if name in REVIEW_SCORES or name == "title" or (name, kind) == ("decision", NoteKind.DECISION):
        return True
    if name in (*PRIVACY, *_OF_THE_PAPER) or re.search(r"(^|_)(date|time|created|modified)", name):
        return False
    if is_confidential(name):
        return False
    texts = value if isinstance(value, list) else [value]
    if not all(isinstance(text, str) for text in texts):
        return False
    return bool(PART.search(name)) or len(cell_text(value).split()) > 5
