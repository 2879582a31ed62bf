"""Run `peerscope up` as a child process of the test."""

import json
import socket
import subprocess
from pathlib import Path

import psutil
import pytest

from helpers import command
from stacks.base import Stack, kill_family, still_running, until


class Up(Stack):
    def __init__(self, workspace, env):
        self.client = env
        ports = ("--prefect-port", 0, "--mlflow-port", 0)
        self.process = subprocess.Popen(
            command("up", *ports, "--workspace", workspace, "--json"),
            env=env,
            stdout=subprocess.PIPE,
        )

    def start(self):
        self.printed = printed = json.loads(self.process.stdout.readline())
        self.prefect, self.mlflow = printed["prefect"], printed["mlflow"]
        login = Path(printed["login_file"]).read_text().strip()
        self.prefect_login = self.mlflow_login = tuple(login.split(":"))

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def kill_worker(self):
        """Kill the worker. `up` then ends its runs too, and restarts it."""
        runs = (worker := self._service("worker start --pool peerscope ")).children(recursive=True)
        worker.kill()
        until(lambda: not still_running(runs), "the end of its runs")

    def restart_prefect(self):
        """Kill Prefect, and check that its port is never free for another user until it is back."""
        kill_family(server := self._service("flows.persistent_server"))
        assert not still_running([server])
        with pytest.raises(OSError, match="in use"):
            socket.create_server(("127.0.0.1", int(self.prefect.rpartition(":")[2])))
        until(lambda: self.request("GET", "health"), "Prefect's return")

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=120)

    def _service(self, command_line):
        supervisors = psutil.Process(self.process.pid).children()
        [supervisor] = (child for child in supervisors if command_line in " ".join(child.cmdline()))
        return supervisor.children()[0]
