"""Fitting on each split's training side, and scoring its test side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from peerscope.core import progress
from peerscope.evaluation.cross_validation import Indices, fold_indices
from peerscope.evaluation.metrics import Floats
from peerscope.models.loading import load_predictor, new_predictor
from peerscope.models.ngrams import Bags
from peerscope.models.predictor import Predictor
from peerscope.studies.acceptance.config import AcceptanceConfig, ModelChoice

Fit = Callable[[str, pd.DataFrame], Predictor]
"""It fits the named method on a train set."""

_KEPT_RUNS = 48
_SHOWN = ["paper_id", "venue", "domain", "phase", "label", "word_count", "mean_rating_final"]


@dataclass(frozen=True)
class Fold:
    """One split's papers, and the models that were fitted without its test side."""

    rows: tuple[Indices, Indices]
    train: pd.DataFrame
    test: pd.DataFrame
    models: dict[str, Predictor]
    """The study's model comes first, and then those that stand beside it."""
    scores: dict[str, Floats]
    """Each model's, for the test side."""

    @property
    def chosen(self) -> Predictor:
        return next(iter(self.models.values()))


def sides_of(papers: pd.DataFrame, config: AcceptanceConfig) -> list[tuple[Indices, Indices]]:
    if config.has_test_side:
        sides = [config.split(papers)]
    else:
        count = min(config.folds, max(papers["label"].value_counts().min(), 2))
        sides = list(fold_indices(list(papers["label"]), list(papers["group"]), count, config.seed))
    testable = papers["testable"].to_numpy()
    return [(train, test[testable[test]]) for train, test in sides if testable[test].any()]


def run_folds(
    papers: pd.DataFrame, config: AcceptanceConfig, label: str, fit: Fit, methods: Sequence[str]
) -> list[Fold]:
    """Fit the `methods` in each split. Without any, test the config's trained model."""
    sides, folds = sides_of(papers, config), []
    with progress.bar(label, len(sides) * bool(config.methods)) as advance:
        for rows in sides:
            train, test = (papers.iloc[side] for side in rows)
            fitted = [fit(method, train) for method in methods] or [load_predictor(config.model)]
            models = {model.card.method: model for model in fitted}
            scores = {method: model.predict(test) for method, model in models.items()}
            folds.append(Fold(rows, train, test, models, scores))
            advance(1)
    return folds


def fitter(choice: ModelChoice, more_columns: Sequence[str] = ()) -> Fit:
    """Return a function that fits the built-in methods. Its models read each text only once."""
    bags = Bags()

    def fit(method: str, train: pd.DataFrame) -> Predictor:
        columns = (*choice.columns_of(method), *more_columns)
        model = new_predictor(method, columns, choice.seed, bags).fit(train)
        model.card = model.card.model_copy(update=marks_of(train))
        return model

    return fit


def marks_of(train: pd.DataFrame) -> dict[str, tuple[str, ...]]:
    """What a card keeps of its training papers, to know them again under another id."""
    runs = (own[:_KEPT_RUNS] for own in train["sketch"])
    return {
        "training_keys": tuple(sorted({key for own in train["keys"] for key in own[1:]})),
        "training_sketches": tuple(" ".join(f"{run:x}" for run in own) for own in runs),
    }


def scored(folds: Sequence[Fold]) -> pd.DataFrame:
    frames = []
    for number, fold in enumerate(folds):
        scores = {f"score_{name}": own for name, own in fold.scores.items()}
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
