"""Marks in a text that tend to be added after the reviews or the decision."""

import re

from peerscope.documents.blocks import BlockKind
from peerscope.documents.model import Document
from peerscope.documents.telling import links_in, without_telling_sentences

CODE_LINK, THANKS = "code_link", "acknowledgements"
_SCORE = r"\w* my (?:score|rating)"
_MARKS = {
    "published_header": (("paper at",), r"published as an? \w+ paper at"),
    "anonymous_authors": (("anonymous",), r"anonymous authors?"),
    THANKS: (("acknowledg",), r"(?-i:A)cknowledge?ments?\b"),
    "review_update": (
        ("update", "edit", "rebuttal"),
        r"^\W*(?:update|edit)d?\b[^.\n]{0,30}:|\b(?:post|after)[- ](?:the )?(?:author )?rebuttal",
    ),
    "score_raised": (("my ",), rf"\b(?:I|I've|I have|I am) (?:rais|increas){_SCORE}"),
    "score_lowered": (("my ",), rf"\b(?:I|I've|I have|I am) (?:lower|decreas){_SCORE}"),
}
"""A pattern, after words of which its matches have one: those are far cheaper to look for."""
_SENTENCE = re.compile(r"[^.!?\n]*(?:[.!?]+|\n|$)")


def cues_in(text: str) -> set[str]:
    """An anonymous link belongs in a submission, so it is no cue."""
    lowered = text.lower()
    found = {
        name
        for name, (hints, pattern) in _MARKS.items()
        if any(map(lowered.__contains__, hints)) and re.search(pattern, text, re.I | re.M)
    }
    return found | ({CODE_LINK} if any(map(is_open_link, links_in(text))) else set())


def cues_of(document: Document) -> set[str]:
    """Links count only in the abstract: in the body, most lead to other people's work."""
    headings = " ".join(block.text for block in document.select(BlockKind.HEADING))
    in_text = cues_in(document.abstract or "") & {CODE_LINK} | cues_in(headings) & {THANKS}
    return {*document.cues, *in_text}


def is_open_link(link: str) -> bool:
    return not re.search("anon|4open", link, re.IGNORECASE)


def without_cues(text: str) -> str:
    """Without every sentence that holds a cue, any link, or an offer of code."""
    text = "\n".join(map(without_telling_sentences, text.split("\n")))
    if not cues_in(text):
        return text
    return "".join(sentence for sentence in _SENTENCE.findall(text) if not cues_in(sentence))
