"""Two simulations of how many accepted papers a second panel of reviewers would accept too.

Each gives a paper a quality, and the probability p that a panel accepts a paper of that quality.
The answer is then E[p^2] / E[p]. Both sum over all outcomes instead of drawing some, so they have
no sampling error of their own.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from scipy import fft
from scipy.special import expit, ndtr, ndtri, softmax

from peerscope.evaluation.metrics import Floats
from peerscope.studies.reliability.agreement import icc
from peerscope.studies.reliability.decisions import DecidedPapers
from peerscope.studies.reliability.resampling import ratio

MAX_PANEL_SIZE = 6
_PUBLISHED_SIZE = 3
_QUALITIES = np.linspace(-4.5, 4.5, 31)
_QUALITY_SHARES = softmax(-(_QUALITIES**2) / 2)
"""Quality has a standard normal distribution, which this grid stands for."""
_BISECTIONS = 14
_CELLS_PER_POINT, _CELLS = 12, 512
"""Sums of residuals lie on this grid. Twelfths are exact for the means of two to four integers."""


class SecondPanel:
    """`SecondPanel` runs both simulations on one set of papers."""

    def __init__(self, papers: DecidedPapers) -> None:
        self._papers, self._latent = papers, LatentQuality(papers)

    @cached_property
    def _published(self) -> "ObservedQuality":
        return ObservedQuality(self._papers)

    def summary(self, *, published: bool = True) -> dict[str, Floats]:
        """Return the samples of `accepted_again`, and of how often two panels decide unalike."""
        again = self._latent.accepted_again()
        disagreement = 2 * self._papers.acceptance_rate * (1 - again)
        samples = {"accepted_again": again, "panels_disagree": disagreement}
        if published:
            samples["accepted_again_published"] = self._published.accepted_again(_PUBLISHED_SIZE)
            samples["published_limit"] = self._published.accepted_again(None)
        return samples

    def by_size(self) -> dict[int, dict[str, Floats]]:
        """Return the samples for each size of panel, and of the gain from its last reviewer."""
        ours = {n: self._latent.accepted_again(n) for n in range(1, MAX_PANEL_SIZE + 1)}
        sizes = range(2, MAX_PANEL_SIZE + 1)
        published = {n: self._published.accepted_again(n) for n in sizes}
        return {
            n: {"accepted_again": ours[n], "gain": ours[n] - ours[n - 1]}
            | {"accepted_again_published": published[n]}
            | {"published_gain_over_two": published[n] - published[2]}
            for n in sizes
        }


class ObservedQuality:
    """The simulation of Tran et al. (2020), section 3.1.

    A paper's quality is its observed mean rating. A panel adds the mean of residuals from papers
    within one point of it. Observed means vary more than qualities do, since they hold the first
    panel's noise, so this overstates the agreement.
    """

    def __init__(self, papers: DecidedPapers) -> None:
        qualities, group = np.unique(papers.means.round(9), return_inverse=True)
        in_group = group[:, None] == np.arange(len(qualities))
        self._qualities, self._shares = qualities, papers.weights @ in_group
        self._curve, point, values = papers.curve, papers.panels.point, papers.panels.values
        self._cell = point / _CELLS_PER_POINT
        cells = np.rint((values - qualities[:, None]) / self._cell).astype(int)
        ratings = np.tensordot(papers.weights, in_group[:, :, None] * papers.counts[:, None], 1)
        residuals = np.zeros((len(ratings), len(qualities), _CELLS), np.float32)
        for value in range(len(values)):
            residuals[:, np.arange(len(qualities)), cells[:, value]] += ratings[:, :, value]
        is_near = np.abs(np.subtract.outer(qualities, qualities)) <= point + 1e-9
        pools = is_near.astype(np.float32) @ residuals
        self._spectra = fft.rfft(pools / pools.sum(axis=2, keepdims=True).clip(min=1))

    def accepted_again(self, panel_size: int | None) -> Floats:
        """Return the samples for panels of this size, or with None for panels without noise."""
        if panel_size is None:
            return _accepted_again(expit(self._curve.log_odds(self._qualities)), self._shares)
        sums = fft.irfft(math.prod([self._spectra] * panel_size))
        noise = fft.fftfreq(_CELLS, 1 / _CELLS) * self._cell / panel_size
        means = (self._qualities[:, None] + noise).astype(np.float32)
        decisions = 0.5 + 0.5 * np.tanh(self._curve.log_odds(means) / 2)  # A faster `expit`
        return _accepted_again(np.einsum("sqc,sqc->sq", sums, decisions), self._shares)


class LatentQuality:
    """An ordered probit model of ratings, in which a paper's quality is never observed.

    A reviewer sees the quality plus independent normal noise, and thresholds turn that into a
    rating. They are set to give the observed share of each rating, and the noise to give the
    observed ICC. The decision follows the venue's curve, and depends on the mean rating alone.
    """

    def __init__(self, papers: DecidedPapers) -> None:
        self._papers, values = papers, papers.panels.values
        totals = papers.weights @ papers.counts
        shares = totals / totals.sum(axis=1, keepdims=True)
        self._thresholds = ndtri(shares.cumsum(axis=1)[:, :-1].clip(0, 1))
        variance = shares @ values**2 - (shares @ values) ** 2
        between_papers = variance * icc(papers.counts, papers.weights, values)
        low, high = np.zeros(len(shares)), np.ones(len(shares))
        for _ in range(_BISECTIONS):
            signal = (low + high) / 2
            expected = self._rating_probabilities(signal) @ values
            spread = expected**2 @ _QUALITY_SHARES - (expected @ _QUALITY_SHARES) ** 2
            is_too_low = spread < between_papers
            low, high = np.where(is_too_low, signal, low), np.where(is_too_low, high, signal)
        self._sums = _sum_distributions(self._rating_probabilities(signal), values)

    def accepted_again(self, panel_size: int | None = None) -> Floats:
        """Return the samples for panels of one size, or by default of the venue's sizes.

        The curve is shifted so that the acceptance rate stays the venue's, whatever the size.
        """
        papers = self._papers
        sizes = papers.counts.sum(axis=1).clip(max=MAX_PANEL_SIZE).astype(int)
        if panel_size:
            sizes = np.full(len(sizes), panel_size)
        means, probabilities = [], []
        for size in np.unique(sizes):
            share = papers.weights @ (sizes == size) / len(papers.panels)
            for total, probability in self._sums[size].items():
                means.append(total / size)
                probabilities.append(share[:, None] * probability)
        by_quality, log_odds = np.stack(probabilities, 2), papers.curve.log_odds(np.array(means))
        decisions = _shift_to_rate(log_odds, _QUALITY_SHARES @ by_quality, papers.acceptance_rate)
        acceptance = np.einsum("sqm,sm->sq", by_quality, decisions)
        return _accepted_again(acceptance, _QUALITY_SHARES)

    def _rating_probabilities(self, signal: Floats) -> Floats:
        """Return probabilities by sample, quality and rating. `signal` is 1 minus the noise."""
        seen = np.sqrt(signal)[:, None, None] * _QUALITIES[:, None]
        below = ndtr((self._thresholds[:, None] - seen) / np.sqrt(1 - signal)[:, None, None])
        return np.asarray(np.diff(below, axis=2, prepend=0, append=1))


def _sum_distributions(ratings: Floats, values: Floats) -> list[Mapping[float, Floats]]:
    """Return, for each panel size from 0, the probability of each sum of its ratings."""
    sums: list[Mapping[float, Floats]] = [{0.0: np.ones(ratings.shape[:2])}]
    by_value = list(zip(values, np.moveaxis(ratings, 2, 0).copy(), strict=True))
    for _ in range(MAX_PANEL_SIZE):
        larger: dict[float, Floats] = defaultdict(lambda: np.zeros(ratings.shape[:2]))
        for total, probability in sums[-1].items():
            for value, value_probability in by_value:
                larger[round(total + value, 1)] += probability * value_probability
        sums.append(larger)
    return sums


def _shift_to_rate(log_odds: Floats, shares: Floats, rate: Floats) -> Floats:
    """Return the probabilities of acceptance, shifted to average `rate` over these `shares`."""
    high = np.abs(log_odds).max(axis=1) + 10
    low = -high
    for _ in range(2 * _BISECTIONS):
        shift = (low + high) / 2
        probabilities = expit(log_odds + shift[:, None])
        is_too_low = (shares * probabilities).sum(axis=1) < rate
        low, high = np.where(is_too_low, shift, low), np.where(is_too_low, high, shift)
    return np.asarray(probabilities)


def _accepted_again(acceptance: Floats, shares: Floats) -> Floats:
    return ratio((shares * acceptance**2).sum(axis=1), (shares * acceptance).sum(axis=1))
