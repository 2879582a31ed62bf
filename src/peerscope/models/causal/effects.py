"""Two estimators give the effect of a binary treatment on a binary outcome."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from peerscope.core.errors import NotEnoughDataError
from peerscope.evaluation.cross_validation import fold_indices
from peerscope.evaluation.intervals import Z_95, Estimate
from peerscope.evaluation.metrics import Floats
from peerscope.models.causal.independence import cluster_sum_matrix

MIN_PER_ARM = 30
OVERLAP, MAX_OUTSIDE = 0.05, 0.2
"""There is no estimate if over a fifth of the rows have a propensity outside 5% to 95%."""
CONFOUNDING = 0.03
"""`bound` assumes a confounder that explains this much of both treatment and outcome residuals."""
_FOLDS, _MIN_EVENTS = 5, 10


@dataclass(frozen=True)
class AdjustedEffect:
    """It holds an effect, and its `bound` under hidden confounding of strength `CONFOUNDING`."""

    effect: Estimate
    bound: tuple[float, float]
    robustness: float
    """At this strength, hidden confounding could explain the whole effect."""


def doubly_robust_effect(
    outcome: Floats, treated: Floats, covariates: Floats, clusters: ArrayLike, seed: int
) -> AdjustedEffect:
    """Return the average effect by cross-fitted AIPW, with folds and errors by cluster."""
    with warnings.catch_warnings(action="ignore"):  # In Jupyter, its tqdm asks for ipywidgets.
        from doubleml import DoubleMLData, DoubleMLIRM
        from doubleml.utils import PSProcessorConfig
    from sklearn.linear_model import LogisticRegression

    _require_both_arms(treated)
    if min(outcome.sum(), (1 - outcome).sum()) < _MIN_EVENTS:
        raise NotEnoughDataError(f"fewer than {_MIN_EVENTS} ratings rose, or stayed")
    scaled = (covariates - covariates.mean(axis=0)) / (covariates.std(axis=0) + 1e-9)
    groups = np.asarray(clusters).tolist()
    splits = list(fold_indices(treated.astype(int).tolist(), groups, _FOLDS, seed))
    nuisance = {name: np.zeros(len(outcome)) for name in ("ml_m", "ml_g0", "ml_g1")}
    for train_idx, test_idx in splits:
        arms = {f"ml_g{arm}": (train_idx[treated[train_idx] == arm], outcome) for arm in (0, 1)}
        for name, (rows, target) in ({"ml_m": (train_idx, treated)} | arms).items():
            if len(set(target[rows])) < 2:
                nuisance[name][test_idx] = target[rows].mean() if len(rows) else 0
                continue
            learner = LogisticRegression(C=0.05, max_iter=500).fit(scaled[rows], target[rows])
            nuisance[name][test_idx] = learner.predict_proba(scaled[test_idx])[:, 1]
    if (outside := (abs(nuisance["ml_m"] - 0.5) > 0.5 - OVERLAP).mean()) > MAX_OUTSIDE:
        raise NotEnoughDataError(
            f"no overlap: in {outside:.0%} of the threads, one choice is all but certain"
        )
    with warnings.catch_warnings(action="ignore"):
        model = DoubleMLIRM(
            DoubleMLData.from_arrays(scaled[:, :1], outcome, treated),
            LogisticRegression(),
            LogisticRegression(),
            ps_processor_config=PSProcessorConfig(clipping_threshold=OVERLAP / 2),
            draw_sample_splitting=False,
        ).set_sample_splitting(splits)
        model.fit(external_predictions={"d": {k: v[:, None] for k, v in nuisance.items()}})
        model.sensitivity_analysis(cf_y=CONFOUNDING, cf_d=CONFOUNDING)
    totals = cluster_sum_matrix(clusters) @ model.psi.ravel()
    error, sensitivity = float(np.linalg.norm(totals)) / len(outcome), model.sensitivity_params
    return AdjustedEffect(
        _normal_estimate(float(model.coef[0]), error, len(outcome)),
        (float(sensitivity["theta"]["lower"][0]), float(sensitivity["theta"]["upper"][0])),
        float(sensitivity["rv"][0]),
    )


def ols_effect(
    outcome: Floats, treated: Floats, covariates: Floats, clusters: ArrayLike, *, within: bool
) -> Estimate:
    """Return the OLS effect with clustered errors. `within` adds a fixed effect per cluster."""
    from statsmodels.regression.linear_model import OLS

    table = pd.DataFrame(np.column_stack([outcome, treated, covariates]))
    table = table.set_axis(pd.factorize(np.asarray(clusters))[0])
    if within:
        table = table[table.index.duplicated(keep=False)]
        mixed = int((table[1].groupby(level=0).nunique() > 1).sum())
        if mixed < MIN_PER_ARM:
            raise NotEnoughDataError(f"only {mixed} papers treated their reviewers differently")
    _require_both_arms(table[1].to_numpy())
    values = (table - (table.groupby(level=0).transform("mean") if within else table.mean())).values
    # Collinear columns would disturb the errors, so the covariates are partialled out first.
    targets, controls = values[:, :2], values[:, 2:]
    residuals = targets - controls @ np.linalg.lstsq(controls, targets, 1e-8)[0]
    fit = OLS(*residuals.T).fit(cov_type="cluster", cov_kwds={"groups": table.index})
    return _normal_estimate(float(fit.params[0]), float(fit.bse[0]), len(table))


def _require_both_arms(treated: Floats) -> None:
    n_with, n_without = int(treated.sum()), int((1 - treated).sum())
    if min(n_with, n_without) < MIN_PER_ARM:
        raise NotEnoughDataError(f"no overlap: {n_with:,} threads with it, {n_without:,} without")


def _normal_estimate(value: float, error: float, n: int) -> Estimate:
    return Estimate(value, value - Z_95 * error, value + Z_95 * error, n, 0.0)
