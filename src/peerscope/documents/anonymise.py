"""Remove from a paper's text whatever reveals its authors or its decision."""

import re
from collections.abc import Iterator

from peerscope.core.text import FULL_STOP, ascii_words
from peerscope.documents.authors import EMAIL, INSTITUTION, author_block, proper_names
from peerscope.documents.blocks import Block, BlockKind, Part
from peerscope.documents.document import Document

_THANKS = (
    r"[*_]*(?:[\dA-Z]{1,2}[\d.]* +)?(?:acknowledge?ments?|authors?\W{0,2} ?contributions?"
    r"|contributions? statement|funding|disclosure of funding|competing interests?"
    r"|conflicts? of interests?|(?:code|data|software)(?: and \w+)? availability)"
    r"(?: (?:statement|sources?|information|disclosure))?"
)
_THANKS_HEADING = re.compile(rf"{_THANKS}\W*$|[^:]{{0,40}}\backnowledge?ments?( and .*|\W*)$", re.I)
_THANKS_OPENING = re.compile(
    rf"{_THANKS}(?: and [a-z ]{{1,40}})?[*_]*"
    r"(?:[.:]|$| +(?-i:We|The|This|It|Our|[A-Z]\.|[A-Z]{2}))",
    re.I,
)
_BELOW_ANY_HEADING = 99
_FIELDS = (
    "computer computing science sciences engineering electrical artificial intelligence machine "
    "learning data information technology systems mathematics statistics research applied "
    "language natural processing vision deep neural"
)
_GENERIC = frozenset(_FIELDS.split())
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
_IDENTIFYING = re.compile(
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
# A cheap prefilter: `_IDENTIFYING` runs only on sentences that contain one of these words.
_HINT_WORDS = (
    "code codes codebase implementation implementations scripts software repo repository "
    "checkpoints project website available released release sourced source accessible accessed "
    "found public uploaded attached shared published hosted provided included submitted provide "
    "include share github gitlab anonymous anonymised anonymized link acceptance publication "
    "camera accepted thank grateful gratefully funded sponsored supported contribution "
    "contributions contributed corresponding correspondence done review "
    "thanks acknowledge downloaded publish upload attach submit opensource opensourced"
)
_HINTS = frozenset(_HINT_WORDS.encode().split())
_LINK_HINTS = ("/", "@", "at]", "at)", "www.", ".io", ".com", ".org", ".edu", ".ai", ".dev")
_SENTENCE_END = re.compile(FULL_STOP + r"[)\u201d\d]{0,2}\s+(?=[A-Z(\u2022])")
_MAX_SENTENCE_CHARS = 700


def anonymise(document: Document, *, appendix: bool = False) -> str:
    """Return the title, abstract and body as anonymised text, with headings and formulas.

    No placeholder is left for removed text, since it would reveal what was there.

    Args:
        document: The parsed paper.
        appendix: Whether to keep the appendix.

    Example:
        >>> text = anonymise(read_document("paper.pdf"))
    """
    return "\n\n".join(block.text for block in anonymised_blocks(document, appendix=appendix))


def anonymised_blocks(document: Document, *, appendix: bool = False) -> list[Block]:
    """Return the blocks whose text `anonymise` joins."""
    blocks = list(_content_blocks(document, appendix))
    names = _name_pattern(document, " ".join([block.text for block in blocks]))
    kept = []
    for block in blocks:
        text = block.text
        if block.kind == BlockKind.PARAGRAPH:
            text = remove_identifying_sentences(text)
        else:
            text = _remove_addresses(text)
        if text := " ".join((names.sub("", text) if names else text).split()):
            kept.append(Block(block.kind, text, block.page, block.level, block.part))
    return kept


def _content_blocks(document: Document, appendix: bool) -> Iterator[Block]:
    """Yield the title and the text blocks of the main parts, without acknowledgements."""
    parts = (Part.ABSTRACT, Part.BODY, Part.APPENDIX) if appendix else (Part.ABSTRACT, Part.BODY)
    thanks_level = 0  # The level of the open acknowledgements; a deeper heading doesn't end them.
    for block in document.blocks:
        if block.kind == BlockKind.HEADING:
            if not 0 < thanks_level < (block.level or 0):
                thanks_level = (block.level or 0) if _THANKS_HEADING.match(block.text) else 0
        elif block.kind == BlockKind.PARAGRAPH and _THANKS_OPENING.match(block.text):
            if block.text.lstrip("*_")[:3].lower() == "ack":
                thanks_level = thanks_level or _BELOW_ANY_HEADING
            continue
        elif block.kind not in (BlockKind.PARAGRAPH, BlockKind.EQUATION):
            continue
        if block.level == 0 or (block.part in parts and not thanks_level):
            yield block


def _name_pattern(document: Document, text: str) -> re.Pattern[str] | None:
    """Return a regex for the multi-word names from the author block that recur in `text`."""
    names = set()
    for words in proper_names(author_block(document.blocks)):
        for start in range(len(words) - 1):
            for end in range(start + 2, min(start + 5, len(words) + 1)):
                phrase = [
                    word.title() if word.isupper() and len(word) > 3 else word
                    for word in words[start:end]
                ]
                is_name = not all(word.lower() in _GENERIC for word in phrase)
                if INSTITUTION.search(" ".join(words)):  # Its name may hold ordinary terms.
                    is_name = bool(INSTITUTION.search(" ".join(phrase)))
                if is_name and phrase[-1] in text and phrase[0] in text:
                    names.add(r"\s+".join(map(re.escape, phrase)))
    longest_first = "|".join(sorted(names, key=lambda name: (-len(name), name)))
    return re.compile(rf"(?<!\w)(?:{longest_first})(?!\w)") if names else None


def remove_identifying_sentences(text: str) -> str:
    """Remove the sentences that give a link or an email address, offer code, or say thanks."""
    if "Acknowledg" in text:
        text = _THANKS_WITHIN.sub("", text)
    lowered = text.lower()
    if not _may_hold_address(lowered) and not _has_hint_word(lowered):
        return text
    return "".join(map(_clean_sentence, sentences(text))).strip()


def sentences(text: str) -> list[str]:
    """Split a text into sentences, each with the space that follows it."""
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    return [text[a:b] for a, b in zip([0, *ends], [*ends, len(text)], strict=True)]


def find_links(text: str) -> list[str]:
    return _LINK.findall(text) if _may_hold_address(text) else []


def _clean_sentence(sentence: str) -> str:
    """Return the sentence, or "" if it is identifying. A very long one loses only the matches."""
    identifies = _has_hint_word(sentence.lower()) and _IDENTIFYING.search(
        " ".join(sentence.split())
    )
    cleaned = _remove_addresses(sentence)
    if len(sentence) > _MAX_SENTENCE_CHARS:  # A listing, or a table taken for text.
        return _IDENTIFYING.sub("", cleaned) if identifies else cleaned
    return "" if identifies or cleaned != sentence else sentence


def _has_hint_word(lowered: str) -> bool:
    return not _HINTS.isdisjoint(ascii_words(lowered))


def _may_hold_address(lowered: str) -> bool:
    return any(map(lowered.__contains__, _LINK_HINTS))


def _remove_addresses(text: str) -> str:
    return _LINK.sub("", EMAIL.sub("", text)) if _may_hold_address(text.lower()) else text
