"""Made-up threads that meet the theorem's conditions, to see what the method recovers."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from peerscope.evaluation.metrics import Floats
from peerscope.models.causal.discovery import discover
from peerscope.models.causal.kernels import standardised
from peerscope.models.causal.vae import CausalVae, Sample, Settings

OF_REVIEWER, OF_AUTHORS, AREAS = 3, 7, 20
_EDGES, _TOPICS, _TEXT_SIZE = 12, 2, 32


@dataclass(frozen=True)
class Recovery:
    correlation: float
    """The mean, on held-out rows, between each true concept and its latent."""
    f1: float
    """Of directed edges."""


def simulate(rows: int, seed: int) -> tuple[Sample, Floats, Floats]:
    """The sample, the true concepts and their graph.

    Areas shift and scale the noise. Texts mix their side's concepts with two topics, invertibly but
    not linearly. A weak label is the concept with noise of 0.7 deviations, rounded to five levels.
    """
    rng, size = np.random.default_rng(seed), OF_REVIEWER + OF_AUTHORS
    order = np.r_[rng.permutation(OF_REVIEWER), OF_REVIEWER + rng.permutation(OF_AUTHORS)]
    causes, effects = (order[own] for own in np.triu_indices(size, 1))
    chosen, graph = rng.choice(len(causes), _EDGES, replace=False), np.zeros((size, size))
    graph[causes[chosen], effects[chosen]] = rng.uniform(0.4, 0.8, _EDGES)
    graph *= rng.choice((-1, 1), graph.shape)
    areas = rng.integers(AREAS, size=rows)
    shifts, scales = rng.normal(0, 0.6, (AREAS, size)), rng.uniform(0.5, 1.5, (AREAS, size))
    noise = shifts[areas] + scales[areas] * rng.normal(size=(rows, size))
    concepts = standardised(noise @ np.linalg.inv(np.eye(size) - graph))
    labels = standardised(np.round(concepts + rng.normal(0, 0.7, concepts.shape)).clip(-2, 2))
    reviewer, authors = (_mixed(own, rng) for own in np.hsplit(concepts, [OF_REVIEWER]))
    weak = labels[:, :OF_REVIEWER], labels[:, OF_REVIEWER:]
    return Sample((reviewer, authors), areas, weak), concepts, graph


def recovery(seed: int, *, supervised: bool, rows: int = 3000) -> Recovery:
    """Without supervision, each concept gets whichever latent of its side suits it best."""
    sample, concepts, graph = simulate(rows, seed)
    settings = replace(Settings(), steps=1200, supervision=Settings.supervision * supervised)
    held = rows // 5
    model = CausalVae.fit(sample.rows(np.arange(held, rows)), AREAS, settings, seed)
    latents = model.latents(sample)
    sizes = abs(np.corrcoef(concepts[:held].T, latents[:held].T)[: len(graph), len(graph) :])
    if not supervised:
        is_reviewers = np.arange(latents.shape[1]) < model.sizes[0]
        same_side = (np.arange(len(graph)) < OF_REVIEWER)[:, None] == is_reviewers
        model.named = linear_sum_assignment(-sizes * same_side)[1].tolist()
    found = discover(latents[:, model.named], sample.areas, OF_REVIEWER, model.edges()) != 0
    f1 = 2 * (found & (graph != 0)).sum() / (found.sum() + _EDGES)
    return Recovery(float(np.diag(sizes[:, model.named]).mean()), float(f1))


def _mixed(concepts: Floats, rng: np.random.Generator) -> Floats:
    values = np.hstack([concepts, rng.normal(size=(len(concepts), _TOPICS))])
    for _ in range(2):
        values = values @ np.linalg.qr(rng.normal(size=(_TEXT_SIZE, values.shape[1])))[0].T
        values = standardised(np.where(values > 0, values, 0.2 * values))
    return standardised(values + rng.normal(0, 0.1, values.shape))
