"""Finding a paper's hidden notes (OpenReview posts): private, vanished, or replying to those."""

from collections import defaultdict
from collections.abc import Iterator

import pyarrow as pa

from peerscope.corpus.derive.context import Context, Visibility
from peerscope.corpus.derive.forum import Forum
from peerscope.corpus.derive.history import restricted_readers
from peerscope.corpus.notes import NoteKind, is_public
from peerscope.corpus.record.entries import Kind, Sighting
from peerscope.corpus.schemas import Row

NAME = "withheld"
SCHEMA = pa.schema(dict.fromkeys(("venue", "paper_id", "item", "table", "reason"), pa.string()))
"""The column `table` names the item's table, or is null if only some versions are withheld."""

HiddenReasons = frozenset[Visibility]
"""The visibilities whose notes a reader is not shown."""
_TABLE_BY_KIND = {NoteKind.SUBMISSION: "papers", NoteKind.REVIEW: "reviews"}


class HiddenNotes:
    """`HiddenNotes` holds the ids of one paper's hidden notes, by the reason for hiding them."""

    def __init__(self, context: Context, forum: Forum, sightings: list[Sighting]) -> None:
        self._venue, self._paper = context.venue, sightings[0].paper
        self._forum, self._sightings = forum, sightings
        self._private = [sighting for sighting in sightings if _is_private(sighting)]
        by_reason: dict[Visibility, set[str]] = {reason: set() for reason in Visibility}
        for item, history in forum.notes.items():
            by_reason[context.visibility(history.sightings)].add(item)
            if self._private and not is_public(history.sightings[-1].payload):
                by_reason[Visibility.PRIVATE].add(item)
        if self._private and not forum.submission:
            rows = [sighting for sighting in sightings if sighting.kind == Kind.ROW]
            if rows and all(map(_is_private, rows)):
                by_reason[Visibility.PRIVATE].add(self._paper)
        del by_reason[Visibility.PUBLIC]
        self._items = {reason: self._with_replies(ids) for reason, ids in by_reason.items() if ids}

    def rows(self) -> Iterator[Row]:
        """Yield the paper's rows of the `withheld` table."""
        shared = {"venue": self._venue, "paper_id": self._paper}
        for reason, items in self._items.items():
            for item in sorted(items):
                note = self._forum.notes.get(item)
                table = _TABLE_BY_KIND.get(note.kind, "comments") if note else "papers"
                yield shared | {"item": item, "table": table, "reason": reason}
        fully_private = self._items.get(Visibility.PRIVATE, set())
        for item in sorted({s.item for s in self._private} - fully_private):
            yield shared | {"item": item, "reason": Visibility.PRIVATE}

    def visible_sightings(self, hide: HiddenReasons) -> list[Sighting]:
        """Return the sightings that are left once the notes to `hide` are removed."""
        hidden = set[str]().union(*(self._items.get(reason, ()) for reason in hide))
        if self._paper in hidden:
            return []
        visible = [sighting for sighting in self._sightings if sighting.item not in hidden]
        if not self._private or Visibility.PRIVATE not in hide:
            return visible
        # A file has no readers of its own. One that was fetched before the release may be a draft.
        released = self._release_time()
        return [
            s
            for s in visible
            if not _is_private(s) and (s.kind != Kind.FILE or (s.seen_at or 0) >= released)
        ]

    def _with_replies(self, items: set[str]) -> set[str]:
        if self._paper in items:
            return {self._paper, *self._forum.notes}
        replies = defaultdict(list)
        for item, history in self._forum.notes.items():
            replies[history.reply_to].append(item)
        subtree, stack = set(), list(items)
        while stack:
            subtree.add(item := stack.pop())
            stack += replies.pop(item, ())
        return subtree

    def _release_time(self) -> int:
        """Return when a submission that was once private was first seen in public, or else 0."""
        notes = [s for s in self._sightings if s.kind == Kind.NOTE and s.item == s.paper]
        if not any(map(_is_private, notes)):
            return 0
        return min((s.seen_at or 0 for s in notes if not _is_private(s)), default=0)


def _is_private(sighting: Sighting) -> bool:
    is_revision = sighting.kind == Kind.REVISION
    return not is_public(restricted_readers(sighting.payload) if is_revision else sighting.payload)
