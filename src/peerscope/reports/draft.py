"""An assessment in words and as a page. Nothing here advises a change that only moves a count."""

from peerscope.core.text import span
from peerscope.reports.templating import render
from peerscope.tools.assess.assessment import Assessment, Standing

NOT_ADVICE = (
    "These are associations among past papers, not causes. Adding words, references or figures "
    "would move this estimate and not the reviews, so don't pad a paper to match."
)


def chance(assessment: Assessment) -> str:
    low, high = assessment.low, assessment.high
    spread = "" if low is None or high is None else f" (95% range {low:.0%} to {high:.0%})"
    return f"{assessment.probability:.0%}{spread}"


def how_weak(assessment: Assessment) -> str:
    model = assessment.model
    venues = span(model.get("venues", ()))
    papers = f"{model['papers']:,} {'SYNTHETIC ' * model['synthetic']}papers"
    said = [
        f"For a paper picked blindly it is {model['acceptance_rate']:.0%}.",
        f"The model learnt from {papers}{f' of {venues}' * bool(venues)}.",
        "It can't judge ideas or results.",
    ]
    for auc in model["auc"][:1]:
        if model["auc"][min(1, len(model["auc"]) - 1)] <= 0.5:
            said.append("It does no better than a coin, so the estimate means nothing.")
            continue
        said.append(
            f"{'Its signal is weak: given' if auc < 0.8 else 'Given'} one accepted and one "
            f"rejected paper, it puts them in the right order {auc:.0%} of the time, where a coin "
            "does 50%."
        )
    if assessment.low is not None:
        said.append("The range covers only its own uncertainty, and papers change over the years.")
    return " ".join(said)


def amount(value: float | None) -> str:
    if value is None:
        return "none found"
    return f"{value:,.0f}" if value >= 1 or value == 0 else f"{value:.2f}"


def place(page: int | None) -> str:
    return f", page {page}" if page else ""


def render_assessment(assessment: Assessment) -> str:
    return render(
        "assess.html",
        assessment=assessment,
        chance=chance(assessment),
        how_weak=how_weak(assessment),
        not_advice=NOT_ADVICE,
        amount=amount,
        place=place,
        along=_along,
    )


def _along(standing: Standing, value: float) -> float:
    """In percent of a strip that holds both classes' ranges and the draft."""
    most = max(standing.accepted[-1], standing.rejected[-1], standing.value or 0) or 1
    return round(2 + 96 * value / most, 1)
