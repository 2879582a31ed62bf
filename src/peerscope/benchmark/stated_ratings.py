"""Remove each sentence in which a review states its rating, one of its scores, or its verdict.

The review study's mask spares every doubtful sentence. A task can be searched by anyone's model, so
this one also removes the doubtful ones. Cuts leave no marker.
"""

import re

from peerscope.features.review_mask import sentences, without_scores

VERSION = 1
"""Increment it when the mask of any text would change."""
_VERDICT = r"(?:reject|accept(?!able)|borderline)"
_NUMBER = r"(?<![\w.\[{^$\\/-])(?:10|\d)(?:\.[05])?(?![\w%\]}^$]|[.,]\d)"
_FIELD = r"(?:score|rating|recommendation|soundness|presentation|contribution|confidence)"
_STATES = re.compile(
    rf"{_NUMBER}\W{{1,5}}{_VERDICT}|{_VERDICT}\w*\W{{1,5}}{_NUMBER}"
    rf"|\b{_FIELD}[*_ ]*[:=(][*_ ]*{_NUMBER}[*_ ]*(?:[:/(),;]|out of|\.?\s*$|\W*(?:poor|fair|good))"
    rf"|\b(?:recommend|vot(?:e|ing)|lean|inclin|suggest|tend|decision|rating)\w*\b[^.]{{0,40}}"
    rf"\b{_VERDICT}(?:ed|ing|ion|ance)?\b(?! (?:rate|sampl|crit|prob|ratio|length|thresh))"
    rf"|\bgiv(?:e|ing) (?:it |this )?an? {_NUMBER}(?:[.,;!]| or | to this|\s*$)"
    rf"|^\W*(?:accept|reject|borderline)\W*$",
    re.I,
)
_OWN_RATING = re.compile(
    r"\b(?:I|my|me|reviewer|initial|current|final|overall|rais\w+|increas\w+|recommend\w*)\b.*"
    r"\b(?:scor(?:e|es|ing)|ratings?)\b"
    r"|\b(?:scores?|ratings?)\b.*\b(?-i:I)\b"
    r"|\b(?-i:I)\b.{0,40}\b(?:rated?(?! of| in| for)|giv(?:e|ing)|gave|assign\w*|vot(?:e|ing)"
    r"|rais(?:e|ing))\b",
    re.I,
)
_NOT_A_RATING = re.compile(
    r"^\W*\d+\W|\b(?:tab|fig|sec|eq|line|page|app|alg|th|lem|prop|def|step|[wq]\b)\w*\W{1,3}[\d.]+",
    re.I,
)
"""These numbers label a list's item, or point to a part of the paper."""
_VALUE = re.compile(rf"{_NUMBER}|\b{_VERDICT}", re.I)
_UNDER_A_HEADING = re.compile(
    rf"^[^\w\n]*(?:\w+ )?{_FIELD}[^\w\n]*\n\W*{_NUMBER}(?![.)] +\S).*", re.I | re.M
)
_HINTS = (
    *("scor", "rat", "giv", "gave", "assign", "vot", "rais", "reject", "accept", "borderline"),
    *("recommendation", "soundness", "presentation", "contribution", "confidence"),
)
"""The patterns are slow, so they are tried only on sentences that contain one of these."""


def without_ratings(text: str) -> str:
    lines = without_scores(_UNDER_A_HEADING.sub("", text)).split("\n")
    kept = ("".join(s for s in sentences(line) if not _states_rating(s)) for line in lines)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in kept)).strip()


def _states_rating(sentence: str) -> bool:
    if not any(map(sentence.lower().__contains__, _HINTS)):
        return False
    if _STATES.search(sentence):
        return True
    return bool(_VALUE.search(_NOT_A_RATING.sub("", sentence)) and _OWN_RATING.search(sentence))
