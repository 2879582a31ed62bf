"""OpenReview notes, wherever they lie in a JSON value."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from peerscope.corpus.importers.intake import Intake
from peerscope.corpus.notes import invitation_of, public_content, whole_number
from peerscope.corpus.readers.json_values import MAX_DEPTH
from peerscope.corpus.record.entries import Kind, Payload
from peerscope.corpus.venues import family_of, parse_venue, venue_in, venue_of_invitation

_THREADS = ("replies", "directReplies")
# A version is what the note said. When it was last touched belongs to the sighting, and
# `details` depends on the request.
_NOT_CONTENT = {"tmdate", "mdate", "details", *_THREADS}


def find_notes(value: Any, depth: int = 0) -> Iterator[Payload]:
    """Every note in a response, a list, a thread or someone's own wrapper around them."""
    if depth > MAX_DEPTH:
        raise ValueError(f"JSON nested more than {MAX_DEPTH} levels deep")
    children: Any = ()
    if isinstance(value, list):
        children = value
    elif isinstance(value, dict):
        children = value.values()
        if isinstance(value.get("id"), str) and isinstance(value.get("content"), dict):
            yield value
            holders = [h for h in (value, value.get("details")) if isinstance(h, dict)]
            children = [holder.get(name) for holder in holders for name in _THREADS]
    for child in children:
        if isinstance(child, (dict, list)):
            yield from find_notes(child, depth + 1)


def venue_of_note(raw: Payload, families: Collection[str]) -> str | None:
    if invitation := invitation_of(raw):
        return venue_of_invitation(invitation)
    label = str(public_content(raw).get("venue"))
    return parse_venue(str(raw.get("domain"))) or venue_in(label, families)


def version_of(raw: Payload) -> tuple[Payload, int | None]:
    """A note's content for the record, and when it was written."""
    content = {key: value for key, value in raw.items() if key not in _NOT_CONTENT}
    return content, whole_number(raw.get("tmdate") or raw.get("mdate"))


def add_notes(intake: Intake, path: Path, place: str, value: Any, notes: list[Payload]) -> None:
    """Add the `notes` found in one JSON `value`."""
    stated = [venue_of_note(raw, intake.families) for raw in notes]
    shared = set(stated) - {None}
    for raw, own in zip(notes, stated, strict=True):
        venue = own or (min(filter(None, shared)) if len(shared) == 1 else None)
        venue = venue or intake.default_venue(path)
        if intake.source.venue and family_of(intake.source.venue) == venue:
            venue = intake.source.venue  # The user files a journal's papers by year.
        if intake.source.venue not in (None, venue):
            intake.remark(f"Notes of {venue} were kept under {venue}: they name it themselves.")
        if raw.get("referent"):  # A revision from API v1 has an id of its own.
            raw = {**raw, "id": raw["referent"], "reference": raw["id"]}
        forum = raw.get("forum") or ("title" in raw["content"] and _as_submission(raw))
        if not isinstance(forum, str) or not isinstance(raw["id"], str) or not raw["id"]:
            intake.complain(path, place, f"the note '{raw['id']}' doesn't name its forum")
            continue
        content, written_at = version_of(raw)
        intake.add(Kind.NOTE, content, venue, forum, item=raw["id"], written_at=written_at)
    if title := _wrapped_title(value):
        venue = next(filter(None, stated), None) or intake.default_venue(path)
        intake.add(Kind.ROW, {"title": title}, venue, value["forum"])


def _as_submission(raw: Payload) -> str | None:
    return str(raw["id"]) if "abstract" in raw["content"] and not raw.get("replyto") else None


def as_named(value: Payload, named: Mapping[str, str]) -> Payload:
    """Complete a JSON object with the ids in its file's path: as a review's content, or a row."""
    if "review_id" in named:
        return {"forum": named["paper_id"], "id": named["review_id"], "content": value}
    return {"forum": named["paper_id"], **value}


def is_forum_wrapper(value: Any) -> bool:
    return _wrapped_title(value) is not None


def _wrapped_title(value: Any) -> str | None:
    """The title in `{"forum": id, any key: [{"title": ...}, ...]}`: threads saved without it."""
    if not isinstance(value, dict) or not isinstance(value.get("forum"), str):
        return None
    entries = (e for items in value.values() if isinstance(items, list) for e in items)
    titles = (e["title"] for e in entries if isinstance(e, dict) and e.keys() == {"title"})
    return next((title for title in titles if isinstance(title, str)), None)
