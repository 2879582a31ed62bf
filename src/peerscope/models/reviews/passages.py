"""Find the passages of a review that say most about its rating, and put them first.

A neural model reads a few hundred tokens, and a review opens with a summary of the paper that
could fill them.
"""

import re

import pandas as pd

from peerscope.corpus.review_fields import REVIEW_PARTS

SENTENCE_END = re.compile(r"\s(?:(?<=[.?!]\s)\s*|(?<=\n)\n*)")
"""This is `(?<=[.?!])\\s+|\\n+`, three times as fast because it starts with a character."""
VERDICT = re.compile("overall|recommend|vote|accept|reject|summary|conclu|publi|incline|lean")
OPINION = re.compile(r"\b(?:i|my|me|overall|paper|work)\b")
_JUDGEMENT = re.compile(
    r"\b(?:novel|interest|well|good|nice|strong|solid|convinc|impress|excellent|enjoy|clear|unclear"
    r"|weak|lack|limited|increment|concern|unfortunat|however|poor|hard to|difficult to|insuffic"
    r"|not |contribution|significan|minor|major)"
)
_MARKUP = re.compile(r"\$[^$\n]{1,200}\$|https?://\S+|[*#`_=|]+|-{2,}")
_CHARACTERS_PER_TOKEN = 5


def get_texts(reviews: pd.DataFrame, name: str) -> "pd.Series[str]":
    """Return a column, with empty strings where it is missing. A review's parts are optional."""
    return reviews[name].fillna("") if name in reviews else pd.Series("", reviews.index)


def rearrange_reviews(reviews: pd.DataFrame, max_tokens: int) -> list[str]:
    """Return each review with its most telling passages first, for a model to cut off the rest."""
    columns = (get_texts(reviews, name) for name in ("text", *REVIEW_PARTS))
    return [
        _rearrange_parts(summary, strengths, weaknesses, questions, max_tokens)
        if strengths and weaknesses
        else _rearrange_sentences(text)
        for text, summary, strengths, weaknesses, questions in zip(*columns, strict=True)
    ]


def _rearrange_parts(
    summary: str, strengths: str, weaknesses: str, questions: str, max_tokens: int
) -> str:
    """Share the tokens between the strengths and the weaknesses, in proportion to their lengths.

    That proportion says much about the rating, and fixed shares would hide it from the model.
    """
    strengths, weaknesses = _without_markup(strengths), _without_markup(weaknesses)
    share = len(strengths) / max(len(strengths) + len(weaknesses), 1)
    end = (strengths + " ").find(" ", int(share * max_tokens * _CHARACTERS_PER_TOKEN))
    end = len(strengths) if end < 0 else end
    rest = _without_markup(f"{strengths[end:]}\n{questions}\n{summary}")
    return f"Strengths: {strengths[:end]}\nWeaknesses: {weaknesses}\nOther: {rest}"


def _rearrange_sentences(text: str) -> str:
    """Put sentences of verdict, opinion and judgement first. Ties keep their order."""

    def weight(sentence: str) -> int:
        lowered = sentence.lower()
        patterns = (VERDICT, VERDICT, OPINION, _JUDGEMENT)
        return sum(bool(pattern.search(lowered)) for pattern in patterns)

    sentences = filter(None, SENTENCE_END.split(_without_markup(text)))
    return "\n".join(sorted(sentences, key=weight, reverse=True))


def _without_markup(text: str) -> str:
    """Remove formulas, links and Markdown, which take many tokens and say little."""
    return _MARKUP.sub(" ", text).strip()
