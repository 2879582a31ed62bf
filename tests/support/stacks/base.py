"""What both stacks share."""

import json
import socket
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import requests


def until(found, what, seconds=600):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError, requests.Timeout):
            if value := found():
                return value
        time.sleep(0.5)
    raise AssertionError(f"Waited {seconds} s in vain for {what}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def still_running(processes):
    alive = psutil.wait_procs(processes, 10)[1]
    return [own for own in alive if own.status() != psutil.STATUS_ZOMBIE]


def kill_family(process):
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            member.kill()


@contextmanager
def listener():
    """Yields the environment of a webhook and a heartbeat, and the calls that they get."""
    calls = {"/alert": [], "/alive": []}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            calls[self.path].append(json.loads(body or "{}"))
            self.send_response(200)
            self.end_headers()

        do_POST = do_GET

        def log_message(self, *words):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        at = f"http://127.0.0.1:{server.server_port}"
        try:
            yield (
                {"PEERSCOPE_WEBHOOK_URL": f"{at}/alert", "PEERSCOPE_HEARTBEAT_URL": f"{at}/alive"},
                calls,
            )
        finally:
            server.shutdown()


class Stack:
    """`prefect` and `mlflow` are addresses, and `client` is the environment of a command."""

    prefect_login = mlflow_login = None

    def ask(self, method, path, body=None):
        def answer():
            """On SQLite, Prefect answers 503 while its database is busy."""
            address = f"{self.prefect}/api/{path}"
            own = requests.request(method, address, json=body, auth=self.prefect_login, timeout=60)
            return [own] * (own.status_code != 503)

        [reply] = until(answer, path)
        assert reply.ok, reply.text
        return reply.json() if reply.content else None

    def deployment(self, name):
        [found] = self.ask(
            "POST", "deployments/filter", {"deployments": {"name": {"any_": [name]}}}
        )
        return found

    def runs(self, name, *states):
        own = {"deployments": {"name": {"any_": [name]}}}
        runs = self.ask("POST", "flow_runs/filter", own)
        return [run for run in runs if run["state_type"] in states]

    def run(self, name, **parameters):
        """As the UI's button does. Returns how the run ended."""
        path = f"deployments/{self.deployment(name)['id']}/create_flow_run"
        started = self.ask("POST", path, {"parameters": parameters})

        def ended():
            state = self.ask("GET", f"flow_runs/{started['id']}")["state_type"]
            return state in ("COMPLETED", "FAILED", "CRASHED") and state

        return until(ended, f"the run of {name}")

    def ask_mlflow(self, path, **body):
        address = f"{self.mlflow}/api/2.0/mlflow/{path}"
        reply = requests.post(address, json=body, auth=self.mlflow_login, timeout=60)
        assert reply.ok, reply.text
        return reply.json()

    def study_runs(self, study):
        experiments = self.ask_mlflow("experiments/search", max_results=10)["experiments"]
        ids = [own["experiment_id"] for own in experiments if own["name"] == f"peerscope-{study}"]
        runs = self.ask_mlflow("runs/search", experiment_ids=ids).get("runs", []) if ids else []
        return [run["info"]["status"] for run in runs]
