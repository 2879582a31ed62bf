"""A manuscript as a real PDF, laid out like a conference paper."""

import io
import random
import textwrap
from collections.abc import Iterable

from reportlab import rl_config
from reportlab.lib.pagesizes import letter
from reportlab.pdfgen.canvas import Canvas

from peerscope.documents.blocks import Block, BlockKind
from peerscope.simulator.manuscript import Manuscript

_LEFT, _WIDTH, _TOP, _BOTTOM, _LEADING = 108, 396, 700, 70, 12
_LINES_ON_A_PAGE = (_TOP - _BOTTOM) // _LEADING
_CHARACTERS_IN_A_LINE = 95
_PLOT_HEIGHT = 84

rl_config.useA85 = 0  # Plain compressed streams: ASCII85 would be most of the time spent here.


def typeset(manuscript: Manuscript) -> bytes:
    """The same manuscript always gives the same bytes."""
    pages = _Pages(manuscript)
    pages.lines(textwrap.wrap(manuscript.title.upper(), 44), "Times-Roman", 15, leading=19)
    pages.lines(manuscript.authors, "Times-Bold")
    pages.block(Block(BlockKind.HEADING, "Abstract"))
    pages.block(Block(BlockKind.PARAGRAPH, manuscript.abstract))
    for block in manuscript.blocks:
        pages.block(block)
    return pages.finish()


class _Pages:
    def __init__(self, manuscript: Manuscript) -> None:
        self._manuscript = manuscript
        self._file = io.BytesIO()
        self._canvas = Canvas(self._file, pagesize=letter, invariant=True)
        self._canvas.setTitle("A synthetic paper")
        self._open_page()

    def block(self, block: Block) -> None:
        wrapped = textwrap.wrap(block.text, _CHARACTERS_IN_A_LINE, break_on_hyphens=False)
        if block.kind == BlockKind.HEADING:
            self._make_room(4 * _LEADING)
            self._y -= 6
            self.lines([block.text.upper()], size=12)
        elif block.kind == BlockKind.EQUATION:
            self.lines([block.text], "Times-Italic", indent=130)
        else:
            if block.kind == BlockKind.FIGURE:
                self._plot(random.Random(block.text))
            self.lines(wrapped)
            if block.kind == BlockKind.TABLE:
                rng = random.Random(block.text)
                rows = (
                    f"{name}   {rng.uniform(60, 90):.1f}" for name in ("Plain", "Tuned", "Ours")
                )
                self.lines(rows, indent=160)

    def lines(
        self,
        lines: Iterable[str],
        font: str = "Times-Roman",
        size: int = 10,
        *,
        leading: int = _LEADING,
        indent: int = 0,
    ) -> None:
        listed = list(lines)
        self._make_room(len(listed) * leading)
        text = self._canvas.beginText(_LEFT + indent, self._y)
        text.setFont(font, size, leading)
        text.textLines(listed)
        self._canvas.drawText(text)
        self._y -= len(listed) * leading + 6

    def finish(self) -> bytes:
        self._close_page()
        self._canvas.save()
        return self._file.getvalue()

    def _plot(self, rng: random.Random) -> None:
        self._make_room(_PLOT_HEIGHT + 4 * _LEADING)
        self._y -= _PLOT_HEIGHT
        self._canvas.rect(_LEFT + 110, self._y, 176, _PLOT_HEIGHT)
        for bar in range(6):
            height = rng.uniform(0.2, 0.9) * _PLOT_HEIGHT
            self._canvas.rect(_LEFT + 122 + 26 * bar, self._y, 14, height, fill=True)
        self._y -= 16

    def _make_room(self, height: int) -> None:
        if self._y - height < _BOTTOM:
            self._close_page()
            self._open_page()

    def _open_page(self) -> None:
        if self._manuscript.line_numbers:
            first = (self._canvas.getPageNumber() - 1) * _LINES_ON_A_PAGE
            numbers = self._canvas.beginText(_LEFT - 36, _TOP)
            numbers.setFont("Helvetica", 7, _LEADING)
            numbers.textLines([f"{first + n:03d}" for n in range(_LINES_ON_A_PAGE)])
            self._canvas.drawText(numbers)
        self._canvas.setFont("Times-Roman", 10)
        self._canvas.drawString(_LEFT, _TOP + 50, self._manuscript.running_head)
        self._canvas.line(_LEFT, _TOP + 46, _LEFT + _WIDTH, _TOP + 46)
        self._y = _TOP

    def _close_page(self) -> None:
        self._canvas.setFont("Times-Roman", 10)
        self._canvas.drawCentredString(_LEFT + _WIDTH / 2, 40, str(self._canvas.getPageNumber()))
        self._canvas.showPage()
