"""Masks a review: removes what its reviewer added after the rebuttal, and any stated score."""

import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher

from peerscope.core.cache import StageCache
from peerscope.core.text import FULL_STOP
from peerscope.core.workspace import Workspace

VERSION = 3
"""Increment it when the mask of any text would change."""
_ANSWER = r"(?:rebuttals?|responses?|repl(?:y|ies)|feedback|revisions?|discussions?|answers?)"
_AUTHORS = r"(?:the |your |their )?(?:authors?\W{0,2}s? )?"
_SCORE = r"(?:scores?|ratings?|evaluation|assessment|recommendation|grade)"
_READ = (
    r"(?:rebuttal|respons|repl[yi]|feedback|revis|(?:other|the) reviews?\b|(?:the|'|s) comments)"
)
_DATE = r"(?:on )?(?:(?:jan|feb|oct|nov|dec)\w*\.? \d|\d+(?:\W\d|\W*$|:|(?:th)? (?:nov|dec)))"
_HEADING = re.compile(
    rf"[\W_]*(?:(?:final |review |score )?(?:update[sd]?|edit(?:ed)?)(?: review| score| rating)?"
    rf"(?:\W*$|\W*[:\]>*=#(-]| (?:after|post|following|due|to the review|{_DATE}))"
    rf"|(?:\w+ ){{0,2}}(?:post|after)\W{{0,2}}{_AUTHORS}(?:{_ANSWER}|review)\b"
    rf"|(?:re\w+ to )?{_AUTHORS}rebuttal(?: (?!quest)\w+)?\W*$"
    rf"|(?:reply|response) to {_AUTHORS}{_ANSWER}"
    rf"|(?:revised|final) (?:score|review|rating)|addendum)",
    re.I,
)
_SURELY_LATE = re.compile(
    rf"\b(?:after|having|upon) (?:\w+ly )?(?:read|see|look|review|consider|check|go)\w* "
    rf"[^.]{{0,40}}{_READ}"
    rf"|\bI(?:'ve| have| had)? (?:\w+ )?(?:read|checked|seen|gone through) [^.]{{0,40}}{_READ}",
    re.I,
)
_LATE = re.compile(
    rf"\brebuttal\b(?<!in the rebuttal)(?<!ing the rebuttal)(?<!for the rebuttal)(?<!r rebuttal)"
    rf"(?<!in rebuttal)(?<!ing rebuttal)(?<!for rebuttal)(?<!a rebuttal)"
    rf"(?! (?:phase|period|question))|following the rebuttal"
    rf"|\bauthors?\W{{0,2}}s? (?:response|repl\w+) \w*(?: \w+)?ed\b"
    rf"|\b(?:satisfied|convinced|happy) (?:with|by) {_AUTHORS}(?:respons|repl|expla|answer|revis)"
    rf"|\b(?:decided to|I) (?:\w+ )?(?:confirm|change|stay with|stick to) (?:my|the) {_SCORE}"
    rf"|\b(?:increas|rais|updat|lower)(?:ing|ed) (?:the |my )?(?:score|rating) (?:to|from)"
    rf"|\b(?:thanks?|appreciate\w*|grateful)\b[^.]{{0,40}}"
    rf"(?:rebuttal|respons|repl[yi]|clarif(?:ying|ication)|answer|revision|updat"
    rf"|address(?:ing|ed) (?:\w+ )?(?:of )?(?:my|the (?:comm|conc|quest)))"
    rf"|\b(?:rebuttal|response|revision|revised \w+|authors?) (?:has |have |did )?(?:\w+ly |not )?"
    rf"(?:address(?:ed|es)|answered|clarified|resolve[ds]|satisfied|clears) [^.]{{0,20}}\bmy\b"
    rf"|\bmy (?:\w+ )?(?:concerns?|questions?) (?:ha\w+ been|were|are) (?:\w+ )?(?:address|resolv)"
    rf"|\b(?:rais|increas|lower|decreas|chang|updat|upgrad|downgrad|revis|adjust|bump|reduc)ed"
    rf" (?:my|the) (?:\w+ )?(?:score|rating)\b(?! func)"
    rf"|\b(?:I|I'm|I am|and|therefore|thus|so) (?:\w+ly |will |am )?"
    rf"(?:rais|increas|lower|decreas|updat|upgrad|keep|maintain)(?:e|ing)? my (?:\w+ )?{_SCORE}"
    rf"|\bpost[- ](?:rebuttal|discussion|response)",
    re.I,
)
_CONDITIONAL = re.compile(
    r"\b(?:if|in advance|would|could|should|may|might|willing|happy to|open to|hope|please|before"
    r"|until|unless|look(?:ing)? forward|provided that|depend\w*|wait"
    r"|will (?:re\w+|make|decide))\b",
    re.I,
)
_THANKS = re.compile(r"would (?:\w+ )?like to (?:thank|keep|maintain|raise|increase)", re.I)
_OPENS_REVIEW = re.compile(
    r"[\W_]*(?:(?:\w+ ){0,2}(?:summary|overview)\b|(?:original|initial|old|first|previous) re"
    r"|(?:before|pre)\W(?:the )?rebuttal|review\W*$|in (?:this|the) (?:paper|work|submission)"
    r"|(?:this|the) (?:\w+ )?(?:paper|work|submission|manuscript|authors?) (?:propos|present|"
    r"introduc|stud|consider|investigat|describ|address(?:es)? (?:the|an?) |aim|explor|tackl))",
    re.I,
)
_HORIZONTAL_RULE = re.compile(r"\s*[-=#*_~+/\s]{3,}$")
_STATED_SCORE = re.compile(
    r"\b(?:my|give|giving|gave|assign\w*|vote for|overall|initial|current|final)\b[^.\n]{0,25}"
    r"\b(?:score|rating)\b\W{0,3}(?:(?:of|is|to|at|as|from|be|an?) ){0,3}\W?"
    r"(?:10|\d)\b(?![.,]?\d|%)"
    r"|^\W*(?:score|rating)\W{1,4}(?:10|\d)\b(?![.,]?\d|%)"
    r"|\b(?:give|giving|gave|rate|rating) (?:it|this|the|this paper|the paper) (?:as )?an? "
    r"(?:10|\d)\b"
    r"|^\W*(?:overall(?: \w+)?|(?:final )?(?:score|rating|recommendation))[*_ ]*:[*_ ]*"
    r"(?:10|\d)(?:\.[05])?[*_ ]*(?:[:=/(]|out of|\.?\s*$)"
    r"|\bmy (?:\w+ )?(?:score|rating) (?:(?:of|is|to|at|from|be|an?) ){1,3}\d\.5\b(?!%)"
    r"|\bI (?:\w+ )?(?:give|gave|rate|rated|score)\b[^.\n]{0,25}"
    r"\b\d(?:\.5)? ?(?:/|out of) ?(?:[4-6]|10)\b"
    r"|\b(?:weak|strong|clear|borderline)(?:ly)?[- ](?:accept|reject)"
    r"|\bmarginally (?:above|below)",
    re.I,
)
_SCORE_HINTS = (
    *("scor", "rating", "rate ", "rated", "giv", "gave", "accept", "reject", "marginally"),
    *("overall", "recommendation"),
)
_LATE_HINTS = (
    *("rebuttal", "respons", "repl", "feedback", "revis", "other review", "thank", "appreciat"),
    *("grateful", "my ", "score", "rating", "post-", "post ", "comments", "reviews", "convinced"),
)
"""The patterns are slow, so they are tried only on lines that contain one of their hints."""
_SENTENCE_END = re.compile(rf"{FULL_STOP}\s+(?=\S)")
_OPENING_WORDS = 12
_LAST_PART = 0.6
"""Past this fraction of a review, a post-rebuttal sentence and all that follows it are cut."""


def mask_review(text: str) -> str:
    """Return the review without post-rebuttal text and stated scores. Cuts leave no marker."""
    return without_scores(without_additions(text))


def mask_reviews(workspace: Workspace, texts: Collection[str]) -> Iterator[tuple[str, bool]]:
    """Yield each masked review and whether it had an addition, from the cache where possible."""

    def mask(text: str) -> tuple[str, bool]:
        original = without_additions(text)
        return without_scores(original), original != text

    return StageCache(workspace, "masks", VERSION).map_texts(texts, mask, "Masking reviews")


def without_scores(text: str) -> str:
    """Remove each sentence that gives a rating, by its number or by its name on the scale."""
    return "\n".join(map(_without_stated_scores, text.split("\n"))).strip()


def without_additions(text: str) -> str:
    """Remove text added after the rebuttal: at the start, at the end, or as a separate line."""
    lines = text.split("\n")
    late_starts = [_find_late_start(line) for line in lines]
    first_late = next((i for i, start in enumerate(late_starts) if start is not None), None)
    if first_late is None:
        return text
    before = " ".join([*lines[:first_late], lines[first_late][: late_starts[first_late]]])
    opens_late = len(before.split()) < _OPENING_WORDS
    first = _end_of_opening(lines, late_starts, first_late) if opens_late else 0
    kept: list[str] = []
    length = sum(map(len, lines[first:]))
    for i in range(first, len(lines)):
        kept.append(lines[i][: late_starts[i]])
        if late_starts[i] is None:
            continue
        is_heading = late_starts[i] == 0 and bool(_HEADING.match(lines[i])) and len(lines[i]) < 80
        is_ruled_off = late_starts[i] == 0 and bool(_HORIZONTAL_RULE.match(_last_non_blank(kept)))
        share = sum(map(len, kept)) / max(length, 1)
        if share >= _LAST_PART or (share > 0.15 and (is_heading or is_ruled_off)):
            break
    if not any(re.search(r"\w", line) for line in kept):
        kept = [line[:start] for line, start in zip(lines, late_starts, strict=True)]
    return "\n".join(line for line in kept if not _HORIZONTAL_RULE.match(line)).strip()


def added_words(first: str, last: str) -> list[bool]:
    """Return, for each word of the version `last`, whether it is new since the version `first`."""
    before, after = ([line.split() for line in text.split("\n")] for text in (first, last))
    added: list[bool] = []
    by_line = SequenceMatcher(None, list(map(tuple, before)), list(map(tuple, after)), False)
    for kind, start, end, low, high in by_line.get_opcodes():
        old, new = (
            [w for line in lines for w in line] for lines in (before[start:end], after[low:high])
        )
        is_new = [kind != "equal"] * len(new)
        if kind == "replace":
            for _, i, size in SequenceMatcher(None, old, new, False).get_matching_blocks():
                if size > 2 or len(old) < 2 * size + 2:  # Shorter matches are accidents.
                    is_new[i : i + size] = [False] * size
        added += is_new
    return added


def sentences(line: str) -> list[str]:
    """Split a line into sentences, keeping trailing spaces so that joining them restores it."""
    starts = [0, *(gap.end() for gap in _SENTENCE_END.finditer(line))]
    return [line[start:end] for start, end in zip(starts, [*starts[1:], len(line)], strict=True)]


def _find_late_start(line: str) -> int | None:
    """Return where the line's first sentence from after the rebuttal starts, or None."""
    if _HEADING.match(line[:200]) and not _CONDITIONAL.search(line[:60]):
        return 0
    lowered = line.lower()
    if not any(map(lowered.__contains__, _LATE_HINTS)):
        return None
    start = 0
    for sentence in sentences(line):
        is_late = _LATE.search(sentence) or (start and re.match(r"\W*(?:EDIT|UPDATE)\b", sentence))
        if is_late and not _CONDITIONAL.search(_THANKS.sub("", sentence)):
            return start
        match = _SURELY_LATE.search(sentence)
        if match and not _CONDITIONAL.search(sentence[: match.start()]):
            return start
        start += len(sentence)
    return None


def _end_of_opening(lines: list[str], late: list[int | None], start: int) -> int:
    """Return the line that ends an addition at the top. If unclear, assume one paragraph."""
    written = next((i for i in range(start, len(lines)) if len(lines[i].split()) > 5), start)
    budget = 0.6 * sum(map(len, lines))
    for i in range(start + 1, len(lines)):
        budget -= len(lines[i - 1])
        if budget < 0:
            break
        if late[i] is None and (
            _OPENS_REVIEW.match(lines[i]) or (i > written and _HORIZONTAL_RULE.match(lines[i]))
        ):
            return i
    return written + 1


def _last_non_blank(lines: list[str]) -> str:
    return next((line for line in reversed(lines) if line.strip()), "")


def _without_stated_scores(line: str) -> str:
    lowered = line.lower()
    if not any(map(lowered.__contains__, _SCORE_HINTS)) or not _STATED_SCORE.search(line):
        return line
    return "".join(sentence for sentence in sentences(line) if not _STATED_SCORE.search(sentence))
