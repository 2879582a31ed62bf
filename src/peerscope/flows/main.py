"""The flows: the main job, and one study on its own."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from prefect import flow

from peerscope.core.errors import NotEnoughDataError, Problem
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.crawl.config import CrawlConfig
from peerscope.corpus.crawl.result import CrawlResult
from peerscope.corpus.importers.run import ImportResult
from peerscope.flows.papers import prepare_papers
from peerscope.studies import acceptance, rebuttals, reviews
from peerscope.studies.acceptance.config import AcceptanceConfig
from peerscope.studies.acceptance.plan import on_last_versions
from peerscope.studies.catalogue import STUDIES, Study
from peerscope.studies.rebuttals.config import RebuttalsConfig
from peerscope.studies.reviews.config import ReviewsConfig
from peerscope.tasks.record import crawl_venues, import_files, simulate_demo
from peerscope.tasks.report import update_report
from peerscope.tasks.studies import StudyRun, run_study


@dataclass(frozen=True)
class Outcome:
    runs: list[StudyRun]
    report: Path
    unreadable: list[Problem]
    imported: ImportResult | None = None
    crawled: CrawlResult | None = None
    lacking: dict[str, str] = field(default_factory=dict)
    """For each study that could not run, why."""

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
    runs, lacking = list[StudyRun](), {}
    for name, study in STUDIES.items():
        if not (state := study.readiness(corpus, venues)).ready:
            lacking[name] = state.message[0].upper() + state.message[1:]
            continue
        try:
            runs.extend(_default_runs(study, corpus, venues))
        except NotEnoughDataError as error:
            lacking[name] = str(error)
    return Outcome(runs, update_report(workspace), unreadable, imported, crawled, lacking)


def _default_runs(study: Study, corpus: Corpus, venues: list[str]) -> Iterator[StudyRun]:
    """Acceptance is also run on the last versions, to show what they give away."""
    workspace = str(corpus.workspace.root)
    yield (first := run_study(workspace, study.config(), venues))
    config = study.config.model_validate(first.stored.result.config)
    if isinstance(config, AcceptanceConfig) and (comparison := on_last_versions(corpus, config)):
        with suppress(NotEnoughDataError):  # The study itself has run.
            yield run_study(workspace, comparison)


@flow(name="peerscope-acceptance", persist_result=False)
def acceptance_flow(workspace: str, config: AcceptanceConfig, rerun: bool = False) -> Outcome:
    """The acceptance study, after whatever parsing it needs."""
    corpus = Corpus(workspace)
    venues = [*config.train, *config.test] if config.train else corpus.venues()
    unreadable = [] if config.input == "abstract" else prepare_papers(corpus, venues)
    run = run_study(workspace, config, rerun=rerun)
    return Outcome([run], update_report(workspace, run.stored.result.data.private), unreadable)


@flow(name="peerscope-reviews", persist_result=False)
def reviews_flow(workspace: str, config: ReviewsConfig, rerun: bool = False) -> Outcome:
    """The review study."""
    run = run_study(workspace, config, rerun=rerun)
    return Outcome([run], update_report(workspace, run.stored.result.data.private), [])


@flow(name="peerscope-rebuttals", persist_result=False)
def rebuttals_flow(workspace: str, config: RebuttalsConfig, rerun: bool = False) -> Outcome:
    """The rebuttal study."""
    run = run_study(workspace, config, rerun=rerun)
    return Outcome([run], update_report(workspace, run.stored.result.data.private), [])


STUDY_FLOWS: dict[str, Callable[..., Outcome]] = {
    acceptance.NAME: acceptance_flow,
    reviews.NAME: reviews_flow,
    rebuttals.NAME: rebuttals_flow,
}
