"""Train the small model of `assess`, only on papers as they were submitted."""

import shlex
from collections import Counter
from functools import partial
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
from peerscope.corpus.venues import get_year
from peerscope.evaluation.audit.findings import Verdict
from peerscope.evaluation.audit.run import build_audit, check_inputs
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Predictions, Splits, cross_validate
from peerscope.evaluation.metrics import Floats, auc
from peerscope.features.wording import unigrams_and_bigrams
from peerscope.models.encodings import NumberEncoding
from peerscope.models.targets import centre_by_venue, fit_calibration, rating_target
from peerscope.models.training import folds_by_year
from peerscope.studies.acceptance.config import AcceptanceConfig
from peerscope.studies.acceptance.dataset import prepare, resolve_config
from peerscope.tools.assess.draft import FEATURE_LABELS
from peerscope.tools.assess.draft_model import DraftModel, Term, Wording

_MAX_PHRASES = 6000
"""In leave-one-year-out tests on 2018 to 2021, using all phrases adds only 0.003 to the AUC."""
_VOCABULARY_SAMPLE_SIZE = 500
_PHRASE_PENALTY, _TERM_PENALTY = 1.0, 100.0
_QUANTILES = np.linspace(0, 1, 21)


class PhraseMatrix(NamedTuple):
    vocabulary: np.ndarray
    matrix: Any
    """A sparse binary matrix of papers by phrases."""


def refit_draft_model(corpus: Corpus, train: str | None = None) -> DraftModel:
    """Fit a model on the venues `train`, by default all that have both classes as submitted."""
    options = {"train": train or (), "phase": Phase.SUBMISSION.value}
    config = AcceptanceConfig.parse(options, "--train")
    split, _ = resolve_config(corpus, config)
    dataset = prepare(corpus, config.model_copy(update={"train": tuple(split.named_venues)}))
    papers, venues = dataset.rows, dataset.config.train
    in_both_classes = papers[list(FEATURE_LABELS)].notna().groupby(papers["label"]).any().all()
    names = [name for name in FEATURE_LABELS if in_both_classes[name]]
    audit = build_audit(papers, check_inputs(papers, names))
    if audit.verdict == Verdict.LEAKS:
        raise NotEnoughDataError(f"These papers leak their decisions. {audit.findings[0].message}")
    rate = float(np.average(dataset.rates["acceptance_rate"], weights=dataset.rates["decided"]))
    info = {
        "command": shlex.join(["peerscope", "models", "refit", "--train", ",".join(venues)]),
        "venues": venues,
        "synthetic": dataset.provenance.synthetic,
        "acceptance_rate": round(rate, 4),
        "auc": (0.5, 0, 1),
    }
    phrases = _count_phrases(papers["body"])

    def predict(model: DraftModel, test: pd.DataFrame) -> pd.DataFrame:
        rows = (row for _, row in test.iterrows())
        scores = [model.probability(dict(row[names].dropna()), row["body"])[0] for row in rows]
        return test.assign(item_id=test["paper_id"], score=scores)

    fit = partial(_fit_model, phrases=phrases, names=names)
    folds = cross_validate(papers, folds_by_year(papers, 0), partial(fit, info=info), predict)
    predictions = pd.concat(fold.predictions.assign(fold=fold.number) for fold in folds)
    estimate = Bootstrap(Predictions(predictions), 0).estimate(auc)
    interval = (round(estimate.value, 3), round(estimate.low, 3), round(estimate.high, 3))
    return fit(papers, info=info | {"auc": interval})


def _count_phrases(texts: "pd.Series[str]") -> PhraseMatrix:
    """Vectorise the texts, with more than enough phrases for any fold to choose its vocabulary."""
    sample = texts.sample(min(len(texts), _VOCABULARY_SAMPLE_SIZE), random_state=0)
    counts = Counter(phrase for text in sample for phrase in unigrams_and_bigrams(text))
    vocabulary = sorted(counts, key=lambda phrase: (-counts[phrase], phrase))[: 3 * _MAX_PHRASES]
    if not vocabulary:
        raise NotEnoughDataError("The training texts have no words.")
    matrix = CountVectorizer(analyzer=unigrams_and_bigrams, vocabulary=vocabulary).transform(texts)
    return PhraseMatrix(np.array(vocabulary), matrix)


def _fit_model(
    papers: pd.DataFrame, phrases: PhraseMatrix, names: list[str], info: dict[str, Any]
) -> DraftModel:
    """Regress the ratings on the features `names` and on the out-of-fold score of the wording."""
    target, labels, folds = rating_target(papers), papers["label"], folds_by_year(papers, 0)
    wording, wording_scores = _fit_wording(phrases, papers.index, target, folds)
    std, encoding = wording_scores.std() or 1.0, NumberEncoding(names)
    numbers = encoding.transform(papers, params := encoding.fit_params(papers))
    matrix = np.column_stack([numbers, (wording_scores - wording_scores.mean()) / std])
    ridge = Ridge(_TERM_PENALTY).fit(matrix, target)
    residuals = centre_by_venue(target - ridge.predict(matrix), papers)
    scores = _predict_out_of_fold(matrix, target, _TERM_PENALTY, folds) - ridge.intercept_
    intercept, steepness = fit_calibration(scores, papers)
    # Scores grow every year, so calibrate the last year's average paper to the base rate.
    years = papers["venue"].map(get_year).to_numpy()
    intercept -= steepness * (scores[years == years.max()].mean() - scores.mean())
    design = np.column_stack([np.ones(len(papers)), matrix])
    precision = design.T @ design + np.diag([0, *[_TERM_PENALTY] * matrix.shape[1]])
    slopes = (steepness * ridge.coef_).round(5)
    return DraftModel(
        **info,
        papers=len(papers),
        intercept=round(intercept + logit(info["acceptance_rate"]) - logit(labels.mean()), 5),
        terms={
            name: Term(
                centre=round(params["centres"][i], 5),
                scale=round(params["scales"][i], 5),
                slope=slopes[i],
                accepted=papers[name][labels == 1].quantile(_QUANTILES).round(3).tolist(),
                rejected=papers[name][labels == 0].quantile(_QUANTILES).round(3).tolist(),
            )
            for i, name in enumerate(names)
        },
        wording=Wording(scale=round(std, 5) or 1.0, slope=slopes[-1], **wording),
        covariance=(steepness**2 * residuals.var() * np.linalg.inv(precision)).round(7).tolist(),
    )


def _fit_wording(
    phrases: PhraseMatrix, rows: pd.Index, target: Floats, folds: Splits
) -> tuple[dict[str, Any], Floats]:
    """Return the commonest phrases' weights with their mean score, and out-of-fold scores."""
    matrix = phrases.matrix[rows.to_numpy()]
    frequency = matrix.getnnz(axis=0)
    kept = np.argsort(-frequency, kind="stable")[: min(_MAX_PHRASES, np.count_nonzero(frequency))]
    matrix, vocabulary = normalize(matrix[:, kept]), phrases.vocabulary[kept].tolist()
    weights = Ridge(_PHRASE_PENALTY).fit(matrix, target).coef_.round(3)
    params = {
        "centre": round(float((matrix @ weights).mean()), 5),
        "phrases": dict(sorted(zip(vocabulary, weights.tolist(), strict=True))),
    }
    return params, _predict_out_of_fold(matrix, target, _PHRASE_PENALTY, folds)


def _predict_out_of_fold(matrix: Any, target: Floats, penalty: float, folds: Splits) -> Floats:
    scores = np.zeros(len(target))
    for train, test in folds:
        scores[test] = Ridge(penalty).fit(matrix[train], target[train]).predict(matrix[test])
    return scores
