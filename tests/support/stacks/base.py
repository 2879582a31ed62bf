"""Provide the API client and the process helpers that both stacks share."""

import json
import socket
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import requests


def until(condition, what, seconds=600):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError, requests.Timeout):
            if value := condition():
                return value
        time.sleep(0.5)
    raise AssertionError(f"Waited {seconds} s in vain for {what}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def still_running(processes):
    alive = psutil.wait_procs(processes, 10)[1]
    return [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]


def kill_family(process):
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            member.kill()


@contextmanager
def listener():
    """Yield the environment of a webhook and a heartbeat, and the calls that they get."""
    calls = {"/alert": [], "/alive": []}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            calls[self.path].append(json.loads(body or "{}"))
            self.send_response(200)
            self.end_headers()

        do_POST = do_GET

        def log_message(self, *args):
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
    """A `Stack` has the addresses `prefect` and `mlflow`, and a command's environment, `client`."""

    prefect_login = mlflow_login = None

    def request(self, method, path, body=None):
        def answer():
            """On SQLite, Prefect answers 503 while its database is busy."""
            url = f"{self.prefect}/api/{path}"
            reply = requests.request(method, url, json=body, auth=self.prefect_login, timeout=60)
            return [] if reply.status_code == 503 else [reply]

        [reply] = until(answer, path)
        assert reply.ok, reply.text
        return reply.json() if reply.content else None

    def deployment(self, name):
        [deployment] = self.request(
            "POST", "deployments/filter", {"deployments": {"name": {"any_": [name]}}}
        )
        return deployment

    def runs(self, name, *states):
        query = {"deployments": {"name": {"any_": [name]}}}
        runs = self.request("POST", "flow_runs/filter", query)
        return [run for run in runs if run["state_type"] in states]

    def start_run(self, deployment, name=None, **parameters):
        """Start a deployment as the UI's button does, and return the run's id."""
        path = f"deployments/{self.deployment(deployment)['id']}/create_flow_run"
        body = {"parameters": parameters} | ({"name": name} if name else {})
        return self.request("POST", path, body)["id"]

    def wait_for(self, run_id, *states):
        """Return a flow run once it is in one of these states, by default a final one."""
        states = states or ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")

        def arrived():
            run = self.request("GET", f"flow_runs/{run_id}")
            return run["state_type"] in states and run

        return until(arrived, f"{states} of the run {run_id}")

    def run(self, name, **parameters):
        """Run a deployment, and return the run's final state. `last_run` then has the run."""
        self.last_run = self.wait_for(self.start_run(name, **parameters))
        return self.last_run["state_type"]

    def artifact(self, run):
        query = {
            "artifacts": {"flow_run_id": {"any_": [run["id"]]}, "type": {"any_": ["markdown"]}}
        }
        [artifact] = self.request("POST", "artifacts/filter", query)
        return artifact["data"]

    def tasks(self, run, count):
        """Return a run's tasks in order, once `count` have ended. They are reported late."""
        query = {"flow_runs": {"id": {"any_": [run["id"]]}}, "sort": "EXPECTED_START_TIME_ASC"}

        def ended():
            tasks = self.request("POST", "task_runs/filter", query)
            return sum(bool(task["end_time"]) for task in tasks) >= count and tasks

        return until(ended, "the run's tasks", 60)

    def get_mlflow(self, path, **query):
        address = f"{self.mlflow}/api/2.0/mlflow/{path}"
        return requests.get(address, query, auth=self.mlflow_login, timeout=60).json()

    def request_mlflow(self, path, **body):
        address = f"{self.mlflow}/api/2.0/mlflow/{path}"
        reply = requests.post(address, json=body, auth=self.mlflow_login, timeout=60)
        assert reply.ok, reply.text
        return reply.json()

    def study_runs(self, study):
        experiments = self.request_mlflow("experiments/search", max_results=10)["experiments"]
        ids = [row["experiment_id"] for row in experiments if row["name"] == f"peerscope-{study}"]
        runs = self.request_mlflow("runs/search", experiment_ids=ids).get("runs", []) if ids else []
        return [run["info"]["status"] for run in runs]
