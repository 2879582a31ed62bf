"""This module finds the causal graph of latent concepts, and tests that they are identifiable."""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from peerscope.evaluation.metrics import Floats
from peerscope.models.causal.kernels import standardise

MIN_WEIGHT = 0.15
"""Weaker edges are dropped. Latents are inexact, so with many rows a test would keep them all."""
_ALPHA = 0.01


def discover_graph(latents: Floats, areas: ArrayLike, n_reviewer: int, prior: Floats) -> Floats:
    """Return standardised edge weights, from the row's latent to the column's, by the PC algorithm.

    The first `n_reviewer` latents precede the authors'. Within either set, the heavier direction in
    `prior` orients an edge, since unlike PC it can use the research areas' different noise.
    """
    from causallearn.search.ConstraintBased.PC import pc

    table = pd.DataFrame(latents)
    values = standardise((table - table.groupby(np.asarray(areas)).transform("mean")).to_numpy())
    adjacency = pc(values, _ALPHA, "fisherz", show_progress=False).G.graph
    parents = np.zeros(adjacency.shape, bool)
    for i, j in combinations(range(len(adjacency)), 2):
        if adjacency[i, j]:
            forward = i < n_reviewer <= j or abs(prior[i, j]) >= abs(prior[j, i])
            parents[(i, j) if forward else (j, i)] = True
    weights = np.zeros(adjacency.shape)
    for child, is_parent in enumerate(parents.T):
        weights[is_parent, child] = np.linalg.lstsq(values[:, is_parent], values[:, child])[0]
    return weights * (abs(weights) >= MIN_WEIGHT)


def area_diversity(concepts: pd.DataFrame, areas: "pd.Series[str]") -> tuple[pd.DataFrame, int]:
    """Return how far each concept shifts between research areas, and the rank of the shifts.

    The concepts are identifiable if each shifts, and the rank equals their number. Rows must be
    independent. The rank comes from Bartlett's test of the canonical correlations.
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
    rank, max_rank = 0, min(len(shares), k - 1)
    while rank < max_rank:
        statistic = -(n - 1 - (len(shares) + k) / 2) * np.log1p(-squares[rank:max_rank]).sum()
        if stats.chi2.sf(statistic, (len(shares) - rank) * (k - 1 - rank)) >= 0.05:
            break
        rank += 1
    return pd.DataFrame(table), rank
