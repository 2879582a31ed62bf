"""Extract a PDF page's text as fragments, each with its position and font.

Querying every character would cost more than PDFium's own work. So only three are queried: a
fragment's first, its last, and the start of its first word.
"""

import ctypes
import re
import unicodedata
from array import array
from collections import Counter
from functools import lru_cache
from math import dist
from typing import Any

from peerscope.documents.native.objects import Bounds
from peerscope.documents.native.page import BOLD, CAPITALS, ITALIC, MATH, Line, Rect
from peerscope.documents.native.pdfium import BatchCall, Handle, c_api, repeat_handle

_ORIGINS = BatchCall("FPDFText_GetCharOrigin", ctypes.c_double, 2)
_BOXES = BatchCall("FPDFText_GetCharBox", ctypes.c_double, 4)
_MATRICES = BatchCall("FPDFText_GetMatrix", ctypes.c_float, 6, one_pointer=True)

_LINE = re.compile("[^\r\n \0\ufffe][^\r\n\ufffe]*\ufffe?")
_NOT_AT_THE_END = " \0\u00a8\u00b4\u02c7"
"""Characters to strip from a fragment's end, where PDFium may list an accent from elsewhere."""
_RULER = re.compile(r"\n((?:\d{1,5} ?(?:\r\n|\Z)){25,})")
_LOWERCASE = re.compile("[a-z]")
_WORD = re.compile("[A-Za-z]{3}")
# These match what is split off a line: line numbers, equation numbers and an adjacent caption.
_OPENING = re.compile(r"(?:\d{1,5}|\([A-Z]?\.?\d[\d.]*[a-z]?\)) +")
_CLOSING = re.compile(r"\d{1,5}|\([A-Z]{0,2}[.-]?\d[\d.]*[a-z]?\)")
_INNER_NUMBER = re.compile(r" (?<=(?P<before>[^\r\n]) )(?P<number>\d{1,5})(?= +(?P<after>\S))")
_GLUED_ENDING = re.compile(r"\S\d+$")
_MIN_DETOUR = 20
"""A jump to the margin and back is longer than this, in points; one to a subscript is shorter."""
_NEXT_CAPTION = re.compile(r" (?=(?:Figure|Table|Fig\.) [A-Z]?\d+[:.] [A-Z(])")
_STYLES = {
    BOLD: re.compile(
        r"bold|-medi|demi|black|heavy|[cs][mf](ss|s)?bx|cmb\d|cmmib|(tine|num)[to]b|-b$|-bi$", re.I
    ),
    ITALIC: re.compile(r"ital|obli|[cs][mf](bx)?(ti|sl)\d|(tine|num)[to]b?i|-b?it?$", re.I),
    MATH: re.compile(r"cm(mi|b?sy|ex)|ms[ab]m|math|symbol|[tp]x(b?mi|b?sy|ex)|rsfs|eu[fs]m", re.I),
    CAPITALS: re.compile(r"cmcsc|sf[cx]c|caps|(?-i:SC)$", re.I),
}
_COMBINING = {
    "`": "\u0300",
    "\u00b4": "\u0301",
    "\u02c6": "\u0302",
    "\u02dc": "\u0303",
    "\u02d8": "\u0306",
    "\u00a8": "\u0308",
    "\u02da": "\u030a",
    "\u02c7": "\u030c",
}
_ACCENT = re.compile(f"[{''.join(_COMBINING)}]")
_ACCENTED_WORD = re.compile("[A-Za-z\u0131]{3}")
_SPLIT_WORD = re.compile(
    "(?<=[A-Za-z]) ?\0 ?(?=[\u00df-\u00ff\u0107\u010d\u011b\u011f\u0159\u0161\u017e])"
)
_MAX_ACCENTS = 200


class Frame:
    """A `Frame` maps the PDF's coordinates to those in which the text runs from left to right."""

    def __init__(self, page_box: Bounds, turns: int) -> None:
        left, bottom, right, top = page_box
        self.turns = turns
        self.across = [(1, 0, -left), (0, 1, -bottom), (-1, 0, right), (0, -1, top)][turns]
        self.down = [(0, -1, top), (1, 0, -left), (0, 1, -bottom), (-1, 0, right)][turns]
        _, _, self.width, self.height = self.rect(page_box)

    def rect(self, bounds: Bounds) -> Rect:
        (a, b, c), (d, e, f) = self.across, self.down
        x0, y0, x1, y1 = bounds
        left, right = a * x0 + b * y0 + c, a * x1 + b * y1 + c
        top, bottom = d * x0 + e * y0 + f, d * x1 + e * y1 + f
        return Rect(min(left, right), min(top, bottom), max(left, right), max(top, bottom))


class PageText:
    """`PageText` holds a page's raw text, with accents joined and a line-number column removed."""

    def __init__(self, handle: Handle) -> None:
        self._handle = repeat_handle(handle)
        count = max(c_api("FPDFText_CountChars")(handle), 0)
        buffer = array("H", bytes(2 * count + 2))
        length = max(
            c_api("FPDFText_GetText")(handle, 0, count, Handle(buffer.buffer_info()[0])) - 1, 0
        )
        text = buffer[:length].tobytes().decode("utf-16-le", "surrogatepass")
        # PDFium's indices count both halves of a surrogate pair, and glyphs that it omits.
        self._has_surrogates, self._has_gaps = len(text) != length, length != count
        text = "".join(map(chr, buffer[:length])) if self._has_surrogates else text
        self.text = _join_accents(text, handle)
        self.line_numbers = 0
        self.squashed: list[str] = []
        if ruler := _RULER.search("\n" + self.text):
            numbers = ruler[1].split()
            if int(numbers[-1]) - int(numbers[0]) >= len(numbers) - 1:
                self.line_numbers = len(numbers)
                self.text = self.text.replace(ruler[1], "\n" * len(ruler[1]), 1)

    def fragments(self, page: int, page_box: Bounds) -> tuple[Frame, list[Line], list[str]]:
        """Return the main text direction's `Frame`, its fragments, and the rotated text."""
        starts, texts = self._pieces()
        words = list(map(_WORD.search, texts))
        probes = self._indices(
            [s + w.start() if w else s for s, w in zip(starts, words, strict=True)]
        )
        ends = self._indices([s + len(t) - 1 for s, t in zip(starts, texts, strict=True)])
        handle = self._handle
        matrices = _MATRICES.run(probes, handle)
        turns = [0 if not b and a > 0 else _quarter_turns(a, b) for a, b, _, _, _, _ in matrices]
        amounts: Counter[int] = Counter({0: 0})
        for turn, text in zip(turns, texts, strict=True) if any(turns) else ():
            amounts[turn] += len(text) if turn >= 0 else 0
        frame = Frame(page_box, amounts.most_common(1)[0][0])
        (a, b, c), (d, e, f) = frame.across, frame.down
        lines, rotated = [], []
        styles = self._styles(probes)
        origins = _ORIGINS.run(probes, handle)
        firsts = origins.copy()
        later = [i for i, word in enumerate(words) if word and word.start()]
        for i, origin in zip(
            later, _ORIGINS.run(self._indices([starts[i] for i in later]), handle), strict=True
        ):
            firsts[i] = origin
        # Heading detection needs the end style only for lines that start in bold or italics.
        emphasised = [i for i, style in enumerate(styles) if style & (BOLD | ITALIC)]
        end_styles = styles.copy()
        for i, style in zip(emphasised, self._styles([ends[i] for i in emphasised]), strict=True):
            end_styles[i] = style
        for text, start, word, turn, first, probe, last, matrix, size, style, end_style in zip(
            texts,
            starts,
            words,
            turns,
            firsts,
            origins,
            _BOXES.run(ends, handle),
            matrices,
            map(c_api("FPDFText_GetFontSize", ctypes.c_double), handle, probes),
            styles,
            end_styles,
            strict=True,
        ):
            if word and word[0].isupper() and not _LOWERCASE.search(text):
                text, size = self._restore_case(text, start)
                style |= CAPITALS
            if self._has_surrogates:
                text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
            if word and turn >= 0 and -1 < size * matrix[turn & 1] < 1:
                self.squashed.append(text)
                continue
            if turn != frame.turns:
                rotated.append(text)
                continue
            x0 = a * first[0] + b * first[1] + c
            x1 = last[1] + c if not turn else frame.rect((last[0], last[2], last[1], last[3])).x1
            y = d * probe[0] + e * probe[1] + f
            size = abs(size * matrix[2 if turn & 1 else 3])
            lines.append(Line(text, x0, x1, y, size, style, end_style, bool(word), page))
        return frame, lines, rotated

    def _pieces(self) -> tuple[list[int], list[str]]:
        """Split the text into fragments, and return their offsets and their texts."""
        starts, texts = [], []
        for match in _LINE.finditer(self._split_displaced_numbers()):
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
                head, _, closing = text.rpartition(" ")
                if i := self._glued_number(start, text):
                    starts.append(start)
                    texts.append(text[:i])
                    start, text = start + i, text[i:]
                elif head and _CLOSING.fullmatch(closing):
                    starts.append(start)
                    texts.append(head.rstrip(" "))
                    start, text = start + len(head) + 1, closing
            starts.append(start)
            texts.append(text)
        return starts, texts

    def _split_displaced_numbers(self) -> str:
        """Break the line around a number that is printed away from the words beside it.

        In a line with sub- or superscripts, PDFium lists the margin's number between two words.
        """
        inner = list(_INNER_NUMBER.finditer(self.text))
        offsets = [match.start(group) for match in inner for group in ("before", "number", "after")]
        origins = _ORIGINS.run(self._indices(offsets), self._handle)
        text = self.text
        for i, match in enumerate(inner):
            before, number, after = origins[3 * i : 3 * i + 3]
            if dist(before, number) + dist(number, after) - dist(before, after) > _MIN_DETOUR:
                start, end = match.span("number")
                text = f"{text[: start - 1]}\n{match['number']}\n{text[end + 1 :]}"
        return text

    def _glued_number(self, start: int, text: str) -> int | None:
        """Find a margin line number that is listed as the end of the line's last word.

        PDFium does that when the number has the same font as the text.
        """
        if not (ending := _GLUED_ENDING.search(text, max(len(text) - 6, 0))):
            return None
        offsets = range(ending.start(), len(text))
        origins = _ORIGINS.run(self._indices([start + i for i in offsets]), self._handle)
        steps = zip(offsets[1:], map(dist, origins, origins[1:]), strict=True)
        return next((i for i, step in steps if step > _MIN_DETOUR), None)

    def _indices(self, offsets: list[int]) -> list[int]:
        if not self._has_gaps:
            return offsets
        char_index = c_api("FPDFText_GetCharIndexFromTextIndex")
        return list(map(char_index, self._handle, offsets))

    def _styles(self, indices: list[int]) -> list[int]:
        objects = map(c_api("FPDFText_GetTextObject", Handle), self._handle, indices)
        fonts = list(map(c_api("FPDFTextObj_GetFont", ctypes.c_void_p), objects))
        styles = {font: _font_style(_font_name(font)) for font in set(fonts)}
        return [styles[font] for font in fonts]

    def _restore_case(self, text: str, start: int) -> tuple[str, float]:
        """Return the text with small capitals (a smaller font) in lower case, and the full size."""
        indices = self._indices(list(range(start, start + len(text))))
        sizes = list(map(c_api("FPDFText_GetFontSize", ctypes.c_double), self._handle, indices))
        full = max(sizes)
        letters = (
            letter.lower() if 0.74 * full < size < 0.86 * full else letter
            for letter, size in zip(text, sizes, strict=True)
        )
        return "".join(letters), full


def _quarter_turns(a: float, b: float) -> int:
    """Return the text's anticlockwise quarter turns, or -1 at a slant, as in a watermark."""
    if abs(b) < 0.1 * abs(a):
        return 0 if a > 0 else 2
    return (1 if b > 0 else 3) if abs(a) < 0.1 * abs(b) else -1


def _font_name(font: Any) -> bytes:
    buffer = ctypes.create_string_buffer(128)
    c_api("FPDFFont_GetBaseFontName")(Handle(font), buffer, ctypes.c_size_t(len(buffer)))
    return buffer.value


@lru_cache(maxsize=1024)
def _font_style(name: bytes) -> int:
    text = name.decode("latin-1").rpartition("+")[2]
    return sum(style for style, pattern in _STYLES.items() if pattern.search(text))


def _join_accents(text: str, handle: Handle) -> str:
    """Combine each accent that TeX printed as a separate glyph with the letter under it.

    PDFium lists such accents after the word or the line. A NUL keeps the text's length.
    """
    if not any(map(text.__contains__, _COMBINING)):
        return text
    tolerance = ctypes.c_double(0.5)
    for i in [match.start() for match in _ACCENT.finditer(text)][:_MAX_ACCENTS]:
        accent = c_api("FPDFText_GetCharIndexFromTextIndex")(handle, i)
        [(left, right, bottom, top)] = _BOXES.run([accent], [handle])
        x, y = ctypes.c_double((left + right) / 2), ctypes.c_double(bottom - 1.6 * (top - bottom))
        char_below = c_api("FPDFText_GetCharIndexAtPos")(handle, x, y, tolerance, tolerance)
        under = (
            c_api("FPDFText_GetTextIndexFromCharIndex")(handle, char_below)
            if char_below >= 0
            else -1
        )
        if not 0 <= under < len(text) or under == i or not text[under].isalpha():
            continue
        letter = text[under].replace("\u0131", "i") + _COMBINING[text[i]]
        composed = unicodedata.normalize("NFC", letter)
        context = _ACCENT.sub("", text[max(under - 3, 0) : under + 3])
        if len(composed) == 1 and _ACCENTED_WORD.search(context):
            text = f"{text[:under]}{composed}{text[under + 1 :]}"
            text = f"{text[:i]}\0{text[i + 1 :]}"
    return _SPLIT_WORD.sub(lambda match: "\0" * len(match[0]), text) if "\0" in text else text
