"""Read a model's `id,score` table, and refuse it unless it scores each test row exactly once."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from peerscope.benchmark.dataset import TaskData
from peerscope.benchmark.inputs import opaque_id
from peerscope.core.errors import InputError
from peerscope.core.text import count
from peerscope.evaluation.metrics import Floats
from peerscope.readers.streams import UnreadableError
from peerscope.readers.table import Row, read_table

_COLUMNS = ("id", "score")
_EXAMPLES = 3


def read_scores(path: Path) -> dict[str, float]:
    """Return the scores by id. Raise an `InputError` that names each kind of fault in the file."""
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    scores: dict[str, float] = {}
    broken: list[str] = []
    nameless, repeated, invalid = list[str](), list[str](), list[str]()
    marks: dict[str, str] = {}
    try:
        for row in read_table(path, _COLUMNS, lambda *fault: broken.append(": ".join(fault))):
            if missing := [name for name in _COLUMNS if name not in row.cells]:
                found = ", ".join(row.cells)[:200]
                raise UnreadableError(f"it has no column '{missing[0]}', only {found}")
            item, score = row.cells["id"], _parse_score(row)
            if not item:
                nameless.append(row.place)
            elif item in scores:
                repeated.append(f"{item[:40]} in {row.place}")
            if not math.isfinite(score):
                invalid.append(f"{row.cells['score'][:40]!r} in {row.place}")
            else:
                marks |= {mark: row.place for mark in ".," if mark in row.cells["score"]}
            scores[item] = score
    except UnreadableError as error:
        raise InputError(f"{path}: {error}. It must be a table of id and score.") from None
    faults = [
        _describe("It has {} that can't be read", "line", broken),
        _describe("It has {} without an id", "row", nameless),
        _describe("It repeats an id in {}", "row", repeated),
        _describe("The score is not a finite number in {}", "row", invalid),
        "" if scores or broken else "It has no rows.",
    ]
    if len(marks) > 1:
        faults.append(
            f"A score has a decimal point in {marks['.']}, and one has a comma in {marks[',']}. "
            "Write all with one decimal mark, and without thousands separators."
        )
    if any(faults):
        raise InputError(f"{path} can't be scored. {' '.join(filter(None, faults))}")
    return scores


def align_scores(scores: dict[str, float], data: TaskData, path: Path) -> Floats:
    """Return the scores in the order of the test split. Its ids must be exactly theirs."""
    ids = list(data.test["id"])
    missing, unknown = [i for i in ids if i not in scores], sorted(scores.keys() - set(ids))
    if not (missing or unknown):
        return np.array([scores[i] for i in ids])
    hint = "Each task has its own ids, in the test.parquet of `peerscope benchmark export`."
    if not set(data.train["id"]).isdisjoint(unknown):
        hint = "Some of those are in the train split. Score only the rows of test.parquet."
    elif not set(ids).isdisjoint(opaque_id(data.task, i) for i in unknown):
        hint = "Some of those are OpenReview's ids. Use the column id of test.parquet."
    sentences = [
        f"{path} doesn't fit the {len(ids):,} test rows of {data.edition}.",
        _describe("It is missing {}", "id", missing),
        _describe("It has {}", "unknown id", [repr(i[:40]) for i in unknown]),
        hint if unknown else "Every test row needs a score.",
        *(data.notes if unknown else ()),
    ]
    raise InputError(" ".join(filter(None, sentences)))


def _parse_score(row: Row) -> float:
    """Return a row's score, or NaN. A lone comma is a decimal one, as many locales write it."""
    text = row.cells["score"].replace("\u2212", "-")
    try:
        return math.nan if "_" in text else float(text.replace(",", "."))
    except ValueError:
        return math.nan


def _describe(template: str, noun: str, examples: Sequence[str]) -> str:
    if not examples:
        return ""
    shown = ("such as " if len(examples) > _EXAMPLES else "") + ", ".join(examples[:_EXAMPLES])
    return f"{template.format(count(len(examples), noun))} ({shown})."
