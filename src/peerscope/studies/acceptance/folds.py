"""Fitting the acceptance study's models in each fold, and collecting their predictions."""

from collections.abc import Callable, Sequence

import pandas as pd

from peerscope.evaluation.cross_validation import Fold, Splits, cross_validate
from peerscope.evaluation.metrics import Floats
from peerscope.models.ngrams import NgramCache
from peerscope.models.predictor import Predictor
from peerscope.models.specs import TEXTS, ModelSpec, load_predictor
from peerscope.studies.acceptance.config import AcceptanceConfig, PaperModelConfig
from peerscope.studies.dataset import training_keys

Fit = Callable[[pd.DataFrame], Predictor]
"""A function of this type fits one model on a train set."""
PaperFold = Fold[dict[str, Predictor], dict[str, Floats]]
"""A fold's models and probabilities are keyed by method, and the main model comes first."""

_SKETCH_HASHES = 48
_COLUMNS = ["paper_id", "venue", "domain", "phase", "label", "word_count", "mean_rating_final"]


def fit_functions(config: PaperModelConfig, custom_columns: Sequence[str] = ()) -> list[Fit]:
    """Return a fit function for each of the config's models. They share one cache of n-grams."""
    ngrams = NgramCache()

    def fit_function(spec: ModelSpec) -> Fit:
        columns = (*config.input_columns(spec), *custom_columns)
        shared = [ngrams] if set(columns) & set(TEXTS) else []
        target = {"predicts_rating": True} if config.predicts_rating else {}

        def fit(train: pd.DataFrame) -> Predictor:
            model: Predictor = spec.predictor(spec.name, columns, config.seed, *shared, **target)
            model = model.fit(train)
            model.card = model.card.model_copy(update=training_hashes(train))
            return model

        return fit

    return list(map(fit_function, config.specs))


def training_hashes(train: pd.DataFrame) -> dict[str, tuple[str, ...]]:
    """Return the model card's hashes that recognise a training paper under another id."""
    sketches = (sketch[:_SKETCH_HASHES] for sketch in train["sketch"])
    return {
        "training_keys": training_keys(train),
        "training_sketches": tuple(" ".join(f"{h:x}" for h in sketch) for sketch in sketches),
    }


def paper_splits(papers: pd.DataFrame, config: AcceptanceConfig) -> Splits:
    """Return the config's splits, with only the `testable` papers in their test sets."""
    splits = config.splits(papers, max_folds=max(papers["label"].value_counts().min(), 2))
    testable = papers["testable"].to_numpy()
    return [(train, test[testable[test]]) for train, test in splits if testable[test].any()]


def run_folds(
    papers: pd.DataFrame, config: AcceptanceConfig, fits: Sequence[Fit], label: str
) -> list[PaperFold]:
    """Cross-validate each of the `fits`. Without any, test the config's trained model."""

    def fit_all(train: pd.DataFrame) -> dict[str, Predictor]:
        models = [fit(train) for fit in fits] or [load_predictor(config.model)]
        return {model.card.method: model for model in models}

    def predict_all(models: dict[str, Predictor], test: pd.DataFrame) -> dict[str, Floats]:
        return {method: model.predict(test) for method, model in models.items()}

    splits = paper_splits(papers, config)
    return cross_validate(papers, splits, fit_all, predict_all, label=label if fits else "")


def main_model(fold: PaperFold) -> Predictor:
    """Return the model whose metrics the study reports. Any others are there for comparison."""
    return next(iter(fold.model.values()))


def count_papers(papers: pd.DataFrame, folds: Sequence[PaperFold]) -> dict[str, int]:
    """Count all papers and the accepted ones, in the train set and in the test set."""
    train = (folds[0].train if len(folds) == 1 else papers)["label"]
    test = pd.concat([fold.test["label"] for fold in folds])
    sizes = {"n_train": len(train), "n_train_accepted": int(train.sum())}
    return sizes | {"n_test": len(test), "n_test_accepted": int(test.sum())}


def prediction_table(folds: Sequence[PaperFold]) -> pd.DataFrame:
    """Return a row for each test paper, with each model's probability and the trivial baselines."""
    frames = []
    for fold in folds:
        card = main_model(fold).card
        frames.append(
            fold.test[_COLUMNS].assign(
                item_id=fold.test["paper_id"],
                fold=fold.number,
                score=fold.predictions[card.method],
                base_rate=card.base_rate,
                majority=float(card.base_rate > 0.5),
                constant=0.0,
                **{f"score_{method}": scores for method, scores in fold.predictions.items()},
            )
        )
    return pd.concat(frames, ignore_index=True)
