"""The figures of the published studies, beside a result's own."""

from typing import NamedTuple

from peerscope.studies import acceptance, reviews
from peerscope.studies.result import StudyResult

CREDITS = {
    acceptance.NAME: 'From "OpenReviewer: Predicting Conference Decisions with LLMs and Beyond", '
    "Tables 1 and 3, on ICLR 2024 and 2025. It doesn't say which version of the papers it read.",
    reviews.NAME: 'From G. L. Fernandes, "Challenges in Automatic Peer Review", on 14,459 reviews '
    "of ICLR 2019 and 2021, as stored.",
}
_WHITE_BOX = {
    "natural": {"auc": 0.83, "accuracy": 0.773, "f1": 0.61},
    "balanced": {"auc": 0.83, "accuracy": 0.742, "f1": 0.75},
    "balanced_test": {"auc": 0.62, "accuracy": 0.531, "f1": 0.02},
}
_BEST_LANGUAGE_MODEL = {"balanced": {"accuracy": 0.785}}
_THESIS = {"stored_score_accuracy": 0.495, "stored_decision_accuracy": 0.769}


class Beside(NamedTuple):
    metric: str
    published_model: str
    published: float
    ours: float
    ours_low: float
    ours_high: float


def beside(result: StudyResult) -> list[Beside]:
    """Under the same balance of classes. The rebuttal study has the table `takeaways` instead."""
    models = {"The best of seven": _THESIS} if result.study == reviews.NAME else {}
    if result.study == acceptance.NAME:
        balance = result.config["balance"]
        models["White-box, 29 features"] = _WHITE_BOX[balance]
        models["Qwen3-8B, pre-trained, fine-tuned"] = _BEST_LANGUAGE_MODEL.get(balance, {})
    return [
        Beside(metric, model, figure, own.value, own.low, own.high)
        for model, figures in models.items()
        for metric, figure in figures.items()
        if (own := result.metrics.get(metric))
    ]
