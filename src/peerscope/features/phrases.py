"""Counting phrases in many long texts, far faster than patterns would."""

from collections import Counter

from peerscope.core.text import ascii_words


class Phrases:
    """Named lists of phrases, separated by commas. One that ends in `*` is the start of a word."""

    def __init__(self, **lists: str) -> None:
        self._lists = {
            name: [_needle(phrase) for phrase in listed.split(",")]
            for name, listed in lists.items()
        }

    def counts(self, text: str) -> Counter[str]:
        """With the number of all `words`."""
        words = ascii_words(text)
        plain, present = b" " + b" ".join(words) + b" ", {b"", *words}
        found = Counter(words=len(words))
        for name, needles in self._lists.items():
            found[name] = sum(plain.count(own) for first, own in needles if first in present)
        return found


def _needle(phrase: str) -> tuple[bytes, bytes]:
    """A whole word that a match must hold, and what to look for."""
    words, is_stem = ascii_words(phrase), phrase.strip().endswith("*")
    whole = words[: len(words) - is_stem]
    return max(whole, key=len, default=b""), b" " + b" ".join(words) + b" " * (not is_stem)
