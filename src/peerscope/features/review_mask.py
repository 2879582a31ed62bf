"""A review without what its reviewer added after the rebuttal, and without stated scores."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from peerscope.core.cache import StageCache
from peerscope.core.text import FULL_STOP
from peerscope.core.workspace import Workspace

VERSION = 3
"""Raise it when a text would be masked otherwise."""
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
_RULE = re.compile(r"\s*[-=#*_~+/\s]{3,}$")
_STATED = re.compile(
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
_HINTS = (
    *("scor", "rating", "rate ", "rated", "giv", "gave", "accept", "reject", "marginally"),
    *("overall", "recommendation"),
)
_LATE_HINTS = (
    *("rebuttal", "respons", "repl", "feedback", "revis", "other review", "thank", "appreciat"),
    *(
        "grateful",
        " my ",
        "my ",
        "score",
        "rating",
        "post-",
        "post ",
        "comments",
        "reviews",
        "convinced",
    ),
)
_SENTENCE_END = re.compile(rf"{FULL_STOP}\s+(?=\S)")
_OPENING_WORDS = 12
_LAST_PART = 0.6
"""From here on, a late sentence is taken to open an addition that runs to the end."""


def masked(text: str) -> str:
    """Nothing marks a removal."""
    return without_scores(without_additions(text))


def masks(workspace: Workspace, texts: Iterable[str]) -> list[tuple[str, bool]]:
    """Each text masked, and whether it had an addition. They are kept in the cache."""

    def mask(text: str) -> tuple[str, bool]:
        first = without_additions(text)
        return without_scores(first), first != text

    return StageCache(workspace, "masks", VERSION).of_texts(texts, mask, "Masking reviews")


def without_scores(text: str) -> str:
    """Without each sentence that gives a rating, by its number or by its name on the scale."""
    return "\n".join(map(_without_stated_scores, text.split("\n"))).strip()


def without_additions(text: str) -> str:
    """An addition goes first, last, or in a line of its own."""
    lines = text.split("\n")
    late = [_late_from(line) for line in lines]
    marked = [at for at, start in enumerate(late) if start is not None]
    if not marked:
        return text
    first = 0
    if (
        len(" ".join([*lines[: marked[0]], lines[marked[0]][: late[marked[0]]]]).split())
        < _OPENING_WORDS
    ):
        first = _end_of_opening(lines, late, marked[0])
    kept: list[str] = []
    whole = sum(map(len, lines[first:]))
    for at in range(first, len(lines)):
        kept.append(lines[at][: late[at]])
        if late[at] is None:
            continue
        is_heading = late[at] == 0 and bool(_HEADING.match(lines[at])) and len(lines[at]) < 80
        is_ruled_off = late[at] == 0 and bool(_RULE.match(_last_written(kept)))
        share = sum(map(len, kept)) / max(whole, 1)
        if share >= _LAST_PART or (share > 0.15 and (is_heading or is_ruled_off)):
            break
    if not any(re.search(r"\w", line) for line in kept):
        kept = [line[:start] for line, start in zip(lines, late, strict=True)]
    return "\n".join(line for line in kept if not _RULE.match(line)).strip()


def added_words(first: str, last: str) -> list[bool]:
    """For each word of `last`, whether the difference from `first` shows it to be new."""
    before, after = ([line.split() for line in text.split("\n")] for text in (first, last))
    added: list[bool] = []
    by_line = SequenceMatcher(None, list(map(tuple, before)), list(map(tuple, after)), False)
    for kind, start, end, low, high in by_line.get_opcodes():
        old, new = (
            [w for line in lines for w in line] for lines in (before[start:end], after[low:high])
        )
        is_new = [kind != "equal"] * len(new)
        if kind == "replace":
            for _, at, size in SequenceMatcher(None, old, new, False).get_matching_blocks():
                if size > 2 or len(old) < 2 * size + 2:  # One common word is chance.
                    is_new[at : at + size] = [False] * size
        added += is_new
    return added


def sentences(line: str) -> list[str]:
    """Each with the space after it, so that they join to the line again."""
    starts = [0, *(gap.end() for gap in _SENTENCE_END.finditer(line))]
    return [line[start:end] for start, end in zip(starts, [*starts[1:], len(line)], strict=True)]


def _late_from(line: str) -> int | None:
    """Where in the line its first late sentence starts."""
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
        if (read := _SURELY_LATE.search(sentence)) and not _CONDITIONAL.search(
            sentence[: read.start()]
        ):
            return start
        start += len(sentence)
    return None


def _end_of_opening(lines: list[str], late: list[int | None], start: int) -> int:
    """Up to where the review proper opens; failing that, one paragraph."""
    written = next((at for at in range(start, len(lines)) if len(lines[at].split()) > 5), start)
    budget = 0.6 * sum(map(len, lines))
    for at in range(start + 1, len(lines)):
        budget -= len(lines[at - 1])
        if budget < 0:
            break
        if late[at] is None and (
            _OPENS_REVIEW.match(lines[at]) or (at > written and _RULE.match(lines[at]))
        ):
            return at
    return written + 1


def _last_written(lines: list[str]) -> str:
    return next((line for line in reversed(lines) if line.strip()), "")


def _without_stated_scores(line: str) -> str:
    lowered = line.lower()
    if not any(map(lowered.__contains__, _HINTS)) or not _STATED.search(line):
        return line
    return "".join(sentence for sentence in sentences(line) if not _STATED.search(sentence))
