"""Build synthetic papers as PDFs, typeset as LaTeX would set them."""

import io
import random
from pathlib import Path

import matplotlib
import pypdfium2
from PIL import Image
from reportlab.lib.utils import ImageReader, simpleSplit
from reportlab.pdfbase.pdfmetrics import registerFont, stringWidth
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

registerFont(TTFont("Unicode", Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSerif.ttf")))

UNDER_REVIEW = "Under review as a conference paper at ICLR 2025"
PUBLISHED = "Published as a conference paper at ICLR 2025"
ANONYMOUS = ("Anonymous authors", "Paper under double-blind review")
NAMED = ("Firstname Lastname, Othername Surname", "Example University", "first@example.org")
TITLE = "On the Study of Things"
_WORDS = "model signal learns sparse layer robust under noise with data and gives better bounds"
_TOP, _BOTTOM, _LEADING = 700, 90, 11


def prose(seed, sentences=6):
    rng, words = random.Random(seed), _WORDS.split()
    return " ".join(
        " ".join(rng.choices(words, k=rng.randint(8, 14))).capitalize() + "."
        for _ in range(sentences)
    )


class Paper:
    def __init__(self, columns=1, head=UNDER_REVIEW, numbers="ruler", authors=ANONYMOUS):
        """Start a paper. Its line `numbers` are a margin "ruler", beside all "lines", or None."""
        self._file = io.BytesIO()
        self.canvas = Canvas(self._file, pagesize=(612, 792), invariant=True)
        self._edges = [(108, 504)] if columns == 1 else [(60, 296), (316, 552)]
        self._head, self._numbers, self._count = head, numbers, 0
        self._column, self._top = 0, _TOP
        self._open_page()
        self.canvas.setFont("Times-Bold", 17)
        self.canvas.drawCentredString(306, _TOP, TITLE)
        self.canvas.setFont("Times-Roman", 10)
        for i, line in enumerate(authors):
            self.canvas.drawCentredString(306, _TOP - 30 - 12 * i, line)
        self.y = self._top = _TOP - 80

    @property
    def left(self):
        return self._edges[self._column][0]

    @property
    def right(self):
        return self._edges[self._column][1]

    def line(self, text, font="Times-Roman", size=10, indent=0, justify=False):
        self.make_room(0)
        if self._numbers == "lines":
            self._count += 1
            self.canvas.setFont("Helvetica", 6)
            x = self.left - 12 if self._column == 0 else self.right + 24
            self.canvas.drawRightString(x, self.y, str(self._count))
        spare = self.right - self.left - indent - stringWidth(text, font, size)
        self.canvas.setFont(font, size)
        space = spare / text.count(" ") if justify else None
        self.canvas.drawString(self.left + indent, self.y, text, wordSpace=space)
        self.y -= _LEADING

    def paragraph(self, text, hang=0):
        *full, last = simpleSplit(text, "Times-Roman", 10, self.right - self.left - hang)
        for i, line in enumerate([*full, last]):
            self.line(line, indent=hang if i else 0, justify=i < len(full))
        self.y -= 6

    def heading(self, text, size=12):
        self.make_room(50)
        self.y -= 8
        self.line(text, "Times-Bold", size)
        self.y -= 8

    def small_capitals(self, text):
        self.make_room(50)
        written = self.canvas.beginText(self.left, self.y - 8)
        for letter in text:
            written.setFont("Times-Roman", 9.6 if letter.islower() else 12)
            written.textOut(letter.upper())
        self.canvas.drawText(written)
        self.y -= 28

    def equation(self, formula, number=None):
        self.make_room(20)
        self.canvas.setFont("Times-Italic", 10)
        self.canvas.drawCentredString((self.left + self.right) / 2, self.y - 3, formula)
        if number:
            self.canvas.setFont("Times-Roman", 10)
            self.canvas.drawRightString(self.right, self.y - 3, f"({number})")
        self.y -= 24

    def figure(self, caption, drawn="paths"):
        """Draw a red box, 160 by 80. Return its page, and its box in fractions of the page."""
        self.make_room(130)
        x, y = (self.left + self.right) / 2 - 80, self.y - 84
        if drawn == "image":
            self.canvas.drawImage(ImageReader(Image.new("RGB", (8, 4), "red")), x, y, 160, 80)
        else:
            if drawn == "form":
                self.canvas.beginForm(caption[:8].replace(" ", ""))
            self.canvas.saveState()
            self.canvas.setFillColor("red")
            self.canvas.rect(x, y, 160, 80, stroke=0, fill=1)
            self.canvas.setFillColor("white")
            self.canvas.setFont("Helvetica", 8)
            self.canvas.drawString(x + 10, y + 8, "Label inside the drawing")
            self.canvas.restoreState()
            if drawn == "form":
                self.canvas.endForm()
                self.canvas.doForm(caption[:8].replace(" ", ""))
        self.y -= 102
        self._centred(caption)
        self.y -= 14
        box = (x / 612, 1 - (y + 80) / 792, (x + 160) / 612, 1 - y / 792)
        return self.canvas.getPageNumber(), box

    def table(self, caption):
        self.make_room(100)
        self.y -= 6
        self._centred(caption)
        middle = (self.left + self.right) / 2
        for row in ("Method Score", None, "Plain 61.5", "Tuned 72.5", None):
            if row in ("Method Score", None):
                self.canvas.line(middle - 70, self.y + 4, middle + 70, self.y + 4)
                self.y -= 7
            if row:
                self._centred(row)
        self.y -= 18

    def footnote(self, text):
        self.canvas.line(self.left, _BOTTOM - 14, self.left + 100, _BOTTOM - 14)
        self.canvas.setFont("Times-Roman", 8)
        self.canvas.drawString(self.left + 8, _BOTTOM - 24, text)

    def make_room(self, height):
        if self.y - height >= _BOTTOM:
            return
        self._column = (self._column + 1) % len(self._edges)
        if self._column == 0:
            self._close_page()
            self._open_page()
        self.y = self._top

    def finish(self):
        self._close_page()
        self.canvas.save()
        return self._file.getvalue()

    def _centred(self, text):
        self.canvas.setFont("Times-Roman", 10)
        self.canvas.drawCentredString((self.left + self.right) / 2, self.y, text)
        self.y -= _LEADING

    def _open_page(self):
        self._top = _TOP
        if self._numbers == "ruler":
            self.canvas.setFont("Helvetica-Bold", 8)
            for i in range(54):
                number = 54 * (self.canvas.getPageNumber() - 1) + i
                self.canvas.drawString(self._edges[0][0] - 36, _TOP - 11.5 * i, f"{number:03d}")
        if self._head:
            self.canvas.setFont("Times-Roman", 10)
            self.canvas.drawString(self._edges[0][0], 755, self._head)
            self.canvas.line(self._edges[0][0], 751, self._edges[-1][1], 751)

    def _close_page(self):
        self.canvas.setFont("Times-Roman", 10)
        self.canvas.drawCentredString(306, 36, str(self.canvas.getPageNumber()))
        self.canvas.showPage()


REFERENCES = [f"Writer{letter} Name. {prose(letter, 2)} In Things, 2020." for letter in "abcde"]
OUTLINE = [
    ("abstract", "heading", "Abstract"),
    ("abstract", "paragraph", prose(0)),
    ("body", "heading", "1 Introduction"),
    *(("body", "paragraph", prose(seed, 12)) for seed in range(1, 8)),
    ("body", "figure", "Figure 1: A drawing."),
    ("body", "heading", "2 A Method"),
    ("body", "heading", "2.1 Its loss"),
    ("body", "paragraph", prose(8)),
    ("body", "equation", "x = y + 1"),
    ("body", "paragraph", prose(9)),
    ("body", "table", "Table 1: Scores."),
    ("body", "heading", "3 Conclusion"),
    ("body", "paragraph", prose(10)),
    ("body", "heading", "Acknowledgments"),
    ("body", "paragraph", "The council paid for all of it."),
    ("references", "heading", "References"),
    *(("references", "reference", entry) for entry in REFERENCES),
    ("appendix", "heading", "A Proofs"),
    ("appendix", "paragraph", prose(11)),
    ("appendix", "equation", "u = v + 2"),
]


def whole_paper(also=None, **layout):
    """Return `OUTLINE` as a PDF. `also` may draw something more on the first page."""
    paper, equations = Paper(**layout), 0
    if also:
        paper.canvas.saveState()
        also(paper.canvas)
        paper.canvas.restoreState()
    for _, kind, text in OUTLINE:
        if kind == "heading":
            paper.heading(text, 10 if text.startswith("2.1") else 12)
        elif kind == "equation":
            paper.equation(text, equations := equations + 1)
        elif kind == "reference":
            paper.paragraph(text, hang=10)
        else:
            getattr(paper, kind)(text)
    return paper.finish()


def plain(*pages, **options):
    """Return a PDF of lines in one font i even distances."""
    file = io.BytesIO()
    canvas = Canvas(file, invariant=True, **options)
    for lines in pages:
        for i, line in enumerate(lines):
            canvas.drawString(100, 700 - 14 * i, line)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def scan(text_layer=()):
    file = io.BytesIO()
    canvas = Canvas(file, pagesize=(612, 792), invariant=True)
    canvas.drawImage(ImageReader(Image.new("L", (60, 80), 240)), 0, 0, 612, 792)
    for i, line in enumerate(text_layer):
        canvas.drawString(100, 700 - 14 * i, line, mode=3)
    canvas.save()
    return file.getvalue()


def redrawn(content, turns=0):
    """Wrap each page in one form, as tools that merge PDFs do; `turns` rotates it anticlockwise."""
    source, target = pypdfium2.PdfDocument(content), pypdfium2.PdfDocument.new()
    for i in range(len(source)):
        form = source.page_as_xobject(i, target).as_pageobject()
        page = target.new_page(*((792, 612) if turns else (612, 792)))
        if turns:
            form.transform(pypdfium2.PdfMatrix(0, 1, -1, 0, 792, 0))
            page.set_rotation(90)
        page.insert_obj(form)
        page.gen_content()
    target.save(file := io.BytesIO())
    return file.getvalue()


def save(folder, content, name="paper.pdf"):
    (folder / name).write_bytes(content)
    return folder / name
