"""Erasing from what was made of the record: results, runs, exports, reports, sheets and logs."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import orjson

from peerscope.core import atomic
from peerscope.core.workspace import Workspace
from peerscope.corpus.forgetting.caches import NOT_OURS
from peerscope.corpus.forgetting.plan import Plan, Traces
from peerscope.corpus.forgetting.scrubbing import SCRUBBERS, holds

_CARD, _EXPORT_LIST = "card.json", "datapackage.json"
_WEIGHTS = (".safetensors", ".pt", ".bin", ".onnx")


def sheet_codes(workspace: Workspace, ids: list[str]) -> list[str]:
    """Return the codes under which sheets show these reviews."""
    return [
        code
        for key in workspace.sheets.rglob("*.json")
        for code, meant in _json_in(key).get("codes", {}).items()
        if (meant["review_id"] if isinstance(meant, dict) else meant) in ids
    ]


def models_that_learnt(workspace: Workspace, plan: Plan) -> list[str]:
    """Name the saved models whose train set has the item's paper, by folder or by MLflow's URI."""
    found = []
    for card in (*workspace.results.rglob(_CARD), *workspace.mlflow.rglob(_CARD)):
        fields = _json_in(card)
        learnt = {*fields.get("training_ids", ()), *fields.get("pretraining_ids", ())}
        if not learnt.isdisjoint(plan.papers):
            found += _model_names(workspace, card.parent)
    for small in (workspace.root / "models").glob("*.json"):
        if not plan.names.keys().isdisjoint(_json_in(small).get("venues", ())):
            found.append(str(small))
    return sorted(set(found))


def scrub_outputs(workspace: Workspace, traces: Traces) -> list[Path]:
    """Erase from peerscope's own files. Return the files that still hold the item.

    Those are the user's own files, which are never changed, and any that can't be read.
    """
    folders = ("results", "mlflow", "exports", "reports", "sheets", "logs", "prefect", "cycle")
    ours = {workspace.root / name for name in (*folders, "training")}
    paths = list(_files(workspace))
    exports = [p.parent for p in paths if p.name == _EXPORT_LIST and _is_export(p)]
    exported = {path for folder in exports for path in _listed(folder)}
    left, dropped = [], {}
    for path in paths:
        is_ours = path in exported or not ours.isdisjoint(path.parents)
        is_models_own = path.name != _CARD and (path.parent / _CARD).exists()
        if is_ours and path.name.startswith(".") and path.suffix == ".tmp":
            path.unlink(missing_ok=True)  # An interrupted write left it.
        elif is_ours and not is_models_own and (scrub := SCRUBBERS.get(path.suffix.lower())):
            try:
                dropped[path] = scrub(path, traces)
            except (ValueError, BadZipFile, sqlite3.DatabaseError):
                left.append(path)
    for folder in exports:
        _recount(folder, dropped)
    for path in paths:
        needles = traces.needles(with_titles=path not in dropped)
        with suppress(PermissionError):
            if holds(path, needles, as_words=True):
                left.append(path)
    return sorted(set(left))


def _files(workspace: Workspace) -> Iterator[Path]:
    passed_over = {workspace.record, workspace.tables, workspace.cache / "stages"}
    passed_over |= {workspace.cache / name for name in NOT_OURS}
    for folder, below, names in os.walk(workspace.root):
        below[:] = [name for name in below if Path(folder, name) not in passed_over]
        for path in (Path(folder, name) for name in names):
            if path.is_file() and not path.is_symlink() and path.suffix not in _WEIGHTS:
                yield path


def _json_in(path: Path) -> dict[str, Any]:
    try:
        return dict(orjson.loads(path.read_bytes()))
    except (ValueError, TypeError):
        return {}


def _is_export(listing: Path) -> bool:
    return _json_in(listing).get("name") == "peerscope-export"


def _listed(export: Path) -> list[Path]:
    return [export / own["path"] for own in _json_in(export / _EXPORT_LIST)["resources"]]


def _recount(export: Path, dropped: dict[Path, int]) -> None:
    """Bring the numbers of rows in an export's list and card up to date."""
    package, card = _json_in(export / _EXPORT_LIST), export / "README.md"
    changed = [own for own in package["resources"] if dropped.get(export / own["path"])]
    for own in changed:
        own["rows"] -= dropped[export / own["path"]]
        if card.exists():
            row = rf"(?<=\| `{re.escape(own['path'])}` \| )[\d,]+"
            atomic.write_bytes(
                card, re.sub(row, f"{own['rows']:,}", card.read_text("utf-8")).encode()
            )
    if changed:
        atomic.write_bytes(export / _EXPORT_LIST, orjson.dumps(package, option=orjson.OPT_INDENT_2))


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
