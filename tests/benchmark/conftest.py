import pytest

from peerscope import Corpus
from peerscope.simulator.config import DemoConfig
from peerscope.simulator.load import load_demo


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A small demo, whose later versions have every leak that the simulator can plant."""
    corpus = Corpus(tmp_path_factory.mktemp("benchmark"))
    load_demo(corpus, DemoConfig(years=(2023,), papers_per_year=60))
    return corpus
