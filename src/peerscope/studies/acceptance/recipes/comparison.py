"""The published comparisons: which variants of a recipe are run, and their results side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from peerscope.core.errors import InputError
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.metrics import METRICS, THRESHOLD, auc
from peerscope.studies.acceptance.recipes.recipe import Recipe
from peerscope.studies.acceptance.tables import LEAST_IN_A_DOMAIN
from peerscope.studies.result import StudyResult

BALANCES = ("balanced", "natural", "balanced_test")
ALL = "all"
FINE_TUNED, TEXT_ONLY = "fine_tuned", "text_only"
_UNTUNED = {"finetune.epochs": 0}
_WITHOUT_IMAGES = {"images": "none"}


@dataclass(frozen=True)
class Variant:
    arm: str
    recipe: Recipe

    @property
    def place(self) -> dict[str, str]:
        """`trained_on` is a domain, or all of them."""
        recipe = self.recipe
        where = {"balance": recipe.data.balance, "trained_on": recipe.data.domain or ALL}
        return {"recipe": recipe.name, "arm": self.arm, **where}

    @property
    def label(self) -> str:
        return ", ".join(value for value in self.place.values() if value != ALL)


@dataclass(frozen=True, eq=False)
class Measured:
    variant: Variant
    run_id: str
    result: StudyResult
    pictures: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The test papers', by id."""


def arms_of(recipe: Recipe) -> dict[str, dict[str, Any]]:
    """The changes that give each arm. Every arm of a recipe has the same papers."""
    if not recipe.finetune.epochs:
        raise InputError(f"A comparison fine-tunes, and {recipe.name} has finetune.epochs = 0.")
    if recipe.text == "none" and recipe.head == "linear":
        return {FINE_TUNED: {}}
    verbalizer = {"head": "verbalizer"} if recipe.head == "linear" else {}
    plain = verbalizer | ({"pretrain.epochs": 0} if recipe.pretrain.epochs else {})
    arms: dict[str, dict[str, Any]] = {"zero_shot": plain | _UNTUNED, FINE_TUNED: plain}
    if recipe.pretrain.epochs:
        arms |= {"pretrained_zero_shot": verbalizer | _UNTUNED, "pretrained": verbalizer}
    arms["head"] = plain | {"head": "linear"}
    if recipe.images == "figures" and recipe.text != "none":
        arms |= {
            "text_only_zero_shot": plain | _WITHOUT_IMAGES | _UNTUNED,
            TEXT_ONLY: plain | _WITHOUT_IMAGES,
            "pages_only": plain | {"images": "pages", "text": "none"},
        }
        return {arm: own | {"data.having": ["figures", "pages"]} for arm, own in arms.items()}
    return arms


def variants_of(recipes: Sequence[Recipe], arms: Sequence[str] = ()) -> list[Variant]:
    """Each arm on each balance; on one alone where a recipe's overrides or file name it."""
    offered = [arms_of(recipe) for recipe in recipes]
    known = list(dict.fromkeys(arm for own in offered for arm in own))
    if unknown := [arm for arm in arms if arm not in known]:
        raise InputError(f"There is no arm '{unknown[0]}' here, only {', '.join(known)}.")
    if len({recipe.name for recipe in recipes}) < len(recipes):
        raise InputError("Two of the recipes have the same name. Give each a `name` of its own.")
    return [
        Variant(arm, recipe.changed(changes | {"data.balance": balance}))
        for recipe, own in zip(recipes, offered, strict=True)
        for balance in (
            [recipe.data.balance] if "balance" in recipe.data.model_fields_set else BALANCES
        )
        for arm, changes in own.items()
        if arm in (arms or own)
    ]


def in_each_domain(done: Measured) -> list[Variant]:
    """With `by_domain`: the variant again, for each domain that has enough test papers."""
    recipe, frame = done.variant.recipe, done.result.predictions.frame
    if not recipe.data.by_domain or recipe.data.domain or not recipe.finetune.epochs:
        return []
    return [
        Variant(done.variant.arm, recipe.changed({"data.domain": domain, "data.by_domain": False}))
        for domain in _large_domains(frame)
    ]


def comparison_table(results: Sequence[Measured]) -> pd.DataFrame:
    """A row for each variant, and for each large domain of its test side.

    `auc_gain` is the paired difference from the recipe's plain fine-tuning, on the same papers.
    """
    rows = []
    for done in results:
        frame, seed = done.result.predictions.frame, done.variant.recipe.seed
        plain = _other_arm(results, done, FINE_TUNED)
        domains = [] if done.variant.recipe.data.domain else _large_domains(frame)
        for domain in (done.variant.place["trained_on"], *domains):
            own = frame[frame["domain"] == domain] if domain in domains else frame
            row: dict[str, Any] = done.variant.place | {"tested_on": domain, "n_test": len(own)}
            bootstrap = Bootstrap(Predictions(own), seed)
            for name, metric in METRICS.items():
                row |= bootstrap.estimate(metric, baseline="majority").columns(name)
            row["accuracy_baseline"] = max(own["label"].mean(), 1 - own["label"].mean())
            if plain and plain is not done:
                paired = _beside(own, plain)
                if paired["label"].nunique() == 2:
                    gain = Bootstrap(Predictions(paired), seed).difference(auc, "score", "other")
                    row |= gain.columns("auc_gain")
            rows.append(row | {"audit": str(done.result.audit.verdict), "run_id": done.run_id})
    table = pd.DataFrame(rows)
    gains = [f"auc_gain{end}" for end in ("", "_low", "_high")]
    return table.reindex(columns=list(dict.fromkeys([*table.columns, *gains])))


def image_cases(results: Sequence[Measured]) -> pd.DataFrame:
    """Test papers that are predicted right only with their figures, or only without."""
    columns = ["recipe", "balance", "case", "paper_id", "label", "text_only", "with_figures"]
    frames = [pd.DataFrame(columns=[*columns, "tested", "pictures"])]
    for done in results:
        place, text = done.variant.place, _other_arm(results, done, TEXT_ONLY)
        if text and (place["arm"], place["trained_on"]) == (FINE_TUNED, ALL):
            both = _beside(done.result.predictions.frame, text)
            right, alone = (
                (both[c] > THRESHOLD) == (both["label"] == 1) for c in ("score", "other")
            )
            cases = both.assign(
                **place,
                case=right.map({True: "helps", False: "misleads"}),
                text_only=both["other"],
                with_figures=both["score"],
                tested=len(both),
                pictures=both["paper_id"].map(done.pictures),
                shift=(both["score"] - both["other"]).abs(),
            )
            frames.append(cases[right != alone].sort_values("shift", ascending=False))
    return pd.concat(frames[1:] or frames, ignore_index=True)[frames[0].columns]


def _other_arm(results: Sequence[Measured], done: Measured, arm: str) -> Measured | None:
    wanted = done.variant.place | {"arm": arm}
    return next((other for other in results if other.variant.place == wanted), None)


def _beside(frame: pd.DataFrame, other: Measured) -> pd.DataFrame:
    scores = other.result.predictions.frame[["venue", "paper_id", "score"]]
    return frame.merge(scores.rename(columns={"score": "other"}), on=["venue", "paper_id"])


def _large_domains(frame: pd.DataFrame) -> list[str]:
    rarer = pd.crosstab(frame["domain"], frame["label"]).min(axis=1)
    return [str(domain) for domain in rarer.index[rarer >= LEAST_IN_A_DOMAIN]]
