"""The tables of an acceptance result."""

from typing import Any

import numpy as np
import pandas as pd

from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.importance import permutation_importance
from peerscope.evaluation.metrics import METRICS, auc
from peerscope.features.catalogue import FEATURES
from peerscope.models.predictor import Predictor
from peerscope.models.white_box import WhiteBox
from peerscope.studies.acceptance.dataset import PaperDataset
from peerscope.studies.acceptance.folds import PaperFold, main_model, prediction_table, run_folds

ALL = "all together"
LEAST_IN_A_DOMAIN = 20
"""Of each class, to train and to test. With fewer, an AUC's interval is wider than 0.3."""


def method_table(folds: list[PaperFold], bootstrap: Bootstrap) -> pd.DataFrame:
    rows = []
    for method in folds[0].model:
        validated = [
            fold.model[method].card.details.get("validation_auc", np.nan) for fold in folds
        ]
        row: dict[str, Any] = {
            "method": method,
            "validation_auc": float(np.mean(validated)),
            "chosen_in_folds": sum(main_model(fold).card.method == method for fold in folds),
        }
        for name, metric in METRICS.items():
            row |= bootstrap.estimate(metric, f"score_{method}").columns(name)
        rows.append(row)
    return pd.DataFrame(rows)


def importance_tables(folds: list[PaperFold], seed: int) -> dict[str, pd.DataFrame]:
    """Measure by feature and by group what the best validated model on the 29 features leans on.

    The figures are means over the folds, and null where no training paper had the feature.
    """
    models = [_best_on_features(fold) for fold in folds]
    group_of: dict[str, str] = {feature.name: feature.group for feature in FEATURES}
    group_of |= {name: "own" for name in models[0].card.inputs if name not in group_of}
    features = pd.DataFrame(group_of.items(), columns=["feature", "group"])
    together = {str(g): list(names) for g, names in features.groupby("group")["feature"]}
    asked = {name: [name] for name in features["feature"]} | together
    shuffled = pd.DataFrame(
        permutation_importance(model.predict, fold.test, model.card.inputs, asked, seed)
        for model, fold in zip(models, folds, strict=True)
    ).mean()
    forests = (fold.model.get("random_forest") for fold in folds)
    gini = pd.DataFrame(f.gini_importance() for f in forests if isinstance(f, WhiteBox)).mean()
    features["permutation"] = features["feature"].map(shuffled).astype(float)
    features["gini"] = features["feature"].map(gini).astype(float)
    groups = features.groupby("group")["gini"].sum(min_count=1).reset_index()
    groups.insert(1, "permutation", groups["group"].map(shuffled).astype(float))
    return {
        name: table.sort_values("permutation", ascending=False, kind="stable", ignore_index=True)
        for name, table in (("importance", features), ("groups", groups))
    }


def _best_on_features(fold: PaperFold) -> Predictor:
    models = [model for model in fold.model.values() if isinstance(model, WhiteBox)]
    return max(
        models, key=lambda model: model.card.details["validation_auc"], default=main_model(fold)
    )


def truncation_table(fold: PaperFold) -> pd.DataFrame:
    papers = pd.concat([fold.train.assign(side="train"), fold.test.assign(side="test")])
    cut = papers[["paper_id", "side", "label"]].assign(
        tokens_cut=main_model(fold).count_truncated_tokens(papers)
    )
    return cut[cut["tokens_cut"] > 0].reset_index(drop=True)


def venue_table(tested: pd.DataFrame, rates: pd.DataFrame, seed: int) -> pd.DataFrame:
    rows = []
    for venue, frame in tested.groupby("venue"):
        row = {"venue": venue, "n": len(frame), "accepted": int(frame["label"].sum())}
        both = frame["label"].nunique() == 2
        rows.append(row | (_bootstrap(frame, seed).estimate(auc).columns("auc") if both else {}))
    table = pd.DataFrame(rows, columns=["venue", "n", "accepted", "auc", "auc_low", "auc_high"])
    return table.join(rates, on="venue")


def domain_table(
    dataset: PaperDataset, folds: list[PaperFold], tested: pd.DataFrame
) -> pd.DataFrame:
    """A model for each domain on its own, beside the AUC that the one for all has there."""
    config, rows = dataset.config, []
    refits = config.trains and main_model(folds[0]).can_refit
    for domain, papers in dataset.rows.groupby("domain"):
        own = tested[tested["domain"] == domain]
        train = papers[~config.is_test(papers)]
        sides = [own, train] if refits else [own]
        fewest = min(int((side["label"] == kind).sum()) for side in sides for kind in (0, 1))
        if fewest < LEAST_IN_A_DOMAIN:
            note = (
                f"Too small to measure: it has {fewest} of one class on one side, and needs "
                f"{LEAST_IN_A_DOMAIN}."
            )
            rows.append({"domain": domain, "n_train": len(train), "n_test": len(own), "note": note})
            continue
        label = f"Fitting models for {domain}"
        alone = run_folds(papers, config, dataset.fits[:1], label) if refits else folds
        scores = prediction_table(alone) if refits else own
        rows.append(_domain_row(str(domain), len(train), alone, scores, own, config.seed))
    n_train = int((~config.is_test(dataset.rows)).sum())
    rows.append(_domain_row(ALL, n_train, folds, tested, tested, config.seed))
    return pd.DataFrame(rows, columns=[*rows[-1], "note"])


def _domain_row(
    domain: str,
    n_train: int,
    folds: list[PaperFold],
    own: pd.DataFrame,
    pooled: pd.DataFrame,
    seed: int,
) -> dict[str, Any]:
    method = pd.Series([main_model(fold).card.method for fold in folds]).mode()[0]
    row = {"domain": domain, "n_train": n_train, "n_test": len(own), "method": method}
    bootstrap = _bootstrap(own, seed)
    for name in ("accuracy", "f1", "auc"):
        estimate = bootstrap.estimate(METRICS[name], baseline="majority")
        row |= estimate.columns(name)
        row |= {"accuracy_baseline": estimate.baseline} if name == "accuracy" else {}
    return row | _bootstrap(pooled, seed).estimate(auc).columns("pooled_auc")


def _bootstrap(frame: pd.DataFrame, seed: int) -> Bootstrap:
    return Bootstrap(Predictions(frame), seed)
