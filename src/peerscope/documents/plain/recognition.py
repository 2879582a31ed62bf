"""Telling a paper in plain text from the other text files that lie beside it."""

import re

from peerscope.documents.labels import RUNNING_HEAD

# A line may open with a form feed or a margin line number, and small capitals may be split.
_LINE_START = r"^[ \f]*(?:\d{3} +)?"
_ABSTRACT = re.compile(
    rf"{_LINE_START}(?:(?:A ?BSTRACT|Abstract)[.:]? *$|A ?BSTRACT +[A-Z]"
    r"|(?P<run_in>(?:ABSTRACT|Abstract) ?[.:\u2013\u2014-]+ *[A-Z]))",
    re.MULTILINE,
)
_INTRODUCTION = re.compile(
    rf"{_LINE_START}(?P<number>[1I]\.?\s+)?(?:I ?NTRODUCTION\b(?!:)|Introduction\.? *$)",
    re.MULTILINE,
)
_FIRST_SECTION = re.compile(rf"{_LINE_START}1\.?\s+[A-Z][A-Za-z ,:&-]{{4,60}}$", re.MULTILINE)
_ANONYMOUS = re.compile(rf"{_LINE_START}Anonymous [Aa]uthor", re.MULTILINE)
_MARKDOWN = re.compile(r"\A\s*#{1,6} |^#{1,6} [*\d. ]*(?:abstract|introduction)", re.I | re.M)
_QUOTED_CELL = re.compile(r'[,;\t|]"\S')
_REVIEW_FIELD = re.compile(
    r"^\W*(?:(?:rating|confidence|soundness|recommendation|strengths|weaknesses) *(?::|$)"
    r"|official review|(?:anon)?reviewer ?#?\w{1,4}\W*$)",
    re.IGNORECASE | re.MULTILINE,
)
_LOWERCASE_WORD = re.compile(r" [a-z]{2}")
_LEAST_WORDS = 50


def is_plain_paper(head: str) -> bool:
    """Says whether a text opens as a paper does: with prose, and two of a paper's fixed lines."""
    text = head.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ").lstrip()
    abstract, introduction = _ABSTRACT.search(text), _INTRODUCTION.search(text)
    opening = abstract or introduction
    if _MARKDOWN.search(text) or len(_LOWERCASE_WORD.findall(text)) < _LEAST_WORDS:
        return False
    # A table of texts has whole papers in its quoted cells.
    if _QUOTED_CELL.search(text, 0, opening.start() if opening else 500):
        return False
    has_pages = "\f" in text
    if not has_pages and _REVIEW_FIELD.search(text):
        return False
    has_running_head = bool(RUNNING_HEAD.match(text.partition("\n")[0].rstrip()))
    if has_running_head or _ANONYMOUS.search(text, 0, 2000):
        return bool(opening) or has_pages
    has_numbered_introduction = bool(introduction and introduction["number"])
    if abstract is None:
        return has_pages and bool(introduction)
    if abstract["run_in"] and not has_pages:
        return has_numbered_introduction  # A listing of papers has "Abstract:" too.
    return bool(introduction or (has_pages and _FIRST_SECTION.search(text, abstract.end())))
