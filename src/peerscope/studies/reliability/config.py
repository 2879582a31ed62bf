"""The options of the reliability study."""

from typing import Literal

from pydantic import Field

from peerscope.corpus.venues import Venues
from peerscope.studies.config import StudyConfig

Ratings = Literal["first", "final"]
"""A review's first rating is from before the rebuttal, and its final rating is the last known."""
RATINGS: tuple[Ratings, ...] = ("first", "final")
ALL = "all"
"""This stands in a table's `venue` or `area` for all of them together."""


class ReliabilityConfig(StudyConfig):
    """The options of `study_reliability`, which are the flags of `peerscope study reliability`.

    Example:
        >>> ReliabilityConfig(venues="iclr2023,iclr2024", phase="review")
    """

    study = "reliability"

    venues: Venues = Field((), description="The venues to study; by default all.")
    phase: Literal["review", "decision", "latest"] = Field(
        "latest",
        description="The metrics are of the first ratings with review, and otherwise of the final "
        "ones. The tables have both.",
    )

    @property
    def named_venues(self) -> list[str]:
        return list(self.venues)

    @property
    def ratings(self) -> Ratings:
        """Return which of a review's two ratings the metrics are of."""
        return "first" if self.phase == "review" else "final"
