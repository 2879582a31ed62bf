"""The record as it would be if only the public had ever looked at it."""

from collections.abc import Sequence
from pathlib import Path

from peerscope.corpus.corpus import Corpus
from peerscope.corpus.derive.context import Visibility
from peerscope.corpus.derive.revisions import readers_of
from peerscope.corpus.derive.venue import derive_venue
from peerscope.corpus.notes import is_public
from peerscope.corpus.record.entries import Kind, Sighting
from peerscope.corpus.record.snapshot import Snapshot
from peerscope.corpus.tables import Tables, TableStore


class PublicCorpus(Corpus):
    """Its tables are derived anew in `scratch`, so that no count or outcome tells of the rest.

    They still hold the papers that are `hidden`, since rows without ids must find those.
    """

    def __init__(self, whole: Corpus, venues: Sequence[str], scratch: Path) -> None:
        super().__init__(whole.workspace)
        self._store, self._venues = TableStore(scratch), venues
        self.hidden = _hidden_ids(whole, venues)
        """Notes that are private or have vanished, and all below them."""
        self.withheld: set[str] = set()
        """Those, and notes of which some version was private."""
        self.refresh()

    def _venue_states(self, snapshot: Snapshot) -> dict[str, str]:
        return {v: state for v, state in snapshot.venue_states().items() if v in self._venues}

    def _derive(self, snapshot: Snapshot, venue: str, earlier: Tables) -> Tables:
        return derive_venue(snapshot, venue, self.workspace.settings, earlier, self._shown)

    def _shown(self, sightings: list[Sighting]) -> list[Sighting]:
        """Of one paper."""
        if sightings[0].paper in self.hidden:
            return sightings
        closed = [own for own in sightings if own.item in self.hidden or _is_private(own)]
        self.withheld.update(own.item for own in closed)
        # A file has no readers of its own. One that was fetched before the release may be a draft.
        released = _release(sightings)
        files = [s for s in sightings if s.kind == Kind.FILE and (s.seen_at or 0) < released]
        left_out = set(map(id, [*closed, *files]))
        return [own for own in sightings if id(own) not in left_out]


def _release(sightings: list[Sighting]) -> int:
    """When a submission that was once private was first seen in public; otherwise 0."""
    own = [s for s in sightings if s.kind == Kind.NOTE and s.item == s.paper]
    if not any(map(_is_private, own)):
        return 0
    return min((s.seen_at or 0 for s in own if not _is_private(s)), default=0)


def _is_private(sighting: Sighting) -> bool:
    if sighting.kind == Kind.REVISION:
        return not is_public(readers_of(sighting.payload))
    return sighting.kind == Kind.NOTE and not is_public(sighting.payload)


def _hidden_ids(corpus: Corpus, venues: Sequence[str]) -> set[str]:
    hidden: set[str] = set()
    for name, key in (("papers", "paper_id"), ("reviews", "review_id"), ("comments", "comment_id")):
        table = corpus.table(name, venues, [key, "visibility"])
        hidden.update(table[key][table["visibility"] != Visibility.PUBLIC])
    replies = corpus.table("comments", venues, ["comment_id", "reply_to"])
    while below := set(replies["comment_id"][replies["reply_to"].isin(hidden)]) - hidden:
        hidden |= below
    return hidden
