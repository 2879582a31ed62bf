"""Prefect's server, MLflow's and the workers, as children of `peerscope up`."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import requests

from peerscope.core import alerts, local_servers, progress
from peerscope.core.errors import InputError, ServiceError
from peerscope.core.local_servers import Server, workspace_login
from peerscope.core.workspace import Workspace
from peerscope.flows import session
from peerscope.tracking import location

_SECONDS_TO_START, _SECONDS_OF_A_LIFE, _SHORT_LIVES = 300, 120, 3
_RUNS_AT_ONCE = "8"
"""Heavy jobs take turns by themselves. This only bounds the late runs after a downtime."""


class Service:
    """A Python module as a child process. A server is given its `listener` as `--fd=N`."""

    def __init__(
        self,
        workspace: Workspace,
        name: str,
        words: Sequence[str],
        listener: socket.socket | None = None,
        **env: str,
    ) -> None:
        self.name, self.log = name, workspace.root / "logs" / f"{name}.log"
        self._fds = [listener.fileno()] if listener else []
        self._words = [*words, *(f"--fd={fd}" for fd in self._fds)]
        self._env, self._folder = env, workspace.root
        self._short_lives = 0

    def start(self) -> None:
        python = [sys.executable, "-P", "-m"]
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [*python, "peerscope.core.supervisor", *python, *self._words],
                cwd=self._folder,
                env=os.environ | self._env,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=self._fds,
                start_new_session=True,
            )
        self._started = time.monotonic()

    def stop(self) -> None:
        self._process.communicate()

    def wait_for(self, health: str) -> None:
        while self._process.poll() is None and time.monotonic() < self._started + _SECONDS_TO_START:
            with suppress(requests.RequestException):
                if requests.get(health, timeout=5).ok:
                    return
            time.sleep(0.5)
        raise ServiceError(f"{self.name} did not start; {self.log} says why.")

    def keep_alive(self) -> None:
        if self._process.poll() is None:
            return
        is_short = time.monotonic() < self._started + _SECONDS_OF_A_LIFE
        self._short_lives = self._short_lives + 1 if is_short else 0
        if self._short_lives > _SHORT_LIVES:
            alerts.alert(self.name, "It keeps stopping, so `peerscope up` ends.")
            raise ServiceError(f"{self.name} keeps stopping; {self.log} says why.")
        progress.say(f"{self.name} stopped, and is started again. See {self.log}.")
        alerts.alert(self.name, "It stopped, and is started again.")
        self.stop()
        self.start()


class Services:
    """A server that the settings or the environment name is used, and not started."""

    def __init__(self, workspace: Workspace, stack: ExitStack) -> None:
        self._workspace, self._stack, self._all = workspace, stack, list[Service]()

    def start_servers(self, prefect_port: int, mlflow_port: int) -> dict[str, Server]:
        """Return Prefect's API and MLflow's server, once both answer.

        This process holds their ports throughout. Otherwise, another user could take one while
        its server starts or restarts, be sent the login, and hand the workers code to run.
        """
        workspace, waits = self._workspace, []
        prefect = session.own_server(workspace)
        named = location.server_uri(workspace)
        mlflow = Server(location.without_password(named)) if named else None
        listeners = {
            name: self._stack.enter_context(listen(port, f"--{name}-port"))
            for name, port, server in (
                ("prefect", prefect_port, prefect),
                ("mlflow", mlflow_port, mlflow),
            )
            if not server
        }
        local_servers.bypass_proxies()
        if not prefect:
            login = os.environ.get("PREFECT_API_AUTH_STRING") or workspace_login(workspace)
            prefect = Server(f"{address(listeners['prefect'])}/api", login)
            self._stack.enter_context(workspace.lock("prefect", "running a flow"))
            session.use(prefect)
            waits.append((self._prefect(listeners["prefect"], login), f"{prefect.url}/health"))
        if not mlflow:
            mlflow = Server(address(listeners["mlflow"]), workspace_login(workspace))
            waits.append((self._mlflow(listeners["mlflow"]), f"{mlflow.url}/health"))
        for service, health in waits:
            service.wait_for(health)
        local_servers.announce(workspace, servers := {"prefect": prefect, "mlflow": mlflow})
        return servers

    def start_worker(self, pool: str) -> None:
        words = ["prefect", "worker", "start", "--pool", pool, "--limit", _RUNS_AT_ONCE]
        self._start(
            Service(self._workspace, f"worker-{pool}", [*words, "--install-policy", "never"])
        )

    def keep_alive(self) -> None:
        while True:
            time.sleep(1)
            for service in self._all:
                service.keep_alive()

    def _prefect(self, listener: socket.socket, login: str) -> Service:
        words = ["peerscope.flows.standing_server"]
        env = {
            "PREFECT_SERVER_API_AUTH_STRING": login,
            "PREFECT_SERVER_UI_API_URL": "/api",
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(self._workspace.cache / "prefect-ui"),
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        }
        return self._start(Service(self._workspace, "prefect", words, listener, **env))

    def _mlflow(self, listener: socket.socket) -> Service:
        """It only shows the workspace's database: flows write to that directly."""
        from peerscope.tracking.runs import Tracker

        Tracker(self._workspace, "acceptance")  # Makes the database, before two processes race to.
        words = ["peerscope.tracking.server", f"--workspace={self._workspace.root}"]
        return self._start(Service(self._workspace, "mlflow", words, listener))

    def _start(self, service: Service) -> Service:
        service.start()
        self._stack.callback(service.stop)
        self._all.append(service)
        return service


@contextmanager
def services(workspace: Workspace) -> Iterator[Services]:
    """Whatever is started stops with the block, the workers before the servers."""
    with local_servers.claim(workspace), ExitStack() as stack:
        yield Services(workspace, stack)


def listen(port: int, flag: str) -> socket.socket:
    """Open a port on loopback. `flag` is the option that chose it."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Port {port} can't be used: {os.strerror(error.errno or 0)}. Choose another with "
            f"{flag}; 0 takes any."
        ) from None


def address(listener: socket.socket) -> str:
    return f"http://127.0.0.1:{listener.getsockname()[1]}"
