"""Export the model's worst mistakes as a blind sheet for people to score, and grade the answers.

A row shows only a code and a review's masked text. The key to the codes stays in the workspace.
"""

import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd

from peerscope.core import atomic
from peerscope.core.errors import NotEnoughDataError, Problem
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.evaluation.intervals import wilson
from peerscope.features.ratings import RatingScale
from peerscope.features.review_mask import mask_review
from peerscope.features.score_classes import (
    ACCEPT,
    NAMES,
    REJECT,
    WEAK_ACCEPT,
    WEAK_REJECT,
    classify_ratings,
)
from peerscope.studies.filled_sheet import FilledSheet, read_keys
from peerscope.studies.reviews.metrics import SCORE
from peerscope.studies.store import StoredResult

FORMAT = 1
MISTAKES = ((REJECT, ACCEPT), (WEAK_REJECT, ACCEPT), (WEAK_ACCEPT, REJECT), (ACCEPT, REJECT))
"""These pairs of a true and a predicted class lie furthest apart."""
_COLUMNS = ("code", "score", "doubt")
_YES = {"x", "y", "yes", "true", "1", "doubt", "unsure", *"?\u2713\u2714\u2611\u2612"}
_NO = {"", "n", "no", "false", "0", "-", "\u2610"}
_MAX_CELL_CHARS = 32_000
_READERS_SCALE = RatingScale(tuple(range(1, 11)), stated_line=6)
"""A sheet hides each review's venue, so its reader scores all of them on this one scale."""
_CLASS_BY_NAME = {"1-4": REJECT, "7-10": ACCEPT} | {
    name.replace(" ", ""): score_class for score_class, name in enumerate(NAMES)
}


@dataclass(frozen=True, eq=False)
class SheetScore:
    """A `SheetScore` holds a reader's answers, the number of blank rows, and the bad rows."""

    answers: pd.DataFrame
    """Each scored review has `true`, `predicted`, `given`, `doubt`, `error` and `kind`."""
    blank: int
    problems: list[Problem]

    def tables(self) -> dict[str, dict[str, Any]]:
        """Return each non-empty group's accuracy, its 95% interval and its confusion matrix."""
        answers, tables = self.answers, {}
        groups = {
            "all": answers,
            "highest error": answers[answers["error"] == "highest"],
            "lowest error": answers[answers["error"] == "lowest"],
            "without doubt": answers[~answers["doubt"]],
            "with doubt": answers[answers["doubt"]],
        }
        for name, group in groups.items():
            confusion = np.zeros((len(NAMES), len(NAMES)), int)
            np.add.at(confusion, (group["true"], group["given"]), 1)
            if n := len(group):
                right = int(confusion.trace())
                low, high = wilson(right / n, n)
                figures = {"n": n, "right": right, "accuracy": right / n, "low": low, "high": high}
                tables[name] = figures | {"confusion": confusion.tolist()}
        return tables


def draw_review_sheet(corpus: Corpus, stored: StoredResult, each: int, seed: int) -> pd.DataFrame:
    """For each of the `MISTAKES`, take the `each` most and least confident errors. Save the key."""
    result = stored.result
    view = corpus.view(result.data.phase, result.data.venues, result.config["source"])
    public = view.review_columns(["text", "visibility"]).query("visibility == 'public'")
    rows = result.predictions.frame[result.predictions.frame["task"] == SCORE]
    rows = rows.rename(columns={"item_id": "review_id", "label": "true", "guess": "predicted"})
    rows = rows[(rows["true"] - rows["predicted"]).abs() > 1].merge(public[["review_id", "text"]])
    rows = rows.assign(text=rows["text"].map(mask_review))
    rows, chosen = rows[rows["text"] != ""], []
    for true, predicted in MISTAKES:
        errors = rows[(rows["true"] == true) & (rows["predicted"] == predicted)]
        margin = errors[f"chance_{true}"] - errors[f"chance_{predicted}"]
        errors = errors.iloc[np.argsort(margin, kind="stable")]
        highest = errors.head(min(each, (len(errors) + 1) // 2))
        lowest = errors.drop(highest.index).tail(each)
        chosen += [highest.assign(error="highest"), lowest.assign(error="lowest")]
    sample = pd.concat(chosen).sample(frac=1, random_state=seed)
    if sample.empty:
        raise NotEnoughDataError("The model made none of the mistakes that a sheet samples.")
    name = secrets.token_hex(3)
    codes = [f"r{name}-{number:03}" for number in range(1, len(sample) + 1)]
    key = sample.set_axis(codes)[["review_id", "true", "predicted", "error"]].to_dict("index")
    content = orjson.dumps({"format": FORMAT, "run_id": stored.run_id, "codes": key})
    atomic.write_bytes(corpus.workspace.sheets / f"{name}.json", content, durable=True)
    texts = [text[:_MAX_CELL_CHARS] for text in sample["text"]]
    return pd.DataFrame({"code": codes, "score": "", "doubt": "", "text": texts})


def score_sheet(workspace: Workspace, path: Path) -> SheetScore:
    """Score a filled sheet. A review is `neutral` if in doubt, `discrepant` if sure and wrong."""
    key: dict[str, dict[str, object]] = {}
    for sheet_key in read_keys(workspace.sheets, FORMAT):
        key |= sheet_key["codes"]
    answers: dict[str, dict[str, object]] = {}
    sheet, blank = FilledSheet(path, _COLUMNS), 0
    for code, row in sheet.rows(key):
        score, doubt = (row.cells[name].casefold() for name in ("score", "doubt"))
        if code in answers:
            sheet.add_problem(row.place, f"{code} is scored twice")
        elif not score and doubt in _NO:
            blank += 1
        elif not score:
            sheet.add_problem(row.place, "it has a doubt but no score; give a best guess beside it")
        elif (given := _parse_score_class(score)) is None:
            problem = f"the score '{score[:40]}' is not a whole number from 1 to 10"
            sheet.add_problem(row.place, problem)
        elif doubt not in _YES | _NO:
            sheet.add_problem(row.place, f"the doubt '{doubt[:40]}' is neither x nor empty")
        else:
            is_unsure = doubt in _YES or "?" in score
            answers[code] = {"code": code, **key[code], "given": given, "doubt": is_unsure}
    if not answers:
        raise sheet.no_scores_error("review")
    table = pd.DataFrame(answers.values())
    kind_if_sure = np.where(table["given"] != table["true"], "discrepant", "regular")
    table["kind"] = np.where(table["doubt"], "neutral", kind_if_sure)
    return SheetScore(table, blank, sheet.problems)


def _parse_score_class(score: str) -> int | None:
    """Return the score class of a cell that holds a rating or a class's name, or else None."""
    name = re.sub(r"[ ?]", "", score.replace("\u2013", "-"))
    if name in _CLASS_BY_NAME:
        return _CLASS_BY_NAME[name]
    if not (number := re.fullmatch(r"(10|[1-9])(?:[.,]0+|/10|:\D*)?", name)):
        return None
    return int(classify_ratings(_READERS_SCALE, float(number[1])))
