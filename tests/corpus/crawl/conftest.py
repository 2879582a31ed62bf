import os
from contextlib import ExitStack

import pytest

from peerscope.core import progress
from standin.server import StandIn


@pytest.fixture
def serve(monkeypatch):
    """Start a stand-in, and point this process's environment at it and at nothing else."""
    for name in [name for name in os.environ if name.startswith("OPENREVIEW_")]:
        monkeypatch.delenv(name)
    with ExitStack() as stack:

        def start(*sites):
            standin = stack.enter_context(StandIn(*sites))
            for name, value in standin.environment().items():
                monkeypatch.setenv(name, value)
            return standin

        yield start


@pytest.fixture
def messages(monkeypatch):
    """Collect the progress messages that the crawl prints."""
    printed = []
    monkeypatch.setattr(progress, "say", printed.append)
    return printed
