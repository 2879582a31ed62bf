"""Put an `Advice` into words for the terminal and for its page, and render that page."""

from dataclasses import dataclass

from peerscope.core.text import count, format_range
from peerscope.reports.templating import render
from peerscope.tools.advise.advice import Advice
from peerscope.tools.advise.plan import Plan, Reply, name_reviewers, plan_rebuttal, write_skeleton
from peerscope.tools.advise.standing import Changes, Match

_LIKE_PAPERS: dict[Match, str] = {
    "same ratings": "with the same ratings",
    "same mean": "with the same mean (pooled, since few had just these ratings)",
    "nearest means": "with the nearest means (pooled, since few had this one)",
    "like rank": "of similar rank",
}
_NOTABLE_GAP = 0.05
_RISE_COLUMNS: tuple[str, ...] = (
    "reviewer",
    "rating",
    "chance to rise",
    "acceptance if it does",
    "expected gain",
)


@dataclass(frozen=True)
class Figure:
    """A `Figure` is one answer to "where do I stand?", with the papers that it rests on."""

    name: str
    value: str
    basis: str


def format_share(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def describe_panel(advice: Advice) -> str:
    in_favour = sum(review.rating >= advice.accept_from for review in advice.reviews)
    ratings = ", ".join(f"{review.rating:g}" for review in advice.reviews)
    venue = f" at {advice.venue}" if advice.venue else ""
    return (
        f"{advice.ratings.capitalize()} ratings {ratings}{venue}; in favour: {in_favour} of "
        f"{len(advice.reviews)}, on a scale from {advice.scale[0]:g} to {advice.scale[-1]:g}."
    )


def describe_standing(advice: Advice) -> list[Figure]:
    """Return the percentile, the chance of acceptance, and how such panels moved."""
    changes = map(_describe_changes, advice.changes)
    return [_describe_rank(advice), _describe_acceptance(advice), *changes]


def _describe_rank(advice: Advice) -> Figure:
    if not (rank := advice.rank):
        reason = f"The ratings of {advice.venue} have not been counted"
        reason = reason if advice.venue else "No venue is named with --venue"
        return Figure(
            "Percentile", "not known", f"{reason}, so how such panels moved is not known either."
        )
    below, tied = (format_share(papers / rank.papers) for papers in (rank.below, rank.tied))
    basis = (
        f"Of {rank.papers:,} rated papers of {rank.venue}, {below} had a lower mean and {tied} "
        "the same. Ties count as half."
    )
    if rank.venue != advice.venue:
        basis = f"The ratings of {advice.venue} have not been counted. {basis}"
    if rank.ratings != advice.ratings:
        basis += " Those are first ratings, which flatters final ones: other papers rose too."
    value = format_share(rank.percentile / 100).removesuffix("%")
    return Figure(f"Percentile in {rank.venue}", value, basis)


def _describe_acceptance(advice: Advice) -> Figure:
    sentences, value = [advice.acceptance_basis], format_share(advice.acceptance)
    if precedents := advice.precedents:
        years, share = format_range(precedents.venues), precedents.accepted / precedents.papers
        if len(precedents.venues) > 2:
            years = f"{len(precedents.venues)} decided years, {years}"
        if advice.venue in precedents.venues:
            sentences = [f"It rests on the decisions of {years}."]
        elif advice.rank:
            sentences = [f"No decisions of {advice.venue} are known, so it rests on {years}."]
        sentences.append(
            f"There, {format_share(share)} of the {precedents.papers:,} papers "
            f"{_LIKE_PAPERS[precedents.match]} were accepted. A withdrawal is no acceptance."
        )
        if abs(share - advice.acceptance) > _NOTABLE_GAP:
            sentences.append(
                "The chance differs, since it is a curve fitted to all papers, which also weighs "
                "each rating and how many are in favour."
            )
    if advice.ratings == "first":
        sentences.append("It allows for the usual rises; after the discussion, give --final.")
    return Figure(
        "Chance of acceptance", value if advice.rank else f"roughly {value}", " ".join(sentences)
    )


def _describe_changes(changes: Changes) -> Figure:
    period = f"by {changes.until.day} {changes.until:%B}" if changes.until else "in the end"
    rose, fell = (format_share(n / (changes.compared or 1)) for n in (changes.rose, changes.fell))
    basis = (
        f"Of {changes.papers:,} papers {_LIKE_PAPERS[changes.match]}, {changes.withdrawn:,} "
        f"({format_share(changes.withdrawn / changes.papers)}) were withdrawn. Of the "
        f"{changes.compared:,} that stayed with as many reviews, the mean rose in "
        f"{changes.rose:,} and fell in {changes.fell:,}. {changes.caveat or ''}"
    )
    return Figure(
        f"Such panels in {changes.venue}, {period}", f"{rose} rose, {fell} fell", basis.strip()
    )


def rise_table(advice: Advice, plan: Plan) -> list[tuple[str, ...]]:
    """Return a header and a row for each reviewer, or nothing if no rating can still rise."""
    if advice.ratings == "final" or all(review.next_rating is None for review in advice.reviews):
        return []
    rows = [_RISE_COLUMNS]
    for reply in plan.replies:
        review, rise, acceptance, gain = reply.review, "at the top", "", ""
        if review.acceptance_if_it_rises is not None:
            rise = format_share(review.chance_to_rise)
            acceptance = (
                f"{format_share(review.acceptance_if_it_rises)} (at {review.next_rating:g})"
            )
            gain = f"{100 * review.expected_gain:.1f} points"
        rows.append((reply.reviewer, f"{review.rating:g}", rise, acceptance, gain))
    return rows


def describe_rise_model(advice: Advice) -> str:
    return (
        "A chance to rise assumes that you answer. It rests on the ratings of "
        f"{advice.model['rise']['n']:,} answered reviews of {', '.join(advice.model['venues'])}."
    )


def describe_guidance(advice: Advice) -> list[str]:
    """Return a sentence for each way of writing a rebuttal whose effect passed every check."""
    return [
        f"{tip.wording} went with {100 * tip.size:+.1f} points of the chance to rise (95% interval "
        f"{100 * tip.low:+.1f} to {100 * tip.high:+.1f}), among answers of equal length."
        for tip in advice.guidance
    ]


def describe_progress(reply: Reply, has_draft: bool) -> str:
    if not reply.points:
        return "no concern was found"
    if has_draft:
        return f"{len(reply.open_points)} of {len(reply.points)} seem unanswered"
    return count(len(reply.points), "concern")


def describe_first_step(plan: Plan, has_draft: bool) -> str:
    """Return what to answer first, or "" if the reviews have no concerns."""
    if not (waiting := [reply for reply in plan.replies if reply.open_points]):
        is_done = any(reply.points for reply in plan.replies)
        return "The draft takes up every concern that was found." if is_done else ""
    shared = sum(not all(point.concern.answered for point in group) for group in plan.shared)
    first = f"reviewer {waiting[0].reviewer}"
    if shared:
        first = f"the {count(shared, 'shared point')}, and then {first}"
    n_open = count(sum(len(reply.open_points) for reply in waiting), "concern")
    return f"{'Still open' if has_draft else 'To answer'}: {n_open}. Start with {first}."


def render_advice(advice: Advice, has_draft: bool) -> str:
    plan = plan_rebuttal(advice)
    return render(
        "advise.html",
        advice=advice,
        plan=plan,
        has_draft=has_draft,
        panel=describe_panel(advice),
        figures=describe_standing(advice),
        first_step=describe_first_step(plan, has_draft),
        rise_table=rise_table(advice, plan),
        rise_model=describe_rise_model(advice),
        guidance=describe_guidance(advice),
        skeleton=write_skeleton(plan),
        describe_progress=describe_progress,
        name_reviewers=name_reviewers,
    )
