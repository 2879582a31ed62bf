"""Threads for people to give subscores, and labellers held against what they gave."""

import re
import secrets
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import orjson
import pandas as pd

from peerscope.core import atomic
from peerscope.core.errors import InputError, NotEnoughDataError, Problem
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.features.subscores import OPENNESS, PROXIES, SUBSCORES
from peerscope.features.subscores.labelling import Labelling
from peerscope.features.subscores.proxies import proxies
from peerscope.readers.streams import UnreadableError
from peerscope.readers.table import read_table
from peerscope.studies.filled_sheet import FilledSheet, read_keys
from peerscope.studies.rebuttals.config import RebuttalsConfig
from peerscope.studies.rebuttals.subscoring import by_luck, with_reviews
from peerscope.studies.rebuttals.threads import thread_rows
from peerscope.studies.store import StoredResult

FORMAT = 1
_NOT_ASKED = "x"
_BLANK = {"", _NOT_ASKED, "-", "n/a", "na"}
_COLUMNS = ("code", *SUBSCORES)
_LONGEST_TEXT = 10_000
"""Three of them fit a spreadsheet's cell."""


def draw_sheet(
    corpus: Corpus, stored: StoredResult, size: int, seed: int
) -> tuple[pd.DataFrame, int]:
    """The sheet and its number of threads. Those with a reply come first, as they have all ten."""
    data = stored.result.data
    where = {"venues": data.venues, "phase": data.phase, "source": stored.result.config["source"]}
    threads = by_luck(_public_threads(corpus, where), seed)
    threads = threads.sort_values("reviewer_replied", ascending=False, kind="stable").head(size)
    if threads.empty:
        raise NotEnoughDataError("No answered thread of that study is public.")
    name, rows, key = f"t{secrets.token_hex(3)}", list[dict[str, str]](), {}
    shown = with_reviews(corpus.workspace, threads).to_dict("records")
    for texts, asked in (
        (("review", "rebuttal"), set(SUBSCORES) - {OPENNESS}),
        (("review", "rebuttal", "reply"), {OPENNESS}),
    ):
        for thread in (own for own in shown if isinstance(own[texts[-1]], str)):
            key[code := f"{name}-{len(rows) + 1:03}"] = thread["review_id"]
            cells = {score: "" if score in asked else _NOT_ASKED for score in SUBSCORES}
            text = "\n\n".join(f"{own.upper()}\n{thread[own][:_LONGEST_TEXT]}" for own in texts)
            rows.append({"code": code, **cells, "text": text})
    with_reply = [row["code"] for row in rows if not row[OPENNESS]]
    content = orjson.dumps({"format": FORMAT, **where, "codes": key, "with_reply": with_reply})
    atomic.write_bytes(_keys(corpus.workspace) / f"{name}.json", content, durable=True)
    return pd.DataFrame(rows), len(threads)


def is_of_threads(path: Path) -> bool:
    try:
        first = next(read_table(path, _COLUMNS, lambda place, message: None), None)
    except UnreadableError:
        return False
    return bool(first and set(SUBSCORES) & set(first.cells))


def read_sheet(corpus: Corpus, path: Path) -> tuple[pd.DataFrame, list[Problem]]:
    """The threads that have a score, with their texts and the reader's subscores."""
    keys = read_keys(_keys(corpus.workspace), FORMAT)
    key_of = {code: key for key in keys for code in key["codes"]}
    given: dict[str, dict[str, float]] = {}
    used: dict[str, dict[str, Any]] = {}
    sheet = FilledSheet(path, _COLUMNS)
    for code, row in sheet.rows(key_of):
        used[code.partition("-")[0]] = key_of[code]
        own = given.setdefault(key_of[code]["codes"][code], {})
        for name in (name for name in SUBSCORES if row.cells[name].casefold() not in _BLANK):
            if (code in key_of[code]["with_reply"]) != (name == OPENNESS):
                sheet.complain(row.place, f"{name} is not asked in this row, and is left out")
            elif not (number := re.fullmatch(r"([1-5])(?:[.,]0+|\s*/\s*5)?", row.cells[name])):
                sheet.complain(row.place, f"{name} '{row.cells[name][:40]}' is not one of 1 to 5")
            elif own.setdefault(name, float(number[1])) != float(number[1]):
                sheet.complain(
                    row.place, f"{name} of this thread is given twice; the first is kept"
                )
    scores = pd.DataFrame(given.values(), pd.Index(given), list(SUBSCORES), float).dropna(how="all")
    if scores.empty:
        raise sheet.nothing_scored("thread")
    threads = pd.concat(_public_threads(corpus, key) for key in used.values())
    threads = threads.drop_duplicates("review_id").join(scores, on="review_id", how="inner")
    if threads.empty:
        raise InputError(f"{path}: none of its threads is in the record any more, or public.")
    if gone := len(scores) - len(threads):
        sheet.problems.append(
            Problem(str(path), f"{gone} of its threads are gone, or no longer public")
        )
    return with_reviews(corpus.workspace, threads.reset_index(drop=True)), sheet.problems


def compare_labellers(
    workspace: Workspace, people: pd.DataFrame, labellers: Sequence[str], terms: RebuttalsConfig
) -> pd.DataFrame:
    """Mean squared errors, the best labeller first, with always answering 3 as the baseline.

    All are held to the same cells, so a score that a labeller failed to give counts as 3.
    """
    truth = people[list(SUBSCORES)]
    said: dict[str, tuple[pd.DataFrame, float | None]] = {"always 3": (truth * 0 + 3, None)}
    for name in labellers:
        if name == PROXIES:
            start, scores = time.perf_counter(), proxies(workspace, people)
            said[name] = scores, (time.perf_counter() - start) / len(people)
        else:
            labels = Labelling(workspace, name, people).run(agreed=terms.yes, prices=terms.price)
            said[name] = labels.scores, labels.seconds
    rows = []
    for name, (scores, seconds) in said.items():
        squares, failed = (scores.fillna(3) - truth) ** 2, scores.isna() & truth.notna()
        figures: dict[Any, Any] = {
            "n": int(squares.count().sum()),
            "failed": int(failed.sum().sum()),
        }
        figures |= {"seconds": seconds, **squares.mean()}
        rows.append({"labeller": name, **figures, "average": squares.mean().mean()})
    return pd.DataFrame(rows).sort_values("average", ignore_index=True)


def _keys(workspace: Workspace) -> Path:
    return workspace.sheets / "threads"


def _public_threads(corpus: Corpus, where: dict[str, Any]) -> pd.DataFrame:
    threads, _ = thread_rows(corpus, where["venues"], where["phase"], where["source"])
    return threads[threads["answered"] & threads["is_public"]]
