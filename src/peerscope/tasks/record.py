"""Tasks that add to the record."""

from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.crawl.config import CrawlConfig
from peerscope.corpus.crawl.result import CrawlResult
from peerscope.corpus.importers.run import ImportResult
from peerscope.simulator.load import load_demo
from peerscope.tasks.options import plain_task


@plain_task("crawl")
def crawl_venues(workspace: str, venues: list[str], config: CrawlConfig) -> CrawlResult:
    """The account comes from the environment, so it never becomes a parameter in Prefect."""
    from peerscope.corpus.crawl.run import crawl

    return crawl(Workspace(workspace), venues, config)


@plain_task("import")
def import_files(workspace: str, paths: list[str]) -> ImportResult:
    return Corpus(workspace).import_paths(*paths)


@plain_task("simulate-demo")
def simulate_demo(workspace: str) -> list[str]:
    return load_demo(Corpus(workspace))
