"""Erasing an item from derived data: caches, results, runs, exports, reports, sheets and logs."""

import os
import re
import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import orjson

from peerscope.core import atomic
from peerscope.core.workspace import Workspace
from peerscope.corpus.forgetting.plan import ErasurePlan, Traces
from peerscope.corpus.forgetting.scrubbing import SCRUBBERS, file_contains

_CARD, _MANIFEST = "card.json", "datapackage.json"
_WEIGHTS = (".safetensors", ".pt", ".bin", ".onnx")
_FOREIGN_CACHES = ("hub", "xet", "matplotlib", "prefect-ui")
"""These folders of the cache hold other programs' files, and no OpenReview data."""
_PAID_CACHES = re.compile(r"subscores-.*\.sqlite")
"""These caches are kept: an LLM's answers cost money, and are only numbers keyed by a hash."""


def sheet_codes(workspace: Workspace, ids: list[str]) -> list[str]:
    """Return the codes that stand for these reviews in labelling sheets."""
    return [
        code
        for key in workspace.sheets.rglob("*.json")
        for code, target in _read_json(key).get("codes", {}).items()
        if (target["review_id"] if isinstance(target, dict) else target) in ids
    ]


def find_trained_models(workspace: Workspace, plan: ErasurePlan) -> list[str]:
    """Return the folder or MLflow URI of each saved model that was trained on the item's paper."""
    models = []
    for card in (*workspace.results.rglob(_CARD), *workspace.mlflow.rglob(_CARD)):
        fields = _read_json(card)
        trained_on = {*fields.get("training_ids", ()), *fields.get("pretraining_ids", ())}
        if not trained_on.isdisjoint(plan.papers):
            models += _model_names(workspace, card.parent)
    for small_model in (workspace.root / "models").glob("*.json"):
        if not plan.names.keys().isdisjoint(_read_json(small_model).get("venues", ())):
            models.append(str(small_model))
    return sorted(set(models))


def scrub_outputs(workspace: Workspace, traces: Traces) -> list[Path]:
    """Erase the item from the files that peerscope wrote. Return the files that still hold it.

    Those are the user's files, which are never changed, and any that can't be read.
    """
    folders = ("results", "mlflow", "exports", "reports", "sheets", "logs", "prefect", "cycle")
    output_folders = {workspace.root / name for name in (*folders, "training")}
    paths = list(_files_to_search(workspace))
    exports = [p.parent for p in paths if p.name == _MANIFEST and _is_export(p)]
    exported = {path for folder in exports for path in _exported_files(folder)}
    still_in, dropped = [], {}
    for path in paths:
        is_output = path in exported or not output_folders.isdisjoint(path.parents)
        is_model_file = path.name != _CARD and (path.parent / _CARD).exists()
        if is_output and path.name.startswith(".") and path.suffix == ".tmp":
            path.unlink(missing_ok=True)  # An interrupted write left it.
        elif is_output and not is_model_file and (scrub := SCRUBBERS.get(path.suffix.lower())):
            try:
                dropped[path] = scrub(path, traces)
            except (ValueError, BadZipFile, sqlite3.DatabaseError):
                still_in.append(path)
    for folder in exports:
        _update_row_counts(folder, dropped)
    for path in paths:
        needles = traces.needles(with_titles=path not in dropped)
        with suppress(PermissionError):
            if file_contains(path, needles, as_words=True):
                still_in.append(path)
    return sorted(set(still_in))


def _files_to_search(workspace: Workspace) -> Iterator[Path]:
    skipped = {workspace.record, workspace.tables, workspace.cache / "stages"}
    skipped |= {workspace.cache / name for name in _FOREIGN_CACHES}
    for folder, subfolders, names in os.walk(workspace.root):
        subfolders[:] = [name for name in subfolders if Path(folder, name) not in skipped]
        for path in (Path(folder, name) for name in names):
            if path.is_file() and not path.is_symlink() and path.suffix not in _WEIGHTS:
                yield path


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(orjson.loads(path.read_bytes()))
    except (ValueError, TypeError):
        return {}


def _is_export(manifest: Path) -> bool:
    return _read_json(manifest).get("name") == "peerscope-export"


def _exported_files(export: Path) -> list[Path]:
    return [export / table["path"] for table in _read_json(export / _MANIFEST)["resources"]]


def _update_row_counts(export: Path, dropped: dict[Path, int]) -> None:
    """Subtract the dropped rows from the counts in an export's manifest and data card."""
    package, card = _read_json(export / _MANIFEST), export / "README.md"
    changed = [table for table in package["resources"] if dropped.get(export / table["path"])]
    for table in changed:
        table["rows"] -= dropped[export / table["path"]]
        if card.exists():
            row = rf"(?<=\| `{re.escape(table['path'])}` \| )[\d,]+"
            text = re.sub(row, f"{table['rows']:,}", card.read_text("utf-8"))
            atomic.write_bytes(card, text.encode())
    if changed:
        atomic.write_bytes(export / _MANIFEST, orjson.dumps(package, option=orjson.OPT_INDENT_2))


def _model_names(workspace: Workspace, folder: Path) -> list[str]:
    if match := re.search(r"/models/(m-[0-9a-f]{32})/", folder.as_posix()):
        query = "SELECT name, version FROM model_versions WHERE instr(source, ?)"
        with (
            suppress(sqlite3.DatabaseError),
            closing(sqlite3.connect(workspace.mlflow / "mlflow.db", timeout=60)) as db,
        ):
            versions = db.execute(query, (match[1],)).fetchall()
            if versions:
                return [f"models:/{name}/{version}" for name, version in versions]
        return [f"models:/{match[1]}"]
    if match := re.search(r"/([0-9a-f]{32})/artifacts/(.+)", folder.as_posix()):
        return [f"runs:/{match[1]}/{match[2]}"]
    return [str(folder)]


def clear_caches(
    workspace: Workspace, erased_files: Collection[str], kept: Collection[str]
) -> None:
    """Drop the erased files from each cache that is keyed by file, and delete the other caches.

    `erased_files` and `kept` are the SHA-256 hashes of the erased and the remaining files.
    """
    for path in list(workspace.cache.glob("*")):
        if path.name not in (*_FOREIGN_CACHES, "stages", "downloads"):
            _delete(path)
    for path in sorted((workspace.cache / "stages").glob("*")):
        if path.is_dir():
            for sha256 in erased_files:
                _delete(path / sha256)
        elif not (_PAID_CACHES.fullmatch(path.name) or _drop_files(path, erased_files, kept)):
            _delete(path)
    for tokens in workspace.training.glob("*/examples.arrow"):
        tokens.unlink()


def _drop_files(stage: Path, erased: Collection[str], kept: Collection[str]) -> bool:
    """If the stage's cache is keyed by file hash, delete the erased files and return True."""
    if stage.suffix != ".sqlite":
        return False
    try:
        with closing(sqlite3.connect(stage, isolation_level=None, timeout=60)) as db:
            keys = {key for (key,) in db.execute("SELECT key FROM items")}
            if not all(key in kept or key in erased for key in keys):
                return False
            db.executemany("DELETE FROM items WHERE key = ?", [(key,) for key in erased])
            if erased:
                db.execute("VACUUM")
    except sqlite3.DatabaseError:
        return False
    return True


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
