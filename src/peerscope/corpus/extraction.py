"""Parse the paper files in the record (the raw data store), and cache the results by file hash."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from peerscope.core.cache import StageCache
from peerscope.core.errors import WorkspaceError
from peerscope.core.extraction_settings import ExtractionSettings
from peerscope.core.workspace import Workspace
from peerscope.corpus.record.files import FileStore
from peerscope.documents.document import Document
from peerscope.documents.formats import Format
from peerscope.documents.parallel import read_all

VERSION = 4
"""Increment this number when any parser's output changes."""

ParseResults = dict[str, dict[str, Any]]
"""This maps a file's hash to a dict with a `document` as JSON, or with an `error`."""


def parse_stored(
    folder: Path, formats: Mapping[str, str], settings: ExtractionSettings
) -> ParseResults:
    """Parse stored files, given their formats by hash. It only reads, so any worker can run it."""
    if not folder.is_dir():
        raise WorkspaceError(
            f"The record's folder {folder} is missing. With Dask, every worker must see the "
            "workspace under the same path."
        )
    files = FileStore(folder)
    for sha256 in formats:
        files.get(sha256)  # A damaged file must not be cached as a bad paper.
    if Format.PDF not in formats.values():
        settings = replace(settings, backend="native", tier="flash")
    jobs = [(files.path(sha256), {"format": fmt}) for sha256, fmt in formats.items()]
    results = read_all(jobs, "peerscope.documents.parallel:return_document", settings)
    return dict(zip(formats, results, strict=True))


class Extraction:
    """An `Extraction` caches parsed documents, and parse errors, by the hash of their file.

    A file that hit a time or memory limit, or crashed a worker, is retried when the limits change.
    """

    def __init__(self, workspace: Workspace, files: FileStore) -> None:
        self._workspace, self.folder = workspace, files.folder

    @property
    def settings(self) -> ExtractionSettings:
        return self._workspace.settings.extraction

    @property
    def version(self) -> str:
        """Return a cache key that changes whenever a parsed document would."""
        return f"{VERSION}-{self.settings.parser}"

    @property
    def fingerprint(self) -> str:
        """Return a cache key that changes whenever a parsed document or an error would."""
        caps = self.settings.limits
        return f"{self.version}-{caps.seconds:g}s-{caps.gigabytes:g}gb"

    def missing(self, hashes: Iterable[str]) -> list[str]:
        """Return those of `hashes` whose files still have to be parsed."""
        requested = list(hashes)
        return self._stopped.missing(
            {*self._summaries.missing(requested), *self._documents.missing(requested)}
        )

    def extract(self, formats: Mapping[str, str]) -> None:
        """Parse and cache the stored files, given their formats by hash."""
        self.store(parse_stored(self.folder, formats, self.settings))

    def store(self, parsed: ParseResults) -> None:
        final = {sha256: result for sha256, result in parsed.items() if "stopped" not in result}
        self._stopped.put({h: {"error": r["error"]} for h, r in parsed.items() if h not in final})
        self._documents.put({sha256: result.get("document") for sha256, result in final.items()})
        self._summaries.put({sha256: _summary(result) for sha256, result in final.items()})

    def summaries(self, hashes: Iterable[str]) -> dict[str, dict[str, Any]]:
        """Return `title`, `pages`, `cues` and `hidden_words`, or an `error`, for each hash."""
        requested = list(hashes)
        cached = self._summaries.get(requested)
        return cached | self._stopped.get(set(requested) - set(cached))

    def documents(self, hashes: Iterable[str]) -> dict[str, Document]:
        stored = self._documents.get(hashes)
        return {sha256: Document.from_json(data) for sha256, data in stored.items() if data}

    @property
    def _documents(self) -> StageCache:
        return StageCache(self._workspace, "documents", self.version)

    @property
    def _summaries(self) -> StageCache:
        return StageCache(self._workspace, "summaries", self.version)

    @property
    def _stopped(self) -> StageCache:
        return StageCache(self._workspace, "stopped", self.fingerprint)


def _summary(result: dict[str, Any]) -> dict[str, Any]:
    if (document := result.get("document")) is None:
        return result
    words = sum(len(passage["text"].split()) for passage in document["hidden"])
    hidden = {"hidden_words": None if document["format"] == Format.TEXT else words}
    return {name: document[name] for name in ("title", "pages", "cues")} | hidden
