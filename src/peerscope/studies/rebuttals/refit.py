"""Fitting the small model of `advise`."""

import shlex

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from peerscope.core.errors import NotEnoughDataError
from peerscope.corpus.corpus import Corpus
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.metrics import Floats, auc
from peerscope.evaluation.predictions import Predictions
from peerscope.features.rating_design import rating_design
from peerscope.models.advice_model import AdviceModel, Guidance, Logistic, panel_design
from peerscope.models.training import validation_folds
from peerscope.studies.rebuttals.config import RebuttalsConfig
from peerscope.studies.rebuttals.dataset import Dataset, chosen_threads, prepare
from peerscope.studies.rebuttals.effects import effect_table
from peerscope.studies.sides import CLASSES, MIN_PER_CLASS


def refit_advice_model(corpus: Corpus, train: str | None = None) -> AdviceModel:
    """On all threads, by default of every venue that has first ratings."""
    config = RebuttalsConfig.parse({"train": train or ()}, "--train")
    sides = config if train else chosen_threads(corpus, config).config
    venues = tuple(sorted([*sides.train, *sides.test]))
    dataset = prepare(corpus, config.model_copy(update={"train": venues, "sample": 0}))
    if model := advice_model_of(dataset, pd.Series(True, dataset.threads.index)):
        return model
    raise NotEnoughDataError(
        f"The model of `advise` needs {MIN_PER_CLASS} accepted and {MIN_PER_CLASS} rejected papers "
        f"among the threads of {', '.join(venues)}."
    )


def advice_model_of(dataset: Dataset, learns: "pd.Series[bool]") -> AdviceModel | None:
    """From the threads that it `learns`. None if too few of their papers are decided."""
    threads, venues = dataset.threads[learns], dataset.config.train
    answered = dataset.answered[learns[dataset.answered.index]]
    movable, decided = answered[answered["step"] > 0], threads[threads["outcome"].isin(CLASSES)]
    papers = (
        decided.groupby(["paper_id", "group", "outcome"])["rating_final"].agg(list).reset_index()
    )
    papers["label"] = (papers["outcome"] == "accept").astype(int)
    if min(papers["label"].sum(), (1 - papers["label"]).sum()) < MIN_PER_CLASS:
        return None
    effects = effect_table(threads, answered, 0, by_venue=False)
    guidance = []
    for row in effects[effects["passed"]].to_dict("records"):
        figures = {end: round(row[f"size_{end}"], 4) for end in ("low", "high")}
        named = {"choice": row["choice"], "wording": row["wording"]}
        guidance.append(Guidance(**named, size=round(row["size"], 4), **figures))
    return AdviceModel(
        format=2,
        command=shlex.join(["peerscope", "models", "refit", "advise", "--train", ",".join(venues)]),
        venues=venues,
        synthetic=dataset.provenance.synthetic,
        rise=_logistic(movable, rating_design(movable)),
        acceptance=_logistic(papers, panel_design(list(papers["rating_final"]))),
        guidance=tuple(sorted(guidance, key=lambda own: -abs(own.size))),
        not_shown=tuple(effects["wording"][~effects["passed"]]),
    )


def _logistic(rows: pd.DataFrame, design: Floats) -> Logistic:
    labels, scores = rows["label"].to_numpy(int), np.zeros(len(rows))
    learner = LogisticRegression(solver="newton-cholesky")
    for fit, held in validation_folds(rows, 0):
        scores[held] = learner.fit(design[fit], labels[fit]).predict_proba(design[held])[:, 1]
    said = Predictions(rows.assign(item_id=rows.index, fold=0, score=scores))
    held_out = Bootstrap(said, 0).estimate(auc)
    learner.fit(design, labels)
    return Logistic(
        intercept=round(learner.intercept_[0], 5),
        slopes=learner.coef_[0].round(5).tolist(),
        n=len(rows),
        auc=(round(held_out.value, 3), round(held_out.low, 3), round(held_out.high, 3)),
    )
