"""Define the flows that train one recipe (a neural training config), and that compare several."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path

from prefect import flow

from peerscope.core import progress
from peerscope.core.errors import PeerscopeError, Problem, ServiceError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.venues import require_venues
from peerscope.documents.input_names import FIGURES
from peerscope.flows.main import FlowResult
from peerscope.flows.papers import prepare_papers
from peerscope.reports.comparison import ComparisonPage
from peerscope.studies.acceptance.recipes.comparison import Variant, VariantResult, domain_variants
from peerscope.studies.acceptance.recipes.recipe import Recipe
from peerscope.tasks import training as tasks
from peerscope.tasks.corpus import simulate_demo
from peerscope.tasks.studies import StudyRun, update_report
from peerscope.tracking.runs import Tracker


@dataclass(frozen=True)
class ComparisonResult:
    """A `ComparisonResult` holds a comparison's parent run in MLflow, its page and the report."""

    run_id: str
    page: ComparisonPage
    report: Path
    problems: list[Problem]
    """These are the unreadable files, and the variants that failed or lack data."""


@flow(name="peerscope-train", persist_result=False)
def train_flow(workspace: str, recipe: Recipe, demo: bool = False) -> FlowResult:
    """Build the data, pre-train, fine-tune, predict, evaluate, audit and register."""
    tracker = Tracker(Corpus(workspace).workspace, "acceptance")
    venues, unreadable = _parse(workspace, [recipe], demo)
    trained, _ = _train(workspace, recipe, venues, tracker, recipe.name)
    report = update_report(workspace, trained.stored.result.data.private)
    return FlowResult([trained], report, unreadable)


@flow(name="peerscope-compare", persist_result=False)
def compare_flow(workspace: str, variants: list[Variant], demo: bool = False) -> ComparisonResult:
    """Train each variant in a nested MLflow run. A failed variant doesn't stop the others."""
    tracker = Tracker(Corpus(workspace).workspace, "acceptance")
    venues, unreadable = _parse(workspace, [variant.recipe for variant in variants], demo)
    names = ", ".join(dict.fromkeys(variant.recipe.name for variant in variants))
    results: list[VariantResult] = []
    failed: list[Problem] = []
    with tracker.start_run(f"comparison of {names}") as parent:
        queue = deque(variants)
        while queue:
            variant = queue.popleft()
            progress.say(f"\n{variant.label} ({len(queue)} more to come)")
            try:
                run, images = _train(
                    workspace, variant.recipe, venues, tracker, variant.label, parent
                )
            except PeerscopeError as error:
                if isinstance(error, ServiceError) or not (results or queue):
                    raise
                progress.say(f"Left out: {error}")
                failed.append(Problem(variant.label, str(error)))
                continue
            tracker.log_values(run.stored.run_id, tags=variant.tags)
            results.append(VariantResult(variant, run.stored.run_id, run.stored.result, images))
            queue.extend(domain_variants(results[-1]))
        page = ComparisonPage(Corpus(workspace), results, failed, parent)
        tasks.log_comparison(page, tracker, parent)
    return ComparisonResult(
        parent, page, update_report(workspace, page.private), [*unreadable, *failed]
    )


def _parse(workspace: str, recipes: list[Recipe], demo: bool) -> tuple[list[str], list[Problem]]:
    """Parse the papers that the recipes may read. Return the venues and the unreadable files."""
    corpus = Corpus(workspace)
    venues = simulate_demo(workspace) if demo else corpus.venues()
    splits = [recipe.data for recipe in recipes if recipe.text != "abstract"]
    needed = {v for data in splits for v in ((*data.train, *data.test) if data.train else venues)}
    if not needed:
        return venues, []
    return venues, prepare_papers(corpus, require_venues(sorted(needed), corpus.venues()))


def _train(
    workspace: str,
    recipe: Recipe,
    venues: list[str],
    tracker: Tracker,
    name: str,
    parent: str | None = None,
) -> tuple[StudyRun, dict[str, tuple[str, ...]]]:
    """Run a recipe's tasks. Return the run, and each test paper's figures if the model used any."""
    run = tasks.build_data(workspace, recipe, venues)
    with tracker.start_run(name, parent) as run_id:
        params = {"recipe": run.settings()}
        tracker.log_values(run_id, params, tags={"command": run.recipe.command()})
        if "pretrain" in run.training_plan.stages:
            tasks.pretrain(run, tracker, run_id)
        if "finetune" in run.training_plan.stages:
            tasks.fine_tune(run, tracker, run_id)
        tasks.predict(run)
        tasks.evaluate(run)
        tasks.audit(run)
        trained = tasks.log_and_register(workspace, run, tracker, run_id)
    return trained, dict(zip(run.test["paper_id"], run.test.get(FIGURES, ()), strict=False))
