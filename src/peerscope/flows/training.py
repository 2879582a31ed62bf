"""Define the flows that train one recipe (a neural training config), and that compare several."""

import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from prefect import flow

from peerscope.core import progress
from peerscope.core.errors import PeerscopeError, Problem, ServiceError
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.venues import require_venues
from peerscope.documents.input_names import FIGURES
from peerscope.flows.main import FlowResult
from peerscope.flows.outcome import Outcome, reporting
from peerscope.flows.papers import prepare_papers
from peerscope.reports.comparison import ComparisonPage
from peerscope.studies.acceptance.recipes.comparison import Variant, VariantResult, domain_variants
from peerscope.studies.acceptance.recipes.recipe import Recipe
from peerscope.tasks import training as tasks
from peerscope.tasks.corpus import simulate_demo
from peerscope.tasks.links import flow_run_address
from peerscope.tasks.studies import update_report
from peerscope.tracking.runs import Tracker
from peerscope.tracking.study_job import StudyRun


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
    with reporting(Workspace(workspace), f"train {recipe.name}") as outcome:
        trained, unreadable = parse_and_train(workspace, recipe, outcome, demo)
        report = update_report(workspace, trained.stored.result.data.private)
        return FlowResult([trained], report, unreadable)


def parse_and_train(
    workspace: str, recipe: Recipe, outcome: Outcome, demo: bool = False
) -> tuple[StudyRun, list[Problem]]:
    """Run a recipe's tasks after any parsing that it needs. Also return the unreadable files."""
    tracker = Tracker(Workspace(workspace), "acceptance", flow_run_address())
    venues, unreadable = _parse(workspace, [recipe], demo)
    outcome.add_problems(unreadable)
    outcome.add_study(trained := _train(workspace, recipe, venues, tracker, recipe.name)[0])
    return trained, unreadable


@flow(name="peerscope-compare", persist_result=False)
def compare_flow(workspace: str, variants: list[Variant], demo: bool = False) -> ComparisonResult:
    """Train each variant in a nested MLflow run. A failed variant doesn't stop the others."""
    names = ", ".join(dict.fromkeys(variant.recipe.name for variant in variants))
    tracker = Tracker(Workspace(workspace), "acceptance", flow_run_address())
    with reporting(tracker.workspace, f"compare {names}") as outcome:
        compared = _compare(tracker, f"comparison of {names}", variants, demo)
        link = tracker.run_link(compared.run_id)
        outcome.add(f"{link} has a run for each variant, and the page that compares them.")
        outcome.add_problems(compared.problems)
        return compared


def _compare(tracker: Tracker, name: str, variants: list[Variant], demo: bool) -> ComparisonResult:
    workspace = str(tracker.workspace.root)
    venues, unreadable = _parse(workspace, [variant.recipe for variant in variants], demo)
    results: list[VariantResult] = []
    failed: list[Problem] = []
    with tracker.start_run(name) as parent:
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
    started, run = time.time(), tasks.build_data(workspace, recipe, venues)
    with tracker.start_run(name, parent, started) as run_id:
        params = {"recipe": run.settings()}
        tracker.log_values(run_id, params, tags={"command": run.recipe.command()})
        if "pretrain" in run.training_plan.stages:
            tasks.pretrain(run, tracker, run_id)
        if "finetune" in run.training_plan.stages:
            tasks.fine_tune(run, tracker, run_id)
        tasks.predict(run)
        tasks.evaluate(run)
        tasks.audit(run)
        trained = tasks.log_and_register(run, tracker, run_id, name)
    return trained, dict(zip(run.test["paper_id"], run.test.get(FIGURES, ()), strict=False))
