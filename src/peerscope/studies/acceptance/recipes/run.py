"""Running a recipe stage by stage: train a neural model, then predict, evaluate and audit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace

import pandas as pd

from peerscope.core import progress
from peerscope.core.errors import NotEnoughDataError
from peerscope.corpus.corpus import Corpus
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Fold
from peerscope.evaluation.metrics import auc
from peerscope.models.neural import require_training
from peerscope.models.neural.predictor import NeuralModel
from peerscope.models.neural.weights import RANDOM_PREFIX
from peerscope.models.specs import RIDGE
from peerscope.models.stack import Stack
from peerscope.models.targets import MEAN_RATINGS
from peerscope.studies.acceptance.audit import audit_study
from peerscope.studies.acceptance.dataset import prepare
from peerscope.studies.acceptance.evaluate import build_result
from peerscope.studies.acceptance.folds import (
    PaperFold,
    main_model,
    paper_splits,
    prediction_table,
    training_hashes,
)
from peerscope.studies.acceptance.recipes.recipe import Recipe
from peerscope.studies.result import StudyResult

TINY_MODEL_NOTE = "A tiny random model only tests the code. Its figures mean nothing."
NO_BETTER_THAN_CHANCE = "The model is no better than chance"


def train_recipe(corpus: Corpus, recipe: Recipe) -> StudyResult:
    """Run a recipe without Prefect or MLflow. Training still runs in a subprocess for each rank.

    Args:
        corpus: The workspace whose papers the model is trained and tested on.
        recipe: The model and its training settings, from `load_recipe`.

    Example:
        >>> train_recipe(corpus, load_recipe("tiny")).metrics["auc"]
    """
    run = RecipeRun(corpus, recipe)
    for stage in run.training_plan.stages:
        run.training_plan.train(stage)
    run.predict()
    run.evaluate()
    run.audit()
    return run.result


class RecipeRun:
    """A `RecipeRun` builds its data when it is created. Only `predict` reads the test set."""

    result: StudyResult
    """`evaluate` sets the result after `predict`, and `audit` completes it."""

    def __init__(
        self, corpus: Corpus, recipe: Recipe, venues: Sequence[str] | None = None, dry: bool = False
    ) -> None:
        require_training("A recipe")
        from peerscope.models.neural.plan import TrainingPlan

        self.dataset = prepare(corpus, recipe.dataset_config(), venues)
        config, papers = self.dataset.config, self.dataset.rows
        resolved = config.model_dump(mode="json", include={"train", "test", "phase"})
        overrides = {f"data.{key}": value for key, value in resolved.items()}
        self.recipe = recipe.with_overrides(overrides)
        self.train, self.test = (papers.iloc[rows] for rows in paper_splits(papers, config)[0])
        for name, split in (("train", self.train), ("test", self.test)):
            if split["label"].nunique() < 2:
                raise NotEnoughDataError(
                    f"The {name} set has {len(split):,} of the {len(papers):,} papers, all of one "
                    "class. Add papers, or change data.sample or data.folds."
                )
        self.training_plan = TrainingPlan(
            recipe, recipe.launch, self.train, corpus.workspace.training, dry=dry
        )

    def predict(self) -> None:
        """Score the test set, and record on the model's card which papers it was trained on."""
        plan = self.training_plan
        model = NeuralModel.from_plan(plan, self.train)
        scores = model.calibrate(plan.predict_proba(plan.examples(self.test)))
        hashes = training_hashes(self.train if "finetune" in plan.stages else plan.pretrained_on)
        update = {field: (*getattr(model.card, field), *new) for field, new in hashes.items()}
        model.card = self.dataset.provenance.flag_card(model.card).model_copy(update=update)
        method = model.card.method
        self._fold: PaperFold = Fold(0, self.train, self.test, {method: model}, {method: scores})

    def evaluate(self) -> None:
        with suppress(NotEnoughDataError):  # The comparison must never cost a trained model.
            self._add_linear_model()
        result = build_result(self.dataset, [self._fold], main_model(self._fold))
        if RIDGE in self._fold.model:
            bootstrap, linear = Bootstrap(result.predictions, self.recipe.seed), f"score_{RIDGE}"
            result.metrics["linear_auc"] = bootstrap.estimate(auc, linear)
            result.metrics["auc_over_linear"] = bootstrap.difference(auc, "score", linear)
        steps = {
            f"{name}_steps": pd.read_json(stage.job.metrics, lines=True, dtype=False)
            for name, stage in self.training_plan.stages.items()
        }
        config = self.dataset.config.model_dump(mode="json", exclude={"reads", "member"})
        self.result = replace(
            result,
            config=config | {"model": self.recipe.model, "recipe": self.settings()},
            command=self.recipe.command(),
            tables=result.tables | steps,
            counts=result.counts | {"n_validation": len(self.training_plan.validation_rows)},
            notes=(*self._notes(result.metrics["auc"].low), *result.notes),
        )

    def audit(self) -> None:
        progress.say("Auditing the result")
        audit = audit_study(self.dataset, [self._fold], prediction_table([self._fold]))
        self.result = replace(self.result, audit=audit)

    def plan(self) -> dict[str, object]:
        """Return an estimate of the tokens, steps, memory and disk, and whether they fit here."""
        from peerscope.models.neural.memory import Estimator, estimate_cost
        from peerscope.models.neural.preflight import Preflight

        plan = self.training_plan
        costs = [estimate_cost(plan, stage) for stage in plan.stages.values()]
        prediction = Estimator(plan, plan.settings, plan.launch).prediction_memory()
        return {
            "recipe": self.settings(),
            "synthetic": self.dataset.provenance.synthetic,
            "notes": self.dataset.notes,
            "n_train": len(self.train),
            "n_test": len(self.test),
            "tokens": round(sum(cost.tokens * cost.epochs for cost in costs)),
            "steps": sum(cost.steps for cost in costs),
            "memory_per_gpu_gb": max((cost.device_gb for cost in costs), default=None),
            "host_memory_gb": max([round(prediction.host / 1e9, 1), *(c.host_gb for c in costs)]),
            **Preflight(plan).summarize(),
            "stages": list(map(asdict, costs)),
        }

    def settings(self) -> dict[str, object]:
        """Return the recipe as JSON values, with every default resolved."""
        plan = self.training_plan
        resolved = {"precision": plan.settings.precision, "launch": plan.launch}
        recipe = self.recipe.model_copy(update=resolved)
        return recipe.model_dump(mode="json", exclude={"origin", "changes", "classes"})

    def _add_linear_model(self) -> None:
        """Fit the study's ridge regression on the same papers and the same text, uncut."""
        if (text := self.recipe.text) != "none":
            column = "abstract" if text == "abstract" else "body"  # A stack reads only these two.
            train, test = (rows.assign(**{column: rows[text]}) for rows in (self.train, self.test))
            ridge = Stack(RIDGE, [column], self.recipe.seed).fit(train)
            self._fold.model[RIDGE], self._fold.predictions[RIDGE] = ridge, ridge.predict(test)

    def _notes(self, lowest_auc: float) -> Iterator[str]:
        plan = self.training_plan
        if self.recipe.model.startswith(RANDOM_PREFIX):
            yield TINY_MODEL_NOTE
        if not (stage := plan.stages.get("finetune")):
            yield "The model has seen no decision, not even those of the train set."
            return
        if not lowest_auc > 0.5:
            advice = "more papers" if self.recipe.loss != "label" else "--set loss=ranking"
            yield (
                f"{NO_BETTER_THAN_CHANCE}: the interval of its AUC reaches down to "
                f"{lowest_auc:.3f}. Try {advice}, or another finetune.learning_rate."
            )
        if validation := plan.validation:
            yield (
                f"{len(plan.validation_rows):,} training papers were held out for validation. The "
                f"checkpoint of step {validation.step:,} of {stage.steps:,} did best on them."
            )
        elif self.recipe.validation.share:
            yield "The train set is too small to validate on, so the last checkpoint was kept."
        unrated = int(self.train[list(MEAN_RATINGS)].isna().all(axis=1).sum())
        if unrated and self.recipe.loss != "label":
            yield (
                f"{unrated:,} of the {len(self.train):,} training papers have no ratings, so their "
                "decision stands in for them."
            )
