"""Which of a review's concerns a draft of the rebuttal takes up."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from string import ascii_uppercase

from peerscope.features.review_mask import sentences
from peerscope.tools.advise.concerns import Concern, paragraphs

ANSWERED = 0.2
"""The least `score` of a concern that counts as taken up."""
_PLAIN = frozenset(
    re.findall(
        r"\w+",
        "a an the of to in on at by for with from as and or but if so than then that this these "
        "those it its is are was were be been being do does did has have had not no can could "
        "would should will may might i my me we our us you your they their there here what which "
        "how why when where also very more most some any such about into only other please thank "
        "thanks paper author authors reviewer however seems think like",
    )
)
_NUMBERED = re.compile(
    r"\W*(?:([A-Z])|(?=(\w))(?:weakness|question|point) )?(\d{1,2})(?:[):\]*]|\.(?!\d))", re.I
)
_CITES = re.compile(r"\s*(?:[>#].*|\*\*[^*]+\*\*:?\s*)", re.S)
_NO_ANSWER = re.compile(r"\W*(?:todo|tbd|tba|fixme|xxx)\b|.{0,20}\bthank.{0,60}$", re.I | re.S)
_ADDRESS = re.compile(
    r"^[ \t#*_=-]*(?:(?:\w+ ){0,2}to |dear |for )?"
    r"(?:(?:anon)?reviewer[ _]?#?(\w+)|r(\d{1,2})|all reviewers|(?:general|common|global) \w+)"
    r"(?: \(.{0,40}\))?[ \t*_=:,-]*$",
    re.I | re.M,
)
_STEM, _WINDOW, _QUOTED, _LEAST_OWN_TERMS = 6, 3, 0.8, 2
_BY_NUMBER = 0.15


@dataclass(frozen=True)
class Match:
    score: float
    """From 0 to about 1."""
    passage: str
    """The draft's sentence that comes closest."""


def addressed_to(reviewer: str, others: Sequence[str], draft: str) -> str:
    """The draft without its parts under the other reviewers' names."""
    theirs = {_short(name) for name in others} - {_short(reviewer)}
    headings = list(_ADDRESS.finditer(draft))
    kept = [draft[: headings[0].start()] if headings else draft]
    for heading, following in pairwise([*headings, None]):
        if heading and _short(heading[1] or heading[2] or "") not in theirs:
            kept.append(draft[heading.end() : following and following.start()])
    return "\n".join(kept)


def _short(name: str) -> str:
    return re.sub(r"^(?:(?:anon)?reviewer[ _#]*|r(?=\d+$))", "", name.casefold())


def matches(
    concerns: Sequence[Concern], review: str, draft: str, others: str = "", *, is_own: bool = True
) -> list[Match]:
    """By the share of a concern's telling terms that some three sentences of the draft hold.

    A term tells more the fewer sentences use it. An answer under the concern's own number counts
    for more, and a heading or quotation that no answer follows for nothing. `others` is the text
    of the other reviews, which the draft may quote too. If the draft `is_own` to this review, an
    answer under a label such as W2 is enough.
    """
    said = _answering_sentences(f"{review}\n{others}", draft)
    if not said:
        return [Match(0.0, "") for _ in concerns]
    terms = [_terms(sentence) for sentence, _ in said]
    everything = [*terms, *map(_terms, _sentences(review))]
    used = Counter(term for own in everything for term in own)
    windows = [set[str]().union(*terms[at : at + _WINDOW]) for at in range(len(terms))]
    found = []
    for concern in concerns:
        weights = {t: math.log(1 + len(everything) / max(used[t], 1)) for t in _terms(concern.text)}
        whole = sum(weights.values()) ** 0.75 * 2.5 or 1
        own = (concern.number or "").upper()
        by_label = ANSWERED if is_own and own[:1].isalpha() else _BY_NUMBER
        scores = [
            (
                sum(weights[t] for t in weights.keys() & window)
                + sum(weights[t] for t in weights.keys() & one) / 2
            )
            / whole
            + (by_label if label == own else _BY_NUMBER * _same_number(label, own))
            for window, one, (_, label) in zip(windows, terms, said, strict=True)
        ]
        best = max(range(len(scores)), key=scores.__getitem__)
        found.append(Match(scores[best], " ".join(said[best][0].split())))
    return found


def _same_number(label: str | None, other: str) -> bool:
    return label is not None and label.lstrip(ascii_uppercase) == other.lstrip("WQC")


def _answering_sentences(review: str, draft: str) -> list[tuple[str, str | None]]:
    """Each with the label that its paragraph opens with."""
    pairs = set(pairwise(_stems(review)))
    kept: list[tuple[str, str | None]] = []
    waiting: list[tuple[str, str | None]] = []
    for start, end in paragraphs(draft):
        number, is_open = _NUMBERED.match(draft[start:end]), False
        cites = _CITES.fullmatch(draft, start, end)
        for sentence in sentences(draft[start:end]):
            own = list(pairwise(_stems(sentence)))
            entry = sentence, number and "".join(filter(None, number.groups())).upper()
            if cites or (own and sum(pair in pairs for pair in own) >= _QUOTED * len(own)):
                waiting, is_open = [*waiting * is_open, entry], True
            elif len(own) + 1 >= _LEAST_OWN_TERMS and not _is_no_answer(sentence):
                kept, waiting = [*kept, *waiting, entry], []
    return kept


def _is_no_answer(sentence: str) -> bool:
    label = _NUMBERED.match(sentence)
    return bool(_NO_ANSWER.match(sentence, label.end() if label else 0))


def _sentences(text: str) -> list[str]:
    return [sentence for start, end in paragraphs(text) for sentence in sentences(text[start:end])]


def _stems(text: str) -> list[str]:
    words = re.findall(r"[^\W_]+", text.casefold())
    return [word.removesuffix("s")[:_STEM] or word for word in words if word not in _PLAIN]


def _terms(text: str) -> set[str]:
    return set(_stems(text))
