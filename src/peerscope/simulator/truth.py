"""The ground truth of each simulated paper, from which its notes and PDFs are generated."""

import math
import random
import string
from dataclasses import dataclass

from peerscope.simulator import prose
from peerscope.simulator.config import DemoConfig, ReviewForm, get_form


@dataclass(frozen=True)
class PaperShape:
    """A `PaperShape` counts what the first version of a paper contains."""

    sentences: int
    figures: int
    tables: int
    equations: int
    citations: int
    appendix_sentences: int


@dataclass(frozen=True)
class ReviewTruth:
    """A `ReviewTruth` holds a review's ratings, rebuttal and true rating-increase probability."""

    id: str
    number: int
    reviewer: str
    rating_initial: int
    rating_final: int
    confidence: int
    answered: bool
    new_results: bool
    long_reply: bool
    reviewer_replied: bool
    rise_probability: float
    rise_probability_unanswered: float


@dataclass(frozen=True)
class PaperTruth:
    """A `PaperTruth` holds a paper's latent quality, its reviews and its outcome."""

    id: str
    year: int
    number: int
    title: str
    domain: str
    n_authors: int
    quality: float
    shape: PaperShape
    reviews: tuple[ReviewTruth, ...]
    withdrawn: bool
    accepted: bool | None
    """Whether the paper was accepted, or None if it was withdrawn before the decisions."""
    tier: str | None


def random_id(rng: random.Random) -> str:
    return "".join(rng.choices(string.ascii_letters + string.digits, k=10))


def simulate_paper(config: DemoConfig, year: int, number: int, panel: int = 0) -> PaperTruth:
    """Draw one paper. Each has a separate seed, so adding papers or years changes no other.

    Another `panel` gives the same paper other reviewers and chairs.
    """
    rng = random.Random(f"{config.seed}/{year}/{number}")
    form = get_form(year)
    paper_id, quality = random_id(rng), rng.gauss(0, 1)
    domain, title = prose.title(rng)
    shape = _draw_shape(rng, quality, config.effects.quality_in_paper)
    if panel:
        rng.seed(paper_id := f"{paper_id}/panel {panel}")
    initial = [_to_rating(form, quality + rng.gauss(0, 0.8)) for _ in range(rng.choice((3, 4, 4)))]
    withdrawn = rng.random() < 0.4 and sum(initial) / len(initial) < form.withdraw_below
    reviews = tuple(
        _draw_review(config, form, random.Random(f"{paper_id}/{n}"), n, rating, quality, withdrawn)
        for n, rating in enumerate(initial, 1)
    )
    mean_rating = sum(r.rating_final for r in reviews) / len(reviews)
    chair_score = mean_rating + rng.gauss(0, form.decision_noise)
    accepted = None if withdrawn else chair_score > form.accept_above
    tier = ("oral" if chair_score > form.oral_above else "poster") if accepted else None
    n_authors, outcome = rng.randint(1, 6), (withdrawn, accepted, tier)
    return PaperTruth(
        paper_id, year, number, title, domain, n_authors, quality, shape, reviews, *outcome
    )


def _to_rating(form: ReviewForm, impression: float) -> int:
    return form.scale[sum(impression > cut for cut in form.rating_cuts)]


def _draw_shape(rng: random.Random, quality: float, correlation: float) -> PaperShape:
    # One latent variable drives all the counts, so together they reveal no more than it does.
    effort = correlation * quality + math.sqrt(1 - correlation**2) * rng.gauss(0, 1)

    def draw_count(typical: float, spread: float) -> int:
        return max(1, round(typical * math.exp(spread * (0.8 * effort + 0.6 * rng.gauss(0, 1)))))

    return PaperShape(
        sentences=draw_count(85, 0.15),
        figures=draw_count(3, 0.3),
        tables=draw_count(2, 0.4),
        equations=rng.randint(0, 8),
        citations=draw_count(18, 0.25),
        appendix_sentences=draw_count(14, 0.5) if rng.random() < 0.6 else 0,
    )


def _draw_review(
    config: DemoConfig,
    form: ReviewForm,
    rng: random.Random,
    number: int,
    rating: int,
    quality: float,
    withdrawn: bool,
) -> ReviewTruth:
    effects, scale = config.effects, form.scale
    merit = 1 / (1 + math.exp(-1.5 * quality))
    answered = rng.random() < 0.6 + 0.35 * merit and not withdrawn
    new_results = rng.random() < 0.2 + 0.4 * merit and answered
    long_reply = rng.random() < 0.15 + 0.6 * merit and answered
    can_rise = rating < scale[-1]
    unanswered = can_rise * (0.01 + 0.2 * merit * (rating < scale[-2]))
    probability = unanswered + can_rise * (
        effects.answering * answered
        + effects.new_results * new_results
        + effects.long_reply * long_reply
    )
    draw = rng.random()
    step = 1 if draw < probability else -1 if draw > 0.985 and rating > scale[0] else 0
    return ReviewTruth(
        id=random_id(rng),
        number=number,
        reviewer=f"Reviewer_{random_id(rng)[:4]}",
        rating_initial=rating,
        rating_final=scale[scale.index(rating) + step],
        confidence=rng.choice(form.confidences),
        answered=answered,
        new_results=new_results,
        long_reply=long_reply,
        reviewer_replied=rng.random() < (0.9 if step else 0.35) and answered,
        rise_probability=probability,
        rise_probability_unanswered=unanswered,
    )
