"""`View`, the tables as they stood in one phase. Studies read their inputs only through it."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from peerscope.core.dropped import Dropped
from peerscope.core.errors import InputError
from peerscope.corpus.decisions import Decision
from peerscope.corpus.derive import review_tables
from peerscope.corpus.derive.papers import merge_versions
from peerscope.corpus.notes import NoteKind
from peerscope.corpus.phases import LATEST, Phase, phases_up_to
from peerscope.corpus.review_fields import REVIEW_PARTS
from peerscope.corpus.schemas import FROM_RECORD, OUTCOME_FIELDS, VIEW_PAPERS, to_frame

_PLAIN_COMMENTS = [NoteKind.COMMENT, NoteKind.OTHER]
"""The kinds shown before the decision. An early withdrawal or desk rejection leaks the outcome."""
TEXT_COLUMNS = ("text", *REVIEW_PARTS)
_VERSION_TABLES = {
    "papers": ["paper_versions"],
    "files": ["files"],
    "documents": ["documents"],
    "reviews": ["earlier_reviews", "reviews"],
    "comments": ["earlier_comments", "comments"],
}
_ID_COLUMN = {
    "papers": "paper_id",
    "documents": "paper_id",
    "reviews": "review_id",
    "comments": "comment_id",
}
_UNDATED, _TOO_LATE, _UNREADABLE = "phase unknown", "no version by the {} phase", "unreadable file"
_ONLY_UNEDITED = "only the unedited reviews of its venue are left from that phase"


def unusable_reasons(phase: str) -> list[str]:
    """Return the reasons for which a view of `phase` leaves out an item that is in the record."""
    return [_UNDATED, _TOO_LATE.format(phase), _UNREADABLE, _ONLY_UNEDITED]


def why_only_unedited(venues: Sequence[str], phase: str) -> str:
    return (
        f"The reviews of {', '.join(venues)} are left out of the {phase} phase. The record has "
        "that version only of those that nobody edited later, which is a selection on the outcome."
    )


class View:
    """A `View` holds, in each table, the last version of each item by the end of `phase`.

    It never falls back on a later or an undated version: the item is left out, and `dropped`
    counts it. Decisions are only in `outcomes`, so that no input carries one by accident.

    Example:
        >>> view = corpus.view("review", venues=["iclr2020"])
        >>> labelled = view.reviews.merge(view.outcomes, on=["venue", "paper_id"])
    """

    def __init__(
        self,
        read: Callable[..., pa.Table],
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
        """The id of the last batch (an import or a crawl step) that this view reflects."""
        self._read, self._withheld = read, withheld
        self._phases = phases_up_to(phase)

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """A table of every paper's final outcome, whatever the phase, with its class in `label`.

        The classes are `accept`, `reject`, `withdrawn`, `desk_reject`, `workshop` and
        `undecided`. A paper that was withdrawn after a recorded decision keeps that decision.
        `final_title` is for finding resubmissions, and must not be a model input.
        """
        frame = to_frame(self._read("papers", ["venue", "paper_id", *OUTCOME_FIELDS, "title"]))
        unsure = frame["decision"].isna() | (frame["decision"] == Decision.NOT_ACCEPTED)
        label = frame["decision"].replace(Decision.NOT_ACCEPTED.value, "reject").fillna("undecided")
        frame["label"] = label.mask(unsure & frame["withdrawn"].fillna(False), "withdrawn")
        return frame.rename(columns={"title": "final_title"})

    @cached_property
    def review_ratings(self) -> pd.DataFrame:
        """A table of every review's first and final rating, whatever the phase."""
        return to_frame(self._read("review_ratings"))

    @cached_property
    def papers(self) -> pd.DataFrame:
        """A table of each paper's title, abstract, keywords, area and number of authors."""
        versions = self._filter_known(self._versions("papers")).to_pylist()
        merged = [
            {"venue": venue, "paper_id": paper, **merge_versions(list(group))}
            for (venue, paper), group in groupby(versions, lambda r: (r["venue"], r["paper_id"]))
        ]
        return to_frame(pa.Table.from_pylist(merged, VIEW_PAPERS))

    @cached_property
    def only_unedited(self) -> list[str]:
        """The venues whose reviews are left out, since edits overwrote this phase's versions."""
        if self.phase not in (Phase.REVIEW, Phase.DISCUSSION):
            return []
        columns = [*review_tables.VERSION_COLUMNS, "source"]
        versions = to_frame(self._read_versions("reviews", columns))
        if self.source:
            versions = versions[versions["source"] == self.source]
        venues = to_frame(self._read("venues"))
        return review_tables.venues_with_only_unedited(versions, venues, self.phase)

    @cached_property
    def reviews(self) -> pd.DataFrame:
        """A table of each review's scores and text. It warns if a venue is in `only_unedited`."""
        if self.only_unedited:
            warnings.warn(why_only_unedited(self.only_unedited, self.phase), stacklevel=3)
        return to_frame(self._last_versions("reviews"))

    def review_columns(self, columns: Sequence[str]) -> pd.DataFrame:
        """Return the ids and these columns of `reviews`, without reading any other text."""
        table = self._last_versions("reviews", [c for c in TEXT_COLUMNS if c not in columns])
        return to_frame(table.select(["venue", "paper_id", "review_id", *columns]))

    @cached_property
    def comments(self) -> pd.DataFrame:
        """A table of the replies. Before the decision phase it omits any that leak the outcome."""
        return to_frame(self._last_versions("comments"))

    @cached_property
    def ratings(self) -> pd.DataFrame:
        """A table of each review's last rating as of `phase`, deduplicated across sources."""
        history = self.rating_history
        if Phase.DECISION in self._phases:
            history = review_tables.drop_undone_changes(history, to_frame(self._read("venues")))
        return review_tables.last_ratings(history)

    @cached_property
    def rating_history(self) -> pd.DataFrame:
        """A table with one row for each time that a source showed a rating, up to `phase`."""
        return to_frame(self._known_ratings())

    @cached_property
    def threads(self) -> pd.DataFrame:
        """A table of each review's initial and latest scores, and its numbers of replies."""
        if self.phase == LATEST and not self.source:
            return to_frame(self._read("threads"))
        reviews = self._last_versions("reviews", without=TEXT_COLUMNS)
        comments = self._last_versions("comments", without=TEXT_COLUMNS)
        return to_frame(review_tables.thread_table(reviews, self._known_ratings(), comments))

    @cached_property
    def documents(self) -> pd.DataFrame:
        """A table of one readable file for each paper. Files are parsed on first use."""
        return to_frame(self._last_versions("documents"))

    def versions(self, table: str, columns: Sequence[str]) -> pd.DataFrame:
        """Return every version of `papers`, `files`, `reviews` or `comments`, up to `phase`."""
        kind = ["kind"] if table == "comments" else []
        needed = list(dict.fromkeys([*columns, "venue", "phase", "source", *kind]))
        return to_frame(self._usable(table, self._read_versions(table, needed)).select(columns))

    def edit_history(self, table: str, columns: list[str] | None = None) -> pd.DataFrame:
        """Return the replaced versions of `reviews` or `comments`, whatever the phase."""
        return to_frame(self._read(f"earlier_{table}", columns))

    def dropped(self, table: str) -> Dropped:
        """Return the items that a table leaves out, by reason and class.

        Args:
            table: `papers`, `documents`, `reviews` or `comments`.

        Example:
            >>> view.dropped("reviews").counts()
        """
        if table not in _ID_COLUMN:
            raise InputError(f"'{table}' is not one of {', '.join(_ID_COLUMN)}.")
        key = _ID_COLUMN[table]
        versions = to_frame(self._versions(table, without=TEXT_COLUMNS))
        labels = self.outcomes[["venue", "paper_id", "label"]]
        # Every paper should have a title and a document. A review exists only if one was seen.
        expected = labels if key == "paper_id" else versions.merge(labels)[[*labels, key]]
        remaining = expected.drop_duplicates().set_index(["venue", key])["label"]
        dropped = self.private(table)
        for reason, kept in self._filters(table, versions):
            passes = remaining.index.isin(pd.MultiIndex.from_frame(kept[["venue", key]]))
            failed = remaining[~passes]
            dropped += Dropped.from_items(reason, failed.index.get_level_values(key), failed)
            remaining = remaining[passes]
        return dropped

    def private(self, table: str) -> Dropped:
        """Count the private items that the table lacks. Their ids are private, so left blank."""
        hidden = self._withheld()
        hidden = hidden[hidden["table"] == ("papers" if table == "documents" else table)]
        if hidden.empty:
            return Dropped()
        labels = hidden.merge(self.outcomes, how="left")["label"].fillna("unknown")
        return Dropped.from_items("private", [""] * len(labels), labels)

    def _filters(self, table: str, versions: pd.DataFrame) -> Iterable[tuple[str, pd.DataFrame]]:
        """Yield each reason for leaving an item out, with the versions that pass that filter."""
        yield "no full text" if table == "documents" else "no title or abstract", versions
        if self.source:
            versions = versions[versions["source"] == self.source]
            yield f"not in the source '{self.source}'", versions
        if self.phase != LATEST:
            yield _UNDATED, versions[versions["phase"] != Phase.UNKNOWN]
            versions = versions[versions["phase"].isin(self._phases)]
            yield _TOO_LATE.format(self.phase), versions
        if table == "reviews":
            yield _ONLY_UNEDITED, versions[~versions["venue"].isin(self.only_unedited)]
        if table == "comments" and Phase.DECISION not in self._phases:
            yield "reveals the outcome", versions[versions["kind"].isin(_PLAIN_COMMENTS)]
        if table == "documents":
            yield _UNREADABLE, versions[versions["error"].isna()]

    def _versions(self, table: str, without: Sequence[str] = ()) -> pa.Table:
        if table in ("papers", "documents"):
            return self._read_versions(table, None)
        return self._read_versions(table, [c for c in FROM_RECORD[table].names if c not in without])

    def _read_versions(self, table: str, columns: list[str] | None) -> pa.Table:
        return pa.concat_tables(self._read(name, columns) for name in _VERSION_TABLES[table])

    def _filter_known(self, table: pa.Table) -> pa.Table:
        keep = pc.field("phase").isin(self._phases)
        return table.filter(keep & (pc.field("source") == self.source) if self.source else keep)

    def _known_ratings(self) -> pa.Table:
        ratings = self._filter_known(self._read("ratings"))
        return review_tables.drop_note_ratings(self.only_unedited, ratings)

    def _usable(self, table: str, versions: pa.Table) -> pa.Table:
        """Return those of a table's versions that this view may show."""
        known = self._filter_known(versions)
        if table == "reviews" and self.only_unedited:
            known = known.filter(~pc.field("venue").isin(self.only_unedited))
        if table == "documents":
            known = known.filter(pc.field("error").is_null())
        if table == "comments" and Phase.DECISION not in self._phases:
            known = known.filter(pc.field("kind").isin(_PLAIN_COMMENTS))
        return known

    def _last_versions(self, table: str, without: Sequence[str] = ()) -> pa.Table:
        """Choose the rows without the texts, so that those are copied only once."""
        versions = self._versions(table, without)
        lean = versions.drop_columns(
            [name for name in TEXT_COLUMNS if name in versions.schema.names]
        )
        known = self._usable(table, lean.append_column("row", pa.array(np.arange(len(lean)))))
        keys = list(dict.fromkeys(["venue", "paper_id", _ID_COLUMN[table]]))
        order = to_frame(known.select([*keys, "version", "row"])).sort_values([*keys, "version"])
        return versions.take(order.drop_duplicates(keys, keep="last")["row"].to_numpy())
