"""A paper's text as a model may read it: without what tells who wrote it, or how it fared."""

import re
from collections.abc import Iterator

from peerscope.corpus.documents.authors import EMAIL, author_block, proper_names
from peerscope.corpus.documents.model import Block, BlockKind, Document, Part

_THANKS = (
    r"[*_]*(?:[\dA-Z]{1,2}[\d.]* +)?(?:acknowledge?ments?|authors?\W{0,2} ?contributions?"
    r"|contributions? statement|funding|disclosure of funding|competing interests?"
    r"|conflicts? of interests?|(?:code|data|software)(?: and \w+)? availability)"
)
_THANKS_HEADING = re.compile(rf"{_THANKS}|.*\backnowledge?ment", re.I)
_THANKS_OPENING = re.compile(rf"{_THANKS}(?: and [a-z ]+)?(?:[*_]*[.:]|[*_]* +(?-i:[A-Z])|$)", re.I)
_THANKS_WITHIN = re.compile(r"\s[*_]*Acknowledge?ments?[*_]*[.:].*", re.DOTALL)
_LINK = re.compile(
    r"(?:https?|ftp) ?: ?/ ?/\S*|\bwww\.\S+"
    r"|\b(?:[\w-]+\. ?)+(?:com|org|net|edu|io|ai|co|ly|science)/\S*"
    r"|\b[\w-]+\.github\.io\S*",
    re.I,
)
_WORK = (
    r"(?:(?<!pseudo.)code(?:s|base| base)?|implementation(?!(?: and \w+)? details)|scripts|software"
    r"|implementations(?= \w+ (?:\w+ )?available)|repo(?:sitory)?|checkpoints"
    r"|project (?:web ?)?(?:page|site)|our (?:data(?:sets?)?|models?|weights|benchmark|website))"
)
_OFFERED = (
    r"(?:available|released|open[- ]?sourced?|accessible|accessed|found (?:at|in|on|here)|public"
    r"|uploaded|attached|shared|published|hosted|(?:provided|included|submitted) (?:in|as|at|with))"
)
_TELLING = re.compile(
    # An offer of code.
    rf"\b{_WORK}\b[^.;]{{0,100}}?\b(?:is|are|be|been)(?<!not be) (?!not )(?:\w+ ){{0,2}}{_OFFERED}"
    r"(?! (?:in )?(?:the )?(?:Appendix|Section|Algorithm|Table|Figure))"
    rf"|^(?:the |our |source )*{_WORK}(?: and \w+)?(?: ?:| available)"
    r"|\bwe (?:\w+ ){0,4}(?:release|open[- ]?source|publish|share|upload|attach|provide|include"
    rf"|submit|make|made)[de]{{0,2}} (?:(?!in )[\w,-]+ ){{0,5}}{_WORK}\b"
    r"|\bwe (?:will|plan to|intend to) (?:\w+ )?(?:release|open[- ]?source)\b"
    r"|\b(?:our|anonymous|anonymi[sz]ed) (?:\w+ )?(?:github|gitlab|repo(?:sitory)?|link)\b"
    r"|\b(?:upon|after) (?:the )?(?:paper\W?s? )?(?:acceptance|publication)|\bcamera[- ]ready\b"
    r"|\b(?:once|if|when) (?:the|this|our) (?:paper|work) is (?:accepted|published)"
    # Thanks, grants and notes on the authors.
    r"|\b(?:we|authors?) (?:\w+ ){0,4}(?:thank|grateful|gratefully)\b"
    r"|\b(?:work|research|project|study) (?:is|was|has been) (?:\w+ ){0,2}(?:funded|sponsored"
    r"|supported (?:\w+ ){0,2}by)"
    r"|\bequal(?:ly)? contribut\w+(?:[.,;:]|$)|\bcontributed equally to this"
    r"|\bcorrespond(?:ing authors?|ence to ?:)|^\W*work (?:was )?done (?:while|during|at)"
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
    "contributions contributed corresponding correspondence done review"
)
_HINTS = frozenset(_HINT_WORDS.encode().split())
_NOT_LETTERS = bytes(byte if chr(byte).islower() else 32 for byte in range(256))
_LINK_HINTS = ("/", "@", "www.", ".io")
_SENTENCE_END = re.compile(
    r"[.?!](?<!\bal\.)(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!\b[A-Z]\.)(?<!Fig\.)(?<!Eq\.)"
    r"[)\u201d\d]{0,2}\s+(?=[A-Z(\u2022])"
)
_LONGEST_SENTENCE = 700
_FIELDS = (
    "computer computing science sciences engineering electrical artificial intelligence machine "
    "learning data information technology systems mathematics statistics research applied "
    "language natural processing vision deep neural"
)
_GENERIC = frozenset(_FIELDS.split())


def anonymise(document: Document, *, appendix: bool = False) -> str:
    """The title, abstract and body, with headings and formulas, in paragraphs.

    Nothing marks a removal, since the mark would tell what was there.
    """
    return "\n\n".join(block.text for block in anonymised_blocks(document, appendix=appendix))


def anonymised_blocks(document: Document, *, appendix: bool = False) -> list[Block]:
    blocks = list(_wanted(document, appendix))
    names = _names(document, " ".join([block.text for block in blocks]))
    kept = []
    for block in blocks:
        text = block.text
        if block.kind == BlockKind.PARAGRAPH:
            text = without_telling_sentences(text)
        elif _may_hold_address(text.lower()):
            text = _without_addresses(text)
        if text := " ".join((names.sub("", text) if names else text).split()):
            kept.append(Block(block.kind, text, block.page, block.level, block.part))
    return kept


def without_telling_sentences(text: str) -> str:
    """Without the sentences that give a link or an address, offer code, or say thanks."""
    if "Acknowledg" in text:
        text = _THANKS_WITHIN.sub("", text)
    lowered = text.lower()
    if not _may_hold_address(lowered) and not _is_hinted(lowered):
        return text
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    sentences = (text[a:b] for a, b in zip([0, *ends], [*ends, len(text)], strict=True))
    return "".join(map(_kept, sentences)).strip()


def _kept(sentence: str) -> str:
    lowered = sentence.lower()
    tells = _is_hinted(lowered) and _TELLING.search(" ".join(sentence.split()))
    bare = _without_addresses(sentence) if _may_hold_address(lowered) else sentence
    if len(sentence) > _LONGEST_SENTENCE:  # A listing, or a table taken for text.
        return _TELLING.sub("", bare) if tells else bare
    return "" if tells or bare != sentence else sentence


def _is_hinted(lowered: str) -> bool:
    return not _HINTS.isdisjoint(lowered.encode("ascii", "replace").translate(_NOT_LETTERS).split())


def _may_hold_address(lowered: str) -> bool:
    return any(map(lowered.__contains__, _LINK_HINTS))


def _without_addresses(text: str) -> str:
    return EMAIL.sub("", _LINK.sub("", text))


def _wanted(document: Document, appendix: bool) -> Iterator[Block]:
    parts = (Part.ABSTRACT, Part.BODY, *[Part.APPENDIX] * appendix)
    thanking = False
    for block in document.blocks:
        if block.kind == BlockKind.HEADING:
            thanking = block.level != 0 and bool(_THANKS_HEADING.match(block.text))
        elif block.kind == BlockKind.PARAGRAPH and _THANKS_OPENING.match(block.text):
            thanking = thanking or block.text.lstrip("*_")[:3].lower() == "ack"
            continue
        elif block.kind not in (BlockKind.PARAGRAPH, BlockKind.EQUATION):
            continue
        if block.level == 0 or (block.part in parts and not thanking):
            yield block


def _names(document: Document, text: str) -> re.Pattern[str] | None:
    """The names of the author block that the text repeats, as two words in a row or more."""
    found = set()
    for words in proper_names(author_block(document.blocks)):
        for start in range(len(words) - 1):
            for end in range(start + 2, min(start + 5, len(words) + 1)):
                some = [
                    word.title() if word.isupper() and len(word) > 3 else word
                    for word in words[start:end]
                ]
                is_name = not all(word.lower() in _GENERIC for word in some)
                if is_name and some[-1] in text and some[0] in text:
                    found.add(r"\s+".join(map(re.escape, some)))
    longest_first = "|".join(sorted(found, key=lambda name: (-len(name), name)))
    return re.compile(rf"(?<!\w)(?:{longest_first})(?!\w)") if found else None
