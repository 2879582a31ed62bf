"""Anonymised excerpts and rendered images of the workspace's papers, cached for each file."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path

import pandas as pd
from PIL import Image

from peerscope.core import progress
from peerscope.core.cache import StageCache
from peerscope.core.chunks import chunks
from peerscope.core.workers import WorkerFailure, run_isolated
from peerscope.corpus.corpus import FILES_PER_BATCH, Corpus
from peerscope.documents.anonymise import anonymised_blocks
from peerscope.documents.excerpts import excerpts, figure_places
from peerscope.documents.formats import Format
from peerscope.documents.input_names import FIGURES
from peerscope.features import paper

VERSION = 1
RENDERER = "peerscope.documents.render:save_pictures"


class ExcerptStore:
    """An `ExcerptStore` supplies the texts and images that neural models take as input."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._version = f"{corpus.extraction.version}.{paper.VERSION}.{VERSION}"

    def excerpts(self, hashes: Iterable[str], name: str) -> list[str]:
        """Return the excerpt called `name`, such as `abstract_intro`, of each file."""
        cache, wanted = StageCache(self._corpus.workspace, name, self._version), list(hashes)

        def fill(batch: list[str]) -> None:
            documents = self._corpus.documents(batch)
            cache.put({h: excerpts(anonymised_blocks(d))[name] for h, d in documents.items()})

        stored = cache.get_or_fill(wanted, fill, "Anonymising papers", FILES_PER_BATCH)
        return [stored[sha256] for sha256 in wanted]

    def pictures(self, papers: pd.DataFrame, name: str) -> list[tuple[str, ...]]:
        """Return the picture paths for each row's `sha256` and `format`. Only PDFs have any."""
        workspace, hashes = self._corpus.workspace, papers["sha256"][papers["format"] == Format.PDF]
        cache = StageCache(workspace, name, self._version)
        folder = workspace.cache / "stages" / f"pictures-{self._version}"
        cached = cache.get(set(hashes))
        intact = {
            h for h, names in cached.items() if all(_is_intact(folder / h / n) for n in names)
        }
        batches = chunks(sorted(set(hashes) - intact), FILES_PER_BATCH)
        for batch in progress.in_batches("Rendering pictures", batches):
            cache.put(rendered := self._render(batch, name, folder))
            cached |= rendered
        return [tuple(str(folder / h / n) for n in cached.get(h, ())) for h in papers["sha256"]]

    def _render(self, hashes: list[str], name: str, folder: Path) -> Mapping[str, list[str]]:
        """Return each file's image names. Files that hit a limit or crash are omitted, to retry."""
        documents = self._corpus.documents(hashes)
        places = {h: figure_places(d) if name == FIGURES else None for h, d in documents.items()}
        todo = [h for h in places if places[h] != []]
        files, settings = self._corpus.record.files, self._corpus.extraction.settings
        items = (
            {"file": str(files.path(h)), "folder": str(folder / h), "places": places[h]}
            for h in todo
        )
        rendered: dict[str, list[str]] = {h: [] for h in places if places[h] == []}
        with closing(run_isolated(RENDERER, items, settings.processes, settings.limits)) as results:
            for sha256, result in zip(todo, results, strict=True):
                if not isinstance(result, WorkerFailure):
                    rendered[sha256] = result.get("names", [])
        return rendered


def _is_intact(picture: Path) -> bool:
    try:
        with Image.open(picture) as image:
            image.verify()
    except (OSError, SyntaxError):
        return False
    return True
