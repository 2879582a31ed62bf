"""The simulated conference's two review forms: ICLR's of 2022 to 2025, and its form of 2027."""

from collections.abc import Mapping
from dataclasses import dataclass

FIRST_YEAR_OF_FOUR_POINTS = 2024


@dataclass(frozen=True)
class ReviewForm:
    """What reviewers fill in, and how the simulated people use its scale."""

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
    """A reviewer's impression of a paper must pass one more of these for each higher rating."""
    praise: tuple[float, ...]
    """For each rating, the chance that a remark in the review is a strength."""
    tones: tuple[int, ...]
    """For each rating, the usual tone of the review's closing remark, from 0 to 3."""
    withdraw_below: float
    accept_above: float
    oral_above: float
    decision_noise: float
    """The deviation of the chairs' own view from the mean rating."""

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
    # They give ICLR 2027's first ratings: 19%, 57%, 22% and 1.5%.
    rating_cuts=(-1.13, 0.92, 2.78),
    praise=(0.27, 0.48, 0.72, 0.95),
    tones=(0, 1, 2, 3),
    withdraw_below=1.6,
    accept_above=2.52,
    oral_above=3.2,
    decision_noise=0.13,
)


def form_of(year: int) -> ReviewForm:
    return FOUR_POINTS if year >= FIRST_YEAR_OF_FOUR_POINTS else TEN_POINTS
