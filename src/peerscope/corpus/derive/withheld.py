"""What the public can't see of one paper: private and vanished notes, and all below them."""

from collections import defaultdict
from collections.abc import Iterator

import pyarrow as pa

from peerscope.corpus.derive.context import Context, Visibility
from peerscope.corpus.derive.forum import Forum
from peerscope.corpus.derive.revisions import readers_of
from peerscope.corpus.notes import NoteKind, is_public
from peerscope.corpus.record.entries import Kind, Sighting
from peerscope.corpus.schemas import Row

NAME = "withheld"
SCHEMA = pa.schema(dict.fromkeys(("venue", "paper_id", "item", "table", "reason"), pa.string()))
"""`table` holds the item. It is null where only some versions of the item are withheld."""

Hiding = frozenset[Visibility]
"""The reasons for which a reader is not shown a note."""
_TABLE_OF = {NoteKind.SUBMISSION: "papers", NoteKind.REVIEW: "reviews"}


class Withheld:
    def __init__(self, context: Context, forum: Forum, sightings: list[Sighting]) -> None:
        self._venue, self._paper = context.venue, sightings[0].paper
        self._forum, self._sightings = forum, sightings
        self._private = [sighting for sighting in sightings if _is_private(sighting)]
        closed: dict[Visibility, set[str]] = {reason: set() for reason in Visibility}
        for item, history in forum.notes.items():
            closed[context.visibility(history.sightings)].add(item)
            if self._private and not is_public(history.sightings[-1].payload):
                closed[Visibility.PRIVATE].add(item)
        if self._private and not forum.submission:
            rows = [sighting for sighting in sightings if sighting.kind == Kind.ROW]
            if rows and all(map(_is_private, rows)):
                closed[Visibility.PRIVATE].add(self._paper)
        del closed[Visibility.PUBLIC]
        self._items = {reason: self._with_replies(own) for reason, own in closed.items() if own}

    def rows(self) -> Iterator[Row]:
        shared = {"venue": self._venue, "paper_id": self._paper}
        for reason, items in self._items.items():
            for item in sorted(items):
                note = self._forum.notes.get(item)
                table = _TABLE_OF.get(note.kind, "comments") if note else "papers"
                yield shared | {"item": item, "table": table, "reason": reason}
        in_part = {own.item for own in self._private} - self._items.get(Visibility.PRIVATE, set())
        for item in sorted(in_part):
            yield shared | {"item": item, "reason": Visibility.PRIVATE}

    def shown(self, hiding: Hiding) -> list[Sighting]:
        """Return the sightings that are left for such a reader."""
        hidden = set[str]().union(*(self._items.get(reason, ()) for reason in hiding))
        if self._paper in hidden:
            return []
        shown = [sighting for sighting in self._sightings if sighting.item not in hidden]
        if not self._private or Visibility.PRIVATE not in hiding:
            return shown
        # A file has no readers of its own. One that was fetched before the release may be a draft.
        released = self._release()
        return [
            own
            for own in shown
            if not _is_private(own) and (own.kind != Kind.FILE or (own.seen_at or 0) >= released)
        ]

    def _with_replies(self, items: set[str]) -> set[str]:
        if self._paper in items:
            return {self._paper, *self._forum.notes}
        replies = defaultdict(list)
        for item, history in self._forum.notes.items():
            replies[history.reply_to].append(item)
        found, waiting = set(), list(items)
        while waiting:
            found.add(item := waiting.pop())
            waiting += replies.pop(item, ())
        return found

    def _release(self) -> int:
        """Return when a submission that was once private was first seen in public, or else 0."""
        own = [s for s in self._sightings if s.kind == Kind.NOTE and s.item == s.paper]
        if not any(map(_is_private, own)):
            return 0
        return min((s.seen_at or 0 for s in own if not _is_private(s)), default=0)


def _is_private(sighting: Sighting) -> bool:
    is_revision = sighting.kind == Kind.REVISION
    return not is_public(readers_of(sighting.payload) if is_revision else sighting.payload)
