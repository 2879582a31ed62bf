"""Finds and removes cues: wording that tends to be added after the reviews or the decision."""

import re

from peerscope.documents.anonymise import find_links, remove_identifying_sentences
from peerscope.documents.blocks import BlockKind
from peerscope.documents.document import Document

CODE_LINK, THANKS = "code_link", "acknowledgements"
_SCORE = r"\w* my (?:score|rating)"
_CUE_PATTERNS = {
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
"""Each cue has hints and a regex. A hint is a substring of every match, and a cheap prefilter."""
_SENTENCE = re.compile(r"[^.!?\n]*(?:[.!?]+|\n|$)")


def find_cues(text: str) -> set[str]:
    """Return the names of the text's cues. An anonymised link is normal in a submission: no cue."""
    lowered = text.lower()
    cues = {
        name
        for name, (hints, pattern) in _CUE_PATTERNS.items()
        if any(map(lowered.__contains__, hints)) and re.search(pattern, text, re.I | re.M)
    }
    return cues | ({CODE_LINK} if any(map(is_open_link, find_links(text))) else set())


def find_document_cues(document: Document) -> set[str]:
    """Return a document's cues. Links count only in the abstract: most others are to prior work."""
    headings = " ".join(block.text for block in document.select(BlockKind.HEADING))
    in_text = find_cues(document.abstract or "") & {CODE_LINK} | find_cues(headings) & {THANKS}
    return {*document.cues, *in_text}


def is_open_link(link: str) -> bool:
    """Return whether a link is not anonymised."""
    return not re.search("anon|4open", link, re.IGNORECASE)


def without_cues(text: str) -> str:
    """Remove every sentence that holds a cue, any link, or an offer of code."""
    text = "\n".join(map(remove_identifying_sentences, text.split("\n")))
    if not find_cues(text):
        return text
    return "".join(sentence for sentence in _SENTENCE.findall(text) if not find_cues(sentence))
