"""peerscope: the science of peer review, on a record of when each fact was known.

The names in `__all__` are the public API. Each is imported when it is first used, so that
`import peerscope` and the light commands stay fast.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "AcceptanceConfig": "studies.acceptance.config",
    "Audit": "evaluation.audit.findings",
    "Corpus": "corpus.corpus",
    "Document": "corpus.documents.model",
    "Dropped": "core.dropped",
    "Estimate": "evaluation.estimate",
    "PeerscopeError": "core.errors",
    "Predictions": "evaluation.predictions",
    "Predictor": "models.predictor",
    "RebuttalsConfig": "studies.rebuttals.config",
    "ReviewsConfig": "studies.reviews.config",
    "Split": "evaluation.splits",
    "StudyResult": "studies.result",
    "advise": "studies.rebuttals.advise",
    "anonymise": "corpus.documents.anonymise",
    "audit": "evaluation.audit.own",
    "load_predictor": "models.loading",
    "load_recipe": "studies.acceptance.recipe",
    "paper_features": "features.paper",
    "paper_inputs": "features.draft",
    "read_document": "corpus.documents.read",
    "render_block": "corpus.documents.render",
    "render_page": "corpus.documents.render",
    "study_acceptance": "studies.acceptance.study",
    "study_rebuttals": "studies.rebuttals.study",
    "study_reviews": "studies.reviews.study",
    "train_recipe": "studies.acceptance.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'peerscope' has no attribute {name!r}")
    return getattr(import_module(f"peerscope.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
