"""This module simulates threads with identifiable concepts, to see what the VAE recovers."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from peerscope.evaluation.metrics import Floats
from peerscope.models.causal.discovery import discover_graph
from peerscope.models.causal.kernels import standardise
from peerscope.models.causal.vae import CausalVae, VaeData, VaeSettings

N_REVIEWER, N_AUTHORS, AREAS = 3, 7, 20
_EDGES, _TOPICS, _TEXT_SIZE = 12, 2, 32


@dataclass(frozen=True)
class Recovery:
    correlation: float
    """It is the mean correlation, on held-out rows, between each true concept and its latent."""
    f1: float
    """It is the F1 score of the directed edges."""


def simulate(rows: int, seed: int) -> tuple[VaeData, Floats, Floats]:
    """Return the data, the true concepts and their graph.

    Areas shift and scale the noise. Texts mix their writer's concepts with two topics, invertibly
    but not linearly. A weak label is the concept plus noise of 0.7 SD, rounded to five levels.
    """
    rng, size = np.random.default_rng(seed), N_REVIEWER + N_AUTHORS
    order = np.r_[rng.permutation(N_REVIEWER), N_REVIEWER + rng.permutation(N_AUTHORS)]
    causes, effects = (order[idx] for idx in np.triu_indices(size, 1))
    chosen, graph = rng.choice(len(causes), _EDGES, replace=False), np.zeros((size, size))
    graph[causes[chosen], effects[chosen]] = rng.uniform(0.4, 0.8, _EDGES)
    graph *= rng.choice((-1, 1), graph.shape)
    areas = rng.integers(AREAS, size=rows)
    shifts, scales = rng.normal(0, 0.6, (AREAS, size)), rng.uniform(0.5, 1.5, (AREAS, size))
    noise = shifts[areas] + scales[areas] * rng.normal(size=(rows, size))
    concepts = standardise(noise @ np.linalg.inv(np.eye(size) - graph))
    labels = standardise(np.round(concepts + rng.normal(0, 0.7, concepts.shape)).clip(-2, 2))
    reviewer, authors = (_mix(part, rng) for part in np.hsplit(concepts, [N_REVIEWER]))
    weak = labels[:, :N_REVIEWER], labels[:, N_REVIEWER:]
    return VaeData((reviewer, authors), areas, weak), concepts, graph


def recovery(seed: int, *, supervised: bool, rows: int = 3000) -> Recovery:
    """Without supervision, each concept gets whichever latent of its text suits it best."""
    sample, concepts, graph = simulate(rows, seed)
    settings = replace(VaeSettings(), steps=1200, supervision=VaeSettings.supervision * supervised)
    n_test = rows // 5
    model = CausalVae.fit(sample.take(np.arange(n_test, rows)), AREAS, settings, seed)
    latents = model.latents(sample)
    correlations = abs(
        np.corrcoef(concepts[:n_test].T, latents[:n_test].T)[: len(graph), len(graph) :]
    )
    if not supervised:
        is_reviewers = np.arange(latents.shape[1]) < model.latent_sizes[0]
        same_text = (np.arange(len(graph)) < N_REVIEWER)[:, None] == is_reviewers
        model.concept_idx = linear_sum_assignment(-correlations * same_text)[1].tolist()
    edges = (
        discover_graph(latents[:, model.concept_idx], sample.areas, N_REVIEWER, model.edges()) != 0
    )
    f1 = 2 * (edges & (graph != 0)).sum() / (edges.sum() + _EDGES)
    return Recovery(float(np.diag(correlations[:, model.concept_idx]).mean()), float(f1))


def _mix(concepts: Floats, rng: np.random.Generator) -> Floats:
    values = np.hstack([concepts, rng.normal(size=(len(concepts), _TOPICS))])
    for _ in range(2):
        values = values @ np.linalg.qr(rng.normal(size=(_TEXT_SIZE, values.shape[1])))[0].T
        values = standardise(np.where(values > 0, values, 0.2 * values))
    return standardise(values + rng.normal(0, 0.1, values.shape))
