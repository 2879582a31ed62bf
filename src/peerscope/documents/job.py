"""What a worker does with one file."""

import os
import pkgutil
from pathlib import Path
from typing import Any

from peerscope.documents.formats import Format
from peerscope.documents.model import Document
from peerscope.documents.read import file_content, parse_document
from peerscope.readers.streams import UnreadableError


def read_one(
    name: str, use: str, backend: str, tier: str, format: str | None = None, **keywords: Any
) -> Any:
    path = Path(os.fsdecode(bytes.fromhex(name)))
    try:
        content, found = file_content(path, Format(format) if format else None)
        document = parse_document(content, found, backend, tier)
        return pkgutil.resolve_name(use)(document, path, **keywords)
    except UnreadableError as error:
        return {"error": str(error)}


def whole(document: Document, path: Path) -> dict[str, Any]:
    return {"document": document}
