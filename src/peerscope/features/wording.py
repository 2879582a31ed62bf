"""Counts words, sentences, citations and set phrases in running text."""

import re
import string
from collections import Counter
from itertools import pairwise

from peerscope.core.text import FULL_STOP, ascii_words
from peerscope.documents.citations import cited_ranges

PROSE_TOKENS = r"[a-z]+|[,.:;?()]"
"""This matches the words and punctuation of lower-case text, on which all parsers agree."""
_INLINE_FORMULA = re.compile(r"\$[^$\n]{1,400}\$")
_PUNCTUATION_TO_SPACE = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_SENTENCE_END = re.compile(FULL_STOP + r"(?=\s+[A-Z]|\s*\Z)")
# Each pattern starts with a literal, which lets the engine skip to it.
_CITED_YEARS = [
    re.compile(
        rf"{century}(?<=[ (,;\[]..)(?<!\b[a-z]{{2}} ..)(?<!since ..)(?<!from ..)\d\d[a-z]?"
        r"(?=[);\]]|,(?:[a-z]\b| ?[A-Z12]))"
    )
    for century in ("19", "20")
]

PHRASES = {
    "dataset_mentions": (
        "dataset, datasets, data set, data sets, benchmark, benchmarks, corpus, corpora"
    ),
    "metrics_mentions": (
        "accuracy, accuracies, precision, recall, f1, auc, auroc, bleu, rouge, perplexity, fid, "
        "psnr, ssim, iou, miou, mse, rmse, mae, error rate, success rate, win rate, log likelihood"
    ),
    "baseline_mentions": "baseline, baselines, state of the art, sota",
    "statistical_tests": (
        "p value, p values, t test, t tests, anova, wilcoxon, mann whitney, chi square, "
        "chi squared, statistically significant, statistical significance, confidence interval, "
        "confidence intervals, standard error, standard errors, error bar, error bars"
    ),
    "novel_method_claims": (
        "novel, we propose, we introduce, we develop, a new, for the first time, the first to"
    ),
    "comparison_studies": (
        "compare, compared, compares, comparing, comparison, comparisons, outperform, "
        "outperforms, outperformed, outperforming, versus, vs"
    ),
    "contribution_statements": (
        "contribution, contributions, we show, we demonstrate, we prove, we present, we provide"
    ),
}
_PHRASE_BYTES = {name: listed.encode().split(b", ") for name, listed in PHRASES.items()}


def without_formulas(text: str) -> str:
    return _INLINE_FORMULA.sub("", text) if "$" in text else text


def real_words(text: str) -> list[bytes]:
    """Return the text's words in lower case, without numbers, symbols and single letters."""
    return [word for word in ascii_words(text) if len(word) > 1]


def unigrams_and_bigrams(text: str) -> set[str]:
    """Return the text's words and punctuation marks, and each pair of neighbours among them."""
    tokens = re.findall(PROSE_TOKENS, without_formulas(text).lower())
    return {*tokens, *map(" ".join, pairwise(tokens))}


def count_sentences(text: str) -> int:
    return len(_SENTENCE_END.findall(text))


def count_citations(text: str) -> int:
    """Count author-year or numeric citations, whichever are more: `[1, 5]` may be an interval."""
    by_year = sum(len(pattern.findall(text)) for pattern in _CITED_YEARS)
    by_number = sum(max(last - first, 0) + 1 for first, last in cited_ranges(text))
    return max(by_year, by_number)


def count_phrases(text: str) -> dict[str, int]:
    """Count the whole-word matches of each list in `PHRASES`, ignoring case and punctuation."""
    words = text.encode("ascii", "replace").lower().translate(_PUNCTUATION_TO_SPACE).split()
    tally = Counter(words)
    joined = b" %b " % b" ".join(words)

    def occurrences(phrase: bytes) -> int:
        parts = phrase.split()
        if len(parts) == 1:
            return tally[phrase]
        return joined.count(b" %b " % phrase) if all(part in tally for part in parts) else 0

    return {name: sum(map(occurrences, phrases)) for name, phrases in _PHRASE_BYTES.items()}


class Phrases:
    """`Phrases` counts named lists of phrases in long texts, far faster than patterns would.

    A list is separated by commas. A phrase that ends in `*` matches the start of a word.
    """

    def __init__(self, **lists: str) -> None:
        self._lists = {name: list(map(_needle, text.split(","))) for name, text in lists.items()}

    def counts(self, text: str) -> Counter[str]:
        """Return each list's number of matches, and the text's length under the key `words`."""
        words = ascii_words(text)
        joined, present = b" " + b" ".join(words) + b" ", {b"", *words}
        counts = Counter(words=len(words))
        for name, needles in self._lists.items():
            counts[name] = sum(joined.count(needle) for word, needle in needles if word in present)
        return counts


def _needle(phrase: str) -> tuple[bytes, bytes]:
    """Return a whole word that any match must contain, and the bytes to search for."""
    words = ascii_words(phrase)
    whole_words, end = (words[:-1], b"") if phrase.strip().endswith("*") else (words, b" ")
    return max(whole_words, key=len, default=b""), b" " + b" ".join(words) + end
