"""Tables, predictions and folds as files to share."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from peerscope.core import atomic, progress
from peerscope.core.errors import InputError
from peerscope.core.text import printable
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.derive.context import Visibility
from peerscope.corpus.notes import NoteKind
from peerscope.corpus.schemas import FROM_RECORD
from peerscope.features.table import FeatureStore
from peerscope.studies.store import ResultStore

_FREE_TEXT = ("title", "final_title", "abstract", "keywords", "area", "text", "origin", "licence")
_VERDICT = ("decision", "tier", "accepted", "decision_inferred", "decision_source", "label")
_VIEW_TABLES = ("outcomes", "papers", "reviews", "comments", "ratings", "threads", "documents")
# Notices quote what they are about, which may not be public. `documents` has all of `files`.
_WHOLE_TABLES = (*(name for name in FROM_RECORD if name not in ("notices", "files")), "documents")


def export(
    corpus: Corpus,
    folder: Path,
    file_format: str,
    venues: Sequence[str] | None = None,
    phase: str | None = None,
) -> tuple[dict[Path, int], int]:
    """Write each table, whole or as of `phase`, without private and vanished notes.

    Returns the rows in each file, and the number of notes that were held back.
    """
    target = folder.resolve()
    if any(
        target.is_relative_to(own) for own in (corpus.workspace.tables, corpus.workspace.record)
    ):
        raise InputError(f"{folder} belongs to the workspace itself. Choose another folder.")
    hidden, secret_verdicts = _hidden_ids(corpus, venues)
    written = {}
    for name, table in _tables(corpus, venues, phase):
        progress.say(f"Writing {name}")
        shown = table[
            ~table.filter(["paper_id", "review_id", "comment_id"]).isin(hidden).any(axis=1)
        ]
        if name.endswith("/predictions"):
            shown = shown[~shown["paper_id"].isin(secret_verdicts)]
        elif name in ("papers", "outcomes"):
            shown.loc[shown["paper_id"].isin(secret_verdicts), shown.filter(_VERDICT).columns] = (
                None
            )
        path = folder / f"{name}.{file_format}"
        with atomic.replacing(path) as scratch:
            if file_format == "csv":
                _inert(shown).to_csv(scratch, index=False)
            else:
                shown.to_parquet(scratch, index=False, compression="zstd")
        written[path] = len(shown)
    return written, len(hidden)


def _tables(
    corpus: Corpus, venues: Sequence[str] | None, phase: str | None
) -> Iterator[tuple[str, pd.DataFrame]]:
    view = corpus.view(phase or "latest", venues)
    for name in ("venues", "sources", *_VIEW_TABLES) if phase else _WHOLE_TABLES:
        table = (
            getattr(view, name) if phase and name in _VIEW_TABLES else corpus.table(name, venues)
        )
        yield name, table
        if name == "documents":
            yield "features", FeatureStore(corpus).of(table)
    papers = view.outcomes["paper_id"]
    for stored in ResultStore(corpus.workspace).current():
        result = stored.result
        if set(result.data.venues) <= set(view.venues):
            for name, table in (
                ("predictions", result.predictions.frame),
                ("folds", result.fold_table()),
            ):
                yield (
                    f"{result.study}-{stored.run_id}/{name}",
                    table[table["paper_id"].isin(papers)],
                )


def _hidden_ids(corpus: Corpus, venues: Sequence[str] | None) -> tuple[set[str], set[str]]:
    """The notes to leave out, with all below them; and the papers whose decision is private."""
    hidden: set[str] = set()
    for name, key in (("papers", "paper_id"), ("reviews", "review_id"), ("comments", "comment_id")):
        table = corpus.table(name, venues, [key, "visibility"])
        hidden.update(table[key][table["visibility"] != Visibility.PUBLIC])
    replies = corpus.table(
        "comments", venues, ["paper_id", "comment_id", "reply_to", "kind", "visibility"]
    )
    while below := set(replies["comment_id"][replies["reply_to"].isin(hidden)]) - hidden:
        hidden |= below
    private = replies[replies["visibility"] == Visibility.PRIVATE]
    verdicts = private["kind"].isin([NoteKind.DECISION, NoteKind.DESK_REJECTION])
    return hidden, set(private["paper_id"][verdicts])


def write_sheet(table: pd.DataFrame, path: Path) -> None:
    """For a spreadsheet program, as CSV or by the suffix as a workbook."""
    texts = {name: table[name].map(printable, "ignore") for name in _FREE_TEXT if name in table}
    shown = _inert(table.assign(**texts).astype(dict.fromkeys(texts, "str")))
    with atomic.replacing(path) as scratch, scratch.open("wb") as file:
        if path.suffix.lower() == ".xlsx":
            shown.to_excel(file, index=False, engine="openpyxl", freeze_panes=(1, 0))
        else:
            shown.to_csv(file, index=False, encoding="utf-8-sig")


def _inert(table: pd.DataFrame) -> pd.DataFrame:
    """An apostrophe before text that a spreadsheet would run as a formula. Ids stay exact."""
    names = [name for name in _FREE_TEXT if name in table]
    return table.assign(
        **{n: table[n].str.replace(r"^([=+\-@])", r"'\1", regex=True) for n in names}
    )
