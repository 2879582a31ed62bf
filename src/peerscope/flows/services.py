"""Start and supervise the child processes of `peerscope up`: Prefect, MLflow and the workers."""

import datetime as dt
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from threading import Thread

import requests

from peerscope.core import alerts, local_servers, progress
from peerscope.core.errors import InputError, ServiceError
from peerscope.core.local_servers import Server, workspace_login
from peerscope.core.workspace import Workspace
from peerscope.flows import session
from peerscope.tracking import location

_SECONDS_TO_START, _MIN_UPTIME_SECONDS, _MAX_EARLY_EXITS = 300, 120, 3
_SECONDS_BETWEEN_SWEEPS = 5
_MAX_CONCURRENT_RUNS = "8"
"""Heavy jobs already queue on locks, so this only limits the backlog that starts after downtime."""


class Service:
    """A `Service` runs a Python module as a child process. It passes `listener` as `--fd=N`."""

    def __init__(
        self,
        workspace: Workspace,
        name: str,
        args: Sequence[str],
        listener: socket.socket | None = None,
        **env: str,
    ) -> None:
        self.name, self.log = name, workspace.root / "logs" / f"{name}.log"
        self._fds = [listener.fileno()] if listener else []
        self._args = [*args, *(f"--fd={fd}" for fd in self._fds)]
        self._env, self._folder = env, workspace.root
        self._early_exits = 0

    def start(self) -> None:
        python = [sys.executable, "-P", "-m"]
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [*python, "peerscope.core.supervisor", *python, *self._args],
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

    def wait_until_healthy(self, url: str) -> None:
        while self._process.poll() is None and time.monotonic() < self._started + _SECONDS_TO_START:
            with suppress(requests.RequestException):
                if requests.get(f"{url}/health", timeout=5).ok:
                    return
            time.sleep(0.5)
        raise ServiceError(f"{self.name} did not start; {self.log} says why.")

    def restart_if_stopped(self) -> None:
        if self._process.poll() is None:
            return
        is_early = time.monotonic() < self._started + _MIN_UPTIME_SECONDS
        self._early_exits = self._early_exits + 1 if is_early else 0
        if self._early_exits > _MAX_EARLY_EXITS:
            alerts.alert(self.name, "It keeps stopping, so `peerscope up` ends.")
            raise ServiceError(f"{self.name} keeps stopping; {self.log} says why.")
        progress.say(f"{self.name} stopped, and is started again. See {self.log}.")
        alerts.alert(self.name, "It stopped, and is started again.")
        self.stop()
        self.start()


class Services:
    """`Services` starts the workers, and Prefect and MLflow unless the user has their own."""

    def __init__(self, workspace: Workspace, stack: ExitStack) -> None:
        self._workspace, self._stack, self._services = workspace, stack, list[Service]()
        self._prefect_started: dt.datetime | None = None

    def start_servers(self, prefect_port: int, mlflow_port: int) -> dict[str, Server]:
        """Start Prefect and MLflow where needed, wait until they answer, and return both servers.

        This process holds their ports throughout. Otherwise, another user could take one while
        its server starts or restarts, be sent the login, and hand the workers code to run.
        """
        workspace, starting = self._workspace, []
        prefect = session.find_server(workspace)
        mlflow_uri = location.server_uri(workspace)
        mlflow = Server(location.without_password(mlflow_uri)) if mlflow_uri else None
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
            prefect = Server(f"{listener_url(listeners['prefect'])}/api", login)
            self._stack.enter_context(workspace.lock("prefect", "running a flow"))
            session.use_server(prefect)
            starting.append((self._start_prefect(listeners["prefect"], login), prefect.url))
        if not mlflow:
            mlflow = Server(listener_url(listeners["mlflow"]), workspace_login(workspace))
            starting.append((self._start_mlflow(listeners["mlflow"]), mlflow.url))
        for service, url in starting:
            service.wait_until_healthy(url)
        local_servers.announce(workspace, servers := {"prefect": prefect, "mlflow": mlflow})
        return servers

    def start_worker(self, pool: str) -> None:
        args = ["prefect", "worker", "start", "--pool", pool, "--limit", _MAX_CONCURRENT_RUNS]
        self._start(f"worker-{pool}", [*args, "--install-policy", "never"])

    def keep_alive(self) -> None:
        """Restart the services that stop, and end the flow runs that died with them.

        The latter has a thread of its own: this process holds a dead Prefect's port, so a request
        to it waits until the loop has restarted it.
        """
        from peerscope.flows.orphans import end_orphaned_runs

        sweep = Thread()
        while True:
            for _ in range(_SECONDS_BETWEEN_SWEEPS):
                time.sleep(1)
                for service in self._services:
                    service.restart_if_stopped()
            if not sweep.is_alive():
                sweep = Thread(target=end_orphaned_runs, args=[self._workspace], daemon=True)
                sweep.start()

    def end_earlier_runs(self) -> None:
        """End the runs that the last `up` left unfinished. Call it before any worker starts."""
        from peerscope.flows.orphans import end_runs_before

        if self._prefect_started:
            end_runs_before(self._workspace, self._prefect_started)

    def _start_prefect(self, listener: socket.socket, login: str) -> Service:
        self._prefect_started = dt.datetime.now(dt.UTC)
        env = {
            "PREFECT_SERVER_API_AUTH_STRING": login,
            "PREFECT_SERVER_UI_API_URL": "/api",
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(self._workspace.cache / "prefect-ui"),
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        }
        return self._start("prefect", ["peerscope.flows.persistent_server"], listener, **env)

    def _start_mlflow(self, listener: socket.socket) -> Service:
        """Start MLflow's UI. It only shows the workspace's database, which flows write directly."""
        from peerscope.tracking.runs import Tracker

        Tracker(self._workspace, "acceptance")  # Create the database before two processes race to.
        args = ["peerscope.tracking.server", f"--workspace={self._workspace.root}"]
        return self._start("mlflow", args, listener)

    def _start(
        self, name: str, args: list[str], listener: socket.socket | None = None, **env: str
    ) -> Service:
        (service := Service(self._workspace, name, args, listener, **env)).start()
        self._stack.callback(service.stop)
        self._services.append(service)
        return service


@contextmanager
def supervise_services(workspace: Workspace) -> Iterator[Services]:
    """Yield a `Services`, and on exit stop what it started: first the workers, then the servers."""
    with local_servers.claim(workspace), ExitStack() as stack:
        yield Services(workspace, stack)


def listen(port: int, flag: str) -> socket.socket:
    """Open a port on loopback. `flag` is the command-line option to name in an error."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Port {port} can't be used: {os.strerror(error.errno or 0)}. Choose another with "
            f"{flag}; 0 takes any."
        ) from None


def listener_url(listener: socket.socket) -> str:
    return f"http://127.0.0.1:{listener.getsockname()[1]}"
