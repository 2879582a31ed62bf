"""Helpers that the tests of the crawl share."""

from helpers import all_tables, write
from peerscope import Corpus
from peerscope.corpus.crawl.config import CrawlConfig
from peerscope.corpus.crawl.run import crawl
from peerscope.simulator.config import DemoConfig
from standin.sites import DemoSite

V1, V2 = 2022, 2023
SETTINGS = {
    "page_size": 5,
    "timeout_seconds": 5,
    "retries": 2,
    "backoff_seconds": 0.01,
    "min_free_gb": 0,
}


def demo_site(year=V2, papers=12, phase=0, **options):
    site = DemoSite(DemoConfig(papers_per_year=papers), year, **options)
    site.move_to(site.cycle.snapshot_times()[phase])
    return site


def new_corpus(folder, extra_settings="", **settings):
    lines = (f"{name} = {value}" for name, value in (SETTINGS | settings).items())
    write(folder / "peerscope.toml", "[crawl]\n" + "\n".join([*lines, extra_settings]))
    return Corpus(folder)


def run(corpus, *sites, **options):
    return crawl(corpus.workspace, [site.group for site in sites], CrawlConfig(**options))


def facts(corpus):
    """Return all the tables, without the source and the time seen."""
    ignored = ["source", "decision_source", "seen_at"]
    tables = all_tables(corpus)
    return {
        n: t.drop(columns=ignored, errors="ignore") for n, t in tables.items() if n != "sources"
    }
