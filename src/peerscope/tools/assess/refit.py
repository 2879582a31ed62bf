"""Fitting the small model of `assess`, on first versions only."""

import shlex
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from peerscope.core.errors import NotEnoughDataError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import Phase
from peerscope.corpus.venues import year_of
from peerscope.evaluation.audit.findings import Verdict
from peerscope.evaluation.audit.run import check_inputs, concluded
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.metrics import Floats, auc
from peerscope.features.wording import phrases_in
from peerscope.models.encodings import Numbers
from peerscope.models.targets import calibration, centred_by_venue, rating_target
from peerscope.models.training import Folds, folds_by_year
from peerscope.studies.acceptance.config import AcceptanceConfig
from peerscope.studies.acceptance.dataset import prepare
from peerscope.studies.acceptance.plan import make_plan
from peerscope.tools.assess.draft import LABELS
from peerscope.tools.assess.draft_model import DraftModel, Term, Wording

_PHRASES = 6000
"""With each of 2018 to 2021 left out, all phrases would add only 0.003 to the AUC."""
_TEXTS_FOR_THE_VOCABULARY = 500
_PHRASE_PENALTY, _TERM_PENALTY = 1.0, 100.0
_STEPS = np.linspace(0, 1, 21)


class Phrases(NamedTuple):
    names: np.ndarray
    in_papers: Any
    """This sparse matrix says which paper has which phrase."""


def refit_draft_model(corpus: Corpus, train: str | None = None) -> DraftModel:
    """By default it learns from every venue that has both classes as submitted."""
    asked = AcceptanceConfig.parse(
        {"train": train or (), "phase": Phase.SUBMISSION.value}, "--train"
    )
    sides = make_plan(corpus, asked).config
    dataset = prepare(corpus, asked.model_copy(update={"train": (*sides.train, *sides.test)}))
    papers, venues = dataset.papers, dataset.config.train
    names = [name for name in LABELS if papers[name].notna().groupby(papers["label"]).any().all()]
    audit = concluded(papers, check_inputs(papers, names))
    if audit.verdict == Verdict.LEAKS:
        raise NotEnoughDataError(f"These papers leak their decisions. {audit.findings[0].message}")
    rate = float(np.average(dataset.rates["acceptance_rate"], weights=dataset.rates["decided"]))
    untested = {
        "command": shlex.join(["peerscope", "models", "refit", "--train", ",".join(venues)]),
        "venues": venues,
        "synthetic": dataset.provenance.synthetic,
        "acceptance_rate": round(rate, 4),
        "auc": (0.5, 0, 1),
    }
    tested, phrases = [], _common_phrases(papers["body"])
    for fold, (fit, held) in enumerate(folds_by_year(papers, 0)):
        model, test = _fitted(papers.iloc[fit], phrases, names, untested), papers.iloc[held]
        scores = [
            model.probability(dict(paper[names].dropna()), paper["body"])[0]
            for _, paper in test.iterrows()
        ]
        tested.append(test.assign(item_id=test["paper_id"], fold=fold, score=scores))
    found = Bootstrap(Predictions(pd.concat(tested)), 0).estimate(auc)
    measured = (round(found.value, 3), round(found.low, 3), round(found.high, 3))
    return _fitted(papers, phrases, names, untested | {"auc": measured})


def _common_phrases(texts: "pd.Series[str]") -> Phrases:
    """Find more than enough candidates for any fold to choose its own phrases from."""
    some = texts.sample(min(len(texts), _TEXTS_FOR_THE_VOCABULARY), random_state=0)
    holders = Counter(phrase for text in some for phrase in phrases_in(text))
    vocabulary = sorted(holders, key=lambda phrase: (-holders[phrase], phrase))[: 3 * _PHRASES]
    if not vocabulary:
        raise NotEnoughDataError("The training texts have no words.")
    matrix = CountVectorizer(analyzer=phrases_in, vocabulary=vocabulary).transform(texts)
    return Phrases(np.array(vocabulary), matrix)


def _fitted(
    papers: pd.DataFrame, phrases: Phrases, names: list[str], about: dict[str, Any]
) -> DraftModel:
    """Regress the ratings on the measures and on the out-of-fold score of the wording."""
    target, labels, folds = rating_target(papers), papers["label"], folds_by_year(papers, 0)
    wording, wording_scores = _wording(phrases, papers.index, target, folds)
    spread, encoding = wording_scores.std() or 1.0, Numbers(names)
    numbers = encoding.matrix(papers, learnt := encoding.learn(papers))
    matrix = np.column_stack([numbers, (wording_scores - wording_scores.mean()) / spread])
    ridge = Ridge(_TERM_PENALTY).fit(matrix, target)
    residuals = centred_by_venue(target - ridge.predict(matrix), papers)
    scores = _out_of_fold(matrix, target, _TERM_PENALTY, folds) - ridge.intercept_
    intercept, steepness = calibration(scores, papers)
    # Papers score higher every year, so the usual paper of the last year gets the usual chance.
    years = papers["venue"].map(year_of).to_numpy()
    intercept -= steepness * (scores[years == years.max()].mean() - scores.mean())
    design = np.column_stack([np.ones(len(papers)), matrix])
    precision = design.T @ design + np.diag([0, *[_TERM_PENALTY] * matrix.shape[1]])
    slopes = (steepness * ridge.coef_).round(5)
    return DraftModel(
        **about,
        papers=len(papers),
        intercept=round(intercept + logit(about["acceptance_rate"]) - logit(labels.mean()), 5),
        terms={
            name: Term(
                centre=round(learnt["centres"][at], 5),
                scale=round(learnt["scales"][at], 5),
                slope=slopes[at],
                accepted=papers[name][labels == 1].quantile(_STEPS).round(3).tolist(),
                rejected=papers[name][labels == 0].quantile(_STEPS).round(3).tolist(),
            )
            for at, name in enumerate(names)
        },
        wording=Wording(scale=round(spread, 5) or 1.0, slope=slopes[-1], **wording),
        covariance=(steepness**2 * residuals.var() * np.linalg.inv(precision)).round(7).tolist(),
    )


def _wording(
    phrases: Phrases, rows: pd.Index, target: Floats, folds: Folds
) -> tuple[dict[str, Any], Floats]:
    """Return the commonest phrases' weights with their mean score, and out-of-fold scores."""
    matrix = phrases.in_papers[rows.to_numpy()]
    holders = matrix.getnnz(axis=0)
    kept = np.argsort(-holders, kind="stable")[: min(_PHRASES, np.count_nonzero(holders))]
    matrix, vocabulary = normalize(matrix[:, kept]), phrases.names[kept].tolist()
    weights = Ridge(_PHRASE_PENALTY).fit(matrix, target).coef_.round(3)
    learnt = {
        "centre": round(float((matrix @ weights).mean()), 5),
        "phrases": dict(sorted(zip(vocabulary, weights.tolist(), strict=True))),
    }
    return learnt, _out_of_fold(matrix, target, _PHRASE_PENALTY, folds)


def _out_of_fold(matrix: Any, target: Floats, penalty: float, folds: Folds) -> Floats:
    scores = np.zeros(len(target))
    for fit, held in folds:
        scores[held] = Ridge(penalty).fit(matrix[fit], target[fit]).predict(matrix[held])
    return scores
