"""From every sighting of a rating to one row for each review."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from peerscope.corpus.derive.context import phase_rank
from peerscope.corpus.derive.unedited import VERSION_COLUMNS, venues_with_only_unedited
from peerscope.corpus.phases import Phase
from peerscope.corpus.schemas import FROM_RECORD, to_frame
from peerscope.corpus.tables import Tables

_PAPER = ["venue", "paper_id"]
_REVIEW = [*_PAPER, "review_id"]


def review_rating_table(tables: Tables) -> pa.Table:
    """Build `review_ratings` from a venue's other tables."""
    venues, history = to_frame(tables["venues"]), to_frame(tables["ratings"])
    versions = [tables[name].select(VERSION_COLUMNS) for name in ("earlier_reviews", "reviews")]
    selected = venues_with_only_unedited(to_frame(pa.concat_tables(versions)), venues, Phase.REVIEW)
    early = tables["ratings"].filter(pc.field("phase") == Phase.REVIEW.value)
    first = last_ratings(to_frame(without_notes_of(selected, early)))
    final = last_ratings(without_undone_changes(history, venues))
    both = _first_beside_final(first[[*_REVIEW, "rating"]], final[[*_REVIEW, "rating"]])
    return pa.Table.from_pandas(both, FROM_RECORD["review_ratings"], preserve_index=False)


def without_notes_of(venues: Collection[str], history: pa.Table) -> pa.Table:
    """Leave these venues only the ratings that come from score lists."""
    if not venues:
        return history
    return history.filter(~(pc.field("venue").isin(venues) & pc.field("kind").isin(["note"])))


def without_undone_changes(history: pd.DataFrame, venues: pd.DataFrame) -> pd.DataFrame:
    """Drop later ratings where scores were frozen, since the first ones were put back."""
    is_frozen = history["venue"].isin(venues["venue"][venues["scores_frozen"]])
    is_first = history["phase"] == Phase.REVIEW
    has_first = history["review_id"].isin(history["review_id"][is_first].dropna())
    return history[~(is_frozen & has_first & ~is_first)]


def last_ratings(history: pd.DataFrame) -> pd.DataFrame:
    """Return the last of each review's rows in a `ratings` table.

    A paper's last list that names no review adds the reviews that nothing else shows. It also
    replaces the ratings that it contradicts, if it is of a later phase than all of them.
    """
    history = history.dropna(subset="rating").sort_values([*_PAPER, "step"], ignore_index=True)
    named = history.dropna(subset="review_id").drop_duplicates(_REVIEW, keep="last")
    listed = history[history["review_id"].isna()]
    lists = listed.groupby(["source", "seen_at", "phase"], dropna=False).ngroup()
    listed = listed[lists == lists.groupby([listed[key] for key in _PAPER]).transform("last")]
    listed = listed.drop_duplicates([*_PAPER, "position"], keep="last")
    ratings = history["rating"].to_numpy()
    lateness = history["phase"].map({phase.value: phase_rank(phase) for phase in Phase}).to_numpy()
    superseded: list[int] = []
    for named_rows, listed_rows in _rows_of_shared_papers(named, listed):
        at_named, at_listed = _closest_pairs(ratings[named_rows], ratings[listed_rows])
        if lateness[listed_rows].max() > lateness[named_rows].max():
            is_equal = ratings[named_rows[at_named]] == ratings[listed_rows[at_listed]]
            superseded += [*named_rows[at_named[~is_equal]], *listed_rows[at_listed[is_equal]]]
        else:
            superseded += [*listed_rows[at_listed]]
    return pd.concat([named, listed]).drop(superseded).sort_index().reset_index(drop=True)


def _first_beside_final(first: pd.DataFrame, final: pd.DataFrame) -> pd.DataFrame:
    """Pair ratings by their review's id, and those left over in a paper by their order."""
    first = first.rename(columns={"rating": "rating_first"})
    final = final.rename(columns={"rating": "rating_final"})
    by_id = first.dropna(subset="review_id").merge(final).assign(paired_by="review_id")
    first, final = (
        side[~side["review_id"].isin(by_id["review_id"])].reset_index(drop=True)
        for side in (first, final)
    )
    before, after = first["rating_first"].to_numpy(), final["rating_final"].to_numpy()
    first_rows: list[int] = []
    final_rows: list[int] = []
    for of_first, of_final in _rows_of_shared_papers(first, final):
        at_first, at_final = _closest_pairs(before[of_first], after[of_final])
        first_rows += [*of_first[at_first]]
        final_rows += [*of_final[at_final]]
    by_order = first.loc[first_rows].assign(rating_final=after[final_rows], paired_by="order")
    final_ids = final["review_id"].loc[final_rows].set_axis(by_order.index)
    by_order["review_id"] = by_order["review_id"].fillna(final_ids)
    rows = pd.concat([by_id, by_order, first.drop(first_rows), final.drop(final_rows)])
    return rows.sort_values([*_REVIEW, "rating_first", "rating_final"])


def _rows_of_shared_papers(
    one: pd.DataFrame, other: pd.DataFrame
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each paper that is in both tables, give the labels of its rows in each."""
    if len(one) and len(other):
        in_one, in_other = one.groupby(_PAPER).indices, other.groupby(_PAPER).indices
        labels, other_labels = one.index.to_numpy(), other.index.to_numpy()
        for paper, rows in in_one.items():
            if paper in in_other:
                yield labels[rows], other_labels[in_other[paper]]


def _closest_pairs(one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions that pair two lists of ratings with the least movement."""
    from scipy.optimize import linear_sum_assignment

    at_one, at_other = linear_sum_assignment(np.subtract.outer(one, other) ** 2)
    return at_one, at_other
