"""Write a simulated paper, as submitted or camera-ready, and typeset it as a PDF."""

import io
import random
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

from reportlab import rl_config
from reportlab.lib.pagesizes import letter
from reportlab.pdfgen.canvas import Canvas

from peerscope.core.chunks import chunks
from peerscope.documents.blocks import Block, BlockKind
from peerscope.simulator import prose
from peerscope.simulator.config import Leak
from peerscope.simulator.truth import PaperTruth

_SECTIONS = ("Introduction", "Related work", "Method", "Experiments", "Conclusion")
_SHARES = (4, 3, 5, 6, 1)
_SENTENCES_IN_A_PARAGRAPH = 5
_LEFT, _WIDTH, _TOP, _BOTTOM, _LEADING = 108, 396, 700, 70, 12
_LINES_ON_A_PAGE = (_TOP - _BOTTOM) // _LEADING
_CHARACTERS_IN_A_LINE = 95
_PLOT_HEIGHT = 84

rl_config.useA85 = 0  # Plain compressed streams: ASCII85 would be most of the time spent here.


@dataclass(frozen=True)
class Manuscript:
    """A `Manuscript` holds all the text of one version of a paper, ready to be typeset."""

    running_head: str
    title: str
    authors: tuple[str, ...]
    """The lines of the author block."""
    abstract: str
    blocks: tuple[Block, ...]
    line_numbers: bool


def author_names(paper: PaperTruth) -> list[str]:
    return [f"Author {paper.number}{letter}" for letter in "ABCDEF"[: paper.n_authors]]


def abstract(paper: PaperTruth, leaks: frozenset[Leak]) -> str:
    rng = random.Random(f"{paper.id}/abstract")
    text = prose.sentences(rng, rng.randint(5, 9))
    return f"{text} {prose.CODE_LINK}" if Leak.CODE_LINK in leaks and rng.random() < 0.6 else text


def write(paper: PaperTruth, leaks: frozenset[Leak]) -> Manuscript:
    """Return the paper's manuscript with these `leaks`. With none, it is the version submitted."""
    status = "Published" if Leak.PUBLISHED_HEADER in leaks else "Under review"
    anonymous = ("Anonymous authors", "Paper under double-blind review")
    named = (", ".join(author_names(paper)), "Simulated Institute, authors@demo.example")
    return Manuscript(
        running_head=f"{status} as a conference paper at DEMO {paper.year} (synthetic)",
        title=paper.title,
        authors=named if Leak.AUTHOR_NAMES in leaks else anonymous,
        abstract=abstract(paper, leaks),
        blocks=tuple(_blocks(paper, longer=Leak.LONGER_CAMERA_READY in leaks)),
        line_numbers=Leak.PUBLISHED_HEADER not in leaks,
    )


def _blocks(paper: PaperTruth, *, longer: bool) -> list[Block]:
    rng, shape = random.Random(f"{paper.id}/body"), paper.shape
    sentences = [prose.sentence(rng) for _ in range(shape.sentences)]
    cited = [f"Source{n} et al., {paper.year - rng.randint(1, 9)}" for n in range(shape.citations)]
    for work in cited:
        index = rng.randrange(len(sentences))
        sentences[index] = f"{sentences[index][:-1]} ({work})."
    owners = sorted(rng.choices(range(len(_SECTIONS)), _SHARES, k=len(sentences)))
    sections = [[s for s, i in zip(sentences, owners, strict=True) if i == n] for n in range(5)]
    extras = {
        "Method": [
            Block(BlockKind.EQUATION, f"L = E[ f(x) - y ] + {n} r(w) ({n})")
            for n in range(1, shape.equations + 1)
        ],
        "Experiments": [
            Block(kind, f"{kind.title()} {n}: {prose.sentence(rng)}")
            for kind, count in ((BlockKind.FIGURE, shape.figures), (BlockKind.TABLE, shape.tables))
            for n in range(1, count + 1)
        ],
    }
    late_rng = random.Random(f"{paper.id}/camera-ready")
    if longer:
        sections[3] += [prose.sentence(late_rng) for _ in range(late_rng.randint(5, 25))]
    blocks = []
    for number, (name, body) in enumerate(zip(_SECTIONS, sections, strict=True), 1):
        blocks += [*_section(f"{number} {name}", body), *extras.get(name, [])]
    blocks.append(Block(BlockKind.HEADING, "References"))
    for work in cited:
        author, year = work.split(", ")
        reference = f"{author} {prose.title(rng)[1]}. In DEMO, {year}."
        blocks.append(Block(BlockKind.REFERENCE, reference))
    if length := shape.appendix_sentences + (late_rng.randint(5, 30) if longer else 0):
        blocks += _section("A Further details", [prose.sentence(rng) for _ in range(length)])
    return blocks


def _section(heading: str, sentences: list[str]) -> list[Block]:
    paragraphs = map(" ".join, chunks(sentences, _SENTENCES_IN_A_PARAGRAPH))
    return [Block(BlockKind.HEADING, heading), *(Block(BlockKind.PARAGRAPH, p) for p in paragraphs)]


def typeset(manuscript: Manuscript) -> bytes:
    """Return a PDF laid out like a conference paper. The same manuscript gives the same bytes."""
    writer = _PdfWriter(manuscript)
    writer.lines(textwrap.wrap(manuscript.title.upper(), 44), "Times-Roman", 15, leading=19)
    writer.lines(manuscript.authors, "Times-Bold")
    writer.block(Block(BlockKind.HEADING, "Abstract"))
    writer.block(Block(BlockKind.PARAGRAPH, manuscript.abstract))
    for block in manuscript.blocks:
        writer.block(block)
    return writer.finish()


class _PdfWriter:
    """A writer that draws blocks down the page, and starts a new page when one is full."""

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
                methods = ("Plain", "Tuned", "Ours")
                self.lines((f"{name}   {rng.uniform(60, 90):.1f}" for name in methods), indent=160)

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
