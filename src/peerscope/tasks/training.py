"""Define a task for each stage of a recipe, the config that trains and tests a neural model.

Each task skips work whose result is already in the workspace. It returns what the next one takes,
which is how Prefect draws the edges of its graph.
"""

from peerscope.core import atomic, progress
from peerscope.core.data_flags import data_flag_tags
from peerscope.corpus.corpus import Corpus
from peerscope.models.neural.job import StageName
from peerscope.reports.comparison import ComparisonPage
from peerscope.studies.acceptance.recipes.recipe import Recipe
from peerscope.studies.acceptance.recipes.run import RecipeRun
from peerscope.studies.acceptance.study import STUDY
from peerscope.studies.dataset import naming_private_notes
from peerscope.studies.store import ResultStore
from peerscope.tasks.retries import retrying_task
from peerscope.tracking.registry import register_recipe
from peerscope.tracking.results import log_result
from peerscope.tracking.runs import StepLogger, Tracker
from peerscope.tracking.study_job import StudyRun


@retrying_task("build-data")
def build_data(workspace: str, recipe: Recipe, venues: list[str] | None) -> RecipeRun:
    with naming_private_notes(corpus := Corpus(workspace), recipe.data.include_private):
        run = RecipeRun(corpus, recipe, venues)
    for note in run.dataset.notes:
        progress.say(f"Note: {note}")
    return run


@retrying_task("pre-train")
def pretrain(run: RecipeRun, tracker: Tracker, run_id: str) -> RecipeRun:
    return _train_stage(run, "pretrain", tracker, run_id)


@retrying_task("fine-tune")
def fine_tune(run: RecipeRun, tracker: Tracker, run_id: str) -> RecipeRun:
    return _train_stage(run, "finetune", tracker, run_id)


@retrying_task("predict")
def predict(run: RecipeRun) -> RecipeRun:
    run.predict()
    return run


@retrying_task("evaluate")
def evaluate(run: RecipeRun) -> RecipeRun:
    run.evaluate()
    return run


@retrying_task("audit")
def audit(run: RecipeRun) -> RecipeRun:
    run.audit()
    return run


@retrying_task("register")
def log_and_register(run: RecipeRun, tracker: Tracker, run_id: str, run_name: str) -> StudyRun:
    """Store and log a recipe's result, and register its model if any stage trained it."""
    progress.say("Logging the run to MLflow")
    store, result = ResultStore(tracker.workspace), run.result
    key = [STUDY.version, result.config, result.data.fingerprint, run.training_plan.weights.key]
    store.write(folder := store.folder("acceptance", key), result)
    log_result(tracker, run_id, result, name=run_name)
    uri = None
    if run.training_plan.stages:
        name, verdict = f"peerscope-{run.recipe.name}", str(result.audit.verdict)
        uri = register_recipe(tracker, run_id, name, folder / "model", verdict)
    return StudyRun(store.set_run(folder, run_id), False, tracker.run_link(run_id), uri)


@retrying_task("compare")
def log_comparison(page: ComparisonPage, tracker: Tracker, run_id: str) -> None:
    progress.say("Writing the comparison")
    files = page.files()
    atomic.write_bytes(page.path, files["comparison.html"])
    tags = {"study": "acceptance", **data_flag_tags(page.synthetic, page.private)}
    tracker.log_values(run_id, metrics=page.metrics(), tags=tags)
    tracker.log_files(run_id, files)


def _train_stage(run: RecipeRun, stage: StageName, tracker: Tracker, run_id: str) -> RecipeRun:
    run.training_plan.train(stage, steps := StepLogger(tracker, run_id, stage))
    steps.flush()
    return run
