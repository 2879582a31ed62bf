"""Sentences that tell who wrote a paper or how it fared: links, offers of code, and thanks."""

import re

from peerscope.core.text import FULL_STOP, ascii_words
from peerscope.documents.authors import EMAIL

_THANKS_WITHIN = re.compile(r"\s[*_]*Acknowledge?ments?[*_]*[.:].*", re.DOTALL)
_LINK = re.compile(
    r"(?i:(?:https?|ftp) ?: ?/ ?/|\bwww\.)\S*"
    r"|(?<![\w.@-])(?:[A-Za-z\d-]{1,40}\.){1,5}"
    r"(?:(?<=[a-z]{2}\.)(?:[a-z]{2,3}|science|page|site|info)/[\w~]|(?:com|org|edu|io|ai|dev)\b)\S*"
    r"|4open\. ?science\S*"
)
_WORK = (
    r"(?:(?<!pseudo.)code(?:s|base| base)?|implementation(?!(?: and \w+)? details)|scripts|software"
    r"|implementations(?= \w+ (?:\w+ )?available)|repo(?:sitory)?|checkpoints"
    r"|project (?:web ?)?(?:page|site)|our (?:data(?:sets?)?|models?|weights|benchmark|website))"
)
_OFFERED = (
    r"(?:available|released|open[- ]?sourced?|accessible|accessed|found (?:at|in|on|here)|public"
    r"|uploaded|attached|shared(?! across| between| among)|published|hosted|downloaded"
    r"|at (?:this|the following)"
    r"|(?:provided|included|submitted) (?:in|as|at|with))"
)
_TELLING = re.compile(
    # An offer of code.
    rf"\b{_WORK}\b[^.;]{{0,100}}?\b(?:is|are|be|been)(?<!not be) (?!not )(?:\w+ ){{0,2}}{_OFFERED}"
    r"(?! (?:in )?(?:the )?(?:Appendix|Section|Algorithm|Table|Figure))"
    rf"|^(?:the |our |source )*{_WORK}(?: and \w+)?(?: ?:| available)"
    r"|\bwe (?:\w+ ){0,4}(?:release|open[- ]?source|publish|share|upload|attach|provide|include"
    rf"|submit|make|made)[de]{{0,2}} (?:(?!in |about )[\w,-]+ ){{0,5}}{_WORK}\b"
    r"|\bwe (?:will|plan to|intend to) (?:\w+ )?(?:release|open[- ]?source)\b"
    r"|\b(?:our|anonymous|anonymi[sz]ed) (?:\w+ )?(?:github|gitlab|repo(?:sitory)?|link)\b"
    r"|\b(?:upon|after) (?:the )?(?:paper\W?s? )?(?:acceptance|publication)|\bcamera[- ]ready\b"
    r"|\b(?:once|if|when) (?:the|this|our) (?:paper|work) is (?:accepted|published)"
    # Thanks, grants and notes on the authors.
    r"|\b(?:we|authors?) (?:\w+ ){0,4}(?:thank|grateful|gratefully)\b"
    r"|\b(?:work|research|project|study) (?:is|was|has been) (?:\w+ ){0,2}(?:funded|sponsored"
    r"|supported (?:in part |partly |partially )?by)"
    r"|^thanks to .{0,80} for (?:help|use|their|his|her)"
    r"|^(?:supported|funded) (?:in part )?by\b"
    r"|\bwe (?:\w+ )?acknowledge (?:\w+ ){0,2}(?:support|fund)"
    r"|^\W*equal contribut|\bcontributed equally to this"
    r"|^\W*correspond(?:ing authors?|ence to)|^\W*work (?:was )?done (?:while|during|at)"
    r"|\b(?:under review|published) as an? (?:conference|workshop) paper",
    re.I,
)
# Each match of `_TELLING` has one of these words. Looking for them is far cheaper.
_HINT_WORDS = (
    "code codes codebase implementation implementations scripts software repo repository "
    "checkpoints project website available released release sourced source accessible accessed "
    "found public uploaded attached shared published hosted provided included submitted provide "
    "include share github gitlab anonymous anonymised anonymized link acceptance publication "
    "camera accepted thank grateful gratefully funded sponsored supported contribution "
    "contributions contributed corresponding correspondence done review "
    "thanks acknowledge"
)
_HINTS = frozenset(_HINT_WORDS.encode().split())
_LINK_HINTS = ("/", "@", "at]", "at)", "www.", ".io", ".com", ".org", ".edu", ".ai", ".dev")
_SENTENCE_END = re.compile(FULL_STOP + r"[)\u201d\d]{0,2}\s+(?=[A-Z(\u2022])")
_LONGEST_SENTENCE = 700


def without_telling_sentences(text: str) -> str:
    """Without the sentences that give a link or an address, offer code, or say thanks."""
    if "Acknowledg" in text:
        text = _THANKS_WITHIN.sub("", text)
    lowered = text.lower()
    if not _may_hold_address(lowered) and not _is_hinted(lowered):
        return text
    return "".join(map(_kept, sentences(text))).strip()


def sentences(text: str) -> list[str]:
    """Each with the space that follows it."""
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    return [text[a:b] for a, b in zip([0, *ends], [*ends, len(text)], strict=True)]


def links_in(text: str) -> list[str]:
    return _LINK.findall(text) if _may_hold_address(text) else []


def _kept(sentence: str) -> str:
    tells = _is_hinted(sentence.lower()) and _TELLING.search(" ".join(sentence.split()))
    bare = without_addresses(sentence)
    if len(sentence) > _LONGEST_SENTENCE:  # A listing, or a table taken for text.
        return _TELLING.sub("", bare) if tells else bare
    return "" if tells or bare != sentence else sentence


def _is_hinted(lowered: str) -> bool:
    return not _HINTS.isdisjoint(ascii_words(lowered))


def _may_hold_address(lowered: str) -> bool:
    return any(map(lowered.__contains__, _LINK_HINTS))


def without_addresses(text: str) -> str:
    return _LINK.sub("", EMAIL.sub("", text)) if _may_hold_address(text.lower()) else text
