"""Define the tasks that add to the record (the raw data store), parse it and compute features."""

from pathlib import Path

from peerscope.core.errors import ServiceError
from peerscope.core.extraction_settings import ExtractionSettings
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.crawl.config import CrawlConfig
from peerscope.corpus.crawl.result import CrawlResult
from peerscope.corpus.extraction import ParseResults, parse_stored
from peerscope.corpus.importers.run import ImportResult
from peerscope.features.table import FeatureStore
from peerscope.simulator.load import load_demo
from peerscope.tasks.retries import retrying_task


class UnfinishedCrawlError(ServiceError):
    """A crawl stopped early. What it stored until then is kept, and `result` counts it."""

    def __init__(self, result: CrawlResult) -> None:
        super().__init__(result.stopped)
        self.result = result


def crawl_venues(
    workspace: str, venues: list[str], config: CrawlConfig, *, may_be_absent: bool = False
) -> CrawlResult:
    """Crawl in a task that fails if the crawl stops early, and return the result either way.

    With `may_be_absent`, a venue that is not public yet gives a result without venues.
    """
    try:
        return _crawl(workspace, venues, config, may_be_absent)
    except UnfinishedCrawlError as error:
        return error.result


@retrying_task("crawl")
def _crawl(
    workspace: str, venues: list[str], config: CrawlConfig, may_be_absent: bool
) -> CrawlResult:
    """Crawl the venues. Credentials come from the environment, so Prefect never stores them."""
    from peerscope.corpus.crawl.run import crawl
    from peerscope.corpus.crawl.site import NotPublicError

    try:
        result = crawl(Workspace(workspace), venues, config)
    except NotPublicError:
        if may_be_absent:
            return CrawlResult({}, {}, [])
        raise
    if result.stopped:
        raise UnfinishedCrawlError(result)
    return result


@retrying_task("import")
def import_files(workspace: str, paths: list[str]) -> ImportResult:
    return Corpus(workspace).import_paths(*paths)


@retrying_task("simulate-demo")
def simulate_demo(workspace: str) -> list[str]:
    return load_demo(Corpus(workspace))


@retrying_task("parse-papers")
def parse_papers(
    folder: Path, formats: dict[str, str], settings: ExtractionSettings
) -> ParseResults:
    return parse_stored(folder, formats, settings)


@retrying_task("compute-features")
def compute_features(workspace: str, hashes: list[str]) -> None:
    FeatureStore(Corpus(workspace)).compute(hashes)
