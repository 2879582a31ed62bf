"""Which scale one paper's ratings are on: as the user says, or as the reviews show."""

import re
from collections.abc import Mapping, Sequence

from peerscope.core.errors import InputError
from peerscope.core.settings import Settings
from peerscope.corpus.families import describe, family_names, why_frozen
from peerscope.corpus.venues import family_of, venue_name
from peerscope.features.ratings import RatingScale, scale_in
from peerscope.tools.advise.known_forms import (
    Forms,
    best_shown,
    in_use_when_written,
    venue_in_byline,
)
from peerscope.tools.advise.pasted import Review

_BEYOND_SHORT_SCALES = 6
"""A bare rating this high is off ICLR's short scale, and at best the rare top of another's."""
_REMEDY = "Name the venue, like --venue iclr2027, or list its ratings, like --scale 1-4."


def stated_scale(
    settings: Settings, venue: str | None, listed: str | None, notes: list[str]
) -> RatingScale | None:
    """Return the scale that `--scale` lists or that `--venue` has, or None without either."""
    values = _listed_values(listed) if listed else None
    if not venue:
        return RatingScale(values) if values else None
    name = venue.strip().lower()
    if name not in family_names(settings) or not describe(name, settings).scale:
        name = venue_name(venue)  # Only a family with one scale in all years needs no year.
    facts = describe(name, settings)
    if values and values != facts.scale:
        return RatingScale(values)
    if not (scale := RatingScale.of(facts, name)):
        raise InputError(
            f"The scale of {name} is not known. List its ratings, like --scale 1,3,5,6,8,10 or "
            f"--scale 1-4, or state it under [venues.{name}] in peerscope.toml."
        )
    if facts.scores_frozen:
        notes.append(why_frozen(name, settings))
    return scale


def shown_scale(reviews: Sequence[Review], forms: Forms, notes: list[str]) -> RatingScale:
    """Return the scale of the form that pasted reviews show. Ask if they leave it open."""
    ratings = [review.rating for review in reviews]
    top = next((review.out_of for review in reviews if review.out_of), None)
    shown, possible = _forms_of(reviews, forms, top)
    if top and not shown and not (top == 10 and possible):
        return RatingScale(_listed_values(f"{min(1, *map(int, ratings))}-{top:g}"))
    fitting = _fitting_scales(ratings, shown or possible)
    if shown and not fitting:
        require_on_scale(reviews, RatingScale(next(iter(shown.values())).scale))
    if not fitting:
        raise InputError(
            f"The ratings {_in_words(ratings)} fit no scale that is known for these reviews. "
            f"{_REMEDY}"
        )
    if not top:
        # A date alone shows no form: many that nobody has described were in use on that day too.
        candidates = fitting | _fitting_scales(ratings, shown or forms)
        of_iclr = {name: scale for name, scale in fitting.items() if family_of(name) == "iclr"}
        if of_iclr and not shown and max(ratings) >= _BEYOND_SHORT_SCALES:
            candidates = of_iclr
        _require_one_reading(ratings, candidates)
    name, scale = next(iter(fitting.items()))
    notes.append(
        f"The scale is taken to be that of {name}: {scale}, in favour from {scale.accept_from:g}. "
        "If it is another, give --venue or --scale."
    )
    return scale


def _forms_of(reviews: Sequence[Review], forms: Forms, top: float | None) -> tuple[Forms, Forms]:
    """Return the forms that the reviews point to, and all those that they don't rule out."""
    page = "\n".join(dict.fromkeys(review.page for review in reviews))
    if venue := venue_in_byline(page):
        if venue not in forms:
            raise InputError(f"The reviews are of {venue}, whose scale is not known. {_REMEDY}")
        return {venue: forms[venue]}, {venue: forms[venue]}
    in_use = in_use_when_written(page, forms).items()
    possible = {name: facts for name, facts in in_use if top in (None, facts.scale[-1])}
    labels = [(review.rating, review.label) for review in reviews]
    return best_shown(page, labels, possible), possible


def _fitting_scales(ratings: Sequence[float], forms: Forms) -> dict[str, RatingScale]:
    return {
        name: scale
        for name, facts in forms.items()
        if (scale := RatingScale.of(facts, name)) and set(ratings) <= set(scale.values)
    }


def _require_one_reading(ratings: Sequence[float], scales: Mapping[str, RatingScale]) -> None:
    """Ask for the scale unless all these are equally long and put the same ratings in favour."""
    examples: dict[tuple[float, ...], str] = {}
    for name, scale in scales.items():
        top = 10 if scale.is_ten_point else scale.values[-1]
        reading = (top, *(rating >= scale.accept_from for rating in ratings))
        examples.setdefault(reading, f"{name} has {scale}, in favour from {scale.accept_from:g}")
    if len(examples) > 1:
        raise InputError(
            f"The reviews don't show their scale, and the ratings {_in_words(ratings)} mean "
            f"different things on those that they fit: {'; '.join(examples.values())}. {_REMEDY}"
        )


def _in_words(ratings: Sequence[float]) -> str:
    return ", ".join(f"{rating:g}" for rating in ratings)


def require_one_top(reviews: Sequence[Review]) -> None:
    if len(tops := {review.out_of for review in reviews if review.out_of}) > 1:
        raise InputError(f"Ratings are out of {min(tops):g} and of {max(tops):g}: use one scale.")


def require_on_scale(reviews: Sequence[Review], scale: RatingScale) -> None:
    if off := {review.rating for review in reviews} - set(scale.values):
        raise InputError(
            f"The rating {min(off):g} is not on the scale {scale}. "
            "Name the right one with --venue, or list it with --scale."
        )


def caveats(scale: RatingScale, by_place: bool) -> list[str]:
    """Say what the chances assume where the year's own ratings are not known, or not used."""
    if not (by_place or scale.is_like_the_reference):
        return ["This earlier model stretches the scale to ICLR's, so its chances are rough."]
    if scale.has_counts or scale.is_like_the_reference:
        return []
    line = "in the middle" if scale.stated_line is None else f"below {scale.accept_from:g}"
    return [
        "How often each rating is given on this scale is not known, so the chances are rough. They "
        f"take the line between reject and accept to lie {line}."
    ]


def _listed_values(listed: str) -> tuple[float, ...]:
    ends = re.fullmatch(r"\s*([-+]?\d{1,3})\s*(?:-|\.\.|to|\u2013)\s*([-+]?\d{1,3})\s*", listed)
    scale = tuple(map(float, range(int(ends[1]), int(ends[2]) + 1))) if ends else scale_in(listed)
    is_list = re.fullmatch(r"[\s(\[]*(?:[-+]?\d+(?:\.\d+)?(?:[\s,;)\]]+|$))+", listed)
    if len(scale) < 2 or not (ends or is_list):
        raise InputError(f"The scale '{listed}' is neither a list like 1,3,5,6,8,10 nor like 1-10.")
    return scale
