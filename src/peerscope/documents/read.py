"""One `Document` from any of the formats."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from peerscope.core.errors import InputError
from peerscope.core.extraction_settings import ExtractionSettings
from peerscope.documents.formats import MAX_BYTES, Format, format_of_named_paper, mineru_file_in
from peerscope.documents.markdown import parse_markdown
from peerscope.documents.mineru import parse_mineru
from peerscope.documents.model import Document
from peerscope.documents.plain_text import parse_plain_text
from peerscope.readers.streams import UnreadableError, as_text, open_unpacked


def read_document(path: str | Path, backend: str = "native", tier: str = "flash") -> Document:
    """Read a PDF, Markdown, plain text, or a file or folder of MinerU output, packed or not.

    `backend` and MinerU's `tier` matter only for a PDF. The file is parsed in this process, with
    no cap on time or memory.
    """
    ExtractionSettings(backend, tier).require_backend()
    with naming(path):
        return parse_document(*file_content(Path(path)), backend, tier)


def parse_document(
    content: bytes, found: Format, backend: str = "native", tier: str = "flash"
) -> Document:
    if found == Format.MINERU:
        return parse_mineru(content)
    if found == Format.MARKDOWN:
        return parse_markdown(as_text(content).replace("\xa0", " "))
    if found == Format.TEXT:
        return parse_plain_text(as_text(content))
    if backend == "mineru":
        from peerscope.documents.mineru_run import run_mineru

        return run_mineru(content, tier)
    from peerscope.documents.native.reader import parse_pdf

    return parse_pdf(content)


def file_content(path: Path, known: Format | None = None) -> tuple[bytes, Format]:
    """A paper's bytes and format. Errors leave naming the file to the caller."""
    file = mineru_file_in(path) if path.is_dir() else path
    if file is None:
        raise UnreadableError("it is a folder without one paper's MinerU output")
    with open_unpacked(file) as stream:
        chunks = []
        while chunk := stream.read(1 << 22):
            chunks.append(chunk)
            if len(chunks) << 22 > MAX_BYTES:
                raise UnreadableError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    if not (content := b"".join(chunks)):
        raise UnreadableError("it is empty")
    found = known or format_of_named_paper(content, file.name)
    if found is None:
        raise UnreadableError("it is not a PDF, Markdown, MinerU output or a paper in plain text")
    return content, found


@contextmanager
def naming(path: str | Path) -> Iterator[None]:
    try:
        yield
    except UnreadableError as error:
        raise InputError(f"{path}: {error}") from None
