"""Sharing one error rate over all the candidates that are tested on the same papers."""

from statistics import NormalDist

from peerscope.evaluation.intervals import Z_95, Estimate

ERROR_RATE = 0.05
"""This bounds the chance that any candidate of a cycle is promoted by luck."""


def needed_gain(gain: Estimate, try_number: int) -> float:
    """Return the gain in AUC that a cycle's try must exceed, counting tries from 1.

    Try k may err with a chance of `ERROR_RATE / (k * (k + 1))`, and those sum to `ERROR_RATE`.
    """
    standard_error = (gain.high - gain.low) / (2 * Z_95)
    return -NormalDist().inv_cdf(ERROR_RATE / (try_number * (try_number + 1))) * standard_error
