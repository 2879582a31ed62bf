"""Export review threads as a sheet for people to score, and measure labellers against it."""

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
from peerscope.core.stored_texts import with_plain_texts
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.features.subscores import OPENNESS, PROXIES, SUBSCORES
from peerscope.features.subscores.labelling import Labelling
from peerscope.features.subscores.proxies import proxies
from peerscope.readers.streams import UnreadableError
from peerscope.readers.table import read_table
from peerscope.studies.filled_sheet import FilledSheet, read_keys
from peerscope.studies.rebuttals.config import RebuttalsConfig
from peerscope.studies.rebuttals.dataset import shuffle_by_hash, with_masked_reviews
from peerscope.studies.rebuttals.threads import thread_rows
from peerscope.studies.store import StoredResult

FORMAT = 1
_KEYS = "threads"
"""This subfolder of a workspace's sheets holds the keys, which map codes to reviews."""
_SKIP = "x"
_BLANK = {"", _SKIP, "-", "n/a", "na"}
_COLUMNS = ("code", *SUBSCORES)
_MAX_TEXT = 10_000
"""Three texts of this many characters fit in a spreadsheet's cell."""


def draw_sheet(
    corpus: Corpus, stored: StoredResult, size: int, seed: int
) -> tuple[pd.DataFrame, int]:
    """Return a sheet and its thread count. Threads with a reply go first: they allow all scores."""
    data = stored.result.data
    origin = {"venues": data.venues, "phase": data.phase, "source": stored.result.config["source"]}
    threads = shuffle_by_hash(_public_threads(corpus, origin), seed)
    threads = threads.sort_values("reviewer_replied", ascending=False, kind="stable").head(size)
    if threads.empty:
        raise NotEnoughDataError("No answered thread of that study is public.")
    name, rows, codes = f"t{secrets.token_hex(3)}", list[dict[str, str]](), {}
    records = with_masked_reviews(corpus.workspace, threads).to_dict("records")
    for parts, to_score in (
        (("review", "rebuttal"), set(SUBSCORES) - {OPENNESS}),
        (("review", "rebuttal", "reply"), {OPENNESS}),
    ):
        for thread in (record for record in records if isinstance(record[parts[-1]], str)):
            codes[code := f"{name}-{len(rows) + 1:03}"] = thread["review_id"]
            cells = {score: "" if score in to_score else _SKIP for score in SUBSCORES}
            text = "\n\n".join(f"{part.upper()}\n{thread[part][:_MAX_TEXT]}" for part in parts)
            rows.append({"code": code, **cells, "text": text})
    with_reply = [row["code"] for row in rows if not row[OPENNESS]]
    content = orjson.dumps({"format": FORMAT, **origin, "codes": codes, "with_reply": with_reply})
    atomic.write_bytes(corpus.workspace.sheets / _KEYS / f"{name}.json", content, durable=True)
    return pd.DataFrame(rows), len(threads)


def is_thread_sheet(path: Path) -> bool:
    try:
        first = next(read_table(path, _COLUMNS, lambda place, message: None), None)
    except UnreadableError:
        return False
    return bool(first and set(SUBSCORES) & set(first.cells))


def read_sheet(corpus: Corpus, path: Path) -> tuple[pd.DataFrame, list[Problem]]:
    """Return a filled sheet's scored threads, with their texts and subscores, and its problems."""
    keys = read_keys(corpus.workspace.sheets / _KEYS, FORMAT)
    key_by_code = {code: key for key in keys for code in key["codes"]}
    by_review: dict[str, dict[str, float]] = {}
    used_keys: dict[str, dict[str, Any]] = {}
    sheet = FilledSheet(path, _COLUMNS)
    for code, row in sheet.rows(key_by_code):
        key = used_keys[code.partition("-")[0]] = key_by_code[code]
        thread_scores = by_review.setdefault(key["codes"][code], {})
        for name in (name for name in SUBSCORES if row.cells[name].casefold() not in _BLANK):
            if (code in key["with_reply"]) != (name == OPENNESS):
                problem = "is not asked in this row, and is left out"
            elif not (number := re.fullmatch(r"([1-5])(?:[.,]0+|\s*/\s*5)?", row.cells[name])):
                problem = f"'{row.cells[name][:40]}' is not one of 1 to 5"
            elif thread_scores.setdefault(name, float(number[1])) != float(number[1]):
                problem = "of this thread is given twice; the first is kept"
            else:
                continue
            sheet.add_problem(row.place, f"{name} {problem}")
    scores = pd.DataFrame(by_review.values(), pd.Index(by_review), list(SUBSCORES), float)
    scores = scores.dropna(how="all")
    if scores.empty:
        raise sheet.no_scores_error("thread")
    threads = pd.concat(_public_threads(corpus, key) for key in used_keys.values())
    threads = threads.drop_duplicates("review_id").join(scores, on="review_id", how="inner")
    if threads.empty:
        raise InputError(f"{path}: none of its threads is in the record any more, or public.")
    if gone := len(scores) - len(threads):
        message = f"{gone} of its threads are gone, or no longer public"
        sheet.problems.append(Problem(str(path), message))
    masked = with_masked_reviews(corpus.workspace, threads.reset_index(drop=True))
    return with_plain_texts(masked), sheet.problems


def compare_labellers(
    workspace: Workspace, threads: pd.DataFrame, labellers: Sequence[str], config: RebuttalsConfig
) -> pd.DataFrame:
    """Rank labellers by mean squared error against the subscores that people gave `threads`.

    The baseline always answers 3. All are measured on the same cells, so a failure counts as 3.
    """
    truth = threads[list(SUBSCORES)]
    results: dict[str, tuple[pd.DataFrame, float | None]] = {"always 3": (truth * 0 + 3, None)}
    for name in labellers:
        if name == PROXIES:
            start, scores = time.perf_counter(), proxies(workspace, threads)
            results[name] = scores, (time.perf_counter() - start) / len(threads)
        else:
            labels = Labelling(workspace, name, threads).run(agreed=config.yes, prices=config.price)
            results[name] = labels.scores, labels.seconds
    rows: list[dict[Any, Any]] = []
    for name, (scores, seconds) in results.items():
        squares, failed = (scores.fillna(3) - truth) ** 2, scores.isna() & truth.notna()
        row = {"labeller": name, "n": int(squares.count().sum()), "failed": int(failed.sum().sum())}
        rows.append({**row, "seconds": seconds, **squares.mean(), "average": squares.mean().mean()})
    return pd.DataFrame(rows).sort_values("average", ignore_index=True)


def _public_threads(corpus: Corpus, origin: dict[str, Any]) -> pd.DataFrame:
    threads, _ = thread_rows(corpus, origin["venues"], origin["phase"], origin["source"])
    return threads[threads["answered"] & threads["is_public"]]
