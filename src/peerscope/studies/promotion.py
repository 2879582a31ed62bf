"""Configure candidate models, and test on the hold-out whether one replaces the champion model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import NormalDist
from typing import Any

import pandas as pd

from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST, PHASE_ORDER
from peerscope.evaluation.audit.findings import Verdict
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.drift import ITEM_COLUMNS, calibration_drift, feature_drift
from peerscope.evaluation.intervals import Z_95, Estimate
from peerscope.evaluation.metrics import auc
from peerscope.models.predictor import Card
from peerscope.models.specs import load_predictor
from peerscope.studies.acceptance.recipes.recipe import Recipe, load_recipe, parse_overrides
from peerscope.studies.config import PredictionConfig
from peerscope.studies.study import PredictionStudy, get_study

ERROR_RATE = 0.05
"""This bounds the probability that any candidate of a cycle is promoted by chance."""


@dataclass(frozen=True)
class Candidate:
    """A `Candidate` is a registered model version in a local folder, and what it was trained on."""

    version: int
    folder: Path
    audit: str
    venues: tuple[str, ...]
    phase: str
    synthetic: bool


@dataclass(frozen=True, eq=False)
class PromotionDecision:
    """A `PromotionDecision` says whether a candidate won, why, and how the data have drifted."""

    promoted: bool
    reason: str
    metrics: dict[str, Estimate] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    papers: tuple[str, ...] = ()
    """The metrics were measured on these held-out papers."""


def candidate_config(
    study_name: str, model: str, inputs: str | None, phase: str | None, venues: str
) -> PredictionConfig:
    """Return the config that trains a candidate on everything but the hold-out."""
    study = _prediction_study(study_name)
    options = {**study.candidate_options, "model": model, "train": venues, "holdout": True}
    options |= {name: value for name, value in (("input", inputs), ("phase", phase)) if value}
    config: PredictionConfig = study.config.parse(options, "The candidate")
    if not config.trains:
        raise InputError("A candidate is trained anew, so name a method and not a trained model.")
    return config


def candidate_recipe(
    workspace: Workspace, recipe: str, overrides: Sequence[str], venues: str
) -> Recipe:
    """Return the recipe that trains a neural candidate on everything but the hold-out."""
    changes = parse_overrides(overrides) | {"data.holdout": True, "data.test": []}
    if venues:
        changes["data.train"] = venues
    file = workspace.root / recipe  # A worker knows no folder but the workspace.
    return load_recipe(file if file.is_file() else recipe, changes)


def judge(
    corpus: Corpus,
    study: str,
    candidate: Candidate,
    champion: Candidate | None,
    try_number: int = 1,
) -> PromotionDecision:
    """Compare the candidate's AUC on the hold-out with the champion's, or with chance.

    Both score the same papers, in the earlier of their phases. `try_number` counts the candidates
    tested on this review cycle's hold-out, and each later one needs a larger gain. Whatever its
    gain, a candidate that loses to a trivial baseline is refused.
    """
    if candidate.audit == Verdict.LEAKS:
        return PromotionDecision(False, "Its audit says `leaks`.")
    if champion and candidate.synthetic != champion.synthetic:
        if candidate.synthetic:
            reason = "It was trained on synthetic data, and the champion on real data."
            return PromotionDecision(False, reason)
        champion = None
    rival = champion or candidate
    venues = sorted({*candidate.venues, *rival.venues} & {*corpus.venues()})
    phase = min(candidate.phase, rival.phase, key=[*PHASE_ORDER, LATEST].index)
    paired = score_holdout(corpus, study, candidate.folder, venues, phase)
    predictions = {"candidate": paired}
    if champion:
        predictions["champion"] = score_holdout(corpus, study, champion.folder, venues, phase)
        rival_scores = predictions["champion"][[*ITEM_COLUMNS, "score"]]
        paired = paired.merge(rival_scores.rename(columns={"score": "rival"}))
    if paired["label"].nunique() < 2:
        raise NotEnoughDataError("The papers of the hold-out that both can read lack a class.")
    bootstrap = Bootstrap(Predictions(paired.assign(fold=0, rival=paired.get("rival", 0.0))), 0)
    gain = bootstrap.difference(auc, "score", "rival")
    metrics = {"holdout_auc": bootstrap.estimate(auc), "holdout_gain": gain}
    metrics["holdout_rival_auc"] = bootstrap.estimate(auc, "rival")
    needed = needed_gain(gain, try_number)
    reason = (
        f"On the hold-out (n = {gain.n:,}), its AUC is {metrics['holdout_auc'].value:.3f}, "
        f"a gain of {gain} over {f'version {champion.version}' if champion else 'chance'}. "
        f"As try {try_number} on this hold-out, it needs over {needed:.3f}."
    )
    tables = {
        "drift_features": feature_drift(predictions["candidate"]),
        "drift_calibration": calibration_drift(predictions),
    }
    defeat = _find_trivial_defeat(study, paired, bootstrap, Card.read(candidate.folder).base_rate)
    promoted, papers = gain.value > needed and not defeat, tuple(paired["paper_id"].unique())
    return PromotionDecision(promoted, f"{reason} {defeat}".strip(), metrics, tables, papers)


def _find_trivial_defeat(
    study: str, holdout: pd.DataFrame, bootstrap: Bootstrap, base_rate: float
) -> str:
    """Return a sentence on the trivial baseline that the candidate loses to, or an empty string."""
    if bootstrap.estimate(auc).value <= 0.5:
        return "It loses to the trivial baseline, since it ranks no better than chance."
    ours, trivial = (((p - holdout["label"]) ** 2).mean() for p in (holdout["score"], base_rate))
    if ours > trivial:
        return (
            f"It loses to the trivial baseline: its Brier score is {ours:.3f}, and giving every "
            f"item the train set's base rate has {trivial:.3f}, which is lower."
        )
    column = _prediction_study(study).baseline_column
    if column and (gain := bootstrap.difference(auc, "score", column)).high < 0:
        name = column.replace("_", " ")
        return f"It loses to the trivial baseline: its gain in AUC over the {name} is {gain}."
    return ""


def needed_gain(gain: Estimate, try_number: int) -> float:
    """Return the AUC gain that a review cycle's candidate number `try_number` (from 1) must exceed.

    Try k has a significance level of `ERROR_RATE / (k * (k + 1))`, and those sum to `ERROR_RATE`.
    """
    standard_error = (gain.high - gain.low) / (2 * Z_95)
    return -NormalDist().inv_cdf(ERROR_RATE / (try_number * (try_number + 1))) * standard_error


def score_holdout(
    corpus: Corpus, study_name: str, folder: Path, venues: Sequence[str], phase: str
) -> pd.DataFrame:
    """Return a saved model's scores on the hold-out, without the papers that it was trained on."""
    options = {"model": str(folder), "test": tuple(venues), "phase": phase, "holdout": True}
    study, model = _prediction_study(study_name), load_predictor(folder)
    dataset = study.prepare(corpus, study.config.parse(options, study_name), None)
    return study.score_holdout(dataset, model).astype({"label": int})


def _prediction_study(name: str) -> PredictionStudy[Any, Any]:
    if not isinstance(study := get_study(name), PredictionStudy):
        raise InputError(f"The study {name} trains no model, so it has no champion.")
    return study
