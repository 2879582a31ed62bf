"""A data set to share: tables, predictions and folds, with a card."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from peerscope.core import progress
from peerscope.core.errors import InputError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST
from peerscope.corpus.public import PublicCorpus
from peerscope.corpus.schemas import FROM_RECORD
from peerscope.corpus.view import View
from peerscope.features.table import FeatureStore
from peerscope.reports import data_card
from peerscope.reports.spreadsheets import write_table
from peerscope.studies.store import ResultStore, StoredResult

_OF_A_RESULT = ("predictions", "folds")
_VIEW_TABLES = ("outcomes", "papers", "reviews", "comments", "ratings", "threads", "documents")
# Notices quote what they are about, which may not be public. `documents` has all of `files`.
_WHOLE_TABLES = (*(name for name in FROM_RECORD if name not in ("notices", "files")), "documents")


@dataclass(frozen=True)
class Wanted:
    file_format: str
    venues: Sequence[str] | None = None
    phase: str | None = None
    """The tables as of this phase; by default every version."""
    full_texts: bool = False
    withdrawn: bool = False


@dataclass(frozen=True)
class Exported:
    files: dict[Path, int]
    """The rows in each."""
    card: Path
    held_back: int
    """Notes that are private, have vanished, or stand below such a one."""
    withdrawn: int
    """Papers that were left out for that reason."""


def export(corpus: Corpus, folder: Path, wanted: Wanted) -> Exported:
    """It replaces an earlier export in the folder, so that nothing stays which is now left out."""
    own = (corpus.workspace.tables, corpus.workspace.record, corpus.workspace.cache)
    if any(map(folder.resolve().is_relative_to, own)):
        raise InputError(f"{folder} belongs to the workspace itself. Choose another folder.")
    view, written = corpus.view(wanted.phase or LATEST, wanted.venues), dict[Path, int]()
    stored = ResultStore(corpus.workspace).current()
    results = [s for s in stored if set(s.result.data.venues) <= set(view.venues)]
    names = [*_stored_names(wanted), "features", *["texts"] * wanted.full_texts]
    names += [_folder_of(s) + name for s in results for name in _OF_A_RESULT]
    data_card.clear(folder, [f"{name}.{wanted.file_format}" for name in names])
    corpus.workspace.cache.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=corpus.workspace.cache) as scratch:
        public = PublicCorpus(corpus, view.venues, Path(scratch))
        is_gone = view.outcomes["withdrawn"].fillna(False) & (not wanted.withdrawn)
        gone = set(view.outcomes["paper_id"][is_gone]) - public.hidden
        tables = chain(_tables(public, wanted), _predictions(view, public, results))
        try:
            for name, table in tables:
                progress.say(f"Writing {name}")
                ids = table.filter(["paper_id", "review_id", "comment_id"])
                shown = table[~ids.isin(public.hidden | gone).any(axis=1)]
                write_table(shown, path := folder / f"{name}.{wanted.file_format}")
                written[path] = len(shown)
        finally:
            data_card.write_list(folder, written)
        left = {"held_back": len(public.hidden), "gone": len(gone)}
        card = data_card.write_card(
            public, view, folder, written, wanted=wanted, results=results, **left
        )
    return Exported(written, card, len(public.hidden), len(gone))


def _stored_names(wanted: Wanted) -> Sequence[str]:
    return ("venues", "sources", *_VIEW_TABLES) if wanted.phase else _WHOLE_TABLES


def _folder_of(stored: StoredResult) -> str:
    return f"{stored.result.study}-{stored.run_id}/"


def _tables(corpus: Corpus, wanted: Wanted) -> Iterator[tuple[str, pd.DataFrame]]:
    view, store = corpus.view(wanted.phase or LATEST), FeatureStore(corpus)

    def stored(name: str) -> pd.DataFrame:
        return getattr(view, name) if wanted.phase and name in _VIEW_TABLES else corpus.table(name)

    yield from ((name, stored(name)) for name in _stored_names(wanted))
    yield "features", (features := store.of(stored("documents")))
    if wanted.full_texts:
        files = features[["venue", "paper_id", "version", "sha256", "phase"]]
        yield "texts", files.assign(text=store.texts(files["sha256"])["body"])


def _predictions(
    whole: View, public: PublicCorpus, results: Sequence[StoredResult]
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Of items that are still in the record, and whose label and inputs the public knows."""
    known = public.view(LATEST).outcomes.merge(whole.outcomes[["venue", "paper_id", "label"]])
    reviews = set(public.table("reviews", columns=["review_id"])["review_id"]) - public.withheld
    for stored in results:
        said, folds = stored.result.predictions.frame, stored.result.fold_table()
        said = said[said["item_id"].isin(reviews) | (said["item_id"] == said["paper_id"])]
        for name, table in zip(_OF_A_RESULT, (said, folds), strict=True):
            yield _folder_of(stored) + name, table[table["paper_id"].isin(known["paper_id"])]
