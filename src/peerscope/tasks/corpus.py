"""Define the tasks that add to the record (the raw data store), parse it and compute features."""

from pathlib import Path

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


@retrying_task("crawl")
def crawl_venues(workspace: str, venues: list[str], config: CrawlConfig) -> CrawlResult:
    """Crawl the venues. Credentials come from the environment, so Prefect never stores them."""
    from peerscope.corpus.crawl.run import crawl

    return crawl(Workspace(workspace), venues, config)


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
