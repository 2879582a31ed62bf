"""Define the flow of `peerscope run`, and the flow that runs a single study."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prefect import flow

from peerscope.core.errors import NotEnoughDataError, Problem
from peerscope.core.names import STUDY_NAMES
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.crawl.config import CrawlConfig
from peerscope.corpus.crawl.result import CrawlResult
from peerscope.corpus.importers.run import ImportResult
from peerscope.flows.papers import prepare_papers
from peerscope.studies.config import StudyConfig
from peerscope.studies.study import Study, get_study
from peerscope.tasks.corpus import crawl_venues, import_files, simulate_demo
from peerscope.tasks.studies import StudyRun, run_study, update_report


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
    crawled = crawl_venues(workspace, crawl, crawl_config or CrawlConfig()) if crawl else None
    imported = import_files(workspace, imports) if imports else None
    corpus = Corpus(workspace)
    venues = simulate_demo(workspace) if demo else corpus.venues()
    unreadable = prepare_papers(corpus, venues)
    runs, skipped = list[StudyRun](), dict[str, str]()
    for name in STUDY_NAMES:
        study = get_study(name)
        if not (state := study.readiness(corpus, venues)).ready:
            skipped[name] = state.message[0].upper() + state.message[1:]
            continue
        try:
            runs.extend(_default_runs(study, corpus, venues))
        except NotEnoughDataError as error:
            skipped[name] = str(error)
    return FlowResult(runs, update_report(workspace), unreadable, imported, crawled, skipped)


def _default_runs(study: Study[Any, Any], corpus: Corpus, venues: list[str]) -> Iterator[StudyRun]:
    """Run a study with its default config, and then with its `comparison` config, if it has one."""
    workspace = str(corpus.workspace.root)
    yield (first := run_study(workspace, study.config(), venues))
    resolved = study.config.model_validate(first.stored.result.config)
    if comparison := study.comparison(corpus, resolved):
        with suppress(NotEnoughDataError):  # The comparison is optional.
            yield run_study(workspace, comparison)


def study_flow(workspace: str, config: StudyConfig, rerun: bool = False) -> FlowResult:
    """Run the config's study as the flow `peerscope-STUDY`, after any parsing that it needs."""
    study = get_study(config.study)

    @flow(name=f"peerscope-{config.study}", persist_result=False)
    def run(workspace: str, config: StudyConfig, rerun: bool) -> FlowResult:
        """Parse new papers, run one study, log it to MLflow and write the report."""
        venues = study.venues_to_parse(corpus := Corpus(workspace), config)
        unreadable = prepare_papers(corpus, venues) if venues else []
        study_run = run_study(workspace, config, rerun=rerun)
        report = update_report(workspace, study_run.stored.result.data.private)
        return FlowResult([study_run], report, unreadable)

    return run(workspace, config, rerun)
