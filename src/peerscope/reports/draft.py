"""Format a draft paper's `Assessment` as text and HTML, without encouraging authors to pad."""

from peerscope.core.text import format_range
from peerscope.reports.templating import render
from peerscope.tools.assess.assessment import Assessment, Standing

DISCLAIMER = (
    "These are associations among past papers, not causes. Adding words, references or figures "
    "would move this estimate and not the reviews, so don't pad a paper to match."
)


def format_probability(assessment: Assessment) -> str:
    low, high = assessment.low, assessment.high
    interval = "" if low is None or high is None else f" (95% range {low:.0%} to {high:.0%})"
    return f"{assessment.probability:.0%}{interval}"


def describe_model(assessment: Assessment) -> str:
    """Return a paragraph on the base rate, the model's training data and how weak it is."""
    model = assessment.model
    papers = f"{model['papers']:,} {'SYNTHETIC papers' if model['synthetic'] else 'papers'}"
    if venues := format_range(model.get("venues", ())):
        papers += f" of {venues}"
    parts = [
        f"For a paper picked blindly it is {model['acceptance_rate']:.0%}.",
        f"The model was trained on {papers}. It can't judge ideas or results.",
    ]
    auc = model["auc"]  # It is empty, a value alone, or a value and the ends of its interval.
    if auc and (auc[1] if len(auc) > 1 else auc[0]) <= 0.5:
        parts.append("It does no better than a coin, so the estimate means nothing.")
    elif auc:
        parts.append(
            f"{'Its signal is weak: given' if auc[0] < 0.8 else 'Given'} one accepted and one "
            f"rejected paper, it puts them in the right order {auc[0]:.0%} of the time, where a "
            "coin does 50%."
        )
    if assessment.low is not None:
        parts.append("The range covers only its own uncertainty, and papers change over the years.")
    return " ".join(parts)


def format_value(value: float | None) -> str:
    if value is None:
        return "none found"
    return f"{value:,.0f}" if value >= 1 or value == 0 else f"{value:.2f}"


def format_page(page: int | None) -> str:
    return f", page {page}" if page else ""


def render_assessment(assessment: Assessment) -> str:
    return render(
        "assess.html",
        assessment=assessment,
        probability=format_probability(assessment),
        model_description=describe_model(assessment),
        disclaimer=DISCLAIMER,
        format_value=format_value,
        format_page=format_page,
        position=_axis_position,
    )


def _axis_position(standing: Standing, value: float) -> float:
    """Return where `value` lies, in percent, on an axis that spans both classes and the draft."""
    maximum = max(standing.accepted[-1], standing.rejected[-1], standing.value or 0) or 1
    return round(2 + 96 * value / maximum, 1)
