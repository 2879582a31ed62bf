"""The descriptions that MLflow shows on its experiments and registered models."""

from peerscope.core.names import STUDY_NAMES
from peerscope.studies.study import get_study


def describe_experiment(name: str) -> str:
    """Describe the experiment of a study, or else that of a benchmark task."""
    if name not in STUDY_NAMES:
        return (
            "This is a leaderboard of `peerscope benchmark score`. All its runs were measured on "
            "the same frozen test set."
        )
    return (
        f"{_purpose(name)} Metrics can be compared only between runs with the same parameter "
        "`test_set`. A run whose name starts with LEAKS read something that was not known in "
        "time, so its metrics are too high."
    )


def describe_candidates(study: str) -> str:
    return (
        f"{_purpose(study)} Each version is a candidate, and the one with the alias `champion` is "
        "in use. A version's description says why it was promoted or refused."
    )


def describe_recipe(name: str) -> str:
    return (
        f"The recipe {name.removeprefix('peerscope-')} of `peerscope train` made these versions. "
        "Each predicts the probability that a paper is accepted."
    )


def _purpose(study: str) -> str:
    return (get_study(study).__doc__ or "").strip().splitlines()[0]
