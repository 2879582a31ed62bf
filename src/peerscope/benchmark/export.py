"""Write a task's splits, its card and its checksum into a folder, sparing all other files."""

import hashlib
from pathlib import Path
from typing import Any

import orjson
import pandas as pd

import peerscope
from peerscope.benchmark.catalogue import METRIC_LABELS
from peerscope.benchmark.dataset import TaskData
from peerscope.core import atomic
from peerscope.core.errors import InputError
from peerscope.corpus.importers.exports import CARD_FILE
from peerscope.reports.export import escape_markdown, require_outside_workspace
from peerscope.reports.templating import render
from peerscope.reports.wording import source_credits

CHECKSUM_FILE = "checksum.json"
_WRITER = "peerscope benchmark"


def export_task(data: TaskData, folder: Path) -> dict[Path, int]:
    """Write the export, and return the number of rows in the file of each split."""
    require_outside_workspace(data.corpus, folder)
    splits = {f"{name}.parquet": rows for name, rows in data.exported().items()}
    files = {name: rows.to_parquet(index=False) for name, rows in splits.items()}
    files[CARD_FILE] = _card(data).encode()
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    _refuse_other_files(folder, data.task.name, digests)
    summary = {"written_by": _WRITER, **data.description, "files": digests}
    files[CHECKSUM_FILE] = orjson.dumps(summary, option=orjson.OPT_INDENT_2)
    for name, content in files.items():
        atomic.write_bytes(folder / name, content)
    return {folder / name: len(rows) for name, rows in splits.items()}


def _refuse_other_files(folder: Path, task: str, digests: dict[str, str]) -> None:
    """Only an unchanged file of an export of the same task, even a broken-off one, may go."""
    earlier: Any = {"written_by": _WRITER, "task": task}
    if (path := folder / CHECKSUM_FILE).exists():
        try:
            earlier = orjson.loads(path.read_bytes())
        except ValueError:
            earlier = None
    if not isinstance(earlier, dict) or earlier.get("written_by") != _WRITER:
        raise InputError(f"{folder} has a {CHECKSUM_FILE} of its own. Choose another folder.")
    if earlier.get("task") != task:
        raise InputError(f"{folder} holds the task {earlier.get('task')}. Choose another folder.")
    for name, digest in digests.items():
        if (path := folder / name).exists():
            found = hashlib.sha256(path.read_bytes()).hexdigest()
            if found not in (digest, earlier.get("files", {}).get(name)):
                raise InputError(
                    f"{folder} has a {name} of its own, or one that was changed after the export. "
                    "Move it away, or choose another folder."
                )


def _card(data: TaskData) -> str:
    """Credit the imports that gave the inputs, and those that gave the decisions."""
    credited = []
    for part in data.parts:
        sources = data.corpus.visible("sources", part.venues)
        names = set(part.sources)
        if data.task.item == "paper":
            names |= set(data.corpus.view(data.task.phase, part.venues).outcomes["decision_source"])
        credited.append(sources[sources["source"].isin(names)])
    return render(
        "benchmark_card.md",
        {"text": escape_markdown},
        data=data,
        task=data.task,
        metric=METRIC_LABELS[data.task.metric],
        version=peerscope.__version__,
        credits=source_credits(pd.concat(credited)),
    )
