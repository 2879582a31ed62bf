"""Which cycle a paper's ratings are ranked in, and what its chance of acceptance then rests on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from peerscope.core.text import span
from peerscope.corpus.venues import family_of, year_of
from peerscope.features.ratings import RatingScale
from peerscope.models.acceptance_chances import (
    FINAL_AMONG_FIRST,
    AcceptanceChances,
    Cycle,
    Distribution,
    Stage,
)
from peerscope.models.advice_model import AdviceModel, Logistic, panel_design, shipped_chances
from peerscope.tools.advise.known_forms import Forms

Cycles = Sequence[tuple[str, Cycle]]
"""It pairs venues with counts of their ratings. A venue may have several."""

_REFERENCE = "iclr2021"
"""Its ratings are the reference scale."""
_LEAST_PAPERS = 50
"""Fewer papers of a venue don't show its distribution."""


@dataclass(frozen=True)
class Standing:
    chance: Callable[[Sequence[float]], float]
    """It takes a panel's ratings, on their own scale."""
    basis: str


def standing_in(model: AdviceModel, scale: RatingScale, stage: Stage, cycles: Cycles) -> Standing:
    """Rank in the scale's own cycle, or else in the last with that scale, or else in ICLR's.

    `cycles` are those that the venues' descriptions and the record add to the model's.
    """
    if isinstance(fitted := model.acceptance, Logistic):
        return Standing(
            lambda panel: fitted.chances(panel_design([model.reads(panel, scale)]))[0],
            "It is from an earlier model, which reads the ratings as final ones and leaves out "
            "withdrawn papers.",
        )
    shipped = shipped_chances()
    known = _largest(fitted, [*cycles, *shipped.cycles.items()], stage)
    alike = [
        venue
        for venue, cycle in known.items()
        if (cycle.scale, cycle.accept_from) == (scale.values, scale.accept_from)
    ]
    unknown = f"The ratings and decisions of {scale.venue or 'this venue'} are not known, so"
    if scale.venue in alike:
        return _in_cycle(fitted, scale.venue, known[scale.venue], stage)
    if alike:
        venue = max(alike, key=lambda name: (family_of(name) == "iclr", year_of(name)))
        found = _in_cycle(fitted, venue, known[venue], stage)
        basis = f"{unknown} it is taken to be like {venue}, which has the same scale."
        return Standing(found.chance, f"{basis} {found.basis}")
    distribution, curve = shipped.cycles[_REFERENCE].distributions[stage], fitted.curves[stage]
    [line] = scale.on_reference([scale.accept_from])
    return Standing(
        lambda panel: curve.chance(distribution.design(list(scale.on_reference(panel)), line)),
        f"{unknown} this is only a rough guide: the ratings are converted to ICLR's scale, and the "
        f"venue is taken to be as strict as {span(curve.venues)}.",
    )


def described_cycles(forms: Forms) -> Cycles:
    """Return the cycles whose description counts their first ratings."""
    cycles = {
        venue: Cycle(
            scale=scale.values,
            accept_from=scale.accept_from,
            distributions={
                "first": Distribution(means=facts.mean_rating_counts, ratings=facts.rating_counts)
            },
        )
        for venue, facts in forms.items()
        if (scale := RatingScale.of(facts)) and scale.has_counts and facts.mean_rating_counts
    }
    return list(cycles.items())


def _largest(fitted: AcceptanceChances, cycles: Cycles, stage: Stage) -> dict[str, Cycle]:
    """Take each venue's count of the most papers. The other `cycles` lend counts, not curves."""
    largest: dict[str, Cycle] = {}
    most: dict[str, int] = {}
    for venue, cycle in (*fitted.cycles.items(), *cycles):
        counted = cycle.distributions.get(stage) or cycle.distributions.get("first")
        if counted and counted.papers > most.get(venue, _LEAST_PAPERS):
            curves = fitted.cycles[venue].curves if venue in fitted.cycles else {}
            largest[venue], most[venue] = (
                cycle.model_copy(update={"curves": curves}),
                counted.papers,
            )
    return largest


def _in_cycle(fitted: AcceptanceChances, venue: str, cycle: Cycle, stage: Stage) -> Standing:
    among: Stage = stage if stage in cycle.distributions else "first"
    distribution = cycle.distributions[among]
    pooled = fitted.curves[stage if among == stage else FINAL_AMONG_FIRST]
    curve = cycle.curves.get(stage, pooled)
    basis = f"The panel is ranked among the {distribution.papers:,} rated papers of {venue}"
    if venue in curve.venues:
        basis += "."
    else:
        basis += (
            f". The model has no decisions of that cycle, so it rests on how papers of that rank "
            f"fared in {span(curve.venues)}."
        )
    return Standing(
        lambda panel: curve.chance(distribution.design(panel, cycle.accept_from)), basis
    )
