"""Fitting on each split's training side, and scoring its test side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from peerscope.core import progress
from peerscope.evaluation.splits import Indices, fold_indices
from peerscope.models.loading import load_predictor, new_predictor
from peerscope.models.predictor import Predictor
from peerscope.studies.acceptance.config import AcceptanceConfig, ModelChoice

_KEPT_RUNS = 48
_SHOWN = ["paper_id", "venue", "domain", "phase", "label", "word_count"]


@dataclass(frozen=True)
class Fold:
    """One split's papers, and the models that were fitted without its test side."""

    rows: tuple[Indices, Indices]
    train: pd.DataFrame
    test: pd.DataFrame
    models: dict[str, Predictor]

    @property
    def chosen(self) -> Predictor:
        return best_of(self.models)


def run_folds(papers: pd.DataFrame, config: AcceptanceConfig, label: str) -> list[Fold]:
    if config.test:
        tested = papers["venue"].isin(config.test)
        sides = [(np.flatnonzero(~tested), np.flatnonzero(tested))]
    else:
        count = min(config.folds, max(papers["label"].value_counts().min(), 2))
        sides = list(fold_indices(list(papers["label"]), list(papers["group"]), count, config.seed))
    testable = papers["testable"].to_numpy()
    sides = [(train, test[testable[test]]) for train, test in sides if testable[test].any()]
    folds = []
    with progress.bar(label, len(sides) * bool(config.methods)) as advance:
        for rows in sides:
            train, test = (papers.iloc[side] for side in rows)
            folds.append(Fold(rows, train, test, fit_models(train, config)))
            advance(1)
    return folds


def fit_models(train: pd.DataFrame, choice: ModelChoice) -> dict[str, Predictor]:
    if not choice.methods:
        saved = load_predictor(choice.model)
        return {saved.card.method: saved}
    keys = tuple(sorted({key for own in train["keys"] for key in own[1:]}))
    sketches = tuple(" ".join(f"{run:x}" for run in own[:_KEPT_RUNS]) for own in train["sketch"])
    models = {}
    for method in choice.methods:
        model = models[method] = new_predictor(method, choice.columns, choice.seed).fit(train)
        model.card = model.card.model_copy(
            update={"training_keys": keys, "training_sketches": sketches}
        )
    return models


def best_of(models: dict[str, Predictor]) -> Predictor:
    """By validation on the training side. The test side has no say."""
    return max(models.values(), key=lambda model: model.card.details.get("validation_auc", 0))


def scored(folds: Sequence[Fold]) -> pd.DataFrame:
    frames = []
    for number, fold in enumerate(folds):
        scores = {f"score_{name}": model.predict(fold.test) for name, model in fold.models.items()}
        card = fold.chosen.card
        frames.append(
            fold.test[_SHOWN].assign(
                item_id=fold.test["paper_id"],
                fold=number,
                score=scores[f"score_{card.method}"],
                base_rate=card.base_rate,
                majority=float(card.base_rate > 0.5),
                constant=0.0,
                **scores,
            )
        )
    return pd.concat(frames, ignore_index=True)
