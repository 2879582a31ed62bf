"""The effect of a yes-or-no choice on a yes-or-no outcome, by two designs."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from peerscope.core.errors import NotEnoughDataError
from peerscope.evaluation.cross_validation import fold_indices
from peerscope.evaluation.intervals import Z_95, Estimate
from peerscope.evaluation.metrics import Floats
from peerscope.models.causal.null import cluster_adder

LEAST_IN_AN_ARM = 30
OVERLAP, MOST_OUTSIDE = 0.05, 0.2
"""It refuses if more than a fifth of the rows have under a 5% chance of one of the two choices."""
CONFOUNDING = 0.03
"""The bound allows for a hidden cause that explains this much of what is left, on both sides."""
_FOLDS, _LEAST_EVENTS = 5, 10


@dataclass(frozen=True)
class Adjusted:
    effect: Estimate
    bound: tuple[float, float]
    robustness: float
    """The strength, as for `CONFOUNDING`, at which a hidden cause could explain it all."""


def doubly_robust(
    outcome: Floats, treated: Floats, known: Floats, clusters: ArrayLike, seed: int
) -> Adjusted:
    """The average effect by DoubleML's cross-fitted AIPW, with folds and errors by cluster."""
    from doubleml import DoubleMLData, DoubleMLIRM
    from doubleml.utils import PSProcessorConfig
    from sklearn.linear_model import LogisticRegression

    _require_both_arms(treated)
    if min(outcome.sum(), (1 - outcome).sum()) < _LEAST_EVENTS:
        raise NotEnoughDataError(f"fewer than {_LEAST_EVENTS} ratings rose, or stayed")
    known = (known - known.mean(axis=0)) / (known.std(axis=0) + 1e-9)
    groups = np.asarray(clusters).tolist()
    folds = list(fold_indices(treated.astype(int).tolist(), groups, _FOLDS, seed))
    fitted = {name: np.zeros(len(outcome)) for name in ("ml_m", "ml_g0", "ml_g1")}
    for fit, held in folds:
        arms = {f"ml_g{arm}": (fit[treated[fit] == arm], outcome) for arm in (0, 1)}
        for name, (rows, target) in ({"ml_m": (fit, treated)} | arms).items():
            if len(set(target[rows])) < 2:
                fitted[name][held] = target[rows].mean() if len(rows) else 0
                continue
            learner = LogisticRegression(C=0.05, max_iter=500).fit(known[rows], target[rows])
            fitted[name][held] = learner.predict_proba(known[held])[:, 1]
    if (outside := (abs(fitted["ml_m"] - 0.5) > 0.5 - OVERLAP).mean()) > MOST_OUTSIDE:
        raise NotEnoughDataError(
            f"no overlap: in {outside:.0%} of the threads, one choice is all but certain"
        )
    with warnings.catch_warnings(action="ignore"):
        model = DoubleMLIRM(
            DoubleMLData.from_arrays(known[:, :1], outcome, treated),
            LogisticRegression(),
            LogisticRegression(),
            ps_processor_config=PSProcessorConfig(clipping_threshold=OVERLAP / 2),
            draw_sample_splitting=False,
        ).set_sample_splitting(folds)
        model.fit(external_predictions={"d": {k: own[:, None] for k, own in fitted.items()}})
        model.sensitivity_analysis(cf_y=CONFOUNDING, cf_d=CONFOUNDING)
    totals = cluster_adder(clusters) @ model.psi.ravel()
    error, found = float(np.linalg.norm(totals)) / len(outcome), model.sensitivity_params
    return Adjusted(
        _estimate(float(model.coef[0]), error, len(outcome)),
        (float(found["theta"]["lower"][0]), float(found["theta"]["upper"][0])),
        float(found["rv"][0]),
    )


def regressed(
    outcome: Floats, treated: Floats, known: Floats, clusters: ArrayLike, *, within: bool
) -> Estimate:
    """By least squares. `within` compares only rows of one cluster with each other."""
    from statsmodels.regression.linear_model import OLS

    table = pd.DataFrame(np.column_stack([outcome, treated, known]))
    table = table.set_axis(pd.factorize(np.asarray(clusters))[0])
    if within:
        table = table[table.index.duplicated(keep=False)]
        mixed = int((table[1].groupby(level=0).nunique() > 1).sum())
        if mixed < LEAST_IN_AN_ARM:
            raise NotEnoughDataError(f"only {mixed} papers treated their reviewers differently")
    _require_both_arms(table[1].to_numpy())
    values = (table - (table.groupby(level=0).transform("mean") if within else table.mean())).values
    # Collinear columns would disturb the errors, so what is known is taken out first.
    left = values[:, :2] - values[:, 2:] @ np.linalg.lstsq(values[:, 2:], values[:, :2], 1e-8)[0]
    fit = OLS(left[:, 0], left[:, 1]).fit(cov_type="cluster", cov_kwds={"groups": table.index})
    return _estimate(float(fit.params[0]), float(fit.bse[0]), len(table))


def _require_both_arms(treated: Floats) -> None:
    if min(did := int(treated.sum()), len(treated) - did) < LEAST_IN_AN_ARM:
        raise NotEnoughDataError(
            f"no overlap: {did:,} threads with it, {len(treated) - did:,} without"
        )


def _estimate(value: float, error: float, n: int) -> Estimate:
    return Estimate(value, value - Z_95 * error, value + Z_95 * error, n, 0.0)
