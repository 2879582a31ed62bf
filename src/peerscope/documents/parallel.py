"""Parse many files in worker processes, so that one that hangs or crashes stops no other."""

import os
import pkgutil
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from peerscope.core.extraction_settings import ExtractionSettings
from peerscope.core.workers import WorkerFailure, run_isolated
from peerscope.documents.document import Document
from peerscope.documents.formats import Format
from peerscope.documents.read import file_content, parse_document
from peerscope.readers.streams import UnreadableError


def read_all(
    files: Iterable[tuple[Path, Mapping[str, Any]]], use: str, settings: ExtractionSettings
) -> Generator[dict[str, Any], None, None]:
    """Yield the result of `use` for each file and its keywords, or a dict with an `error`.

    `use` is a `module:function` that takes the document, the path and the keywords. The keyword
    `format` is not passed on: it states the file's format. An error that might not recur with
    other limits or on a retry also has the key `stopped`.
    """
    settings.require_backend()
    parser = {"use": use, "backend": settings.backend, "tier": settings.tier}
    # A name need not be valid UTF-8, as JSON must be.
    items = ({"name": os.fsencode(path).hex(), **parser, **keywords} for path, keywords in files)
    job = "peerscope.documents.parallel:read_one"
    with closing(run_isolated(job, items, settings.processes, settings.limits)) as results:
        for result in results:
            stopped = isinstance(result, WorkerFailure)
            yield {"error": f"the parser {result.reason}", "stopped": True} if stopped else result


def read_one(
    name: str, use: str, backend: str, tier: str, format: str | None = None, **keywords: Any
) -> Any:
    """Parse one file in a worker and apply `use` to it. `name` is the path's bytes in hex."""
    path = Path(os.fsdecode(bytes.fromhex(name)))
    try:
        content, file_format = file_content(path, Format(format) if format else None)
        document = parse_document(content, file_format, backend, tier)
        return pkgutil.resolve_name(use)(document, path, **keywords)
    except UnreadableError as error:
        return {"error": str(error)}


def return_document(document: Document, path: Path) -> dict[str, Any]:
    """Return the parsed document. Name this as `read_all`'s `use` to get documents unprocessed."""
    return {"document": document}
