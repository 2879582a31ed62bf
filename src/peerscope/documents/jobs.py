"""Reading many files on all cores, so that one that hangs or crashes the parser stops no other."""

import os
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from peerscope.core.extraction_settings import ExtractionSettings
from peerscope.core.workers import Stopped, run_isolated


def read_all(
    files: Iterable[tuple[Path, Mapping[str, Any]]], use: str, settings: ExtractionSettings
) -> Generator[dict[str, Any], None, None]:
    """For each file and its keywords, what `use` makes of the document, or an `error`.

    `use` is a `module:function` that takes the document, the path and the keywords. The keyword
    `format` instead states the file's format. An error that other caps or another day might not
    give also has `stopped`.
    """
    settings.require_backend()
    parser = {"use": use, "backend": settings.backend, "tier": settings.tier}
    # A name need not be valid UTF-8, as JSON must be.
    items = ({"name": os.fsencode(path).hex(), **parser, **own} for path, own in files)
    job = "peerscope.documents.job:read_one"
    with closing(run_isolated(job, items, settings.processes, settings.caps)) as results:
        for result in results:
            stopped = isinstance(result, Stopped)
            yield {"error": f"the parser {result.reason}", "stopped": True} if stopped else result
