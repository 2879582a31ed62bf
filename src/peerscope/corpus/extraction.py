"""Parsing the record's files, once each."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from peerscope.core.cache import StageCache
from peerscope.core.errors import WorkspaceError
from peerscope.core.extraction_settings import ExtractionSettings
from peerscope.core.workspace import Workspace
from peerscope.corpus.record.files import FileStore
from peerscope.documents.formats import Format
from peerscope.documents.jobs import read_all
from peerscope.documents.model import Document

VERSION = 3
"""Raise it when any parser's output changes."""

Parsed = dict[str, dict[str, Any]]
"""By hash: a `document` as JSON, or an `error`."""


def parse_stored(folder: Path, formats: Mapping[str, str], settings: ExtractionSettings) -> Parsed:
    """Parse the files of these hashes. It writes nothing, so any machine that sees them can."""
    if not folder.is_dir():
        raise WorkspaceError(
            f"The record's folder {folder} is missing. With Dask, every worker must see the "
            "workspace under the same path."
        )
    files = FileStore(folder)
    for sha256 in formats:
        files.get(sha256)  # A damaged file must not be remembered as a bad paper.
    if Format.PDF not in formats.values():
        settings = replace(settings, backend="native", tier="flash")
    jobs = [(files.path(sha256), {"format": found}) for sha256, found in formats.items()]
    results = read_all(jobs, "peerscope.documents.job:whole", settings)
    return dict(zip(formats, results, strict=True))


class Extraction:
    """Documents by the hash of their file. A file that can't be parsed is remembered as such.

    One that a cap or a crash stopped is tried again once the caps change.
    """

    def __init__(self, workspace: Workspace, files: FileStore) -> None:
        self._workspace, self.folder = workspace, files.folder

    @property
    def settings(self) -> ExtractionSettings:
        return self._workspace.settings.extraction

    @property
    def version(self) -> str:
        """Changes whenever a document would."""
        return f"{VERSION}-{self.settings.parser}"

    @property
    def stamp(self) -> str:
        """Changes whenever a document or an error would."""
        caps = self.settings.caps
        return f"{self.version}-{caps.seconds:g}s-{caps.gigabytes:g}gb"

    def missing(self, hashes: Iterable[str]) -> list[str]:
        wanted = list(hashes)
        return self._stopped.missing(
            {*self._summaries.missing(wanted), *self._documents.missing(wanted)}
        )

    def extract(self, formats: Mapping[str, str]) -> None:
        """Parse the files of these hashes, each in its format."""
        self.keep(parse_stored(self.folder, formats, self.settings))

    def keep(self, parsed: Parsed) -> None:
        settled = {sha256: result for sha256, result in parsed.items() if "stopped" not in result}
        self._stopped.put({h: {"error": r["error"]} for h, r in parsed.items() if h not in settled})
        self._documents.put({sha256: result.get("document") for sha256, result in settled.items()})
        self._summaries.put({sha256: _summary(result) for sha256, result in settled.items()})

    def summaries(self, hashes: Iterable[str]) -> dict[str, dict[str, Any]]:
        """`title`, `pages`, `cues` and `hidden_words`, or `error`."""
        wanted = list(hashes)
        found = self._summaries.get(wanted)
        return found | self._stopped.get(set(wanted) - set(found))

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
        return StageCache(self._workspace, "stopped", self.stamp)


def _summary(result: dict[str, Any]) -> dict[str, Any]:
    if (document := result.get("document")) is None:
        return result
    words = sum(len(passage["text"].split()) for passage in document["hidden"])
    hidden = {"hidden_words": None if document["format"] == Format.TEXT else words}
    return {name: document[name] for name in ("title", "pages", "cues")} | hidden
