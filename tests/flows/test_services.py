"""The loop of `peerscope up` that keeps its services running."""

from contextlib import ExitStack
from threading import Event
from types import SimpleNamespace

import pytest

from peerscope.core.workspace import Workspace
from peerscope.flows import orphans, services


def test_a_service_is_restarted_while_a_request_to_prefect_waits(tmp_path, monkeypatch):
    asked, answered = Event(), Event()

    def ask_a_dead_prefect(workspace):
        asked.set()
        answered.wait(20)
        answered.set()

    def restart_if_stopped():
        if asked.is_set():
            raise KeyboardInterrupt

    monkeypatch.setattr(orphans, "end_orphaned_runs", ask_a_dead_prefect)
    monkeypatch.setattr(services, "_SECONDS_BETWEEN_SWEEPS", 1)
    running = services.Services(Workspace(tmp_path), ExitStack())
    running._services.append(SimpleNamespace(restart_if_stopped=restart_if_stopped))
    with pytest.raises(KeyboardInterrupt):
        running.keep_alive()
    assert not answered.is_set()
    answered.set()
