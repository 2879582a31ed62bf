"""Ratings over time, from reviews' versions and from dated score lists."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from peerscope.core.digests import canonical_json
from peerscope.corpus.derive.context import Context
from peerscope.corpus.derive.ledger import ScoreList
from peerscope.corpus.phases import Phase, no_earlier_than
from peerscope.corpus.record.entries import Sighting
from peerscope.corpus.schemas import Row
from peerscope.corpus.scores import parse_scores

_DAY = 24 * 3600 * 1000
"""A score list's date is good to about a day."""
_ENOUGH_TO_MISS_A_VALUE = 100
_SHARED = ("venue", "paper_id", "written_at", "seen_at", "phase", "phase_basis", "source")


@dataclass(frozen=True)
class KnownReview:
    versions: list[Row]
    last_seen: int | None

    @property
    def last(self) -> Row:
        return self.versions[-1]

    def rating_held_at(self, time: int) -> float | None:
        """The rating that notes prove for that time: written before it, and seen since."""
        last = self.last
        held = (
            last["written_at"] and last["written_at"] < time - _DAY < (self.last_seen or 0) - _DAY
        )
        return last["rating"] if held else None


def rating_rows(
    context: Context, paper: str, reviews: Sequence[KnownReview], lists: Sequence[Sighting]
) -> list[Row]:
    """One paper's ratings, with `step` counting from the earliest to the latest."""
    rows = [
        {name: version[name] for name in (*_SHARED, "review_id", "rating", "confidence")}
        | {"position": None, "kind": "note"}
        for review in reviews
        for version in review.versions
        if version["rating"] is not None
    ]
    for row in rows:
        if context.scale and row["rating"] not in context.scale:
            review_id, rating = str(row["review_id"]), f"{row['rating']:g}"
            context.notice("review's rating off the scale", review_id, rating)
    for sighting in lists:
        rows += _list_rows(context, paper, reviews, sighting)
    unique = sorted(
        {tuple(row.values()): row for row in rows}.values(), key=partial(_chronological, context)
    )
    return [{**row, "step": step} for step, row in enumerate(unique, 1)]


def _chronological(context: Context, row: Row) -> tuple[object, ...]:
    seen = row["seen_at"] or 0
    time = row["written_at"] or (seen if row["kind"] == "note" else seen - _DAY)
    rank = context.calendar.rank(row["phase"], row["written_at"])
    return rank, time, row["source"], row["position"] or 0, canonical_json(row)


def _list_rows(
    context: Context, paper: str, reviews: Sequence[KnownReview], sighting: Sighting
) -> list[Row]:
    ratings = parse_scores(sighting.payload["ratings"])
    cells = sighting.payload["confidences"]
    confidences = (parse_scores(cells) if cells else []) + [None] * len(ratings)
    partners = _partners(reviews, sighting, len(ratings))
    for true, stored in sighting.payload.get("stored_as", []):
        for at, rating in enumerate(ratings):
            if rating == stored:
                ratings[at] = _restored(true, stored, partners[at])
                if ratings[at] is None:
                    context.notice("doubtful rating", paper, f"{stored:g} or {true:g}")
    # A row with its own time of writing is a version of the review, and contradicts no other.
    time = None if sighting.written_at else sighting.seen_at
    for rating, partner in zip(ratings, partners, strict=True):
        proven = partner.rating_held_at(time) if partner and time else None
        if None not in (proven, rating) and proven != rating:
            context.notice("score list contradicts a review", paper, sighting.source.name)
            partners = [None] * len(ratings)
            break
    named = sighting.item if sighting.item != sighting.paper else None
    shared = context.row(sighting, no_earlier_than(context.date(sighting), Phase.REVIEW))
    return [
        shared
        | {"paper_id": paper, "review_id": partner.last["review_id"] if partner else named}
        | {"rating": rating, "confidence": confidences[at], "position": at + 1}
        | {"kind": "score_list"}
        for at, (rating, partner) in enumerate(zip(ratings, partners, strict=True))
        if rating is not None
    ]


def _partners(
    reviews: Sequence[KnownReview], sighting: Sighting, length: int
) -> list[KnownReview | None]:
    """The review behind each position of a list, or None for each if that can't be told."""
    nobody: list[KnownReview | None] = [None] * length
    if sighting.item != sighting.paper:
        return [next((r for r in reviews if r.last["review_id"] == sighting.item), None)] * length
    order, seen = sighting.payload["order"], sighting.seen_at
    if order == "unknown" or any(review.last["number"] is None for review in reviews):
        return nobody
    by_number = sorted(reviews, key=lambda review: review.last["number"])
    later = by_number[length:]
    if len(by_number) < length or any(
        not seen or (review.last["created_at"] or 0) < seen - _DAY for review in later
    ):
        return nobody
    return list(by_number[:length][:: 1 if order == "ascending" else -1])


def _restored(true: float, stored: float, partner: KnownReview | None) -> float | None:
    """Choose between two readings by the review's own ratings, or leave it open."""
    known = [v["rating"] for v in partner.versions if v["rating"] is not None] if partner else []
    if known and known[-1] == true:
        return true
    return stored if known and abs(known[-1] - stored) < abs(known[-1] - true) else None


def check_scale(context: Context, lists: Sequence[ScoreList]) -> None:
    """Notice score lists that never use a value of the scale, or use one outside it."""
    scale = context.scale
    used: dict[tuple[str, int | None], Counter[float | None]] = {}
    for source, seen_at, ratings in lists if scale else ():
        used.setdefault((source, seen_at), Counter()).update(parse_scores(ratings))
    for (source, _), tally in used.items():
        del tally[None]
        total = tally.total()
        if total >= _ENOUGH_TO_MISS_A_VALUE:
            for value in set(scale) - tally.keys():
                detail = f"never uses {value:g} in {total:,} ratings"
                context.notice("unused rating", source, detail)
        for off in tally.keys() - set(scale):
            detail = f"uses {off:g} in {tally[off]:,} of {total:,} ratings"
            context.notice("rating off the scale", source, detail)
