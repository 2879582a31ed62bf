"""The flows: the main job, and one study on its own."""

from dataclasses import dataclass
from pathlib import Path

from prefect import flow

from peerscope.core.errors import NotEnoughDataError, Problem
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.crawl.config import CrawlConfig
from peerscope.corpus.crawl.result import CrawlResult
from peerscope.corpus.importers.run import ImportResult
from peerscope.flows.papers import prepare_papers
from peerscope.studies.acceptance.config import AcceptanceConfig
from peerscope.studies.acceptance.plan import on_last_versions
from peerscope.tasks.record import crawl_venues, import_files, simulate_demo
from peerscope.tasks.report import update_report
from peerscope.tasks.studies import StudyRun, run_acceptance


@dataclass(frozen=True)
class Outcome:
    runs: list[StudyRun]
    report: Path
    unreadable: list[Problem]
    imported: ImportResult | None = None
    crawled: CrawlResult | None = None
    lacking: str | None = None
    """Why the study could not run."""

    @property
    def problems(self) -> list[Problem]:
        crawled, imported = (
            step.problems if step else [] for step in (self.crawled, self.imported)
        )
        return [*crawled, *imported, *self.unreadable]


@flow(name="peerscope-run", persist_result=False)
def run_flow(
    workspace: str,
    demo: bool = False,
    imports: list[str] | None = None,
    crawl: list[str] | None = None,
    crawl_config: CrawlConfig | None = None,
) -> Outcome:
    """Crawl and import, parse, compute features, run the studies that the data allows, report."""
    crawled = crawl_venues(workspace, crawl, crawl_config or CrawlConfig()) if crawl else None
    imported = import_files(workspace, imports) if imports else None
    corpus = Corpus(workspace)
    venues = simulate_demo(workspace) if demo else corpus.venues()
    unreadable = prepare_papers(corpus, venues)
    runs, lacking = [], None
    try:
        runs.append(run_acceptance(workspace, AcceptanceConfig(), venues))
    except NotEnoughDataError as error:
        lacking = str(error)
    else:
        first = AcceptanceConfig.model_validate(runs[0].stored.result.config)
        if comparison := on_last_versions(corpus, first):
            runs.append(run_acceptance(workspace, comparison))
    return Outcome(runs, update_report(workspace), unreadable, imported, crawled, lacking)


@flow(name="peerscope-acceptance", persist_result=False)
def acceptance_flow(workspace: str, config: AcceptanceConfig, rerun: bool = False) -> Outcome:
    """The acceptance study, after whatever parsing it needs."""
    corpus = Corpus(workspace)
    venues = [*config.train, *config.test] if config.train else corpus.venues()
    unreadable = [] if config.input == "abstract" else prepare_papers(corpus, venues)
    run = run_acceptance(workspace, config, rerun=rerun)
    return Outcome([run], update_report(workspace), unreadable)
