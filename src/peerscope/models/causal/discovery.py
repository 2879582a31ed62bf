"""The graph among learnt concepts, and whether the areas differ enough to identify them."""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from peerscope.evaluation.metrics import Floats
from peerscope.models.causal.kernels import standardised

LEAST_WEIGHT = 0.15
"""Learnt latents are inexact, so with many rows a test alone would keep every faint edge."""
_ALPHA = 0.01


def discover(latents: Floats, areas: ArrayLike, of_reviewer: int, prior: Floats) -> Floats:
    """Standardised weights, from the row's latent to the column's, by causal-learn's PC.

    The first `of_reviewer` latents come before the rest. Within a side, the heavier direction in
    `prior` orients an edge: unlike PC, it can use the areas' different noise to tell.
    """
    from causallearn.search.ConstraintBased.PC import pc

    table = pd.DataFrame(latents)
    values = standardised((table - table.groupby(np.asarray(areas)).transform("mean")).to_numpy())
    marks = pc(values, _ALPHA, "fisherz", show_progress=False).G.graph
    parents = np.zeros(marks.shape, bool)
    for one, two in combinations(range(len(marks)), 2):
        if marks[one, two]:
            forward = one < of_reviewer <= two or abs(prior[one, two]) >= abs(prior[two, one])
            parents[(one, two) if forward else (two, one)] = True
    weights = np.zeros(marks.shape)
    for child, own in enumerate(parents.T):
        weights[own, child] = np.linalg.lstsq(values[:, own], values[:, child])[0]
    return weights * (abs(weights) >= LEAST_WEIGHT)


def area_diversity(concepts: pd.DataFrame, areas: "pd.Series[str]") -> tuple[pd.DataFrame, int]:
    """How far each concept shifts between areas, and in how many independent directions all do.

    The theorem needs each to shift, in as many directions as there are concepts. Rows must be
    independent. The rank is by Bartlett's test of the canonical correlations.
    """
    centred = concepts - concepts.mean()
    means, n, k = centred.groupby(areas).transform("mean"), len(concepts), areas.nunique()
    shares = ((means**2).sum() / (centred**2).sum()).fillna(0).to_numpy()
    if not 1 < k < n - len(shares):
        return pd.DataFrame({"concept": concepts.columns, "share": 0.0, "p": 1.0}), 0
    ratios = shares / (k - 1) / (np.maximum(1 - shares, 1e-12) / (n - k))
    table = {"concept": concepts.columns, "share": shares, "p": stats.f.sf(ratios, k - 1, n - k)}
    explained = np.linalg.pinv(centred.T @ centred) @ (means.T @ means).to_numpy()
    squares = np.sort(np.linalg.eigvals(explained).real)[::-1].clip(0, 1 - 1e-12)
    rank, most = 0, min(len(shares), k - 1)
    while rank < most:
        statistic = -(n - 1 - (len(shares) + k) / 2) * np.log1p(-squares[rank:most]).sum()
        if stats.chi2.sf(statistic, (len(shares) - rank) * (k - 1 - rank)) >= 0.05:
            break
        rank += 1
    return pd.DataFrame(table), rank
