"""The review forms that are described, and which of them a pasted text was written on."""

import datetime as dt
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from peerscope.core.settings import Settings
from peerscope.core.venue_facts import VenueYear
from peerscope.corpus.families import describe, described_venues, shipped_families
from peerscope.corpus.venues import family_of, year_of

Forms = Mapping[str, VenueYear]
"""Descriptions by the name of their venue."""

LINE_START = r"^[ \t#*_>=-]*"
_BYLINE = re.compile(r"^([A-Za-z]+) (\d{4}) Conference (?:Paper|Submission)", re.M)
_DATED_BYLINE = re.compile(r"^Official Review ?by .{0,30}?(\d\d [A-Z][a-z]{2} 20\d\d)", re.M)
_WRITTEN_BEFORE_RELEASE, _WRITTEN_AFTER_RELEASE = dt.timedelta(days=90), dt.timedelta(days=120)
_LEAST_FIELDS = 3
"""A reviewer may use a heading or two of another form by chance."""


def known_forms(settings: Settings) -> dict[str, VenueYear]:
    """Describe every venue that has a scale: ICLR first, and a family's latest year first.

    A family whose scale holds in every year, such as `arr`, stands under its bare name.
    """
    families = list(shipped_families() | settings.families)
    names = sorted(
        {*described_venues(settings), *families},
        key=lambda name: (
            [*families, family_of(name)].index(family_of(name)),
            -year_of(name),
            name,
        ),
    )
    descriptions = {name: describe(name, settings) for name in names}
    return {name: facts for name, facts in descriptions.items() if len(facts.scale) > 1}


def heading_pattern(field: str) -> str:
    """Return a pattern for a field's name as a page shows it, such as `Paper Summary`."""
    return r"[ _,]+".join(map(re.escape, re.split(r"[ _,]+", field)))


def venue_in_byline(text: str) -> str | None:
    """Return the venue of a byline like `ICLR 2020 Conference Paper7 AnonReviewer1`."""
    byline = _BYLINE.search(text)
    return byline[1].lower() + byline[2] if byline else None


def in_use_when_written(text: str, forms: Forms) -> Forms:
    """Keep the forms that were in use on the first date in the reviews' bylines, if any is."""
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
        return year_of(venue) in (0, written.year)

    return {venue: facts for venue, facts in forms.items() if was_in_use(venue, facts)}


def best_shown(text: str, labels: Sequence[tuple[float, str]], forms: Forms) -> Forms:
    """Return the forms with the most of their fields and rating labels in the text, or none.

    `labels` holds each rating with the words that follow it.
    """
    marks = {}
    for venue, facts in forms.items():
        fields = _fields_shown(text, facts)
        marks[venue] = fields if fields >= _LEAST_FIELDS else 0
    for rating, words in set(labels):
        lengths = {
            venue: _shared_words(words, facts.rating_labels.get(rating, ""))
            for venue, facts in forms.items()
        }
        for venue, length in lengths.items():
            if length and length == max(lengths.values()):
                marks[venue] += 1
    most = max(marks.values(), default=0)
    return {venue: forms[venue] for venue, found in marks.items() if found and found == most}


def _fields_shown(text: str, facts: VenueYear) -> int:
    """Count the scored fields that hold a number, and the other fields with a telling name."""
    form = facts.form
    named = [name for name in (*form.review_text, form.review_rating) if name and "_" in name]
    patterns = [rf"{heading_pattern(name)}[ \t*_]*(?::|$)" for name in named]
    patterns += [
        rf"{heading_pattern(name)}[ \t*_]*:[\s*_]*\d"
        for name in form.review_scores
        if name != "confidence"
    ]
    return sum(bool(re.search(LINE_START + pattern, text, re.I | re.M)) for pattern in patterns)


def _shared_words(written: str, label: str) -> int:
    """Count the label's words that the text starts with: all, or two of a label cut short."""
    ours, theirs = (re.findall(r"[a-z]+", words.lower()) for words in (written, label))
    shared = min(len(ours), len(theirs))
    is_match = ours[:shared] == theirs[:shared] and shared >= min(2, len(theirs))
    return shared if is_match else 0
