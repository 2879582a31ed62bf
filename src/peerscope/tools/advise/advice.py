"""For an author with reviews to answer: what can move, and what the evidence says helps."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peerscope.core.errors import InputError
from peerscope.core.workspace import Workspace
from peerscope.features.ratings import RATINGS, next_above, rating_design
from peerscope.models.acceptance_chances import Stage
from peerscope.models.advice_model import SHIPPED, AdviceModel, Guidance, own_model_path
from peerscope.tools.advise import advice_scale
from peerscope.tools.advise.concerns import concerns_in
from peerscope.tools.advise.coverage import ANSWERED, addressed_to, matches
from peerscope.tools.advise.known_forms import known_forms
from peerscope.tools.advise.pasted import Review, read_text
from peerscope.tools.advise.review_file import read_reviews
from peerscope.tools.advise.standing import described_cycles, standing_in


@dataclass(frozen=True)
class Point:
    text: str
    answered: bool | None
    """None without a draft."""
    passage: str | None
    """Of the draft, that seems to answer it."""


@dataclass(frozen=True)
class ReviewAdvice:
    reviewer: str
    rating: float
    next_rating: float | None
    """None at the top of the scale."""
    chance_to_rise: float
    """If the review is answered."""
    acceptance_if_it_rises: float | None
    concerns: tuple[Point, ...]


@dataclass(frozen=True)
class Advice:
    paper: str
    scale: tuple[float, ...]
    accept_from: float
    """The lowest rating that is in favour of acceptance."""
    ratings: Stage
    """It says whether the ratings are taken as `first` or as `final` ones."""
    acceptance: float
    """The share accepted of all papers that stood there. A later withdrawal is no acceptance."""
    acceptance_basis: str
    """It says which papers that share rests on."""
    reviews: tuple[ReviewAdvice, ...]
    guidance: tuple[Guidance, ...]
    not_shown: tuple[str, ...]
    model: dict[str, Any]
    notes: tuple[str, ...]


def advise(
    paper: str | Path,
    workspace: Workspace | str | Path | None = None,
    *,
    draft: str | Path | None = None,
    venue: str | None = None,
    scale: str | None = None,
    model: str | Path | None = None,
    final: bool = False,
    include_private: bool = False,
) -> Advice:
    """`paper` is a file of reviews, or a forum's id or address. Nothing leaves this machine.

    A file's ratings are taken as first ones, unless `final` says that the discussion is over.
    """
    opened = workspace if isinstance(workspace, Workspace) else Workspace(workspace)
    notes: list[str] = []
    fitted, forms = _model(opened, model, notes), known_forms(opened.settings)
    cycles = described_cycles(forms)
    chosen = advice_scale.stated_scale(opened.settings, venue, scale, notes)
    if len(str(paper)) < 255 and Path(paper).is_file():
        title, reviews = str(paper), read_reviews(Path(paper), notes, forms)
        advice_scale.require_one_top(reviews)
        chosen = chosen or advice_scale.shown_scale(reviews, forms, notes)
    else:
        from peerscope.tools.advise.forum import read_forum

        forum = read_forum(opened, str(paper), chosen, notes, include_private)
        title, reviews, chosen = forum.title, forum.reviews, forum.scale
        final, cycles = final or forum.is_final, [*cycles, *forum.cycles]
    stage: Stage = "final" if final else "first"
    advice_scale.require_on_scale(reviews, chosen)
    notes += advice_scale.caveats(chosen, fitted.reads_places)
    notes += ["The model was fitted on SYNTHETIC data."] * fitted.synthetic
    if len(reviews) < 3:
        notes.append("The chances are learnt from papers with three or more reviews, mostly.")
    written = read_text(Path(draft)) if draft else None
    if draft and Path(draft).resolve() == Path(str(paper)[:255]).resolve():
        raise InputError("--draft names the reviews themselves. Give it your rebuttal.")
    given = [review.rating for review in reviews]
    now, standing = fitted.reads(given, chosen), standing_in(fitted, chosen, stage, cycles)
    advised = []
    for at, review in enumerate(reviews):
        above, others = next_above(review.rating, chosen.values), [*now[:at], *now[at + 1 :]]
        risen, company = fitted.reads([above], chosen)[0], others or now
        values = (now[at], risen - now[at], sum(company) / len(company), min(company), max(company))
        columns = dict(zip(RATINGS, zip((*values, len(others))), strict=True))
        design = rating_design(columns, fitted.reads_places)
        can_rise = above > review.rating
        advised.append(
            ReviewAdvice(
                review.reviewer,
                review.rating,
                above if can_rise else None,
                fitted.rise.chances(design)[0] * can_rise,
                standing.chance([*given[:at], above, *given[at + 1 :]]) if can_rise else None,
                _points(review, [*reviews[:at], *reviews[at + 1 :]], written),
            )
        )
    about = fitted.model_dump(
        include={"venues": True, "rise": {"n", "auc"}, "acceptance": {"n", "auc"}}
    )
    return Advice(
        title,
        chosen.values,
        chosen.accept_from,
        stage,
        standing.chance(given),
        standing.basis,
        tuple(advised),
        fitted.guidance,
        fitted.not_shown,
        about,
        tuple(notes),
    )


def _model(workspace: Workspace, named: str | Path | None, notes: list[str]) -> AdviceModel:
    own = own_model_path(workspace)
    if named == "shipped" or not (named or own.exists()):
        return AdviceModel.read(SHIPPED)
    if not (path := Path(named or own)).exists():
        raise InputError(
            f"--model {named} is neither `shipped` nor a file from `models refit advise`."
        )
    model = AdviceModel.read(path)
    if model.format == 1 and not named:
        notes.append(
            f"{own} is passed over for the shipped model, since it misjudges later cycles. "
            "`peerscope models refit advise` renews it."
        )
        return AdviceModel.read(SHIPPED)
    return model


def _points(review: Review, others: Sequence[Review], draft: str | None) -> tuple[Point, ...]:
    concerns = concerns_in(review.text)
    if draft is None:
        return tuple(Point(concern.text, None, None) for concern in concerns)
    theirs = addressed_to(review.reviewer, [own.reviewer for own in others], draft)
    quotable = "\n".join(own.text for own in others)
    matched = matches(concerns, review.text, theirs, quotable, is_own=not others or theirs != draft)
    found = zip(concerns, matched, strict=True)
    return tuple(
        Point(
            concern.text, answered := match.score >= ANSWERED, match.passage if answered else None
        )
        for concern, match in found
    )
