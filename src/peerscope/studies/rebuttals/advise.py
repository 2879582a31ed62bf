"""For an author with reviews to answer: what can move, and what the evidence says helps."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peerscope.core.errors import InputError
from peerscope.core.workspace import Workspace
from peerscope.corpus.families import describe, described_venues, why_frozen
from peerscope.corpus.venues import venue_name
from peerscope.features.concerns import concerns_in
from peerscope.features.coverage import ANSWERED, addressed_to, matches
from peerscope.features.rating_design import RATINGS, rating_design
from peerscope.features.rating_scale import RatingScale, next_above, scale_in
from peerscope.models.advice_model import (
    SHIPPED,
    AdviceModel,
    Guidance,
    own_model_path,
    panel_design,
)
from peerscope.studies.rebuttals.pasted import Review, read_text
from peerscope.studies.rebuttals.review_file import read_reviews

Scale = tuple[float, ...]
_LIKELIEST = ("iclr2026", "iclr2025", "iclr2021")
"""Whose scale is taken, in this order, if the ratings fit it."""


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
    scale: Scale
    acceptance: float
    """If the ratings stay as they are, and the paper is not withdrawn."""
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
) -> Advice:
    """`paper` is a file of reviews, or a forum's id or address. Nothing leaves this machine."""
    opened = workspace if isinstance(workspace, Workspace) else Workspace(workspace)
    fitted, notes = _model(opened, model), list[str]()
    if len(str(paper)) < 255 and Path(paper).is_file():
        title, reviews, known = str(paper), read_reviews(Path(paper), notes), None
    else:
        from peerscope.studies.rebuttals.forum import forum_reviews

        title, reviews, known, notes = forum_reviews(opened, str(paper))
    chosen = _scale(opened, reviews, venue, scale, known, notes)
    notes += ["The model was fitted on SYNTHETIC data."] * fitted.synthetic
    if len(reviews) < 3:
        notes.append("The chances are learnt from papers with three or more reviews, mostly.")
    written = read_text(Path(draft)) if draft else None
    if draft and Path(draft).resolve() == Path(str(paper)[:255]).resolve():
        raise InputError("--draft names the reviews themselves. Give it your rebuttal.")
    now = list(RatingScale(chosen).at_face_value([review.rating for review in reviews]))
    advised = []
    for at, review in enumerate(reviews):
        above, others = next_above(review.rating, chosen), [*now[:at], *now[at + 1 :]]
        risen, company = float(RatingScale(chosen).at_face_value(above)), others or now
        values = (now[at], risen - now[at], sum(company) / len(company), min(company), max(company))
        design = rating_design(dict(zip(RATINGS, zip((*values, len(others))), strict=True)))
        can_rise = above > review.rating
        advised.append(
            ReviewAdvice(
                review.reviewer,
                review.rating,
                above if can_rise else None,
                fitted.rise.chances(design)[0] * can_rise,
                fitted.acceptance.chances(panel_design([[*others, risen]]))[0]
                if can_rise
                else None,
                _points(review, [*reviews[:at], *reviews[at + 1 :]], written),
            )
        )
    about = fitted.model_dump(
        include={"venues": True, "rise": {"n", "auc"}, "acceptance": {"n", "auc"}}
    )
    acceptance = fitted.acceptance.chances(panel_design([now]))[0]
    return Advice(
        title,
        chosen,
        acceptance,
        tuple(advised),
        fitted.guidance,
        fitted.not_shown,
        about,
        tuple(notes),
    )


def _model(workspace: Workspace, named: str | Path | None) -> AdviceModel:
    own = own_model_path(workspace)
    if named == "shipped" or not (named or own.exists()):
        return AdviceModel.read(SHIPPED)
    if not (path := Path(named or own)).exists():
        raise InputError(
            f"--model {named} is neither `shipped` nor a file from `models refit advise`."
        )
    return AdviceModel.read(path)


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


def _scale(
    workspace: Workspace,
    reviews: Sequence[Review],
    venue: str | None,
    listed: str | None,
    known: Scale | None,
    notes: list[str],
) -> Scale:
    """As listed, the named venue's, the one shown, or else the likeliest. Adds to `notes`."""
    ratings, tops = {r.rating for r in reviews}, {r.out_of for r in reviews if r.out_of}
    if len(tops) > 1:
        raise InputError(f"Ratings are out of {min(tops):g} and of {max(tops):g}: use one scale.")
    if listed:
        scale = _listed_scale(listed)
    elif venue:
        name = venue_name(venue)
        facts = describe(name, workspace.settings)
        if not (scale := facts.scale):
            raise InputError(
                f"The scale of {name} is not known. List it, like --scale 1,3,5,6,8,10."
            )
        notes += [why_frozen(name)] * facts.scores_frozen
    elif known:
        scale = known
    elif tops - {10}:
        scale = _listed_scale(f"1-{max(tops):g}")
    else:
        settings = workspace.settings
        scales = {name: describe(name, settings).scale for name in described_venues(settings)}
        shown = [r.venue for r in reviews if r.venue in scales]
        fitting = (own for own in (*shown, *_LIKELIEST) if ratings <= set(scales[own]))
        scale = scales[name := next(fitting, _LIKELIEST[-1])]
        doubt = " If the ratings are out of 5, add --scale 1-5." * (max(ratings) <= 5 and not shown)
        notes.append(
            f"The scale is taken to be that of {name}: {_in_words(scale)}."
            + (doubt or " --venue or --scale says otherwise.")
        )
    if off := ratings - set(scale):
        raise InputError(
            f"The rating {min(off):g} is not on the scale {_in_words(scale)}. "
            "Name the right one with --venue, or list it with --scale."
        )
    if not RatingScale(scale).is_ten_point:
        notes.append("This scale is stretched to ICLR's, so the chances are rough.")
    return scale


def _in_words(scale: Scale) -> str:
    return ", ".join(f"{value:g}" for value in scale)


def _listed_scale(listed: str) -> Scale:
    ends = re.fullmatch(r"\s*([-+]?\d{1,3})\s*(?:-|\.\.|to|\u2013)\s*([-+]?\d{1,3})\s*", listed)
    scale = tuple(map(float, range(int(ends[1]), int(ends[2]) + 1))) if ends else scale_in(listed)
    is_list = re.fullmatch(r"[\s(\[]*(?:[-+]?\d+(?:\.\d+)?(?:[\s,;)\]]+|$))+", listed)
    if len(scale) < 2 or not (ends or is_list):
        raise InputError(f"The scale '{listed}' is neither a list like 1,3,5,6,8,10 nor like 1-10.")
    return scale
