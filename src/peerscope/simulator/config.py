"""The options of the simulated conference, its calendar and its two review forms."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from pydantic import Field

from peerscope.core.config import Config
from peerscope.core.venue_facts import VenueFacts

FIRST_YEAR_ON_V2 = 2023
FIRST_YEAR_OF_FOUR_POINTS = 2024


class Leak(StrEnum):
    """A `Leak` is a way in which a later version reveals the outcome. First versions never do."""

    PUBLISHED_HEADER = "published_header"
    AUTHOR_NAMES = "author_names"
    LONGER_CAMERA_READY = "longer_camera_ready"
    CODE_LINK = "code_link"
    REVIEW_UPDATES = "review_updates"


class Effects(Config):
    """`Effects` sets the true effects. Rebuttal effects add to a rating increase's probability."""

    quality_in_paper: float = Field(default=0.55, ge=0, le=1)
    """The correlation of a paper's quality with its length, figures, tables and citations."""
    answering: float = Field(default=0.10, ge=0, le=0.25)
    new_results: float = Field(default=0.12, ge=0, le=0.25)
    long_reply: float = Field(default=0.0, ge=0, le=0.25)
    """Better papers have longer rebuttals, so length correlates with rating increases even at 0."""


class DemoConfig(Config):
    """A `DemoConfig` sets the seed, size, effects and leaks of the simulated conference."""

    seed: int = 0
    years: tuple[int, ...] = (2021, 2022, 2023, 2024)
    papers_per_year: int = Field(default=120, ge=1)
    effects: Effects = Effects()
    leaks: tuple[Leak, ...] = tuple(Leak)


class Cycle:
    """A `Cycle` holds one year's review form and its dates, in UTC."""

    def __init__(self, year: int) -> None:
        self.year = year
        self.venue = f"demo{year}"
        self.group = f"Demo.example/{year}/Conference"
        self.api = 2 if year >= FIRST_YEAR_ON_V2 else 1
        self.form = get_form(year)
        self.deadline = dt.datetime(year - 1, 10, 1, tzinfo=dt.UTC)
        self.reviews = self._day(40)
        self.discussion = self._day(42)
        self.discussion_ends = self._day(56)
        self.decisions = self._day(110)
        self.camera_ready = self._day(150)

    def facts(self) -> VenueFacts:
        return VenueFacts(
            review=self.reviews,
            discussion=self.discussion,
            decision=self.decisions,
            scale=self.form.scale,
            accept_from=self.form.accept_from,
            synthetic=True,
        )

    def snapshot_times(self) -> tuple[dt.datetime, ...]:
        """Return a time after each phase's events: submission, review, discussion and decision."""
        return (self._day(2), self._day(41), self._day(60), self._day(160))

    def _day(self, day: int) -> dt.datetime:
        return self.deadline + dt.timedelta(days=day)


@dataclass(frozen=True)
class ReviewForm:
    """A `ReviewForm` holds a review's field names, and how reviewers and chairs use its scale."""

    labels: Mapping[int, str]
    """The wording of each rating, from the lowest to the highest."""
    accept_from: int
    summary: str
    strengths: str
    weaknesses: str
    questions: str | None
    subscores: tuple[str, ...]
    """Each of these fields is scored from 1 to 3."""
    confidences: tuple[int, ...]
    """A reviewer's confidence is drawn from these."""
    rating_cuts: tuple[float, ...]
    """The thresholds that a reviewer's impression of a paper must pass for each higher rating."""
    praise: tuple[float, ...]
    """For each rating, the probability that a remark in the review is a strength."""
    tones: tuple[int, ...]
    """For each rating, the usual tone of the review's closing remark, from 0 to 3."""
    withdraw_below: float
    accept_above: float
    oral_above: float
    decision_noise: float
    """The standard deviation of the chairs' opinion around the mean rating."""

    @property
    def scale(self) -> tuple[int, ...]:
        return tuple(self.labels)


TEN_POINTS = ReviewForm(
    labels={
        1: "strong reject",
        3: "reject",
        5: "borderline, leaning to reject",
        6: "borderline, leaning to accept",
        8: "accept",
        10: "strong accept",
    },
    accept_from=6,
    summary="summary",
    strengths="strengths",
    weaknesses="weaknesses",
    questions=None,
    subscores=(),
    confidences=(2, 3, 3, 4, 4, 4, 5),
    rating_cuts=(-2.3, -0.6, 0.3, 1.3, 2.8),
    praise=(0.14, 0.32, 0.5, 0.59, 0.77, 0.95),
    tones=(0, 0, 1, 2, 3, 3),
    withdraw_below=3.6,
    accept_above=6.0,
    oral_above=7.8,
    decision_noise=0.35,
)

FOUR_POINTS = ReviewForm(
    labels={1: "Clear rejection", 2: "Weak rejection", 3: "Weak acceptance", 4: "Clear acceptance"},
    accept_from=3,
    summary="paper_summary",
    strengths="critical_strengths",
    weaknesses="critical_weaknesses",
    questions="questions_for_authors",
    subscores=("soundness", "presentation", "informativeness"),
    confidences=(1, *[2] * 15, *[3] * 25, *[4] * 9),
    # These thresholds reproduce ICLR 2027's initial rating proportions: 19%, 57%, 22% and 1.5%.
    rating_cuts=(-1.13, 0.92, 2.78),
    praise=(0.27, 0.48, 0.72, 0.95),
    tones=(0, 1, 2, 3),
    withdraw_below=1.6,
    accept_above=2.52,
    oral_above=3.2,
    decision_noise=0.13,
)


def get_form(year: int) -> ReviewForm:
    """Return a demo year's review form: ICLR's 2022-2025 form before 2024, else its 2027 form."""
    return FOUR_POINTS if year >= FIRST_YEAR_OF_FOUR_POINTS else TEN_POINTS
