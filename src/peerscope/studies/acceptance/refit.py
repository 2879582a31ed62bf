"""Fitting the small model of `assess`, on first versions only."""

import shlex

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from peerscope.core.errors import NotEnoughDataError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import Phase
from peerscope.evaluation.audit.findings import Verdict
from peerscope.evaluation.audit.run import check_inputs, concluded
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.metrics import auc
from peerscope.evaluation.predictions import Predictions
from peerscope.features.draft import LABELS
from peerscope.models.draft_model import DraftModel, Term
from peerscope.models.encodings import Numbers
from peerscope.models.training import validation_folds
from peerscope.studies.acceptance.config import AcceptanceConfig
from peerscope.studies.acceptance.dataset import prepare
from peerscope.studies.acceptance.plan import make_plan

_C = 0.01
"""Validation on 2018 to 2021 finds little between 0.003 and 0.1."""
_STEPS = np.linspace(0, 1, 21)


def refit_draft_model(corpus: Corpus, train: str | None = None) -> DraftModel:
    """By default on every venue that has both classes as submitted."""
    asked = AcceptanceConfig.parse(
        {"train": train or (), "phase": Phase.SUBMISSION.value}, "--train"
    )
    sides = make_plan(corpus, asked).config
    dataset = prepare(corpus, asked.model_copy(update={"train": (*sides.train, *sides.test)}))
    papers = dataset.papers
    names = [name for name in LABELS if papers[name].notna().groupby(papers["label"]).any().all()]
    audit = concluded(papers, check_inputs(papers, names))
    if audit.verdict == Verdict.LEAKS:
        raise NotEnoughDataError(f"These papers leak their decisions. {audit.findings[0].message}")
    encoding, labels = Numbers(names), papers["label"].to_numpy(int)
    matrix = encoding.matrix(papers, learnt := encoding.learn(papers))
    model = LogisticRegression(C=_C).fit(matrix, labels)
    design, fitted = np.column_stack([np.ones(len(labels)), matrix]), model.predict_proba(matrix)
    curvature = design.T * fitted.prod(axis=1) @ design + np.diag([0, *[1 / _C] * len(names)])
    rate = float(np.average(dataset.rates["acceptance_rate"], weights=dataset.rates["decided"]))
    held_out = Bootstrap(_held_out(papers, encoding), 0).estimate(auc)
    venues = dataset.config.train
    return DraftModel(
        command=shlex.join(["peerscope", "models", "refit", "--train", ",".join(venues)]),
        venues=venues,
        papers=len(papers),
        synthetic=dataset.provenance.synthetic,
        acceptance_rate=round(rate, 4),
        auc=(round(held_out.value, 3), round(held_out.low, 3), round(held_out.high, 3)),
        intercept=round(model.intercept_[0] + logit(rate) - logit(labels.mean()), 5),
        terms={
            name: Term(
                centre=round(learnt["centres"][at], 5),
                scale=round(learnt["scales"][at], 5),
                slope=round(model.coef_[0][at], 5),
                accepted=papers[name][labels == 1].quantile(_STEPS).round(3).tolist(),
                rejected=papers[name][labels == 0].quantile(_STEPS).round(3).tolist(),
            )
            for at, name in enumerate(names)
        },
        covariance=np.linalg.inv(curvature).round(7).tolist(),
    )


def _held_out(papers: pd.DataFrame, encoding: Numbers) -> Predictions:
    scores = np.zeros(len(papers))
    for fit, held in validation_folds(papers, 0):
        train, test = papers.iloc[fit], papers.iloc[held]
        matrix = encoding.matrix(train, learnt := encoding.learn(train))
        model = LogisticRegression(C=_C).fit(matrix, train["label"])
        scores[held] = model.predict_proba(encoding.matrix(test, learnt))[:, 1]
    return Predictions(papers.assign(item_id=papers["paper_id"], fold=0, score=scores))
