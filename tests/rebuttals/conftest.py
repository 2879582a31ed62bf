import pytest

from peerscope import Corpus
from rebuttal_helpers import import_threads


@pytest.fixture(scope="package")
def cycle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("threads")
    import_threads(corpus := Corpus(folder / "workspace"), folder)
    return corpus
