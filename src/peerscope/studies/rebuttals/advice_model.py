"""Fitting the small model of `advise`."""

import shlex
from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from peerscope.corpus.corpus import Corpus
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.metrics import Floats, auc
from peerscope.features.ratings import rating_design
from peerscope.models.advice_model import AdviceModel, Guidance, LogisticModel
from peerscope.models.training import validation_folds
from peerscope.studies.rebuttals.dataset import ThreadDataset
from peerscope.studies.rebuttals.effects import LENGTH, effect_tables
from peerscope.studies.rebuttals.fit_chances import fit_chances
from peerscope.studies.splitting import venue_pool


def advice_model_of(
    dataset: ThreadDataset, learns: "pd.Series[bool]", named: Sequence[str] = ()
) -> AdviceModel | None:
    """Fit on the threads that it `learns`, and on the decisions of the `named` venues, or of all.

    It returns None if too few papers are decided.
    """
    threads, venues = dataset.rows[learns], dataset.config.train
    answered = dataset.answered[learns[dataset.answered.index]]
    movable, whole = answered[answered["step"] > 0], Corpus(dataset.corpus.workspace)
    pool = venue_pool(whole, venues, None)
    if not (acceptance := fit_chances(whole, pool, named or pool)):
        return None
    effects = effect_tables(threads, answered, 0, by_venue=False)["effects"]
    effects = effects[effects["choice"] != LENGTH]
    command = ["peerscope", "models", "refit", "advise"]
    command += ["--train", ",".join(named)] if named else []
    guidance = []
    for row in effects[effects["passed"]].to_dict("records"):
        figures = {end: round(row[f"size_{end}"], 4) for end in ("low", "high")}
        choice = {"choice": row["choice"], "wording": row["wording"]}
        guidance.append(Guidance(**choice, size=round(row["size"], 4), **figures))
    return AdviceModel(
        format=2,
        command=shlex.join(command),
        venues=venues,
        synthetic=dataset.provenance.synthetic,
        rise=_logistic(movable, rating_design(movable)),
        acceptance=acceptance,
        guidance=tuple(sorted(guidance, key=lambda own: -abs(own.size))),
        not_shown=tuple(effects["wording"][~effects["passed"]]),
    )


def _logistic(rows: pd.DataFrame, design: Floats) -> LogisticModel:
    labels, scores = rows["label"].to_numpy(int), np.zeros(len(rows))
    learner = LogisticRegression(solver="newton-cholesky")
    for fit, held in validation_folds(rows, 0):
        scores[held] = learner.fit(design[fit], labels[fit]).predict_proba(design[held])[:, 1]
    said = Predictions(rows.assign(item_id=rows.index, fold=0, score=scores))
    held_out = Bootstrap(said, 0).estimate(auc)
    learner.fit(design, labels)
    return LogisticModel(
        intercept=round(learner.intercept_[0], 5),
        slopes=learner.coef_[0].round(5).tolist(),
        n=len(rows),
        auc=(round(held_out.value, 3), round(held_out.low, 3), round(held_out.high, 3)),
    )
