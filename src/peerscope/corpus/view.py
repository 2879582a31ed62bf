"""The tables as they stood in a phase: the only way in for a study."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import groupby
from typing import Protocol

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from peerscope.core.dropped import Dropped
from peerscope.core.errors import InputError
from peerscope.corpus.decisions import Decision
from peerscope.corpus.derive.papers import merge_versions
from peerscope.corpus.derive.review_ratings import (
    last_ratings,
    without_notes_of,
    without_undone_changes,
)
from peerscope.corpus.derive.threads import thread_table
from peerscope.corpus.derive.unedited import VERSION_COLUMNS, venues_with_only_unedited
from peerscope.corpus.notes import NoteKind
from peerscope.corpus.phases import LATEST, Phase, phases_up_to
from peerscope.corpus.review_fields import REVIEW_PARTS
from peerscope.corpus.schemas import FROM_RECORD, OUTCOME_FIELDS, VIEW_PAPERS, to_frame

_PLAIN_COMMENTS = [NoteKind.COMMENT, NoteKind.OTHER]
"""A withdrawal or a desk rejection may come early, and would give the outcome away."""
_TEXTS = ("text", *REVIEW_PARTS)
_ITEM = {
    "papers": "paper_id",
    "documents": "paper_id",
    "reviews": "review_id",
    "comments": "comment_id",
}


_UNDATED, _TOO_LATE, _UNREADABLE = "phase unknown", "no version by the {} phase", "unreadable file"
_SELECTED = "only the unedited reviews of its venue are left from that phase"


def unusable_reasons(phase: str) -> list[str]:
    """Why a view of `phase` leaves out an item that the record does hold."""
    return [_UNDATED, _TOO_LATE.format(phase), _UNREADABLE, _SELECTED]


def why_only_unedited(venues: Sequence[str], phase: str) -> str:
    return (
        f"The reviews of {', '.join(venues)} are left out of the {phase} phase. The record has "
        "that version only of those that nobody edited later, which is a selection on the outcome."
    )


class TableReader(Protocol):
    def __call__(self, name: str, columns: list[str] | None = None) -> pa.Table: ...


class View:
    """Each table holds the last version of each item that existed by the end of `phase`.

    It never falls back on a later or an undated version: the item is left out, and `dropped`
    counts it. Decisions are only in `outcomes`, so that no input carries one by accident.
    """

    def __init__(
        self,
        read: TableReader,
        withheld: Callable[[], pd.DataFrame],
        phase: str,
        venues: Sequence[str],
        source: str | None,
        batch: int | None,
    ) -> None:
        self.phase = phase
        self.venues = tuple(venues)
        self.source = source
        self.batch = batch
        """The last batch of the record that this view has read."""
        self._read, self._withheld = read, withheld
        self._phases = phases_up_to(phase)

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """Every paper's final outcome, whatever the phase, and its class in `label`.

        The classes are `accept`, `reject`, `withdrawn`, `desk_reject`, `workshop` and
        `undecided`. A paper that was withdrawn after a recorded decision keeps that decision.
        `final_title` is there to find resubmissions, and is no input.
        """
        frame = to_frame(self._read("papers", ["venue", "paper_id", *OUTCOME_FIELDS, "title"]))
        unsure = frame["decision"].isna() | (frame["decision"] == Decision.NOT_ACCEPTED)
        label = frame["decision"].replace(Decision.NOT_ACCEPTED.value, "reject").fillna("undecided")
        frame["label"] = label.mask(unsure & frame["withdrawn"].fillna(False), "withdrawn")
        return frame.rename(columns={"title": "final_title"})

    @cached_property
    def review_ratings(self) -> pd.DataFrame:
        """Every review's first and final rating. Like `outcomes`, they are there in any phase."""
        return to_frame(self._read("review_ratings"))

    @cached_property
    def papers(self) -> pd.DataFrame:
        versions = self._known(self._versions("papers")).to_pylist()
        merged = [
            {"venue": venue, "paper_id": paper, **merge_versions(list(group))}
            for (venue, paper), group in groupby(versions, lambda r: (r["venue"], r["paper_id"]))
        ]
        return to_frame(pa.Table.from_pylist(merged, VIEW_PAPERS))

    @cached_property
    def only_unedited(self) -> list[str]:
        """The venues whose reviews are left out, because the edited ones' versions are lost."""
        if self.phase not in (Phase.REVIEW, Phase.DISCUSSION):
            return []
        columns = [*VERSION_COLUMNS, "source"]
        versions = pd.concat(
            to_frame(self._read(name, columns)) for name in ("earlier_reviews", "reviews")
        )
        if self.source:
            versions = versions[versions["source"] == self.source]
        return venues_with_only_unedited(versions, to_frame(self._read("venues")), self.phase)

    @cached_property
    def reviews(self) -> pd.DataFrame:
        if self.only_unedited:
            warnings.warn(why_only_unedited(self.only_unedited, self.phase), stacklevel=3)
        return to_frame(self._last_known("reviews"))

    def review_columns(self, columns: Sequence[str]) -> pd.DataFrame:
        """Return the ids and these columns of `reviews`, without reading any other text."""
        table = self._last_known("reviews", [name for name in _TEXTS if name not in columns])
        return to_frame(table.select(["venue", "paper_id", "review_id", *columns]))

    @cached_property
    def comments(self) -> pd.DataFrame:
        return to_frame(self._last_known("comments"))

    @cached_property
    def ratings(self) -> pd.DataFrame:
        """One row for each review: its last rating by then, however many sources showed it."""
        history = self.rating_history
        if Phase.DECISION in self._phases:
            history = without_undone_changes(history, to_frame(self._read("venues")))
        return last_ratings(history)

    @cached_property
    def rating_history(self) -> pd.DataFrame:
        """One row for each time that a source showed a rating by then."""
        return to_frame(self._known_ratings())

    @cached_property
    def threads(self) -> pd.DataFrame:
        reviews, comments = (self._last_known(name, _TEXTS) for name in ("reviews", "comments"))
        return to_frame(thread_table(reviews, self._known_ratings(), comments))

    @cached_property
    def documents(self) -> pd.DataFrame:
        """One readable file for each paper. Files not parsed yet are parsed on first use."""
        return to_frame(self._last_known("documents"))

    def dropped(self, table: str) -> Dropped:
        """The items that `papers`, `documents`, `reviews` or `comments` leaves out, and why."""
        if table not in _ITEM:
            raise InputError(f"'{table}' is not one of {', '.join(_ITEM)}.")
        item = _ITEM[table]
        versions = to_frame(self._versions(table, without=_TEXTS))
        labels = self.outcomes[["venue", "paper_id", "label"]]
        # Every paper is owed a title and a document. A review exists only if one was seen.
        owed = labels if item == "paper_id" else versions.merge(labels)[[*labels, item]]
        left = owed.drop_duplicates().set_index(["venue", item])["label"]
        dropped = self.private(table)
        for reason, kept in self._hurdles(table, versions):
            passes = left.index.isin(pd.MultiIndex.from_frame(kept[["venue", item]]))
            dropped += Dropped.of(reason, left.index[~passes].get_level_values(item), left[~passes])
            left = left[passes]
        return dropped

    def private(self, table: str) -> Dropped:
        """Count the private items that the table lacks. Their ids are private too, and blank."""
        hidden = self._withheld()
        hidden = hidden[hidden["table"] == ("papers" if table == "documents" else table)]
        if hidden.empty:
            return Dropped()
        labels = hidden.merge(self.outcomes, how="left")["label"].fillna("unknown")
        return Dropped.of("private", [""] * len(labels), labels)

    def _hurdles(self, table: str, versions: pd.DataFrame) -> Iterable[tuple[str, pd.DataFrame]]:
        """Each reason for leaving an item out, with the versions that get past it."""
        yield "no full text" if table == "documents" else "no title or abstract", versions
        if self.source:
            versions = versions[versions["source"] == self.source]
            yield f"not in the source '{self.source}'", versions
        if self.phase != LATEST:
            yield _UNDATED, versions[versions["phase"] != Phase.UNKNOWN]
            versions = versions[versions["phase"].isin(self._phases)]
            yield _TOO_LATE.format(self.phase), versions
        if table == "reviews":
            yield _SELECTED, versions[~versions["venue"].isin(self.only_unedited)]
        if table == "comments" and Phase.DECISION not in self._phases:
            yield "tells the outcome", versions[versions["kind"].isin(_PLAIN_COMMENTS)]
        if table == "documents":
            yield _UNREADABLE, versions[versions["error"].isna()]

    def _versions(self, table: str, without: Sequence[str] = ()) -> pa.Table:
        if table in ("papers", "documents"):
            return self._read("paper_versions" if table == "papers" else table)
        columns = [name for name in FROM_RECORD[table].names if name not in without]
        return pa.concat_tables([self._read(name, columns) for name in (f"earlier_{table}", table)])

    def _known(self, table: pa.Table) -> pa.Table:
        wanted = pc.field("phase").isin(self._phases)
        return table.filter(wanted & (pc.field("source") == self.source) if self.source else wanted)

    def _known_ratings(self) -> pa.Table:
        return without_notes_of(self.only_unedited, self._known(self._read("ratings")))

    def _last_known(self, table: str, without: Sequence[str] = ()) -> pa.Table:
        known = self._known(self._versions(table, without))
        if table == "reviews" and self.only_unedited:
            known = known.filter(~pc.field("venue").isin(self.only_unedited))
        if table == "documents":
            known = known.filter(pc.field("error").is_null())
        if table == "comments" and Phase.DECISION not in self._phases:
            known = known.filter(pc.field("kind").isin(_PLAIN_COMMENTS))
        keys = list(dict.fromkeys(["venue", "paper_id", _ITEM[table]]))
        order = to_frame(known.select([*keys, "version"])).sort_values([*keys, "version"])
        return known.take(order.drop_duplicates(keys, keep="last").index.to_numpy())
