"""`peerscope ui`, the workspace's login, and who is given it."""

import json
import re
import signal
import stat
import subprocess
from itertools import takewhile
from pathlib import Path

import pytest
import requests

from helpers import command, environment, peerscope, python, write
from peerscope.core import local_servers
from peerscope.core.errors import WorkspaceError
from peerscope.core.local_servers import login_file, workspace_login
from peerscope.core.workspace import Workspace
from stacks import guards

PREFECT, MLFLOW = "http://127.0.0.1:4200/api", "http://127.0.0.1:5000"
CLIENT = """
import json, os, sys
from peerscope.cli.loading import open_workspace
from peerscope.flows.session import use_running_server

assert use_running_server(open_workspace(sys.argv[1]))
names = "PREFECT_API_URL", "PREFECT_API_AUTH_STRING", "MLFLOW_TRACKING_PASSWORD"
print(json.dumps([os.environ.get(name) for name in names]))
"""


def test_the_login_is_private_stable_and_the_workspaces_own(tmp_path):
    first, second = Workspace(tmp_path / "one"), Workspace(tmp_path / "other")
    login, file = workspace_login(first), login_file(first)
    assert len(login.removeprefix("peerscope:")) == 32 and login != workspace_login(second)
    file.chmod(0o644)
    assert workspace_login(first) == login and stat.S_IMODE(file.stat().st_mode) == 0o600
    for text in ("", "peerscope:", "no colon", "peerscope:é"):
        write(file, text)
        with pytest.raises(WorkspaceError, match="must hold one line"):
            workspace_login(first)


@pytest.fixture
def beside_up(tmp_path):
    """A workspace as a running `up` leaves it, without the servers."""
    with local_servers.claim(workspace := Workspace(tmp_path)):
        servers = {"prefect": (PREFECT, "me:for-prefect"), "mlflow": (MLFLOW, "me:for-mlflow")}
        local_servers.announce(workspace, servers)
        yield tmp_path


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, [PREFECT, "me:for-prefect", None]),
        ({"PREFECT_API_AUTH_STRING": "old:one"}, [PREFECT, "me:for-prefect", None]),
        (
            {"PREFECT_API_URL": "http://localhost:4200/api/", "MLFLOW_TRACKING_URI": MLFLOW},
            [PREFECT, "me:for-prefect", "for-mlflow"],
        ),
        (
            {"PREFECT_API_URL": "http://127.0.0.1:9/api", "MLFLOW_TRACKING_URI": f"{MLFLOW}1"},
            ["http://127.0.0.1:9/api", None, None],
        ),
        (
            {"PREFECT_API_URL": "http://127.0.0.1:9/api", "PREFECT_API_AUTH_STRING": "my:own"},
            ["http://127.0.0.1:9/api", "my:own", None],
        ),
    ],
)
def test_the_login_goes_only_to_the_servers_of_up(beside_up, variables, expected):
    assert json.loads(python("-c", CLIENT, beside_up, **variables).stdout) == expected


def test_ui_only_gives_the_address_of_a_server_that_runs_already(beside_up):
    words = "ui", "--workspace", beside_up, "--json"
    login = {"user": "peerscope", "login_file": str(beside_up / "login.txt")}
    assert json.loads(peerscope(*words).stdout) == {"mlflow": MLFLOW} | login
    named = peerscope(*words, MLFLOW_TRACKING_URI="https://me:secret@mlflow.example")
    assert json.loads(named.stdout) == {"mlflow": "https://mlflow.example"}


def test_ui_says_that_a_workspace_has_no_runs(tmp_path):
    assert "has no runs" in peerscope("ui", "--workspace", tmp_path, status=2).stderr


@pytest.mark.cycle
def test_ui_serves_its_owner_until_it_is_stopped(tmp_path):
    write(tmp_path / "mlflow" / "mlflow.db", "")
    words = command("ui", "--port", 0, "--workspace", tmp_path, "--json")
    with subprocess.Popen(words, env=environment(), stdout=subprocess.PIPE) as ui:
        try:
            printed = json.loads(ui.stdout.readline())
            server = printed["mlflow"]
            login = tuple(Path(printed["login_file"]).read_text().strip().split(":"))
            guards.only_its_owner_is_served(server, *guards.MLFLOW_SEARCH, login)
            guards.mlflow_runs_no_code(server, login)
            assert requests.get(server).headers["WWW-Authenticate"].startswith("Basic")
            assert "<html" in requests.get(server, auth=login).text
            artifacts_are_never_fetched_over_http(server, login)
        finally:
            ui.send_signal(signal.SIGINT)
    assert ui.returncode == 0


def artifacts_are_never_fetched_over_http(server, login):
    body = {"name": "elsewhere", "artifact_location": f"{server}/artifacts"}
    reply = requests.post(f"{server}/api/2.0/mlflow/experiments/create", json=body, auth=login)
    assert reply.status_code == 400 and "scheme" in reply.text, reply.text


@pytest.mark.cycle
def test_up_gives_prefect_the_users_own_login_and_says_where_mlflows_is(tmp_path):
    words = command("up", "--prefect-port", 0, "--mlflow-port", 0, "--workspace", tmp_path)
    env = environment(PREFECT_API_AUTH_STRING="me:my-own-secret")
    with subprocess.Popen(words, env=env, stdout=subprocess.PIPE, text=True) as up:
        try:
            printed = "".join(takewhile(lambda line: "Ctrl-C" not in line, up.stdout))
            prefect, mlflow = re.findall(r"http://\S+", printed)
            custom = "me", "my-own-secret"
            generated = tuple(workspace_login(Workspace(tmp_path)).split(":"))
            for server, (path, body), statuses in (
                (prefect, guards.PREFECT_SEARCH, [200, 401]),
                (mlflow, guards.MLFLOW_SEARCH, [401, 200]),
            ):
                replies = [
                    requests.post(server + path, json=body, auth=a) for a in (custom, generated)
                ]
                assert [reply.status_code for reply in replies] == statuses
        finally:
            up.terminate()
    assert str(tmp_path / "login.txt") in printed and "PREFECT_API_AUTH_STRING" in printed
    assert custom[1] not in printed and generated[1] not in printed
