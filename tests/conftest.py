import gc
import os
import shutil
import subprocess
import sys
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from importlib.metadata import distributions

import pytest

from helpers import DATA, NO_REFERENCE_INDEXES, SHARED_SERVERS, environment
from paper_helpers import import_year
from peerscope import Corpus
from peerscope.core.environment import switch_off_telemetry
from peerscope.features.table import FeatureStore
from rebuttal_helpers import import_threads
from warm_ranks import rank_server

switch_off_telemetry()
os.environ.update(NO_REFERENCE_INDEXES)
if any(torch.version.endswith("+cpu") for torch in distributions(name="torch")):
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Training refuses to leave a GPU idle unasked.
gc.set_threshold(50_000)  # As the command has it.

LONGEST_FIRST = (
    "test_a_whole_cycle",
    "test_real_data.py",
    "cli/test_training.py",
    "cli/test_flows.py",
    "neural/test_ranks.py",
    "crawl/test_faults.py",
    "studies/test_simulated_leaks.py",
    "test_released_workspace.py",
    "test_review_models.py",
    "reviews/",
    "rebuttals/",
    "tools/",
    "tracking/",
    "reports/",
    "studies/",
    "test_limits.py",
    "crawl/",
)
"""Parts of tests' names. With these under way early, no core is left idle at the end."""
COSTLY_FIXTURES = {"demo", "documents", "everything", "studied", "tiny", "unbroken"}
"""Under `--dist loadgroup`, a file's tests that use one of these go to the same worker."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    def place(item):
        found = (at for at, part in enumerate(LONGEST_FIRST) if part in item.nodeid)
        return next(found, len(LONGEST_FIRST))

    items.sort(key=place)
    for item in items:
        if COSTLY_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}-{item.path.stem}"))


def pytest_collection_finish():
    gc.freeze()  # The libraries' objects last, and looking at them all takes half a second.


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not DATA.exists():
        pytest.skip("the public ICLR data is not in ../shared/data; see docs/data.md")


@pytest.fixture
def corpus(tmp_path):
    return Corpus(tmp_path / "workspace")


@pytest.fixture
def add_papers(corpus, tmp_path):
    return partial(import_year, corpus, tmp_path)


@pytest.fixture(scope="session")
def two_measured_years(tmp_path_factory):
    """A folder to copy over `tmp_path`: the papers of 2020 and 2021, with their features."""
    folder = tmp_path_factory.mktemp("measured")
    corpus = Corpus(folder / "workspace")
    for year in (2020, 2021):
        import_year(corpus, folder, year)
    FeatureStore(corpus).features(corpus.table("documents"))
    return folder


@pytest.fixture(scope="session")
def cycle(tmp_path_factory):
    """A corpus with one year of reviews, rebuttals and changed ratings."""
    folder = tmp_path_factory.mktemp("threads")
    import_threads(corpus := Corpus(folder / "workspace"), folder)
    return corpus


@pytest.fixture(scope="session")
def prefect_api(tmp_path_factory):
    """A real server. It queues requests until it is ready, and ends when its input closes."""
    settings = {
        "PREFECT_HOME": str(tmp_path_factory.mktemp("prefect")),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_UI_ENABLED": "false",
    }
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "peerscope.flows.server"],
        env=environment(**settings),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        port = int(server.stdout.readline())
        with closing(HTTPConnection("127.0.0.1", port, timeout=600)) as connection:
            connection.request("GET", "/api/health")
            assert connection.getresponse().status == 200
        yield f"http://127.0.0.1:{port}/api"


@pytest.fixture(scope="session")
def rank_program():
    with rank_server() as program:
        yield program


@pytest.fixture
def warm_ranks(rank_program, monkeypatch):
    """The test's ranks are forks of one process, unless there is a GPU: CUDA forbids that."""
    if sys.platform == "linux" and not shutil.which("nvidia-smi"):
        monkeypatch.setenv("PYTHON_EXEC", rank_program)


@pytest.fixture(autouse=True)
def shared_prefect(request):
    """The commands of a `flow` test use one standing server, unless it is marked `own_prefect`."""
    marked = request.node.get_closest_marker
    if marked("flow") and not marked("own_prefect"):
        url = request.getfixturevalue("prefect_api")
        SHARED_SERVERS.update(PREFECT_API_URL=url, no_proxy="127.0.0.1")
    yield
    SHARED_SERVERS.clear()
