"""A blind sample of the model's worst mistakes for people to score, and the scoring of their sheet.

A sheet shows a code and the masked text. What the codes stand for stays in the workspace.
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
from peerscope.studies.reviews.cells import SCORE
from peerscope.studies.store import StoredResult

FORMAT = 1
MISTAKES = ((REJECT, ACCEPT), (WEAK_REJECT, ACCEPT), (WEAK_ACCEPT, REJECT), (ACCEPT, REJECT))
"""True and predicted classes that lie furthest apart."""
_COLUMNS = ("code", "score", "doubt")
_YES, _NO = (
    {"x", "y", "yes", "true", "1", "doubt", "unsure", *"?\u2713\u2714\u2611\u2612"},
    {"", "n", "no", "false", "0", "-", "\u2610"},
)
_LONGEST_CELL = 32_000
_READERS_SCALE = RatingScale(tuple(range(1, 11)), stated_line=6)
"""A sheet hides each review's venue, so its reader scores all of them on this one scale."""
_CLASS_BY_NAME = {"1-4": REJECT, "7-10": ACCEPT} | {
    name.replace(" ", ""): score_class for score_class, name in enumerate(NAMES)
}


@dataclass(frozen=True, eq=False)
class SheetScore:
    answers: pd.DataFrame
    """A row for each scored review: `true`, `predicted`, `given`, `doubt`, `error` and `kind`."""
    blank: int
    problems: list[Problem]

    def tables(self) -> dict[str, dict[str, Any]]:
        """For each group that has reviews: accuracy with its 95% interval, and true by given."""
        own, tables = self.answers, {}
        groups = {
            "all": own,
            "highest error": own[own["error"] == "highest"],
            "lowest error": own[own["error"] == "lowest"],
            "without doubt": own[~own["doubt"]],
            "with doubt": own[own["doubt"]],
        }
        for name, some in groups.items():
            confusion = np.zeros((len(NAMES), len(NAMES)), int)
            np.add.at(confusion, (some["true"], some["given"]), 1)
            if n := len(some):
                right = int(confusion.trace())
                low, high = wilson(right / n, n)
                figures = {"n": n, "right": right, "accuracy": right / n, "low": low, "high": high}
                tables[name] = figures | {"confusion": confusion.tolist()}
        return tables


def draw_sheet(corpus: Corpus, stored: StoredResult, each: int, seed: int) -> pd.DataFrame:
    """For each kind of mistake: `each` with the highest error, and `each` with the lowest."""
    result = stored.result
    said = result.predictions.frame[result.predictions.frame["task"] == SCORE]
    view = corpus.view(result.data.phase, result.data.venues, result.config["source"])
    public = view.review_columns(["text", "visibility"]).query("visibility == 'public'")
    said = said.merge(public[["review_id", "text"]].rename(columns={"review_id": "item_id"}))
    said = said[(said["label"] - said["guess"]).abs() > 1]
    said = said.assign(text=said["text"].map(mask_review))
    said, chosen = said[said["text"] != ""], []
    for true, predicted in MISTAKES:
        own = said[(said["label"] == true) & (said["guess"] == predicted)]
        own = own.iloc[
            np.argsort(own[f"chance_{true}"] - own[f"chance_{predicted}"], kind="stable")
        ]
        highest = own.head(min(each, (len(own) + 1) // 2))
        chosen += [
            highest.assign(error="highest"),
            own.drop(highest.index).tail(each).assign(error="lowest"),
        ]
    sample = pd.concat(chosen).sample(frac=1, random_state=seed)
    if sample.empty:
        raise NotEnoughDataError("The model made none of the mistakes that a sheet samples.")
    name = secrets.token_hex(3)
    codes = [f"r{name}-{at:03}" for at in range(1, len(sample) + 1)]
    known = sample.rename(columns={"item_id": "review_id", "label": "true", "guess": "predicted"})
    key = known.set_axis(codes)[["review_id", "true", "predicted", "error"]].to_dict("index")
    content = orjson.dumps({"format": FORMAT, "run_id": stored.run_id, "codes": key})
    atomic.write_bytes(corpus.workspace.sheets / f"{name}.json", content, durable=True)
    texts = [text[:_LONGEST_CELL] for text in sample["text"]]
    return pd.DataFrame({"code": codes, "score": "", "doubt": "", "text": texts})


def score_sheet(workspace: Workspace, path: Path) -> SheetScore:
    """A review is `neutral` if its reader is in doubt, and `discrepant` if sure and wrong."""
    key: dict[str, dict[str, object]] = {}
    for handed_out in read_keys(workspace.sheets, FORMAT):
        key |= handed_out["codes"]
    answers: dict[str, dict[str, object]] = {}
    sheet, blank = FilledSheet(path, _COLUMNS), 0
    for code, row in sheet.rows(key):
        score, doubt = (row.cells[name].casefold() for name in ("score", "doubt"))
        if code in answers:
            sheet.complain(row.place, f"{code} is scored twice")
        elif not score and doubt in _NO:
            blank += 1
        elif not score:
            sheet.complain(row.place, "it has a doubt but no score; give a best guess beside it")
        elif (given := _class_of(score)) is None:
            sheet.complain(
                row.place, f"the score '{score[:40]}' is not a whole number from 1 to 10"
            )
        elif doubt not in _YES | _NO:
            sheet.complain(row.place, f"the doubt '{doubt[:40]}' is neither x nor empty")
        else:
            is_unsure = doubt in _YES or "?" in score
            answers[code] = {"code": code, **key[code], "given": given, "doubt": is_unsure}
    if not answers:
        raise sheet.nothing_scored("review")
    table = pd.DataFrame(answers.values())
    wrong = np.where(table["given"] != table["true"], "discrepant", "regular")
    return SheetScore(
        table.assign(kind=np.where(table["doubt"], "neutral", wrong)), blank, sheet.problems
    )


def _class_of(score: str) -> int | None:
    """A rating, or a class by its name."""
    name = re.sub(r"[ ?]", "", score.replace("\u2013", "-"))
    if name in _CLASS_BY_NAME:
        return _CLASS_BY_NAME[name]
    if not (number := re.fullmatch(r"(10|[1-9])(?:[.,]0+|/10|:\D*)?", name)):
        return None
    return int(classify_ratings(_READERS_SCALE, float(number[1])))
