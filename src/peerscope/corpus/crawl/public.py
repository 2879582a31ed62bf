"""Only what everyone may read. A reviewer's or a chair's account is shown much more."""

from peerscope.corpus.notes import is_public
from peerscope.corpus.record.entries import Payload

# `tauthor` is who really wrote an anonymous note; `details` may hold the unblinded original.
_FOR_THIS_ACCOUNT = ("tauthor", "details")


def public_part(raw: Payload) -> Payload | None:
    """A note, reference or edit without its private fields; None if it is private itself."""
    if not isinstance(raw.get("readers"), list) or not is_public(raw):
        return None
    kept = {key: value for key, value in raw.items() if key not in _FOR_THIS_ACCOUNT}
    if isinstance(note := raw.get("note"), dict):  # An edit. Its note may inherit the readers.
        kept["note"] = public_part({"readers": raw["readers"], **note})
        if kept["note"] is None:
            return None
    content = raw.get("content")
    kept["content"] = {
        name: field
        for name, field in (content.items() if isinstance(content, dict) else ())
        if not isinstance(field, dict) or is_public(field)
    }
    return kept
