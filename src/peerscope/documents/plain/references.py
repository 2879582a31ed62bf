"""Split a list of references into entries, in text that has lost its hanging indent."""

import re
from collections.abc import Iterator

from peerscope.documents.plain.lines import Line

_LABEL = re.compile(r"\[[\w+ ]{1,12}\](?: |$)|\d{1,3}\. (?=[A-Z])")
_NEXT_LABEL = re.compile(r"(?<=\.) (?=\[\d{1,3}\] [A-Z])")
_NAME_PART = r"[^\W\d_a-z][^\s,.:;\d()]*\.?(?:-?[A-Z]\.)*"
_PARTICLE = r"(?:van|von|de|der|den|del|da|di|la|le|el|al)"
_PERSON = rf"(?:{_PARTICLE} )*{_NAME_PART}(?: (?:{_NAME_PART}|{_PARTICLE})){{0,4}}"
_AUTHORS = re.compile(rf"{_PERSON}(?:, |,$| and | & | et al|(?<=\.) [A-Z(\d\"]| \((?:19|20))")
_SEVERAL_AUTHORS = rf"{_PERSON}(?:(?:, {_PERSON}){{2}}|(?:, {_PERSON})?,? and {_PERSON}\. | et al)"
_OPENS_WITH_AUTHORS = re.compile(_SEVERAL_AUTHORS)
_NOT_AN_AUTHOR = re.compile(
    r"(?:In|URL|ISBN|ISSN|DOI|IEEE|ACM|PMLR|JMLR|CoRR|Springer|Curran|Association|Proceedings"
    r"|Journal|Advances|MIT|AAAI|OpenReview|Accessed|Available|Software|Technical)\b"
)
_NEXT_ENTRY = re.compile(
    rf" (?:(?<=\d\. )|(?<=\d[a-z]\. )|(?<=html\. )|(?<=pdf\. ))(?!In )(?={_SEVERAL_AUTHORS})"
    rf"| (?<=[, ](?:19|20)\d\d\. )(?={_NAME_PART}(?: {_NAME_PART}){{1,2}}(?<=[a-z]\.) [A-Z].{{20}})"
)
_YEAR = re.compile(r"(?<![\d.:/])(?:19|20)\d\d(?!\d)")
# An entry ends in a full stop, a year, a link, or the pages and sections that cite it.
_ENDING = re.compile(
    r"(?:(?<![ .-][A-Z])\.|(?:19|20)\d\d[a-z]?\)?|/\S+|\. \(?\^?(?:[\d., ]|\b[A-H]\b)+\)?)$"
)
_LETTERS = re.compile(r"[A-Za-z]{3}")
_LONG_ENTRY = 10
"""After this many lines, an entry that seems complete takes no more text."""


def split_entries(lines: list[Line]) -> Iterator[list[Line]]:
    """Yield the lines of each entry, skipping the leftovers of figures and tables."""
    is_labelled = sum(bool(_LABEL.match(line.text)) for line in lines[:12]) >= min(len(lines), 2)
    entry: list[Line] = []
    is_open = False
    for line in _split_lines(lines, _NEXT_LABEL if is_labelled else _NEXT_ENTRY):
        has_ended = not entry or bool(_ENDING.search(entry[-1].text[-80:]))
        if (
            _LABEL.match(line.text)
            if is_labelled
            else _opens_entry(line, entry, has_ended=has_ended)
        ):
            if entry:
                yield entry
            entry, is_open = [line], True
        elif is_open and _continues_entry(entry, line, has_ended=has_ended):
            entry.append(line)
        else:
            is_open = False
    if entry:
        yield entry


def _split_lines(lines: list[Line], boundary: re.Pattern[str]) -> Iterator[Line]:
    for line in lines:
        first, *rest = boundary.split(line.text)
        yield line._replace(text=first)
        yield from (Line(text, line.page, after_gap=False) for text in rest)


def _opens_entry(line: Line, entry: list[Line], *, has_ended: bool) -> bool:
    text = line.text
    if not entry:
        return bool(_LETTERS.search(text))
    if not has_ended or len(text) < 25 or _NOT_AN_AUTHOR.match(text):
        return False
    if _has_year(entry):
        return bool(_AUTHORS.match(text))
    return bool(_OPENS_WITH_AUTHORS.match(text))


def _continues_entry(entry: list[Line], line: Line, *, has_ended: bool) -> bool:
    if has_ended and (line.after_gap or len(entry) >= _LONG_ENTRY) and _has_year(entry):
        return False
    return not line.after_gap or bool(_LETTERS.search(line.text))


def _has_year(entry: list[Line]) -> bool:
    return any(_YEAR.search(line.text) for line in entry[-_LONG_ENTRY:])
