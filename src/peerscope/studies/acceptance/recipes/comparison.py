"""Expand recipes into the published study's variants, and compare their results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

import pandas as pd

from peerscope.core.errors import InputError
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.metrics import METRICS, THRESHOLD, auc
from peerscope.models.neural.settings import Loss
from peerscope.models.neural.weights import RANDOM_PREFIX, find_weights
from peerscope.studies.acceptance.evaluate import MIN_PER_CLASS_IN_DOMAIN
from peerscope.studies.acceptance.recipes.recipe import Recipe
from peerscope.studies.result import StudyResult

BALANCES = ("balanced", "natural", "balanced_test")
ALL = "all"
FINE_TUNED, TEXT_ONLY = "fine_tuned", "text_only"
_UNTUNED = {"finetune.epochs": 0}
_WITHOUT_IMAGES = {"images": "none"}
_ON_REQUEST = ("regression_loss", "ranking_loss")
"""The published study has no such arms, so they run only if they are named."""


@dataclass(frozen=True)
class Variant:
    """A `Variant` is a recipe set up for one arm of a comparison, such as `zero_shot`."""

    arm: str
    recipe: Recipe

    @property
    def tags(self) -> dict[str, str]:
        """Return the values that identify the variant. `trained_on` is a domain, or `all`."""
        where = {"balance": self.recipe.data.balance, "trained_on": self.recipe.data.domain or ALL}
        return {"recipe": self.recipe.name, "arm": self.arm, **where}

    @property
    def label(self) -> str:
        return ", ".join(value for value in self.tags.values() if value != ALL)


@dataclass(frozen=True, eq=False)
class VariantResult:
    """A `VariantResult` holds a variant's result, and the test papers' pictures by paper id."""

    variant: Variant
    run_id: str
    result: StudyResult
    pictures: Mapping[str, Sequence[str]] = field(default_factory=dict)


def get_arms(recipe: Recipe) -> dict[str, dict[str, Any]]:
    """Return each experimental arm's recipe overrides. All arms of a recipe use the same papers."""
    if not recipe.finetune.epochs:
        raise InputError(f"A comparison fine-tunes, and {recipe.name} has finetune.epochs = 0.")
    losses = {f"{loss}_loss": {"loss": loss} for loss in get_args(Loss) if loss != recipe.loss}
    if recipe.head != "verbalizer" and (recipe.text == "none" or _is_encoder(recipe)):
        return {FINE_TUNED: {}, **losses}
    verbalizer = {"head": "verbalizer"} if recipe.head == "linear" else {}
    plain = verbalizer | ({"pretrain.epochs": 0} if recipe.pretrain.epochs else {})
    arms: dict[str, dict[str, Any]] = {"zero_shot": plain | _UNTUNED, FINE_TUNED: plain}
    if recipe.pretrain.epochs:
        arms |= {"pretrained_zero_shot": verbalizer | _UNTUNED, "pretrained": verbalizer}
    arms["head"] = plain | {"head": "linear"}
    arms |= {arm: plain | change for arm, change in losses.items()}
    if recipe.images == "figures" and recipe.text != "none":
        arms |= {
            "text_only_zero_shot": plain | _WITHOUT_IMAGES | _UNTUNED,
            TEXT_ONLY: plain | _WITHOUT_IMAGES,
            "pages_only": plain | {"images": "pages", "text": "none"},
        }
        return {arm: arms[arm] | {"data.having": ["figures", "pages"]} for arm in arms}
    return arms


def make_variants(recipes: Sequence[Recipe], arms: Sequence[str] = ()) -> list[Variant]:
    """Return each arm for each class balance, or only for the balance that a recipe sets."""
    offered = [get_arms(recipe) for recipe in recipes]
    known = list(dict.fromkeys(arm for recipe_arms in offered for arm in recipe_arms))
    if unknown := [arm for arm in arms if arm not in known]:
        raise InputError(f"There is no arm '{unknown[0]}' here, only {', '.join(known)}.")
    if len({recipe.name for recipe in recipes}) < len(recipes):
        raise InputError("Two of the recipes have the same name. Give each a `name` of its own.")
    return [
        Variant(arm, recipe.with_overrides(changes | {"data.balance": balance}))
        for recipe, recipe_arms in zip(recipes, offered, strict=True)
        for balance in (
            [recipe.data.balance] if "balance" in recipe.data.model_fields_set else BALANCES
        )
        for arm, changes in recipe_arms.items()
        if (arm in arms if arms else arm not in _ON_REQUEST)
    ]


def domain_variants(run: VariantResult) -> list[Variant]:
    """Return a variant for each domain with enough test papers, if `by_domain` is set."""
    recipe, frame = run.variant.recipe, run.result.predictions.frame
    if not recipe.data.by_domain or recipe.data.domain or not recipe.finetune.epochs:
        return []
    changes = [{"data.domain": domain, "data.by_domain": False} for domain in _large_domains(frame)]
    return [Variant(run.variant.arm, recipe.with_overrides(change)) for change in changes]


def comparison_table(results: Sequence[VariantResult]) -> pd.DataFrame:
    """Return a row of metrics for each variant, and for each large domain of its test set.

    `auc_gain` is the paired difference from the recipe's plain fine-tuning, on the same papers.
    """
    rows = []
    for run in results:
        frame, seed = run.result.predictions.frame, run.variant.recipe.seed
        fine_tuned = _find_arm(results, run.variant, FINE_TUNED)
        domains = [] if run.variant.recipe.data.domain else _large_domains(frame)
        for domain in (run.variant.tags["trained_on"], *domains):
            tested = frame[frame["domain"] == domain] if domain in domains else frame
            row: dict[str, Any] = run.variant.tags | {"tested_on": domain, "n_test": len(tested)}
            bootstrap = Bootstrap(Predictions(tested), seed)
            for name, metric in METRICS.items():
                row |= bootstrap.estimate(metric, baseline="majority").columns(name)
            row["accuracy_baseline"] = max(tested["label"].mean(), 1 - tested["label"].mean())
            if fine_tuned and fine_tuned is not run:
                paired = _join_scores(tested, fine_tuned)
                if paired["label"].nunique() == 2:
                    gain = Bootstrap(Predictions(paired), seed).difference(auc, "score", "other")
                    row |= gain.columns("auc_gain")
            rows.append(row | {"audit": str(run.result.audit.verdict), "run_id": run.run_id})
    table = pd.DataFrame(rows)
    gains = [f"auc_gain{end}" for end in ("", "_low", "_high")]
    return table.reindex(columns=list(dict.fromkeys([*table.columns, *gains])))


def image_cases(results: Sequence[VariantResult]) -> pd.DataFrame:
    """Return the test papers that are predicted right only with figures, or only without."""
    columns = ["recipe", "balance", "case", "paper_id", "label", "text_only", "with_figures"]
    frames = [pd.DataFrame(columns=[*columns, "tested", "pictures"])]
    for run in results:
        tags, text_only = run.variant.tags, _find_arm(results, run.variant, TEXT_ONLY)
        if text_only and (tags["arm"], tags["trained_on"]) == (FINE_TUNED, ALL):
            paired = _join_scores(run.result.predictions.frame, text_only)
            correct, text_correct = (
                (paired[c] > THRESHOLD) == (paired["label"] == 1) for c in ("score", "other")
            )
            cases = paired.assign(
                **tags,
                case=correct.map({True: "helps", False: "misleads"}),
                text_only=paired["other"],
                with_figures=paired["score"],
                tested=len(paired),
                pictures=paired["paper_id"].map(run.pictures),
                shift=(paired["score"] - paired["other"]).abs(),
            )
            frames.append(cases[correct != text_correct].sort_values("shift", ascending=False))
    return pd.concat(frames[1:] or frames, ignore_index=True)[frames[0].columns]


def _is_encoder(recipe: Recipe) -> bool:
    from peerscope.models.neural.architecture import ENCODERS, Architecture, Family

    if recipe.model.startswith(RANDOM_PREFIX):
        return recipe.model.removeprefix(RANDOM_PREFIX) in ENCODERS
    folder = find_weights(recipe.model, config_only=True).folder
    return Architecture(folder, recipe.model).family == Family.ENCODER


def _find_arm(results: Sequence[VariantResult], variant: Variant, arm: str) -> VariantResult | None:
    wanted = variant.tags | {"arm": arm}
    return next((other for other in results if other.variant.tags == wanted), None)


def _join_scores(frame: pd.DataFrame, other: VariantResult) -> pd.DataFrame:
    scores = other.result.predictions.frame[["venue", "paper_id", "score"]]
    return frame.merge(scores.rename(columns={"score": "other"}), on=["venue", "paper_id"])


def _large_domains(frame: pd.DataFrame) -> list[str]:
    rarer = pd.crosstab(frame["domain"], frame["label"]).min(axis=1)
    return [str(domain) for domain in rarer.index[rarer >= MIN_PER_CLASS_IN_DOMAIN]]
