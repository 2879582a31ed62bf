"""From the lines between two headings to paragraphs, captions, footnotes and equations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from peerscope.documents.blocks import Block, BlockKind
from peerscope.documents.labels import CAPTION
from peerscope.documents.plain.pages import Line
from peerscope.documents.plain.prose import ends_sentence, has_word, is_prose
from peerscope.documents.spelling import Speller

_CAPTION_WITHIN = re.compile(
    r" (?<!\bin )(?<!see )(?<!and )(?<!\bof )(?<!\bto )(?<!from )(?=(?:Figure|Table) \d{1,2}: )"
)
_FOOTNOTE = re.compile(
    r"(?:[1-9]\d?|\*|[\u2217\u2020\u2021] ?)(?:[A-Z][a-z]|A [a-z]|https?:|www\.)"
)
_FOOTNOTE_MARKS = ("\u2217", "\u2020", "\u2021")
_EQUATION_NUMBER = re.compile(r"\(((?:[A-Z]\.?|\d{1,2}\.)?[1-9]\d{0,2}[a-z]?)\)")
_NUMBERS_AT_END = re.compile(rf"(?:(?:^| ){_EQUATION_NUMBER.pattern})+$")
_NUMBER_BEFORE_PROSE = re.compile(rf"{_EQUATION_NUMBER.pattern} (?=where|with |Here|for )")
_POINTER = re.compile(r"(?:\b[Ee]qn?s?\.?|[a-z]{2}|\),?)$")
_RELATION = re.compile("[=\u2264\u2265\u2248\u221d\u2190\u225c]")
_LONGEST_FORMULA = 400
_FULL_LINE = 80
"""Where a converter joins most lines, one that it left wrapped has at least this length."""


@dataclass
class _Passage:
    kind: BlockKind
    page: int | None
    lines: list[str]
    numbers: tuple[str, ...] = ()


class RunningText:
    """Reads one paper's sections in order, since its equations are numbered throughout."""

    def __init__(self, speller: Speller, width: int | None) -> None:
        self._speller, self._width = speller, width
        self._last_equation = 0
        self._passages: list[_Passage] = []
        self._open: _Passage | None = None
        self._scraps: list[Line] = []

    def blocks(self, lines: list[Line]) -> list[Block]:
        """Table cells and the labels in figures are in no block, as in the other formats."""
        self._passages, self._open, self._scraps = [], None, []
        for line in lines:
            self._read(line)
        self._close_scraps()
        return [
            Block(p.kind, self._speller.join(p.lines), p.page, numbers=p.numbers)
            for p in self._passages
        ]

    def _read(self, line: Line) -> None:
        text = line.text
        continues = self._continues(line)
        caption = CAPTION.match(text)
        # A wrapped sentence may end in "Figure 2." at the start of a line.
        if caption and not (continues and caption[0].endswith(".")):
            self._scraps = []
            self._start(
                BlockKind.TABLE if caption[1].lower() == "table" else BlockKind.FIGURE, line
            )
        elif _FOOTNOTE.match(text) or self._follows_footnote_mark(line):
            self._close_scraps()
            self._start(BlockKind.FOOTNOTE, line)
        elif text[-1] == ")" and (numbers := self._numbers_at_end(text)):
            self._add_equation(line._replace(text=text[: numbers.start()]), numbers[0])
        elif text[0] == "(" and self._scraps and (number := _NUMBER_BEFORE_PROSE.match(text)):
            self._add_equation(line._replace(text=""), number[0])
            self._start(BlockKind.PARAGRAPH, line._replace(text=text[number.end() :]))
        elif self._open and continues and (is_prose(text) or _is_last_line(text)):
            self._open.lines.append(text)
        elif is_prose(text):
            self._close_scraps()
            self._open = self._interrupted() if text[0].islower() else None
            if self._open:
                self._open.lines.append(text)
            else:
                self._start(BlockKind.PARAGRAPH, line)
        else:
            self._open = None
            self._scraps.append(line)

    def _start(self, kind: BlockKind, line: Line) -> None:
        self._open = _Passage(kind, line.page, [line.text])
        self._passages.append(self._open)

    def _follows_footnote_mark(self, line: Line) -> bool:
        """Poppler gives the mark of an author's footnote a line of its own."""
        is_marked = bool(self._scraps) and self._scraps[-1].text in _FOOTNOTE_MARKS
        return is_marked and line.page == 1 and line.text[0].isupper()

    def _continues(self, line: Line) -> bool:
        if self._open is None or line.after_gap:
            return False
        before = self._open.lines[-1]
        if ends_sentence(before):
            return bool(self._width and 0.9 <= len(before) / self._width <= 1.3)
        if self._open.kind == BlockKind.PARAGRAPH or not line.text[0].isupper():
            return True
        if self._width:
            return len(before) >= 0.7 * self._width
        return _FULL_LINE <= len(before) <= 1.5 * _FULL_LINE

    def _interrupted(self) -> _Passage | None:
        """Returns the paragraph that a page break, a float or a footnote cut in mid-sentence."""
        for passage in reversed(self._passages[-6:]):
            if passage.kind == BlockKind.EQUATION:
                break
            if passage.kind == BlockKind.PARAGRAPH:
                return None if ends_sentence(passage.lines[-1]) else passage
        return None

    def _numbers_at_end(self, text: str) -> re.Match[str] | None:
        """Finds an equation's numbers, and not a pointer to one or a label in a figure."""
        numbers = _NUMBERS_AT_END.search(text, max(len(text) - 80, 0))
        if not numbers:
            return None
        before = text[: numbers.start()]
        first = _EQUATION_NUMBER.findall(numbers[0])[0]
        if is_prose(before) and (_POINTER.search(before[-8:]) or "=" not in before[-120:]):
            return None
        is_far_ahead = first.isdecimal() and int(first) > self._last_equation + 8
        return None if is_far_ahead or not (before or self._scraps or self._passages) else numbers

    def _add_equation(self, line: Line, printed: str) -> None:
        numbers = tuple(_EQUATION_NUMBER.findall(printed))
        self._last_equation = max([self._last_equation, *map(int, filter(str.isdecimal, numbers))])
        if is_prose(line.text):
            self._close_scraps()
            self._start(BlockKind.PARAGRAPH, line)
        elif line.text:
            self._scraps.append(line)
        self._passages.append(_Passage(BlockKind.EQUATION, line.page, [self._formula()], numbers))
        self._open, self._scraps = None, []

    def _close_scraps(self) -> None:
        """Scraps that follow a paragraph and state a relation are an equation without a number."""
        follows_prose = self._passages and self._passages[-1].kind == BlockKind.PARAGRAPH
        if self._scraps and follows_prose and _RELATION.search(formula := self._formula()):
            self._passages.append(_Passage(BlockKind.EQUATION, self._scraps[0].page, [formula]))
        self._scraps = []

    def _formula(self) -> str:
        return " ".join(line.text for line in self._scraps)[-_LONGEST_FORMULA:]


def with_captions_apart(lines: list[Line]) -> Iterator[Line]:
    """Starts a new line where a caption runs on from a figure's labels or from another caption."""
    for line in lines:
        if ": " in line.text and ("Figure " in line.text or "Table " in line.text):
            yield from (line._replace(text=text) for text in _CAPTION_WITHIN.split(line.text))
        else:
            yield line


def _is_last_line(text: str) -> bool:
    """A paragraph's last line can be too short to look like prose."""
    return "=" not in text and (ends_sentence(text) or (has_word(text) and len(text) > 40))
