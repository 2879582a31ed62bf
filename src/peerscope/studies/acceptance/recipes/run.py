"""The acceptance study with a neural model, stage by stage."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import pandas as pd

from peerscope.core.errors import NotEnoughDataError
from peerscope.corpus.corpus import Corpus
from peerscope.evaluation.cross_validation import Fold
from peerscope.models.neural import require_training
from peerscope.models.neural.predictor import NeuralModel
from peerscope.models.neural.weights import RANDOM_PREFIX
from peerscope.studies.acceptance.dataset import prepare
from peerscope.studies.acceptance.evaluate import audited, measured
from peerscope.studies.acceptance.folds import PaperFold, main_model, paper_splits, training_hashes
from peerscope.studies.acceptance.recipes.recipe import Recipe
from peerscope.studies.result import StudyResult

TINY = "A tiny random model proves a code path, never a finding."


def train_recipe(corpus: Corpus, recipe: Recipe) -> StudyResult:
    """Run a recipe without Prefect or MLflow. The ranks are still processes of their own."""
    run = RecipeRun(corpus, recipe)
    for stage in run.training_plan.stages:
        run.training_plan.train(stage)
    run.predict()
    run.evaluate()
    run.audit()
    return run.result


class RecipeRun:
    """Making one builds the data. The test side reaches the model only in `predict`."""

    result: StudyResult
    """Set by `evaluate`, which follows `predict`, and completed by `audit`."""

    def __init__(
        self, corpus: Corpus, recipe: Recipe, among: Sequence[str] | None = None, dry: bool = False
    ) -> None:
        require_training("A recipe")
        from peerscope.models.neural.plan import TrainingPlan

        self.dataset = prepare(corpus, recipe.dataset_config(), among)
        config, papers = self.dataset.config, self.dataset.rows
        resolved = config.model_dump(mode="json", include={"train", "test", "phase"})
        self.recipe = recipe.with_overrides(
            {f"data.{key}": value for key, value in resolved.items()}
        )
        self.train, self.test = (papers.iloc[rows] for rows in paper_splits(papers, config)[0])
        for side, own in (("training", self.train), ("test", self.test)):
            if own["label"].nunique() < 2:
                raise NotEnoughDataError(
                    f"The {side} side has {len(own):,} of the {len(papers):,} papers, all of one "
                    "class. Add papers, or change data.sample or data.folds."
                )
        self.training_plan = TrainingPlan(
            recipe, recipe.launch, self.train, corpus.workspace.training, dry=dry
        )

    def predict(self) -> None:
        training_plan = self.training_plan
        scores = training_plan.predict(training_plan.examples(self.test))
        model = NeuralModel.from_plan(training_plan, self.train)
        met = self.train if "finetune" in training_plan.stages else training_plan.pretrained_on
        marks = {k: (*getattr(model.card, k), *own) for k, own in training_hashes(met).items()}
        model.card = self.dataset.provenance.marked(model.card).model_copy(update=marks)
        method = model.card.method
        self._fold: PaperFold = Fold(0, self.train, self.test, {method: model}, {method: scores})

    def evaluate(self) -> None:
        result, recipe = measured(self.dataset, [self._fold], main_model(self._fold)), self.recipe
        steps = {
            f"{stage}_steps": pd.read_json(
                training_stage.job.metrics, lines=True, convert_dates=False
            )
            for stage, training_stage in self.training_plan.stages.items()
        }
        notes = [TINY] * recipe.model.startswith(RANDOM_PREFIX)
        if "finetune" not in self.training_plan.stages:
            notes.append("The model has seen no decision, not even those of the training side.")
        config = self.dataset.config.model_dump(mode="json", exclude={"reads"})
        self.result = replace(
            result,
            config=config | {"model": recipe.model, "recipe": self.settings()},
            command=recipe.command(),
            tables=result.tables | steps,
            notes=(*notes, *result.notes),
        )

    def audit(self) -> None:
        self.result = audited(self.result, self.dataset, [self._fold])

    def plan(self) -> dict[str, object]:
        """What training will cost."""
        from peerscope.models.neural.memory import estimate_cost

        costs = [
            estimate_cost(self.training_plan, training_stage)
            for training_stage in self.training_plan.stages.values()
        ]
        return {
            "recipe": self.settings(),
            "synthetic": self.dataset.provenance.synthetic,
            "notes": self.dataset.notes,
            "n_train": len(self.train),
            "n_test": len(self.test),
            "tokens": round(sum(cost.tokens * cost.epochs for cost in costs)),
            "steps": sum(cost.steps for cost in costs),
            "memory_per_gpu_gb": max((cost.device_gb for cost in costs), default=None),
            "stages": list(map(asdict, costs)),
        }

    def settings(self) -> dict[str, object]:
        """The recipe with every default resolved."""
        resolved = {
            "precision": self.training_plan.settings.precision,
            "launch": self.training_plan.launch,
        }
        recipe = self.recipe.model_copy(update=resolved)
        return recipe.model_dump(mode="json", exclude={"origin", "changes", "classes"})
