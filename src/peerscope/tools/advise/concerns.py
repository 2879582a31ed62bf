"""Find a review's concerns (faults, requests, questions), and a rebuttal's answers to them."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from string import ascii_uppercase

from peerscope.features.review_mask import sentences
from peerscope.features.wording import Phrases

Span = tuple[int, int]
_BULLET = re.compile(r"\s*(?:[-+*\u2022]\s|[*_]*[(\[]?([A-Z]?\d{1,2})(?:[):\]]|\.(?!\d)))", re.I)
_HEADING = re.compile(
    r"[\W\d_]*"
    r"(?:(?:main|major|minor|other|some|additional|detailed|specific|paper|critical|key) ){0,2}"
    r"(?:(?P<against>weak\w*|cons|concerns?|questions?|issues?|limitations?|negatives?|typos?"
    r"|suggestions?)|(?P<for>strengths?|strong points?|pros|positives?|references?)"
    r"|(?P<summary>summary)|comments?|conclusions?|overall|review|recommendation)\b"
    r"(?P<rest>[^:.?\n]{0,30})(?::[*_]*|$)",
    re.I,
)
_CUES = Phrases(
    fault="not clear, unclear, lack*, missing, is limited, are limited, limited novelty, weak*, "
    "incremental, insufficient*, not convinc*, unconvincing, confus*, concern*, hard to, "
    "difficult to follow, difficult to understand, difficult to read, not enough, no comparison, "
    "not novel, marginal*, poor*, questionable, flaw*, wrong, incorrect, misleading, typo*, "
    "not sure, i don t, i do not, i did not, i didn t, i cannot, i can t, i could not, i wonder, "
    "wondering, curious, unfortunately, not well, not very, not compar*, not discuss*, "
    "not explain*, not defined, not provide*, not support*, not justif*, not surprising, "
    "authors do not, paper does not, needed, not fair, unfair, vague*, doubt*, worr*, too",
    request="should, please, suggest, would be, it would, would have, could you, authors could, "
    "could be, can you, recommend, would like, d like, would help, encourage*, needs to, "
    "authors need, would benefit, expect*, better to, must be",
    doubt="however, but, not, no, only, seem*, although, rather",
    subject="i, my, me, authors, paper, experiment*, result*",
)
_NEXT_POINT = re.compile(
    r"(?:also|moreover|second\w*|third\w*|finally|lastly|in addition|further\w*|another|besides"
    r"|additionally)\b",
    re.I,
)
_NO_POINT = re.compile(
    r"\W*(?:please )?(?:see|refer to|check|as|n/?a|none)\b.{0,50}(?:weak|above|below|question).*"
    r"|\s*\[\w+\] .*\b(?:19|20)\d\d\b.*|.*:\W*",
    re.I | re.S,
)
_MIN_WORDS = 3
ANSWERED_SCORE = 0.2
"""A concern counts as answered from this `Match.score` upwards."""
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a an the of to in on at by for with from as and or but if so than then that this these "
        "those it its is are was were be been being do does did has have had not no can could "
        "would should will may might i my me we our us you your they their there here what which "
        "how why when where also very more most some any such about into only other please thank "
        "thanks paper author authors reviewer however seems think like",
    )
)
_ANSWER_LABEL = re.compile(
    r"\W*(?:([A-Z])|(?=(\w))(?:weakness|question|point) )?(\d{1,2})(?:[):\]*]|\.(?!\d))", re.I
)
_QUOTE_OR_HEADING = re.compile(r"\s*(?:[>#].*|\*\*[^*]+\*\*:?\s*)", re.S)
_FILLER = re.compile(r"\W*(?:todo|tbd|tba|fixme|xxx)\b|.{0,20}\bthank.{0,60}$", re.I | re.S)
_ADDRESS_LINE = re.compile(
    r"^[ \t#*_=-]*(?:(?:\w+ ){0,2}to |dear |for )?"
    r"(?:(?:anon)?reviewer[ _]?#?(\w+)|r(\d{1,2})|all reviewers|(?:general|common|global) \w+)"
    r"(?: \(.{0,40}\))?[ \t*_=:,-]*$",
    re.I | re.M,
)
_STEM_SIZE, _WINDOW, _QUOTED_SHARE, _MIN_ANSWER_TERMS = 6, 3, 0.8, 2
_SAME_NUMBER_BONUS = 0.15


@dataclass(frozen=True)
class Concern:
    text: str
    start: int
    end: int
    """`start` and `end` are the concern's character offsets in the review."""
    number: str | None
    """The reviewer's label for the concern, such as `2` or `W2`."""


@dataclass(frozen=True)
class Match:
    score: float
    """How well the rebuttal covers a concern, from 0 to about 1."""
    passage: str
    """The rebuttal's sentence that matches the concern best."""
    is_answer: bool = False


def find_concerns(review: str) -> list[Concern]:
    """Return each point under a heading like Weaknesses, and elsewhere those worded critically."""
    concerns, section = [], None
    for start, end in _paragraph_spans(review):
        heading = _HEADING.match(review[start:end])
        if heading and _is_heading(heading, section):
            kinds = [kind for kind in ("against", "for", "summary") if heading[kind]]
            section = kinds[0] if kinds and "weak" not in heading["rest"].lower() else None
            start += heading.end()
        if len(review[start:end].split()) < _MIN_WORDS:
            continue
        bullet = _BULLET.match(review, start, end)
        for first, last in _find_points(review, bullet.end() if bullet else start, end, section):
            text = " ".join(review[first:last].split()).lstrip("*_ ")
            if len(text.split()) >= _MIN_WORDS and not _NO_POINT.fullmatch(text):
                concerns.append(Concern(text, first, last, bullet and bullet[1]))
        section = None if section == "summary" else section
    return concerns


def _paragraph_spans(text: str) -> Iterator[Span]:
    """Yield each paragraph's span. A line that was only wrapped stays with the one before."""
    paragraph = r"[^\n]+(?:(?<![.?!:])\n(?=(?:> ?)?[a-z]{2})[^\n]+)*"
    return (match.span() for match in re.finditer(paragraph, _unwrap_lines(text)))


def _unwrap_lines(text: str) -> str:
    """Undo hard wrapping in fixed-width text, keeping every character's offset."""
    lines = text.split("\n")
    width = max(map(len, lines))
    if not 60 <= width <= 120 or sum(len(line) > width - 12 for line in lines) < 4:
        return text
    ends = [
        " " if len(f"{line} {below.partition(' ')[0]}") > width and _continues(below) else "\n"
        for line, below in pairwise(lines)
    ]
    return "".join(line + end for line, end in zip(lines, [*ends, ""], strict=True))


def _continues(line: str) -> bool:
    starts_block = line.startswith(("#", ">", "|")) or _BULLET.match(line) or _HEADING.match(line)
    return bool(line.strip()) and not starts_block


def _is_heading(heading: re.Match[str], section: str | None) -> bool:
    """Tell a heading from a listed fault that starts alike, as "2. References are missing"."""
    words, line = heading["rest"].split(), heading.string
    is_alone = not words and (heading.end() == len(line) or "refer" not in heading[0].lower())
    if section == "against" and _BULLET.match(line) and not (heading["against"] or is_alone):
        return False
    return heading[0].rstrip("*_").endswith(":") or len(words) < 3


def _find_points(review: str, start: int, end: int, section: str | None) -> Iterator[Span]:
    """Yield the span of each point, from its first critical sentence or a list item's start."""
    point_start: int | None = start if section == "against" else None
    for sentence in sentences(review[start:end]):
        if point_start is not None and point_start < start and _NEXT_POINT.match(sentence):
            yield point_start, start
            point_start = start if section == "against" else None
        if point_start is None and _is_critical(sentence, section):
            point_start = start
        start += len(sentence)
    if point_start is not None:
        yield point_start, end


def _is_critical(sentence: str, section: str | None) -> bool:
    cues = _CUES.counts(sentence)
    if section:
        return bool(cues["fault"] and cues["doubt"] and cues["subject"])
    is_doubtful = cues["doubt"] and cues["subject"]
    return bool("?" in sentence or cues["fault"] or cues["request"] or is_doubtful)


def addressed_to(reviewer: str, others: Sequence[str], draft: str) -> str:
    """Return the rebuttal `draft` without its parts under the other reviewers' names."""
    other_ids = set(map(_reviewer_id, others)) - {_reviewer_id(reviewer)}
    headings = list(_ADDRESS_LINE.finditer(draft))
    kept = [draft[: headings[0].start()] if headings else draft]
    for heading, following in pairwise([*headings, None]):
        if heading and _reviewer_id(heading[1] or heading[2] or "") not in other_ids:
            kept.append(draft[heading.end() : following.start() if following else None])
    return "\n".join(kept)


def _reviewer_id(name: str) -> str:
    return re.sub(r"^(?:(?:anon)?reviewer[ _#]*|r(?=\d+$))", "", name.casefold())


def match_concerns(
    concerns: list[Concern], review: str, draft: str, others: str = "", *, trust_labels: bool = True
) -> list[Match]:
    """Score each concern by IDF-weighted term overlap with its best three sentences of `draft`.

    An answer under the concern's number gets a bonus. With `trust_labels`, for a draft that answers
    this review alone, a label such as W2 is enough. The draft may quote `others`, other reviews.
    """
    answers = _answer_sentences(f"{review}\n{others}", draft)
    if not answers:
        return [Match(0.0, "") for _ in concerns]
    answer_terms = [set(_stems(sentence)) for sentence, _ in answers]
    review_sentences = (s for a, b in _paragraph_spans(review) for s in sentences(review[a:b]))
    all_terms = [*answer_terms, *(set(_stems(sentence)) for sentence in review_sentences)]
    frequency = Counter(term for terms in all_terms for term in terms)
    windows = [set[str]().union(*answer_terms[i : i + _WINDOW]) for i in range(len(answers))]
    matches = []
    for concern in concerns:
        stems, number = set(_stems(concern.text)), (concern.number or "").upper()
        idf = {term: math.log(1 + len(all_terms) / max(frequency[term], 1)) for term in stems}
        norm = sum(idf.values()) ** 0.75 * 2.5 or 1
        scores = []
        for window, terms, (_, label) in zip(windows, answer_terms, answers, strict=True):
            in_window = sum(idf[term] for term in idf.keys() & window)
            in_sentence = sum(idf[term] for term in idf.keys() & terms)
            bonus = _label_bonus(label, number, trust_labels)
            scores.append((in_window + in_sentence / 2) / norm + bonus)
        best = scores.index(max(scores))
        passage = " ".join(answers[best][0].split())
        matches.append(Match(scores[best], passage, scores[best] >= ANSWERED_SCORE))
    return matches


def _label_bonus(label: str | None, number: str, trust_labels: bool) -> float:
    if label == number:
        return ANSWERED_SCORE if trust_labels and number[:1].isalpha() else _SAME_NUMBER_BONUS
    is_same_number = label is not None and label.lstrip(ascii_uppercase) == number.lstrip("WQC")
    return _SAME_NUMBER_BONUS if is_same_number else 0.0


def _answer_sentences(review: str, draft: str) -> list[tuple[str, str | None]]:
    """Return the draft's sentences and their labels. Keep quotes and headings only if answered."""
    review_bigrams = set(pairwise(_stems(review)))
    answers: list[tuple[str, str | None]] = []
    quotes: list[tuple[str, str | None]] = []
    for start, end in _paragraph_spans(draft):
        number, has_quoted = _ANSWER_LABEL.match(draft[start:end]), False
        label = "".join(filter(None, number.groups())).upper() if number else None
        is_quote = _QUOTE_OR_HEADING.fullmatch(draft, start, end)
        for sentence in sentences(draft[start:end]):
            bigrams, entry = list(pairwise(_stems(sentence))), (sentence, label)
            n_quoted = sum(bigram in review_bigrams for bigram in bigrams)
            if is_quote or (bigrams and n_quoted >= _QUOTED_SHARE * len(bigrams)):
                quotes, has_quoted = [*quotes, entry] if has_quoted else [entry], True
            elif len(bigrams) + 1 >= _MIN_ANSWER_TERMS and not _is_filler(sentence):
                answers, quotes = [*answers, *quotes, entry], []
    return answers


def _is_filler(sentence: str) -> bool:
    label = _ANSWER_LABEL.match(sentence)
    return bool(_FILLER.match(sentence, label.end() if label else 0))


def _stems(text: str) -> list[str]:
    words = re.findall(r"[^\W_]+", text.casefold())
    return [
        word.removesuffix("s")[:_STEM_SIZE] or word for word in words if word not in _STOP_WORDS
    ]
