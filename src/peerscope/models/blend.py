"""Add a trained neural model to a stack as one more member, if it helps in validation."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.linear_model import LinearRegression

from peerscope.core.errors import NotEnoughDataError
from peerscope.evaluation.metrics import Floats, plain_auc
from peerscope.models.predictor import Card, Predictor
from peerscope.models.specs import BLEND, load_predictor
from peerscope.models.stack import Stack
from peerscope.models.targets import centre_by_venue, fit_calibration, rating_target
from peerscope.models.training import (
    latest_phase,
    out_of_fold_scores,
    require_inputs,
    validation_folds,
)

CAN_WEIGH = "can_weigh_member"
"""This column flags the papers of a train set whose label the member was never fitted to."""
_MIN_PER_CLASS = 5
_UNITED_FIELDS = ("training_ids", "training_keys", "training_sketches", "pretraining_ids")


class Member:
    """A `Member` is a trained model that scores each input once, however many folds ask for it."""

    def __init__(self, folder: str | Path) -> None:
        self.model, self._log_odds = load_predictor(folder), dict[tuple[Any, ...], float]()

    def log_odds(self, papers: pd.DataFrame) -> Floats:
        keys = list(papers[list(self.model.card.inputs)].itertuples(index=False, name=None))
        if new := [row for row, key in enumerate(keys) if key not in self._log_odds]:
            scores = _log_odds(self.model.predict(papers.iloc[new]))
            self._log_odds |= zip((keys[row] for row in new), scores, strict=True)
        return np.array([self._log_odds[key] for key in keys])


class Blend(Predictor):
    """A `Blend` is a weighted sum of a stack's log-odds and those of a trained member."""

    can_refit = False

    def __init__(self, stack: Stack, member: Member) -> None:
        self.stack, self._member = stack, member

    def fit(self, training: pd.DataFrame) -> Self:
        """Weigh the two on the papers that `CAN_WEIGH`. The stack must be fitted on `training`.

        The member helps if, in cross-validation on those papers, it lowers the squared error of the
        predicted ratings. Those tell two models apart on fewer papers than decisions do.
        """
        rows = training[CAN_WEIGH].to_numpy()
        papers, target = training[rows], rating_target(training)[rows]
        labels = papers["label"].to_numpy(int)
        if np.bincount(labels, minlength=2).min() < _MIN_PER_CLASS:
            raise NotEnoughDataError(
                f"The member was trained on all but {len(papers):,} of the training papers, and "
                f"weighing it needs {_MIN_PER_CLASS} of each class that it has not learned. Train "
                "it with a larger validation.share, or add a venue to --train."
            )
        scores = np.column_stack([self.stack.out_of_fold[rows], self._member.log_odds(papers)])
        centred = np.column_stack([centre_by_venue(column, papers) for column in scores.T])
        target, splits = centre_by_venue(target, papers), validation_folds(papers, seed=0)
        alone, both = (
            out_of_fold_scores(inputs, target, splits, _fit_weights, LinearRegression.predict)
            for inputs in (centred[:, :1], centred)
        )
        weights = _fit_weights(centred, target).coef_
        self.helps = bool(weights[1] and np.mean((both - target) ** 2 - (alone - target) ** 2) < 0)
        intercept, slope = fit_calibration(scores @ weights, papers)
        details = {
            "intercept": intercept,
            "weights": (slope * weights).tolist(),
            "member_validation_auc": plain_auc(labels.astype(float), scores[:, 1]),
        }
        self.card = _unite_cards(self.stack.card, self._member.model.card, details)
        return self

    def predict(self, inputs: pd.DataFrame) -> Floats:
        require_inputs(self.card, inputs)
        scores = [_log_odds(self.stack.predict(inputs)), self._member.log_odds(inputs)]
        details = self.card.details
        return np.asarray(expit(details["intercept"] + np.array(details["weights"]) @ scores))

    def explanation(self) -> dict[str, pd.DataFrame]:
        tables, details = self.stack.explanation(), self.card.details
        members, (stack_weight, member_weight) = tables["members"], details["weights"]
        members["weight"] *= stack_weight
        method = self._member.model.card.method
        members.loc[len(members)] = [method, details["member_validation_auc"], member_weight]
        return tables

    def _write_params(self, folder: Path) -> None:
        self.stack.save(folder / "stack")
        self._member.model.save(folder / "member")

    @classmethod
    def _read_params(cls, folder: Path, card: Card) -> Self:
        return cls(Stack.load(folder / "stack"), Member(folder / "member"))


def with_member(stack: Stack, member: Member, training: pd.DataFrame) -> Predictor:
    """Return the blend of a fitted stack and the member, or the stack alone if that is as good."""
    blend = Blend(stack, member).fit(training)
    return blend if blend.helps else stack


def _fit_weights(scores: Floats, target: Floats) -> Any:
    return LinearRegression(positive=True, fit_intercept=False).fit(scores, target)


def _log_odds(probabilities: Floats) -> Floats:
    return np.asarray(logit(probabilities.clip(1e-9, 1 - 1e-9)))


def _unite_cards(stack: Card, member: Card, details: dict[str, Any]) -> Card:
    """Return a card that names all that either model reads or was trained on."""
    united: dict[str, Any] = {
        field: tuple(dict.fromkeys([*getattr(stack, field), *getattr(member, field)]))
        for field in ("inputs", *_UNITED_FIELDS)
    }
    united |= {"kind": BLEND, "phase": latest_phase([stack.phase, member.phase])}
    united |= {"synthetic": member.synthetic, "private": member.private}
    united["details"] = stack.details | details | {"settings": member.details["settings"]}
    return stack.model_copy(update=united)
