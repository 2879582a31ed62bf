"""Accents that TeX prints as glyphs of their own, and PDFium lists after the word or the line."""

import ctypes
import re
import unicodedata

from peerscope.documents.native.pdfium import Answers, Handle, bare

_BOXES = Answers("FPDFText_GetCharBox", ctypes.c_double, 4)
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
_WORD = re.compile("[A-Za-z\u0131]{3}")
_SPLIT_WORD = re.compile(
    "(?<=[A-Za-z]) ?\0 ?(?=[\u00df-\u00ff\u0107\u010d\u011b\u011f\u0159\u0161\u017e])"
)
_MOST = 200


def with_accents_placed(text: str, handle: Handle) -> str:
    """Each accent joins the letter under it, in a word. A NUL keeps the text's length."""
    if not any(map(text.__contains__, _COMBINING)):
        return text
    tolerance = ctypes.c_double(0.5)
    for at in [match.start() for match in _ACCENT.finditer(text)][:_MOST]:
        own = bare("FPDFText_GetCharIndexFromTextIndex")(handle, at)
        [(left, right, bottom, top)] = _BOXES.ask([own], [handle])
        x, y = ctypes.c_double((left + right) / 2), ctypes.c_double(bottom - 1.6 * (top - bottom))
        found = bare("FPDFText_GetCharIndexAtPos")(handle, x, y, tolerance, tolerance)
        under = bare("FPDFText_GetTextIndexFromCharIndex")(handle, found) if found >= 0 else -1
        if not 0 <= under < len(text) or under == at or not text[under].isalpha():
            continue
        letter = text[under].replace("\u0131", "i") + _COMBINING[text[at]]
        composed = unicodedata.normalize("NFC", letter)
        around = _ACCENT.sub("", text[max(under - 3, 0) : under + 3])
        if len(composed) == 1 and _WORD.search(around):
            text = f"{text[:under]}{composed}{text[under + 1 :]}"
            text = f"{text[:at]}\0{text[at + 1 :]}"
    return _SPLIT_WORD.sub(lambda match: "\0" * len(match[0]), text) if "\0" in text else text
