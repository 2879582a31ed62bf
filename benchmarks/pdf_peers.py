"""Read PDFs with other libraries, each used as its documentation shows.

python benchmarks/pdf_peers.py NAME FILE...
"""

import sys


def pypdfium2(file: str) -> object:
    import pypdfium2

    return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(file)]


def mineru(file: str) -> object:
    from mineru.parser import parse
    from mineru.render import render_content_list

    return render_content_list(parse(file, tier="flash", ocr_mode="txt").middle_json)


def pymupdf4llm(file: str) -> object:
    import pymupdf4llm

    return pymupdf4llm.to_markdown(file)


if __name__ == "__main__":
    read = {"pypdfium2": pypdfium2, "mineru": mineru, "pymupdf4llm": pymupdf4llm}[sys.argv[1]]
    for name in sys.argv[2:]:
        read(name)
