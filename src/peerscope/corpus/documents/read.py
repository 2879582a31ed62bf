"""One `Document` from any of the formats."""

from pathlib import Path

from peerscope.core.errors import InputError
from peerscope.core.text import decode
from peerscope.corpus.documents.formats import Format, format_of, mineru_file_in
from peerscope.corpus.documents.markdown import parse_markdown
from peerscope.corpus.documents.mineru import parse_mineru
from peerscope.corpus.documents.model import Document
from peerscope.corpus.readers import streams
from peerscope.corpus.readers.streams import UnreadableError


def parse_document(content: bytes, found: Format) -> Document:
    if found == Format.PDF:
        from peerscope.corpus.documents.pdf import parse_pdf

        return parse_pdf(content)
    return parse_mineru(content) if found == Format.MINERU else parse_markdown(decode(content))


def load_document(path: Path) -> Document:
    """As `read_document`, with errors that leave naming the file to the caller."""
    file = mineru_file_in(path) if path.is_dir() else path
    if file is None:
        raise UnreadableError("it is a folder without one paper's MinerU output")
    content = streams.read_whole(file)
    found = format_of(content, file.name)
    if found is None:
        raise UnreadableError("it is not a PDF, Markdown or MinerU output")
    return parse_document(content, found)


def read_document(path: str | Path) -> Document:
    """Read a PDF, a Markdown file, or a file or folder of MinerU output, packed or not."""
    try:
        return load_document(Path(path))
    except UnreadableError as error:
        raise InputError(f"{path}: {error}") from None
