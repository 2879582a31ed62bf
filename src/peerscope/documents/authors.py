"""Find a paper's author block, and the names, institutions and email addresses in it."""

import re
from collections.abc import Iterable

from peerscope.documents.blocks import Block, BlockKind, Part

EMAIL = re.compile(
    r"(?:\{[^{}@]{1,300}\}|(?<![\w.+-])[\w.+-]{1,64}) ?(?:@|[\[(]at[\])]) ?[A-Za-z][\w-]{0,40}"
    r"(?:(?:\.| ?[\[(]dot[\])] ?)[A-Za-z][\w-]{1,40}){1,5}"
)
_ANONYMOUS = re.compile(
    r"(?<![/.])anonym(?!ous\.\w)|double[- ]?blind|author name|paper id|under review", re.I
)
_NOTICE = re.compile(
    r"\b(submi\w+|track|paper|conference|workshop|journal|draft|version|preprint|page|report"
    r"|manuscript|confidential|figure|warning|keywords|20\d\d)\b",
    re.I,
)
_NAME = r"[^\W\d_a-z](?:[^\W\d_]|['\u2019-](?=[^\W\d_]))*\.?"
_PARTICLES = r"(?:(?:van|von|de|der|den|del|da|di|la|le|el|al|bin) )*"
_NAMES = re.compile(rf"(?<![^\W\d_]){_NAME}(?: {_PARTICLES}{_NAME})+")
INSTITUTION = re.compile(
    r"universit|institut|college|school|academy|laborator|\blabs?\b|department|\binc\b|\bteam\b",
    re.I,
)
_LOWERCASE_WORD = re.compile(r" (?!and |van |von |der )[a-z]{3,}(?= )")


def author_block(blocks: Iterable[Block]) -> list[str]:
    """Return the lines between the title and the abstract, without figures and prose."""
    lines = []
    for block in blocks:
        if block.part != Part.FRONT:
            break
        is_text = block.kind in (BlockKind.PARAGRAPH, BlockKind.HEADING) and block.level != 0
        if is_text and len(_LOWERCASE_WORD.findall(block.text)) < 15:
            lines += block.text.splitlines()
    return lines


def reveals_authors(lines: list[str]) -> bool:
    """Return whether the lines hold an email, institution or name, and don't say "Anonymous"."""
    text = "\n".join(lines)
    if _ANONYMOUS.search(text):
        return False
    plain = (line for line in lines if not (_LOWERCASE_WORD.search(line) or _NOTICE.search(line)))
    names = (name for line in plain for name in _NAMES.findall(line))
    return bool(EMAIL.search(text) or INSTITUTION.search(text) or any(names))


def proper_names(lines: list[str]) -> list[list[str]]:
    """Return each run of capitalised words: a person, an institution, or several in a row."""
    named = (line for line in lines if not _ANONYMOUS.search(line))
    return [name.split() for line in named for name in _NAMES.findall(line)]
