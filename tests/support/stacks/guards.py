"""Check what the servers must refuse. Every request goes to the test's server on loopback."""

import json

import pytest
import requests
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

PREFECT_SEARCH = "/api/flows/filter", {}
MLFLOW_SEARCH = "/api/2.0/mlflow/experiments/search", {"max_results": 1}
RUNS_CODE = (
    "GET /ajax-api/3.0/mlflow/assistant/config",
    "POST /ajax-api/3.0/mlflow/assistant/message",
    "POST /ajax-api/3.0/jobs/search",
    "GET /gateway/mlflow/v1/models",
    "POST /ajax-api/2.0/mlflow/gateway-proxy",
    "GET /api/3.0/mlflow/gateway/endpoints/list",
    "POST /api/3.0/mlflow/scorers/register",
    "POST /ajax-api/3.0/mlflow/scorer/invoke",
    "POST /ajax-api/3.0/mlflow/genai/evaluate/invoke",
    "POST /ajax-api/3.0/mlflow/issues/invoke",
    "POST /api/3.0/mlflow/prompt-optimization/jobs",
    "POST /ajax-api/2.0/mlflow/runs/create-promptlab-run",
    "POST /ajax-api/2.0/mlflow/upload-artifact",
    "GET /api/2.0/mlflow/webhooks",
)


def only_its_owner_is_served(server, path, body, login):
    def status(auth=login, method="POST", **headers):
        options = {"json": body, "auth": auth, "headers": headers, "timeout": 60}
        return requests.request(method, server + path, **options).status_code

    assert status() == status(Origin=server) == 200
    assert status(None) == status((login[0], "wrong")) == status((login[0], "")) == 401
    for tunnel in ("localhost:9", "127.0.0.1:9", "[::1]:9"):
        assert status(Host=tunnel, Origin=f"http://{tunnel}") == 200
    for host in ("evil.example", "10.evil.example", "localhost.evil.example", "10.0.0.1"):
        assert status(Host=host, Origin=f"http://{host}") == 400
    for origin in ("http://evil.example", "http://127.0.0.1:9", "null"):
        assert status(Origin=origin) == status(method="GET", Origin=origin) == 403


def prefects_websockets_are_guarded(server, login):
    def answer(path, token, origin=None):
        address = f"{server.replace('http', 'ws')}/api/{path}"
        with connect(address, subprotocols=["prefect"], origin=origin, proxy=None) as socket:
            socket.send(json.dumps({"type": "auth", "token": token}))
            return json.loads(socket.recv(60))["type"]

    assert answer("events/out", ":".join(login), server) == "auth_success"
    with pytest.raises(InvalidStatus, match="403"):
        answer("events/out", ":".join(login), "http://evil.example")
    for path in (
        "events/in",
        "events/out",
        "logs/out",
        "task_runs/subscriptions/scheduled",
        "work_pools/peerscope/workers/connect",
    ):
        with pytest.raises(ConnectionClosedError, match="1008"):
            answer(path, None)


def mlflow_runs_no_code(server, login):
    for method, path in map(str.split, RUNS_CODE):
        reply = requests.request(method, server + path, json={}, auth=login, timeout=60)
        assert reply.status_code == 404 and "peerscope does not serve" in reply.text, path
