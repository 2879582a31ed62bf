"""A page's text in fragments, each with its place and font.

Asking about every character would cost more than PDFium's own work. Three are asked about: a
fragment's first, its last, and the start of its first word.
"""

import ctypes
import re
from array import array
from collections import Counter
from functools import lru_cache
from math import dist
from typing import Any

from peerscope.documents.native.accents import with_accents_placed
from peerscope.documents.native.objects import Bounds
from peerscope.documents.native.page import BOLD, CAPITALS, ITALIC, MATH, Line, Rect
from peerscope.documents.native.pdfium import Answers, Handle, again, bare

_ORIGINS = Answers("FPDFText_GetCharOrigin", ctypes.c_double, 2)
_BOXES = Answers("FPDFText_GetCharBox", ctypes.c_double, 4)
_MATRICES = Answers("FPDFText_GetMatrix", ctypes.c_float, 6, one_pointer=True)

_LINE = re.compile("[^\r\n \0\ufffe][^\r\n\ufffe]*\ufffe?")
_NOT_AT_THE_END = " \0\u00a8\u00b4\u02c7"
"""An accent may be listed last, and stand anywhere."""
_RULER = re.compile(r"\n((?:\d{1,5} ?(?:\r\n|\Z)){25,})")
_LOWERCASE = re.compile("[a-z]")
_WORD = re.compile("[A-Za-z]{3}")
# What may stand apart on a line: line numbers, equation numbers and the caption next door.
_OPENING = re.compile(r"(?:\d{1,5}|\([A-Z]?\.?\d[\d.]*[a-z]?\)) +")
_CLOSING = re.compile(r"\d{1,5}|\([A-Z]{0,2}[.-]?\d[\d.]*[a-z]?\)")
_INNER_NUMBER = re.compile(r" (?<=(?P<before>[^\r\n]) )(?P<number>\d{1,5})(?= +(?P<after>\S))")
_GLUED_ENDING = re.compile(r"\S\d+$")
_LEAST_DETOUR = 20
"""The way to the margin and back is longer than this many points, and that to an index shorter."""
_NEXT_CAPTION = re.compile(r" (?=(?:Figure|Table|Fig\.) [A-Z]?\d+[:.] [A-Z(])")
_STYLES = {
    BOLD: re.compile(
        r"bold|-medi|demi|black|heavy|[cs][mf](ss|s)?bx|cmb\d|cmmib|(tine|num)[to]b|-b$|-bi$", re.I
    ),
    ITALIC: re.compile(r"ital|obli|[cs][mf](bx)?(ti|sl)\d|(tine|num)[to]b?i|-b?it?$", re.I),
    MATH: re.compile(r"cm(mi|b?sy|ex)|ms[ab]m|math|symbol|[tp]x(b?mi|b?sy|ex)|rsfs|eu[fs]m", re.I),
    CAPITALS: re.compile(r"cmcsc|sf[cx]c|caps|(?-i:SC)$", re.I),
}


class Frame:
    """From the PDF's coordinates to those in which the text runs from left to right."""

    def __init__(self, paper: Bounds, turns: int) -> None:
        left, bottom, right, top = paper
        self.turns = turns
        self.across = [(1, 0, -left), (0, 1, -bottom), (-1, 0, right), (0, -1, top)][turns]
        self.down = [(0, -1, top), (1, 0, -left), (0, 1, -bottom), (-1, 0, right)][turns]
        _, _, self.width, self.height = self.rect(paper)

    def rect(self, bounds: Bounds) -> Rect:
        (a, b, c), (d, e, f) = self.across, self.down
        x0, y0, x1, y1 = bounds
        left, right = a * x0 + b * y0 + c, a * x1 + b * y1 + c
        top, bottom = d * x0 + e * y0 + f, d * x1 + e * y1 + f
        return Rect(min(left, right), min(top, bottom), max(left, right), max(top, bottom))


class PageText:
    def __init__(self, handle: Handle) -> None:
        self._handle = again(handle)
        count = max(bare("FPDFText_CountChars")(handle), 0)
        room = array("H", bytes(2 * count + 2))
        length = max(
            bare("FPDFText_GetText")(handle, 0, count, Handle(room.buffer_info()[0])) - 1, 0
        )
        text = room[:length].tobytes().decode("utf-16-le", "surrogatepass")
        # PDFium counts the two halves of a rare character, and glyphs that it leaves out.
        self._has_halves, self._has_gaps = len(text) != length, length != count
        text = "".join(map(chr, room[:length])) if self._has_halves else text
        self.text = with_accents_placed(text, handle)
        self.line_numbers = 0
        self.squashed: list[str] = []
        if ruler := _RULER.search("\n" + self.text):
            numbers = ruler[1].split()
            if int(numbers[-1]) - int(numbers[0]) >= len(numbers) - 1:
                self.line_numbers = len(numbers)
                self.text = self.text.replace(ruler[1], "\n" * len(ruler[1]), 1)

    def fragments(self, page: int, paper: Bounds) -> tuple[Frame, list[Line], list[str]]:
        """The way most of the text runs, the fragments that run so, and the others' text."""
        starts, texts = self._pieces()
        words = list(map(_WORD.search, texts))
        probes = self._places(
            [s + w.start() if w else s for s, w in zip(starts, words, strict=True)]
        )
        ends = self._places([s + len(t) - 1 for s, t in zip(starts, texts, strict=True)])
        handle = self._handle
        matrices = _MATRICES.ask(probes, handle)
        turns = [0 if not b and a > 0 else _quarter_turns(a, b) for a, b, _, _, _, _ in matrices]
        amounts: Counter[int] = Counter({0: 0})
        for turn, text in zip(turns, texts, strict=True) if any(turns) else ():
            amounts[turn] += len(text) * (turn >= 0)
        frame = Frame(paper, amounts.most_common(1)[0][0])
        (a, b, c), (d, e, f) = frame.across, frame.down
        lines, askew = [], []
        styles = self._styles(probes)
        origins = _ORIGINS.ask(probes, handle)
        firsts = origins.copy()
        later = [at for at, word in enumerate(words) if word and word.start()]
        for at, origin in zip(
            later, _ORIGINS.ask(self._places([starts[at] for at in later]), handle), strict=True
        ):
            firsts[at] = origin
        # Only a line that opens in bold or italics can be a heading that has to end so.
        emphasised = [at for at, style in enumerate(styles) if style & (BOLD | ITALIC)]
        end_styles = styles.copy()
        for at, style in zip(
            emphasised, self._styles([ends[at] for at in emphasised]), strict=True
        ):
            end_styles[at] = style
        for text, start, word, turn, first, probe, last, matrix, size, style, end_style in zip(
            texts,
            starts,
            words,
            turns,
            firsts,
            origins,
            _BOXES.ask(ends, handle),
            matrices,
            map(bare("FPDFText_GetFontSize", ctypes.c_double), handle, probes),
            styles,
            end_styles,
            strict=True,
        ):
            if word and word[0].isupper() and not _LOWERCASE.search(text):
                text, size = self._with_its_case(text, start)
                style |= CAPITALS
            if self._has_halves:
                text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
            if word and turn >= 0 and -1 < size * matrix[turn & 1] < 1:
                self.squashed.append(text)
                continue
            if turn != frame.turns:
                askew.append(text)
                continue
            x0 = a * first[0] + b * first[1] + c
            x1 = last[1] + c if not turn else frame.rect((last[0], last[2], last[1], last[3])).x1
            y = d * probe[0] + e * probe[1] + f
            size = abs(size * matrix[2 if turn & 1 else 3])
            lines.append(Line(text, x0, x1, y, size, style, end_style, bool(word), page))
        return frame, lines, askew

    def _pieces(self) -> tuple[list[int], list[str]]:
        starts, texts = [], []
        for match in _LINE.finditer(self._with_displaced_numbers_apart()):
            start, text = match.start(), match[0].rstrip(_NOT_AT_THE_END) or match[0][0]
            if text[0] in "0123456789(" and (opening := _OPENING.match(text)):
                starts.append(start)
                texts.append(opening[0].rstrip())
                start, text = start + opening.end(), text[opening.end() :]
            while (" Fig" in text or " Table" in text) and (cut := _NEXT_CAPTION.search(text)):
                starts.append(start)
                texts.append(text[: cut.start()])
                start, text = start + cut.end(), text[cut.end() :]
            if text[-1] in "0123456789)":
                most, _, closing = text.rpartition(" ")
                if at := self._glued_number(start, text):
                    starts.append(start)
                    texts.append(text[:at])
                    start, text = start + at, text[at:]
                elif most and _CLOSING.fullmatch(closing):
                    starts.append(start)
                    texts.append(most.rstrip(" "))
                    start, text = start + len(most) + 1, closing
            starts.append(start)
            texts.append(text)
        return starts, texts

    def _with_displaced_numbers_apart(self) -> str:
        """Breaks the line around a number that is printed away from the words beside it.

        In a line with sub- or superscripts, PDFium lists the margin's number between two words.
        """
        inner = list(_INNER_NUMBER.finditer(self.text))
        offsets = [match.start(group) for match in inner for group in ("before", "number", "after")]
        origins = _ORIGINS.ask(self._places(offsets), self._handle)
        text = self.text
        for at, match in enumerate(inner):
            before, number, after = origins[3 * at : 3 * at + 3]
            if dist(before, number) + dist(number, after) - dist(before, after) > _LEAST_DETOUR:
                start, end = match.span("number")
                text = f"{text[: start - 1]}\n{match['number']}\n{text[end + 1 :]}"
        return text

    def _glued_number(self, start: int, text: str) -> int | None:
        """Finds a margin's number that is listed as the end of the line's last word.

        That happens where it is set in the font of the text.
        """
        if not (ending := _GLUED_ENDING.search(text, max(len(text) - 6, 0))):
            return None
        offsets = range(ending.start(), len(text))
        origins = _ORIGINS.ask(self._places([start + at for at in offsets]), self._handle)
        steps = zip(offsets[1:], map(dist, origins, origins[1:]), strict=True)
        return next((at for at, step in steps if step > _LEAST_DETOUR), None)

    def _places(self, offsets: list[int]) -> list[int]:
        if not self._has_gaps:
            return offsets
        place = bare("FPDFText_GetCharIndexFromTextIndex")
        return list(map(place, self._handle, offsets))

    def _styles(self, places: list[int]) -> list[int]:
        objects = map(bare("FPDFText_GetTextObject", Handle), self._handle, places)
        fonts = list(map(bare("FPDFTextObj_GetFont", ctypes.c_void_p), objects))
        styles = {font: _style(_name(font)) for font in set(fonts)}
        return [styles[font] for font in fonts]

    def _with_its_case(self, text: str, start: int) -> tuple[str, float]:
        """The text and its full size. Small capitals are capitals in a smaller font."""
        places = self._places(list(range(start, start + len(text))))
        sizes = list(map(bare("FPDFText_GetFontSize", ctypes.c_double), self._handle, places))
        full = max(sizes)
        letters = (
            letter.lower() if 0.74 * full < size < 0.86 * full else letter
            for letter, size in zip(text, sizes, strict=True)
        )
        return "".join(letters), full


def _quarter_turns(a: float, b: float) -> int:
    """Anticlockwise; -1 for text at a slant, as in a watermark."""
    if abs(b) < 0.1 * abs(a):
        return 0 if a > 0 else 2
    return (1 if b > 0 else 3) if abs(a) < 0.1 * abs(b) else -1


def _name(font: Any) -> bytes:
    room = ctypes.create_string_buffer(128)
    bare("FPDFFont_GetBaseFontName")(Handle(font), room, ctypes.c_size_t(len(room)))
    return room.value


@lru_cache(maxsize=1024)
def _style(name: bytes) -> int:
    text = name.decode("latin-1").rpartition("+")[2]
    return sum(style for style, pattern in _STYLES.items() if pattern.search(text))
