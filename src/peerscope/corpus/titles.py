"""Matching papers by title, for sources that give no ids."""

import hashlib
import html
import re
import unicodedata

_PREFIX = "title:"


def normalise_title(title: str) -> str:
    """Return a title's letters and digits in lower case, without accents."""
    plain = unicodedata.normalize("NFKD", html.unescape(title)).casefold()
    return re.sub(r"[\W_]+", "", plain)


def title_key(title: str) -> str:
    """Return a stand-in id for a paper that is known only by its title."""
    return _PREFIX + hashlib.sha256(normalise_title(title).encode()).hexdigest()[:16]


def is_title_key(paper: str) -> bool:
    return paper.startswith(_PREFIX)
