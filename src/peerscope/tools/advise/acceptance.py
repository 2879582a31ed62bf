"""Estimate a paper's probability of acceptance from how its ratings rank in a review cycle.

A *cycle* is one venue in one year, and a *panel* is one paper's set of ratings.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from peerscope.core.text import format_range
from peerscope.corpus.venues import get_family, get_year
from peerscope.features.ratings import RatingScale
from peerscope.models.advice_model import (
    FINAL_AMONG_FIRST,
    AcceptanceModel,
    AdviceModel,
    CycleRatings,
    LogisticModel,
    RatingDistribution,
    RatingStage,
    panel_design,
    shipped_acceptance_model,
)
from peerscope.tools.advise.forms import Forms

Cycles = Sequence[tuple[str, CycleRatings]]
"""Pairs of a venue and its rating distribution. A venue may appear more than once."""

_REFERENCE_VENUE = "iclr2021"
"""This venue's ratings define the reference scale."""
_MIN_PAPERS = 50
"""A venue needs more papers than this for its rating distribution to be used."""


@dataclass(frozen=True)
class Estimator:
    predict: Callable[[Sequence[float]], float]
    """A function from a panel's ratings, on the venue's scale, to the probability of acceptance."""
    basis: str
    """A sentence that tells the author which papers the probability is estimated from."""


def choose_estimator(
    model: AdviceModel, scale: RatingScale, stage: RatingStage, cycles: Cycles
) -> Estimator:
    """Rank a panel in the venue's cycle, else in the latest with its scale, else in ICLR 2021.

    `cycles` adds rating distributions, from venue descriptions and the workspace, to the model's.
    """
    if isinstance(fitted := model.acceptance, LogisticModel):
        return Estimator(
            lambda panel: fitted.predict_proba(panel_design([model.convert_ratings(panel, scale)]))[
                0
            ],
            "It is from an earlier model, which reads the ratings as final ones and leaves out "
            "withdrawn papers.",
        )
    shipped = shipped_acceptance_model()
    by_venue = _largest_cycles(fitted, [*cycles, *shipped.cycles.items()], stage)
    same_scale = [
        venue
        for venue, cycle in by_venue.items()
        if (cycle.scale, cycle.accept_from) == (scale.values, scale.accept_from)
    ]
    preface = f"The ratings and decisions of {scale.venue or 'this venue'} are not known, so"
    if scale.venue in same_scale:
        return _rank_in_cycle(fitted, scale.venue, by_venue[scale.venue], stage)
    if same_scale:
        venue = max(same_scale, key=lambda name: (get_family(name) == "iclr", get_year(name)))
        estimator = _rank_in_cycle(fitted, venue, by_venue[venue], stage)
        basis = f"{preface} it is taken to be like {venue}, which has the same scale."
        return Estimator(estimator.predict, f"{basis} {estimator.basis}")
    distribution = shipped.cycles[_REFERENCE_VENUE].distributions[stage]
    curve = fitted.curves[stage]
    [cutoff] = scale.on_reference([scale.accept_from])
    return Estimator(
        lambda panel: curve.predict_proba(
            distribution.design(list(scale.on_reference(panel)), cutoff)
        ),
        f"{preface} this is only a rough guide: the ratings are converted to ICLR's scale, and the "
        f"venue is taken to be as strict as {format_range(curve.venues)}.",
    )


def described_cycles(forms: Forms) -> Cycles:
    """Return the cycles whose venue description has counts of the pre-rebuttal ratings."""
    cycles = {
        venue: CycleRatings(
            scale=scale.values,
            accept_from=scale.accept_from,
            distributions={
                "first": RatingDistribution(
                    means=facts.mean_rating_counts, ratings=facts.rating_counts
                )
            },
        )
        for venue, facts in forms.items()
        if (scale := RatingScale.from_facts(facts))
        and scale.has_counts
        and facts.mean_rating_counts
    }
    return list(cycles.items())


def _largest_cycles(
    fitted: AcceptanceModel, cycles: Cycles, stage: RatingStage
) -> dict[str, CycleRatings]:
    """Return each venue's cycle with the most papers. Curves come from `fitted` alone."""
    largest: dict[str, CycleRatings] = {}
    sizes: dict[str, int] = {}
    for venue, cycle in (*fitted.cycles.items(), *cycles):
        counts = cycle.distributions.get(stage) or cycle.distributions.get("first")
        if counts and counts.papers > sizes.get(venue, _MIN_PAPERS):
            curves = fitted.cycles[venue].curves if venue in fitted.cycles else {}
            largest[venue] = cycle.model_copy(update={"curves": curves})
            sizes[venue] = counts.papers
    return largest


def _rank_in_cycle(
    fitted: AcceptanceModel, venue: str, cycle: CycleRatings, stage: RatingStage
) -> Estimator:
    counted_stage: RatingStage = stage if stage in cycle.distributions else "first"
    distribution = cycle.distributions[counted_stage]
    pooled = fitted.curves[stage if counted_stage == stage else FINAL_AMONG_FIRST]
    curve = cycle.curves.get(stage, pooled)
    basis = f"The panel is ranked among the {distribution.papers:,} rated papers of {venue}"
    if venue not in curve.venues:
        basis += (
            ". The model has no decisions of that cycle, so it rests on how papers of that rank "
            f"fared in {format_range(curve.venues)}"
        )
    cutoff = cycle.accept_from
    return Estimator(
        lambda panel: curve.predict_proba(distribution.design(panel, cutoff)), f"{basis}."
    )
