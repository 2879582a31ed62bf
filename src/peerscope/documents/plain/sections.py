"""Group the lines between two headings into paragraphs, captions, footnotes and equations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from peerscope.documents.blocks import Block, BlockKind
from peerscope.documents.patterns import CAPTION
from peerscope.documents.plain.lines import Line
from peerscope.documents.plain.prose import ends_sentence, has_word, is_prose
from peerscope.documents.spelling import LineJoiner

_CAPTION_WITHIN = re.compile(
    r" (?<!\bin )(?<!see )(?<!and )(?<!\bof )(?<!\bto )(?<!from )(?=(?:Figure|Table) \d{1,2}: )"
)
_FOOTNOTE = re.compile(
    r"(?:[1-9]\d?|\*|[\u2217\u2020\u2021] ?)(?:[A-Z][a-z]|A [a-z]|https?:|www\.)"
)
_FOOTNOTE_SYMBOLS = ("\u2217", "\u2020", "\u2021")
_EQUATION_NUMBER = re.compile(r"\(((?:[A-Z]\.?|\d{1,2}\.)?[1-9]\d{0,2}[a-z]?)\)")
_NUMBERS_AT_END = re.compile(rf"(?:(?:^| ){_EQUATION_NUMBER.pattern})+$")
_NUMBER_BEFORE_PROSE = re.compile(rf"{_EQUATION_NUMBER.pattern} (?=where|with |Here|for )")
_POINTER = re.compile(r"(?:\b[Ee]qn?s?\.?|[a-z]{2}|\),?)$")
_RELATION = re.compile("[=\u2264\u2265\u2248\u221d\u2190\u225c]")
_MAX_FORMULA_CHARS = 400
_FULL_LINE = 80
"""Where a converter joins most lines, one that it left wrapped has at least this length."""


@dataclass
class _Passage:
    kind: BlockKind
    page: int | None
    lines: list[str]
    numbers: tuple[str, ...] = ()


class SectionParser:
    """A `SectionParser` parses one paper's sections in order, to follow its equation numbers."""

    def __init__(self, joiner: LineJoiner, width: int | None) -> None:
        self._joiner, self._width = joiner, width
        self._last_equation = 0
        self._passages: list[_Passage] = []
        self._current: _Passage | None = None
        self._non_prose: list[Line] = []

    def blocks(self, lines: list[Line]) -> list[Block]:
        """Return a section's blocks, without table cells and figure labels, as in other formats."""
        self._passages, self._current, self._non_prose = [], None, []
        for line in lines:
            self._read(line)
        self._flush_non_prose()
        return [
            Block(p.kind, self._joiner.join(p.lines), p.page, numbers=p.numbers)
            for p in self._passages
        ]

    def _read(self, line: Line) -> None:
        text = line.text
        continues = self._continues(line)
        caption = CAPTION.match(text)
        # A wrapped sentence may end in "Figure 2." at the start of a line.
        if caption and not (continues and caption[0].endswith(".")):
            self._non_prose = []
            self._start(
                BlockKind.TABLE if caption[1].lower() == "table" else BlockKind.FIGURE, line
            )
        elif _FOOTNOTE.match(text) or self._follows_footnote_symbol(line):
            self._flush_non_prose()
            self._start(BlockKind.FOOTNOTE, line)
        elif text[-1] == ")" and (numbers := self._numbers_at_end(text)):
            self._add_equation(line._replace(text=text[: numbers.start()]), numbers[0])
        elif text[0] == "(" and self._non_prose and (number := _NUMBER_BEFORE_PROSE.match(text)):
            self._add_equation(line._replace(text=""), number[0])
            self._start(BlockKind.PARAGRAPH, line._replace(text=text[number.end() :]))
        elif self._current and continues and (is_prose(text) or _is_last_line(text)):
            self._current.lines.append(text)
        elif is_prose(text):
            self._flush_non_prose()
            self._current = self._interrupted_paragraph() if text[0].islower() else None
            if self._current:
                self._current.lines.append(text)
            else:
                self._start(BlockKind.PARAGRAPH, line)
        else:
            self._current = None
            self._non_prose.append(line)

    def _start(self, kind: BlockKind, line: Line) -> None:
        self._current = _Passage(kind, line.page, [line.text])
        self._passages.append(self._current)

    def _follows_footnote_symbol(self, line: Line) -> bool:
        """Return whether a line follows a footnote symbol, which `pdftotext` puts alone."""
        has_symbol = bool(self._non_prose) and self._non_prose[-1].text in _FOOTNOTE_SYMBOLS
        return has_symbol and line.page == 1 and line.text[0].isupper()

    def _continues(self, line: Line) -> bool:
        if self._current is None or line.after_gap:
            return False
        before = self._current.lines[-1]
        if ends_sentence(before):
            return bool(self._width and 0.9 <= len(before) / self._width <= 1.3)
        if self._current.kind == BlockKind.PARAGRAPH or not line.text[0].isupper():
            return True
        if self._width:
            return len(before) >= 0.7 * self._width
        return _FULL_LINE <= len(before) <= 1.5 * _FULL_LINE

    def _interrupted_paragraph(self) -> _Passage | None:
        """Return the paragraph that a page break, figure, table or footnote cut in mid-sentence."""
        for passage in reversed(self._passages[-6:]):
            if passage.kind == BlockKind.EQUATION:
                break
            if passage.kind == BlockKind.PARAGRAPH:
                return None if ends_sentence(passage.lines[-1]) else passage
        return None

    def _numbers_at_end(self, text: str) -> re.Match[str] | None:
        """Match an equation's numbers, but not a reference to one or a label in a figure."""
        numbers = _NUMBERS_AT_END.search(text, max(len(text) - 80, 0))
        if not numbers:
            return None
        before = text[: numbers.start()]
        first = _EQUATION_NUMBER.findall(numbers[0])[0]
        if is_prose(before) and (_POINTER.search(before[-8:]) or "=" not in before[-120:]):
            return None
        is_far_ahead = first.isdecimal() and int(first) > self._last_equation + 8
        return (
            None if is_far_ahead or not (before or self._non_prose or self._passages) else numbers
        )

    def _add_equation(self, line: Line, printed: str) -> None:
        numbers = tuple(_EQUATION_NUMBER.findall(printed))
        self._last_equation = max([self._last_equation, *map(int, filter(str.isdecimal, numbers))])
        if is_prose(line.text):
            self._flush_non_prose()
            self._start(BlockKind.PARAGRAPH, line)
        elif line.text:
            self._non_prose.append(line)
        self._passages.append(_Passage(BlockKind.EQUATION, line.page, [self._formula()], numbers))
        self._current, self._non_prose = None, []

    def _flush_non_prose(self) -> None:
        """End a run of non-prose lines. After a paragraph, a run with "=" etc. is an equation."""
        follows_prose = self._passages and self._passages[-1].kind == BlockKind.PARAGRAPH
        if self._non_prose and follows_prose and _RELATION.search(formula := self._formula()):
            self._passages.append(_Passage(BlockKind.EQUATION, self._non_prose[0].page, [formula]))
        self._non_prose = []

    def _formula(self) -> str:
        return " ".join(line.text for line in self._non_prose)[-_MAX_FORMULA_CHARS:]


def split_captions(lines: list[Line]) -> Iterator[Line]:
    """Start a new line where a caption runs on from a figure's labels or from another caption."""
    for line in lines:
        if ": " in line.text and ("Figure " in line.text or "Table " in line.text):
            yield from (line._replace(text=text) for text in _CAPTION_WITHIN.split(line.text))
        else:
            yield line


def _is_last_line(text: str) -> bool:
    """Return whether a line may end a paragraph, though it is too short to look like prose."""
    return "=" not in text and (ends_sentence(text) or (has_word(text) and len(text) > 40))
