"""A pasted review without its form's scores and formalities, and under the usual headings."""

import re

from peerscope.corpus.review_fields import REVIEW_SCORES, review_parts
from peerscope.tools.advise.known_forms import LINE_START, Forms, heading_pattern

_COLON = r"[ \t*_]*:[ \t*_]*"
_ITS_VALUE = rf"{_COLON}(?:\n+(?![^\n]{{1,60}}:[ \t*_]*$))?.*"
"""The rest of the line, or else the next line unless that is a heading."""
_FORMALITY = re.compile(
    rf"{LINE_START}(?:(?:code of conduct|responsible reviewing)(?: acknowledge?ment)?"
    r"|compliance with [\w ]{1,30} policy|flag for ethics review|first time reviewer"
    rf"|experience assessment|review assessment:[\w ]+){_ITS_VALUE}"
    r"|^Add:$",
    re.I | re.M,
)
_NOTHING_TO_REPORT = re.compile(
    rf"{LINE_START}(?:limitations{_COLON}\s*(?:yes|n/?a|none)"
    rf"|(?:details of ethics|ethical|paper formatting) concerns{_COLON}\s*\W*"
    r"(?:there (?:are|is) )?(?:no|none|n/?a))\b(?!.*\b(?:but|however|although|except)\b).*",
    re.I | re.M,
)


def written_part(review: str, forms: Forms) -> str:
    """Drop scores and ticked boxes, and give each of a form's text fields its usual heading."""
    scored = {name for facts in forms.values() for name in facts.form.review_scores}
    scored |= {name for names in REVIEW_SCORES.values() for name in names}
    scored -= set(REVIEW_SCORES["rating"])
    names = "|".join(map(heading_pattern, sorted(scored)))
    # A score stands alone or before its label. `Clarity: 3 figures are unreadable` is a concern.
    value = r"\d+(?:\.\d)?[ \t*_]*(?:[:=/(\u2013-].*|(?: [a-z]+)?$)|(?:yes|no|not applicable)\W*$"
    score = re.compile(rf"{LINE_START}(?:{names}){_COLON}\s*(?:{value})", re.I | re.M)
    for pattern in (score, _FORMALITY, _NOTHING_TO_REPORT):
        review = pattern.sub("", review)
    for field, heading in _usual_headings(forms).items():
        own_heading = rf"{LINE_START}{heading_pattern(field)}(?:{_COLON}|[ \t*_]*$)"
        review = re.sub(own_heading, f"{heading}:\n", review, flags=re.I | re.M)
    return review.strip()


def _usual_headings(forms: Forms) -> dict[str, str]:
    """Map each text field with a name of several words to a heading that `concerns_in` knows."""
    headings = {}
    for facts in forms.values():
        for field in (name for name in facts.form.review_text if "_" in name):
            parts = [part for part, text in review_parts({field: "."}, facts.form).items() if text]
            words = (word for word in ("summary", "suggestions") if word in field)
            headings[field] = next(iter([*parts, *words]), "review").capitalize()
    return headings
