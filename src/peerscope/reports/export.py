"""A data set to share: tables, predictions and folds, with a card."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import pandas as pd

from peerscope.core import progress
from peerscope.core.errors import InputError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST
from peerscope.corpus.schemas import FROM_RECORD
from peerscope.corpus.view import View, why_only_unedited
from peerscope.features.table import FeatureStore
from peerscope.reports import data_card
from peerscope.reports.spreadsheets import write_table
from peerscope.studies.store import StoredResult, visible_results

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
    results = [s for s in visible_results(corpus) if set(s.result.data.venues) <= set(view.venues)]
    names = [*_stored_names(wanted), "features", *["texts"] * wanted.full_texts]
    names += [_folder_of(s) + name for s in results for name in _OF_A_RESULT]
    data_card.clear(folder, [f"{name}.{wanted.file_format}" for name in names])
    shared = corpus.without_vanished()
    outcomes = shared.view(LATEST, view.venues).outcomes
    gone = set(outcomes["paper_id"][outcomes["withdrawn"].fillna(False) & (not wanted.withdrawn)])
    tables = chain(_tables(shared, view.venues, wanted), _predictions(view, shared, results))
    try:
        for name, table in tables:
            progress.say(f"Writing {name}")
            shown = table[~table["paper_id"].isin(gone)] if "paper_id" in table else table
            write_table(shown, path := folder / f"{name}.{wanted.file_format}")
            written[path] = len(shown)
    finally:
        data_card.write_list(folder, written)
    if view.only_unedited:
        progress.say(f"Note: {why_only_unedited(view.only_unedited, view.phase)}")
    held_back = len(shared.withheld(view.venues))
    private = corpus.shows_private or any(s.result.data.private for s in results)
    facts = {"held_back": held_back, "gone": len(gone), "private": private}
    card = data_card.write_card(
        shared, view, folder, written, wanted=wanted, results=results, **facts
    )
    return Exported(written, card, held_back, len(gone))


def _stored_names(wanted: Wanted) -> Sequence[str]:
    return ("venues", "sources", *_VIEW_TABLES) if wanted.phase else _WHOLE_TABLES


def _folder_of(stored: StoredResult) -> str:
    return f"{stored.result.study}-{stored.run_id}/"


def _tables(
    corpus: Corpus, venues: Sequence[str], wanted: Wanted
) -> Iterator[tuple[str, pd.DataFrame]]:
    view, store = corpus.view(wanted.phase or LATEST, venues), FeatureStore(corpus)

    def stored(name: str) -> pd.DataFrame:
        if not (wanted.phase and name in _VIEW_TABLES):
            return corpus.visible(name, venues)
        with warnings.catch_warnings(action="ignore"):  # `export` says it as a note.
            table: pd.DataFrame = getattr(view, name)
        return table

    yield from ((name, stored(name)) for name in _stored_names(wanted))
    yield "features", (features := store.features(stored("documents")))
    if wanted.full_texts:
        files = features[["venue", "paper_id", "version", "sha256", "phase"]]
        yield "texts", files.assign(text=store.texts(files["sha256"])["body"])


def _predictions(
    whole: View, shared: Corpus, results: Sequence[StoredResult]
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Of items that are still in the record, and whose label the exported tables show."""
    known = shared.view(LATEST, whole.venues).outcomes.merge(
        whole.outcomes[["venue", "paper_id", "label"]]
    )
    reviews = set(shared.visible("reviews", whole.venues, ["review_id"])["review_id"])
    for stored in results:
        said, folds = stored.result.predictions.frame, stored.result.fold_table()
        said = said[said["item_id"].isin(reviews) | (said["item_id"] == said["paper_id"])]
        for name, table in zip(_OF_A_RESULT, (said, folds), strict=True):
            yield _folder_of(stored) + name, table[table["paper_id"].isin(known["paper_id"])]
