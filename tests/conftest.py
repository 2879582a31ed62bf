import pytest

from helpers import DATA
from peerscope import Corpus
from peerscope.core.environment import switch_off_telemetry

switch_off_telemetry()


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not DATA.exists():
        pytest.skip("the public ICLR data is not in ../shared/data; see docs/data.md")


@pytest.fixture
def corpus(tmp_path):
    return Corpus(tmp_path / "workspace")
