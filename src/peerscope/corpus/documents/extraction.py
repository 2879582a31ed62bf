"""Parsing the record's files, once each."""

from collections.abc import Iterable, Mapping
from typing import Any

from peerscope.core.cache import StageCache
from peerscope.core.workspace import Workspace
from peerscope.corpus.documents.formats import Format
from peerscope.corpus.documents.model import Document
from peerscope.corpus.documents.read import parse_document
from peerscope.corpus.readers.streams import UnreadableError
from peerscope.corpus.record.files import FileStore

VERSION = 1
"""Raise it when any parser's output changes."""


class Extraction:
    """Documents by the hash of their file. A file that can't be parsed is remembered as such."""

    def __init__(self, workspace: Workspace, files: FileStore) -> None:
        self._files = files
        self._documents = StageCache(workspace, "documents", VERSION)
        self._summaries = StageCache(workspace, "summaries", VERSION)

    def missing(self, hashes: Iterable[str]) -> list[str]:
        wanted = list(hashes)
        return sorted({*self._summaries.missing(wanted), *self._documents.missing(wanted)})

    def extract(self, formats: Mapping[str, str]) -> None:
        """Parse the files of these hashes, each in its format."""
        documents: dict[str, Document | None] = {}
        summaries: dict[str, dict[str, Any]] = {}
        for sha256, found in formats.items():
            try:
                document = documents[sha256] = parse_document(
                    self._files.get(sha256), Format(found)
                )
                summaries[sha256] = {
                    "title": document.title,
                    "pages": document.pages,
                    "cues": document.cues,
                }
            except UnreadableError as error:
                documents[sha256], summaries[sha256] = None, {"error": str(error)}
        self._documents.put(documents)
        self._summaries.put(summaries)

    def summaries(self, hashes: Iterable[str]) -> dict[str, dict[str, Any]]:
        """`title`, `pages` and `cues`, or `error`."""
        return self._summaries.get(hashes)

    def documents(self, hashes: Iterable[str]) -> dict[str, Document]:
        stored = self._documents.get(hashes)
        return {sha256: Document.from_json(data) for sha256, data in stored.items() if data}
