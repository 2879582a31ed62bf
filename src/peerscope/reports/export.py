"""Export a data set to share: the tables, each study's predictions and folds, and a data card."""

import re
import shlex
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import orjson
import pandas as pd

import peerscope
from peerscope.core import atomic, progress
from peerscope.core.errors import InputError
from peerscope.core.text import to_printable
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.importers.exports import CARD_FILE, PACKAGE_FILE, PACKAGE_NAME, exported_files
from peerscope.corpus.phases import LATEST
from peerscope.corpus.schemas import FROM_RECORD
from peerscope.corpus.view import View, why_only_unedited
from peerscope.features.table import FeatureStore
from peerscope.reports.sections import get_section
from peerscope.reports.spreadsheets import write_table
from peerscope.reports.templating import render
from peerscope.reports.wording import source_credits
from peerscope.studies.store import StoredResult, visible_results

_RESULT_TABLES = ("predictions", "folds")
_VIEW_TABLES = ("outcomes", "papers", "reviews", "comments", "ratings", "threads", "documents")
# `notices` is left out because it may quote private data, and `files` because `documents` has it.
_RECORD_TABLES = (*(name for name in FROM_RECORD if name not in ("notices", "files")), "documents")


@dataclass(frozen=True)
class ExportOptions:
    """`ExportOptions` choose what to export. Without a `phase`, the tables hold every version."""

    file_format: str
    venues: Sequence[str] | None = None
    phase: str | None = None
    full_texts: bool = False
    withdrawn: bool = False


@dataclass(frozen=True)
class ExportResult:
    """An `ExportResult` gives the number of rows in each file, and counts what was left out."""

    files: dict[Path, int]
    card: Path
    held_back: int
    """This counts the notes (reviews and the like) that are private, vanished, or reply to one."""
    withdrawn: int


def export(corpus: Corpus, folder: Path, options: ExportOptions) -> ExportResult:
    """Write an export. It replaces any earlier one, so that data now excluded doesn't linger."""
    require_outside_workspace(corpus, folder)
    view, files = corpus.view(options.phase or LATEST, options.venues), dict[Path, int]()
    results = [s for s in visible_results(corpus) if set(s.result.data.venues) <= set(view.venues)]
    names = [*_table_names(options), "features", *(["texts"] if options.full_texts else [])]
    names += [f"{_folder_name(stored)}/{name}" for stored in results for name in _RESULT_TABLES]
    _clear_folder(folder, [f"{name}.{options.file_format}" for name in names])
    shared = corpus.without_vanished()
    outcomes = shared.view(LATEST, view.venues).outcomes
    is_withdrawn = outcomes["withdrawn"].fillna(False)
    left_out = set() if options.withdrawn else set(outcomes["paper_id"][is_withdrawn])
    corpus_tables = _corpus_tables(shared, view.venues, options)
    try:
        for name, table in chain(corpus_tables, _result_tables(view, shared, results)):
            progress.say(f"Writing {name}")
            rows = table[~table["paper_id"].isin(left_out)] if "paper_id" in table else table
            write_table(rows, path := folder / f"{name}.{options.file_format}")
            files[path] = len(rows)
    finally:
        _write_data_package(folder, files)
    if view.only_unedited:
        progress.say(f"Note: {why_only_unedited(view.only_unedited, view.phase)}")
    exported = ExportResult(
        files, folder / CARD_FILE, len(shared.withheld(view.venues)), len(left_out)
    )
    card = render(
        "data_card.md",
        {"text": escape_markdown, "shareable": _hide_paths},
        version=peerscope.__version__,
        view=view,
        options=options,
        exported=exported,
        results=results,
        private=corpus.shows_private or any(stored.result.data.private for stored in results),
        synthetic=shared.visible("venues", view.venues).query("synthetic")["venue"].tolist(),
        credits=source_credits(shared.visible("sources", view.venues)),
        get_section=get_section,
    )
    atomic.write_bytes(exported.card, card.encode())
    return exported


def require_outside_workspace(corpus: Corpus, folder: Path) -> None:
    """Refuse a folder among the workspace's tables, record or cache."""
    reserved = (corpus.workspace.tables, corpus.workspace.record, corpus.workspace.cache)
    if any(map(folder.resolve().is_relative_to, reserved)):
        raise InputError(f"{folder} belongs to the workspace itself. Choose another folder.")


def _table_names(options: ExportOptions) -> Sequence[str]:
    return ("venues", "sources", *_VIEW_TABLES) if options.phase else _RECORD_TABLES


def _folder_name(stored: StoredResult) -> str:
    return f"{stored.result.study}-{stored.run_id}"


def _corpus_tables(
    corpus: Corpus, venues: Sequence[str], options: ExportOptions
) -> Iterator[tuple[str, pd.DataFrame]]:
    view, store = corpus.view(options.phase or LATEST, venues), FeatureStore(corpus)

    def get_table(name: str) -> pd.DataFrame:
        if not (options.phase and name in _VIEW_TABLES):
            return corpus.visible(name, venues)
        with warnings.catch_warnings(action="ignore"):  # `export` prints the warning as a note.
            table: pd.DataFrame = getattr(view, name)
        return table

    yield from ((name, get_table(name)) for name in _table_names(options))
    yield "features", (features := store.features(get_table("documents")))
    if options.full_texts:
        files = features[["venue", "paper_id", "version", "sha256", "phase"]]
        yield "texts", files.assign(text=store.texts(files["sha256"])["body"])


def _result_tables(
    view: View, shared: Corpus, results: Sequence[StoredResult]
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield predictions and folds, only for items in `shared` whose label is the same in `view`."""
    labels = view.outcomes[["venue", "paper_id", "label"]]
    paper_ids = shared.view(LATEST, view.venues).outcomes.merge(labels)["paper_id"]
    review_ids = set(shared.visible("reviews", view.venues, ["review_id"])["review_id"])
    for stored in results:
        scores, folds = stored.result.predictions.frame, stored.result.fold_table()
        keep = scores["item_id"].isin(review_ids) | (scores["item_id"] == scores["paper_id"])
        for name, table in zip(_RESULT_TABLES, (scores[keep], folds), strict=True):
            yield f"{_folder_name(stored)}/{name}", table[table["paper_id"].isin(paper_ids)]


def _clear_folder(folder: Path, new_names: Sequence[str]) -> None:
    """Delete an earlier export's files. Refuse if a new file would overwrite any other file."""
    earlier = exported_files(folder)
    paths = [] if earlier is None else [*earlier, folder / CARD_FILE, folder / PACKAGE_FILE]
    for name in (CARD_FILE, PACKAGE_FILE, *new_names):
        if (folder / name).exists() and folder / name not in paths:
            raise InputError(f"{folder} has a {name} of its own. Choose another folder.")
    for path in (path for path in paths if path.resolve().is_relative_to(folder.resolve())):
        path.unlink(missing_ok=True)
        if path.parent != folder:
            with suppress(OSError):  # A result's folder is removed with its last file.
                path.parent.rmdir()


def _write_data_package(folder: Path, files: Mapping[Path, int]) -> None:
    """List the files and their numbers of rows as a Frictionless data package."""
    paths = {path.relative_to(folder): rows for path, rows in files.items()}
    resources = [
        {"name": "-".join(path.with_suffix("").parts), "path": path.as_posix(), "rows": rows}
        for path, rows in paths.items()
    ]
    package = {"name": PACKAGE_NAME, "resources": resources}
    atomic.write_bytes(folder / PACKAGE_FILE, orjson.dumps(package, option=orjson.OPT_INDENT_2))


def _hide_paths(command: str) -> str:
    """Return a command with `...` in place of local paths and addresses."""
    return shlex.join("..." if "/" in word else word for word in shlex.split(command))


def escape_markdown(value: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(to_printable(value).split()))
