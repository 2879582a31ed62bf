"""Define the flow of `peerscope run`, and the flow that runs a single study."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prefect import flow

from peerscope.core.errors import NotEnoughDataError, Problem
from peerscope.core.names import STUDY_NAMES
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.crawl.config import CrawlConfig
from peerscope.corpus.crawl.result import CrawlResult
from peerscope.corpus.importers.run import ImportResult
from peerscope.flows.outcome import Outcome, reporting
from peerscope.flows.papers import prepare_papers
from peerscope.studies.config import StudyConfig
from peerscope.studies.study import Study, get_study
from peerscope.tasks.corpus import crawl_venues, import_files, simulate_demo
from peerscope.tasks.studies import run_study, update_report
from peerscope.tracking.study_job import StudyRun


@dataclass(frozen=True)
class FlowResult:
    """A `FlowResult` holds a flow's study runs, its report, and the files that it couldn't read."""

    runs: list[StudyRun]
    report: Path
    unreadable: list[Problem]
    imported: ImportResult | None = None
    crawled: CrawlResult | None = None
    skipped: dict[str, str] = field(default_factory=dict)
    """This maps each study that could not run to the reason."""

    @property
    def problems(self) -> list[Problem]:
        steps = [step for step in (self.crawled, self.imported) if step]
        return [problem for step in steps for problem in step.problems] + self.unreadable


@flow(name="peerscope-run", persist_result=False)
def run_flow(
    workspace: str,
    demo: bool = False,
    imports: list[str] | None = None,
    crawl: list[str] | None = None,
    crawl_config: CrawlConfig | None = None,
) -> FlowResult:
    """Crawl or import data, prepare the papers, run every feasible study, and write the report."""
    name = f"crawl {', '.join(crawl)} and run all studies" if crawl else "run all studies"
    with reporting(Workspace(workspace), f"{name} on the demo" if demo else name) as outcome:
        crawled = crawl_venues(workspace, crawl, crawl_config or CrawlConfig()) if crawl else None
        if crawled:
            outcome.add_crawl(crawled)
        imported = import_files(workspace, imports) if imports else None
        corpus = Corpus(workspace)
        venues = simulate_demo(workspace) if demo else corpus.venues()
        outcome.add_problems(unreadable := prepare_papers(corpus, venues))
        runs, skipped = _run_all_studies(corpus, venues, outcome)
        outcome.add(*(f"The study {study} did not run. {why}" for study, why in skipped.items()))
        return FlowResult(runs, update_report(workspace), unreadable, imported, crawled, skipped)


def _run_all_studies(
    corpus: Corpus, venues: list[str], outcome: Outcome
) -> tuple[list[StudyRun], dict[str, str]]:
    """Return the runs, and for each study that could not run the reason."""
    runs, skipped = list[StudyRun](), dict[str, str]()
    for name in STUDY_NAMES:
        study = get_study(name)
        if not (state := study.readiness(corpus, venues)).ready:
            skipped[name] = state.message[0].upper() + state.message[1:]
            continue
        try:
            for run in _default_runs(study, corpus, venues):
                runs.append(run)
                outcome.add_study(run)
        except NotEnoughDataError as error:
            skipped[name] = str(error)
    return runs, skipped


def _default_runs(study: Study[Any, Any], corpus: Corpus, venues: list[str]) -> Iterator[StudyRun]:
    """Run a study with its default config, and then with its `comparison` config, if it has one."""
    workspace = str(corpus.workspace.root)
    yield (first := run_study(workspace, study.config(), venues))
    resolved = study.config.model_validate(first.stored.result.config)
    if comparison := study.comparison(corpus, resolved):
        with suppress(NotEnoughDataError):  # The comparison is optional.
            yield run_study(workspace, comparison)


def study_flow(workspace: str, config: StudyConfig, rerun: bool = False) -> FlowResult:
    """Run the config's study as the flow `peerscope-STUDY`."""

    @flow(name=f"peerscope-{config.study}", persist_result=False)
    def run(workspace: str, config: StudyConfig, rerun: bool) -> FlowResult:
        """Parse new papers, run one study, log it to MLflow and write the report."""
        corpus, name = Corpus(workspace), config.command().removeprefix("peerscope ")
        with reporting(corpus.workspace, name) as outcome:
            study_run, unreadable = parse_and_study(corpus, config, outcome, rerun)
            report = update_report(workspace, study_run.stored.result.data.private)
            return FlowResult([study_run], report, unreadable)

    return run(workspace, config, rerun)


def parse_and_study(
    corpus: Corpus, config: StudyConfig, outcome: Outcome, rerun: bool = False
) -> tuple[StudyRun, list[Problem]]:
    """Run a study's tasks after any parsing that it needs. Also return the unreadable files."""
    venues = get_study(config.study).venues_to_parse(corpus, config)
    outcome.add_problems(unreadable := prepare_papers(corpus, venues) if venues else [])
    outcome.add_study(run := run_study(str(corpus.workspace.root), config, rerun=rerun))
    return run, unreadable
