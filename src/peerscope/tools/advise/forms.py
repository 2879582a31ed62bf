"""Recognise which venue's review form a pasted text is from, and strip that form's fields."""

import datetime as dt
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from peerscope.core.settings import Settings
from peerscope.core.venue_facts import VenueYear
from peerscope.corpus.families import describe_venue, described_venues, shipped_families
from peerscope.corpus.review_fields import REVIEW_SCORES, review_parts
from peerscope.corpus.venues import get_family, get_year

Forms = Mapping[str, VenueYear]
"""A mapping from a venue's name to the description of its review form and scale."""

LINE_START = r"^[ \t#*_>=-]*"
_BYLINE = re.compile(r"^([A-Za-z]+) (\d{4}) Conference (?:Paper|Submission)", re.M)
_DATED_BYLINE = re.compile(r"^Official Review ?by .{0,30}?(\d\d [A-Z][a-z]{2} 20\d\d)", re.M)
_WRITTEN_BEFORE_RELEASE, _WRITTEN_AFTER_RELEASE = dt.timedelta(days=90), dt.timedelta(days=120)
_MIN_FIELDS = 3
"""A form needs this many matching fields, since a heading or two may match by accident."""
_COLON = r"[ \t*_]*:[ \t*_]*"
_FIELD_VALUE = rf"{_COLON}(?:\n+(?![^\n]{{1,60}}:[ \t*_]*$))?.*"
"""A field's value is the rest of the line, or else the next line unless that is a heading."""
_FORMALITY = re.compile(
    rf"{LINE_START}(?:(?:code of conduct|responsible reviewing)(?: acknowledge?ment)?"
    r"|compliance with [\w ]{1,30} policy|flag for ethics review|first time reviewer"
    rf"|experience assessment|review assessment:[\w ]+){_FIELD_VALUE}"
    r"|^Add:$",
    re.I | re.M,
)
_NOTHING_TO_REPORT = re.compile(
    rf"{LINE_START}(?:limitations{_COLON}\s*(?:yes|n/?a|none)"
    rf"|(?:details of ethics|ethical|paper formatting) concerns{_COLON}\s*\W*"
    r"(?:there (?:are|is) )?(?:no|none|n/?a))\b(?!.*\b(?:but|however|although|except)\b).*",
    re.I | re.M,
)


def known_forms(settings: Settings) -> dict[str, VenueYear]:
    """Describe every venue that has a scale: ICLR first, and each series' latest year first.

    A family (conference series) whose scale never changes, such as `arr`, is listed with no year.
    """
    families = list(shipped_families() | settings.families)
    order = {family: position for position, family in enumerate(families)}
    names = sorted(
        {*described_venues(settings), *families},
        key=lambda name: (order.get(get_family(name), len(order)), -get_year(name), name),
    )
    descriptions = {name: describe_venue(name, settings) for name in names}
    return {name: facts for name, facts in descriptions.items() if len(facts.scale) > 1}


def _heading_pattern(field: str) -> str:
    """Return a pattern for a field's name as a page shows it, such as `Paper Summary`."""
    return r"[ _,]+".join(map(re.escape, re.split(r"[ _,]+", field)))


def venue_in_byline(text: str) -> str | None:
    """Return the venue of a byline like `ICLR 2020 Conference Paper7 AnonReviewer1`."""
    byline = _BYLINE.search(text)
    return byline[1].lower() + byline[2] if byline else None


def filter_by_date(text: str, forms: Forms) -> Forms:
    """Keep the forms in use on the earliest date in the reviews' bylines, or all without a date."""
    dates = []
    for date in _DATED_BYLINE.findall(text):
        with suppress(ValueError):
            dates.append(dt.datetime.strptime(date, "%d %b %Y").replace(tzinfo=dt.UTC))
    if not dates:
        return forms
    written = min(dates)

    def was_in_use(venue: str, facts: VenueYear) -> bool:
        if facts.review:
            return -_WRITTEN_BEFORE_RELEASE <= written - facts.review <= _WRITTEN_AFTER_RELEASE
        return get_year(venue) in (0, written.year)

    return {venue: facts for venue, facts in forms.items() if was_in_use(venue, facts)}


def best_matching_forms(text: str, labels: Sequence[tuple[float, str]], forms: Forms) -> Forms:
    """Return the forms with the most of their fields and rating labels in the text, or none.

    `labels` holds each rating with the words that follow it.
    """
    n_fields = {venue: _count_fields(text, facts) for venue, facts in forms.items()}
    scores = {venue: n if n >= _MIN_FIELDS else 0 for venue, n in n_fields.items()}
    for rating, words in set(labels):
        lengths = {
            venue: _count_shared_words(words, facts.rating_labels.get(rating, ""))
            for venue, facts in forms.items()
        }
        for venue, length in lengths.items():
            if length and length == max(lengths.values()):
                scores[venue] += 1
    best = max(scores.values(), default=0)
    return {venue: forms[venue] for venue, score in scores.items() if score and score == best}


def _count_fields(text: str, facts: VenueYear) -> int:
    """Count the scored fields that hold a number, and other fields named in several words."""
    form = facts.form
    fields = [name for name in (*form.review_text, form.review_rating) if name and "_" in name]
    patterns = [rf"{_heading_pattern(name)}[ \t*_]*(?::|$)" for name in fields]
    patterns += [
        rf"{_heading_pattern(name)}[ \t*_]*:[\s*_]*\d"
        for name in form.review_scores
        if name != "confidence"
    ]
    return sum(bool(re.search(LINE_START + pattern, text, re.I | re.M)) for pattern in patterns)


def _count_shared_words(written: str, label: str) -> int:
    """Count the leading words that `written` and `label` share. A partial label needs two."""
    words, label_words = (re.findall(r"[a-z]+", text.lower()) for text in (written, label))
    shared = min(len(words), len(label_words))
    is_match = words[:shared] == label_words[:shared] and shared >= min(2, len(label_words))
    return shared if is_match else 0


def strip_form_fields(review: str, forms: Forms) -> str:
    """Drop scores and ticked boxes, and give each of a form's text fields its standard heading."""
    scored = {name for facts in forms.values() for name in facts.form.review_scores}
    scored |= {name for names in REVIEW_SCORES.values() for name in names}
    scored -= set(REVIEW_SCORES["rating"])
    names = "|".join(map(_heading_pattern, sorted(scored)))
    # A score stands alone or before its label. `Clarity: 3 figures are unreadable` is a concern.
    value = r"\d+(?:\.\d)?[ \t*_]*(?:[:=/(\u2013-].*|(?: [a-z]+)?$)|(?:yes|no|not applicable)\W*$"
    score = re.compile(rf"{LINE_START}(?:{names}){_COLON}\s*(?:{value})", re.I | re.M)
    for pattern in (score, _FORMALITY, _NOTHING_TO_REPORT):
        review = pattern.sub("", review)
    for field, heading in _standard_headings(forms).items():
        field_heading = rf"{LINE_START}{_heading_pattern(field)}(?:{_COLON}|[ \t*_]*$)"
        review = re.sub(field_heading, f"{heading}:\n", review, flags=re.I | re.M)
    return review.strip()


def _standard_headings(forms: Forms) -> dict[str, str]:
    """Map each text field with a name of several words to a heading that `find_concerns` knows."""
    headings = {}
    for facts in forms.values():
        for field in (name for name in facts.form.review_text if "_" in name):
            parts = [part for part, text in review_parts({field: "."}, facts.form).items() if text]
            words = (word for word in ("summary", "suggestions") if word in field)
            headings[field] = next(iter([*parts, *words]), "review").capitalize()
    return headings
