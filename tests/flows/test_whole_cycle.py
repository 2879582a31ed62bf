"""A cycle from submission to decisions, against real servers and the stand-in OpenReview."""

import datetime as dt
import json
import os
import re
import signal
import subprocess
import uuid
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from pathlib import Path

import psutil
import pytest
import requests

import stacks
from helpers import REPOSITORY, environment, peerscope, write
from peerscope import Corpus
from peerscope.core import atomic
from peerscope.simulator.config import DemoConfig
from stacks import browser, guards
from stacks.base import listener, still_running, until
from stacks.compose import SECRETS, Compose, compose_config
from stacks.up import Up
from standin.api import error
from standin.server import StandIn
from standin.sites import DemoSite

pytestmark = pytest.mark.cycle
CONFIG = DemoConfig(papers_per_year=150, effects={"quality_in_paper": 1, "answering": 0.25})
SETTINGS = """
[cycle]
series = "Demo.example/{year}/Conference"
tick_minutes = 0.75
discussion_days = 14
retrain = ["acceptance"]

[crawl]
retries = 0
min_free_gb = 0

[venues.demo2024]
review = 2023-11-10
discussion = 2023-11-12
"""
FAST_POLLING = {
    "PREFECT_WORKER_QUERY_SECONDS": "2",
    "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "5",
}


class Scenario:
    def __init__(self, kind, folder, exits):
        self.workspace, self._clock = folder / "workspace", folder / "clock"
        write(self.workspace / "peerscope.toml", SETTINGS)
        self.corpus, self.site = Corpus(self.workspace), DemoSite(CONFIG, 2024)
        self.standin = exits.enter_context(StandIn(self.site))
        addresses, self.calls = exits.enter_context(listener())
        path = [str(Path(stacks.__file__).with_name("clock")), os.environ.get("PYTHONPATH")]
        clock = {
            "PYTHONPATH": os.pathsep.join(filter(None, path)),
            "TEST_CLOCK": str(self._clock),
        }
        self.move_to(2)
        env = environment(**FAST_POLLING, **clock, **addresses, **self.standin.environment())
        self._new_stack = partial(kind, self.workspace, env)
        exits.callback(lambda: self.stack.stop())
        self.start()

    def start(self):
        self.stack = self._new_stack()
        self.stack.start()

    def move_to(self, day):
        for site in self.standin.sites:
            site.move_to(self.site.cycle.deadline + dt.timedelta(days=day))
        atomic.write_bytes(self._clock, self.site.at.isoformat().encode())

    def tick(self, day=None):
        if day:
            self.move_to(day)
        return self.stack.run("crawl")

    def command(self, *words, status=0):
        done = peerscope(
            *words, "--workspace", self.workspace, "--json", status=status, **self.stack.client
        )
        return json.loads(done.stdout)

    def sweeps(self, venue="demo2024"):
        with self.corpus.record.snapshot() as snapshot:
            return len(snapshot.sweep_times(venue))

    def jobs(self, kind):
        files = sorted(self.corpus.workspace.cycle.glob(f"jobs/{kind}-*.json"))
        return {file.stem: json.loads(file.read_text())["state"] for file in files}

    def wait_for_jobs(self, kind):
        until(
            lambda: (jobs := self.jobs(kind)) and not {"owed", "running"} & {*jobs.values()}, kind
        )
        assert set(self.jobs(kind).values()) == {"done"}


@pytest.mark.parametrize("kind", [Up, Compose])
def test_a_whole_cycle(kind, tmp_path):
    with ExitStack() as exits:
        scenario = Scenario(kind, tmp_path, exits)
        submissions_are_crawled_on_schedule(scenario)
        guards.mlflow_runs_no_code(scenario.stack.mlflow, scenario.stack.mlflow_login)
        if kind is Compose:
            both_servers_want_a_login_and_a_crawl_needs_no_mlflow(scenario)
            assert scenario.tick(41) == "COMPLETED"
        else:
            both_servers_serve_only_their_owner(scenario)
            an_outage_is_loud_and_one_sweep_catches_up(scenario)
        a_lost_event_is_made_up_for_and_a_repeated_one_is_idle(scenario)
        retraining_survives_its_worker_and_its_server(scenario)
        a_leaking_candidate_is_refused_and_a_forced_one_rolled_back(scenario)
        if kind is Up:
            an_operator_retrains_and_compares_in_a_browser(scenario)
            a_restart_ends_the_runs_and_keeps_what_is_switched_off(scenario)
            next_years_venue_is_found(scenario)
            the_password_is_only_in_private_files(scenario)
            descendants = scenario.stack.descendants()
            scenario.stack.process.send_signal(signal.SIGINT)
            assert scenario.stack.process.wait(120) == 0 and len(descendants) >= 8
            assert not still_running(descendants)
        else:
            assert scenario.stack.count_in_postgres("mlflow", "model_versions") == 3
            assert scenario.stack.count_in_postgres("prefect", "deployment") == 5


def submissions_are_crawled_on_schedule(scenario):
    stack = scenario.stack
    until(lambda: scenario.calls["/alive"], "the first heartbeat")
    scenario.move_to(3)
    until(lambda: scenario.sweeps() == 2, "a scheduled crawl")
    crawl = stack.deployment("crawl")
    stack.request(
        "PATCH",
        f"deployments/{crawl['id']}/schedules/{crawl['schedules'][0]['id']}",
        {"active": False},
    )
    until(lambda: not stack.runs("crawl", "PENDING", "RUNNING"), "the crawl's end")
    assert any(run["auto_scheduled"] for run in stack.runs("crawl", "COMPLETED"))
    scenario.wait_for_jobs("papers")
    assert len(scenario.corpus.view("submission").documents) == 150
    assert stack.deployment("train")["work_pool_name"] != crawl["work_pool_name"]
    first = min(stack.runs("crawl", "COMPLETED"), key=lambda run: run["start_time"])
    assert first["name"] == "crawl demo2024"
    assert "| demo2024 | 150 | 150 | 150 | 0 |" in stack.artifact(first)
    assert "asks for extraction of demo2024" in stack.artifact(first)
    [parsed] = until(lambda: stack.runs("papers", "COMPLETED"), "the extraction's end")
    assert parsed["name"] == "extract demo2024" and "150 files" in stack.artifact(parsed)
    checks = {check["name"]: check for check in scenario.command("doctor")["checks"]}
    assert "crawl has its schedule switched off" in checks["prefect"]["message"]
    assert {checks[name]["status"] for name in ("login", "dates", "mlflow", "alerts")} == {"ok"}


def both_servers_want_a_login_and_a_crawl_needs_no_mlflow(scenario):
    stack = scenario.stack
    for address in (
        f"{stack.prefect}/api/flows/filter",
        f"{stack.mlflow}/api/2.0/mlflow/runs/search",
    ):
        for login in (None, ("admin", "password1234")):
            assert requests.post(address, json={}, auth=login).status_code == 401
    stack.kill("mlflow")
    before = scenario.sweeps()
    assert scenario.tick(4) == "COMPLETED" and scenario.sweeps() == before + 1
    stack.launch("mlflow")


def both_servers_serve_only_their_owner(scenario):
    stack = scenario.stack
    guards.only_its_owner_is_served(stack.prefect, *guards.PREFECT_SEARCH, stack.prefect_login)
    guards.only_its_owner_is_served(stack.mlflow, *guards.MLFLOW_SEARCH, stack.mlflow_login)
    guards.prefects_websockets_are_guarded(stack.prefect, stack.prefect_login)


def the_password_is_only_in_private_files(scenario):
    password = scenario.stack.prefect_login[1]
    # `grep` passes over the files that the servers delete while it reads.
    grep = subprocess.run(
        ["grep", "-rlsFf", "-", "."],
        input=password,
        cwd=scenario.workspace,
        capture_output=True,
        text=True,
    )
    modes = {
        file: (scenario.workspace / file).stat().st_mode & 0o777 for file in grep.stdout.split()
    }
    assert modes == {"./login.txt": 0o600, "./prefect/servers.json": 0o600}
    commands = [process.info["cmdline"] for process in psutil.process_iter(["cmdline"])]
    assert password not in str([scenario.stack.printed, commands])


def an_outage_is_loud_and_one_sweep_catches_up(scenario):
    before = scenario.sweeps()
    scenario.standin.inject(
        lambda request: request.path == "/notes", lambda *_: error(500, "Error"), 99
    )
    assert scenario.tick(41) == "FAILED"
    [task] = scenario.stack.tasks(failed := scenario.stack.last_run, 1)
    assert task["state_type"] == "FAILED" and "### Failed" in scenario.stack.artifact(failed)
    assert "demo2024" in until(lambda: scenario.calls["/alert"], "an alert")[-1]["text"]
    assert scenario.command("status", "--check", status=1)["health"]["venues"]["demo2024"][
        "overdue"
    ]
    scenario.standin.heal()
    beats = len(scenario.calls["/alive"])
    assert scenario.tick() == "COMPLETED" and scenario.sweeps() == before + 1
    health = scenario.command("status", "--check")["health"]["venues"]["demo2024"]
    assert (len(health["gaps"]), health["pdfs_owed"], len(scenario.calls["/alive"])) == (
        1,
        0,
        beats + 1,
    )


def a_lost_event_is_made_up_for_and_a_repeated_one_is_idle(scenario):
    stack = scenario.stack
    [link] = (
        a for a in stack.request("POST", "automations/filter") if a["name"] == "peerscope-rebuttals"
    )
    stack.request("PATCH", f"automations/{link['id']}", {"enabled": False})
    assert scenario.tick(60) == "COMPLETED" and list(scenario.jobs("rebuttals").values()) == [
        "owed"
    ]
    stack.request("PATCH", f"automations/{link['id']}", {"enabled": True})
    before = scenario.sweeps()
    assert scenario.tick() == "COMPLETED" and scenario.sweeps() == before
    scenario.wait_for_jobs("rebuttals")
    [venue] = scenario.corpus.table("venues").itertuples()
    assert (venue.scale, venue.accept_from) == ("1, 2, 3, 4", 3)
    until(lambda: not stack.runs("rebuttals", "SCHEDULED", "PENDING", "RUNNING"), "its end")
    [job], [studied] = scenario.jobs("rebuttals"), stack.runs("rebuttals", "COMPLETED")
    assert studied["name"] == "study the rebuttals of demo2024" and "AUC" in stack.artifact(studied)
    event = {"id": str(uuid.uuid4()), "occurred": dt.datetime.now(dt.UTC).isoformat()}
    event |= {"event": "peerscope.discussion.ended", "payload": {"venue": "demo2024", "job": job}}
    event["resource"] = {
        "prefect.resource.id": "peerscope.rebuttals.demo2024",
        "peerscope.job": job,
    }
    stack.request("POST", "events", [event])
    [repeated] = until(lambda: stack.runs("rebuttals", "CANCELLED"), "the repeated event's run")
    assert repeated["state_name"] == "Skipped" and "Another run" in stack.artifact(repeated)
    assert stack.run("rebuttals", venue="demo2024", job=job) == "COMPLETED"
    assert "Nothing has changed since" in stack.artifact(stack.last_run)
    assert stack.study_runs("rebuttals") == ["FINISHED"]


def retraining_survives_its_worker_and_its_server(scenario):
    stack = scenario.stack
    assert scenario.tick(160) == "COMPLETED" and not scenario.jobs("retrain")
    with scenario.corpus.workspace.lock("promotion-acceptance", "holding the candidate up"):
        assert scenario.tick(164) == "COMPLETED"
        until(lambda: stack.study_runs("acceptance") == ["FINISHED"], "the candidate's run")
        stack.kill_worker()
    stack.restart_prefect()
    assert scenario.tick() == "COMPLETED"
    scenario.wait_for_jobs("retrain")
    scenario.wait_for_jobs("papers")
    assert stack.study_runs("acceptance") == ["FINISHED"] and stack.runs("retrain", "CRASHED")
    assert any("process is gone" in call["text"] for call in scenario.calls["/alert"])
    assert scenario.command("verify")["files"] > 150
    [retrained] = until(lambda: stack.runs("retrain", "COMPLETED"), "the retraining's end")
    assert retrained["name"] == "retrain acceptance" and "### Promoted" in stack.artifact(retrained)
    assert "/#/models/peerscope-acceptance/versions/1?" in stack.artifact(retrained)
    version = stack.get_mlflow("model-versions/get", name="peerscope-acceptance", version=1)
    assert f"/v2/runs/flow-run/{retrained['id']})" in version["model_version"]["description"]
    assert version["model_version"]["run_id"] in stack.artifact(retrained)


def a_leaking_candidate_is_refused_and_a_forced_one_rolled_back(scenario):
    stack = scenario.stack
    leaking = stack.wait_for(stack.start_run("retrain", "late-versions", phase="latest"))
    assert (leaking["name"], leaking["state_type"]) == ("late-versions", "COMPLETED")
    assert "**LEAKS" in stack.artifact(leaking) and "### Not promoted" in stack.artifact(leaking)
    steps = [task for task in stack.tasks(leaking, 7) if task["name"] != "compute-features"][:6]
    assert (
        " ".join(task["name"].split()[0] for task in steps)
        == "prepare fit evaluate audit log judge"
    )
    for before, task in pairwise(steps):
        assert before["id"] in str(task["task_inputs"])
    assert stack.run("retrain", venues="demo1999") == "FAILED"
    assert "Venues: The workspace has no demo1999" in stack.artifact(stack.last_run)
    retry = {"state": {"type": "SCHEDULED", "name": "AwaitingRetry"}, "force": True}
    stack.request("POST", f"flow_runs/{stack.last_run['id']}/set_state", retry)
    retried = stack.wait_for(stack.last_run["id"])
    assert (retried["state_type"], retried["run_count"]) == ("FAILED", 2)  # It has not crashed.
    third = scenario.command("models", "refit", "acceptance", "--model", "random_forest")[
        "promotion"
    ]
    assert not third["promoted"] and "over version 1" in third["reason"]
    assert scenario.command("models", "promote", "acceptance", 3, "--force")["promoted"]
    assert scenario.command("models", "rollback", "acceptance")["champion"].endswith("/1")
    versions = scenario.command("models", "list")["versions"]
    assert [(v["champion"], v["tags"]["audit"], v["tags"]["promotion"]) for v in versions] == [
        (True, "clean", "promoted"),
        (False, "leaks", "refused"),
        (False, "clean", "rolled back"),
    ]
    draft = scenario.workspace.parent / "draft.pdf"
    draft.write_bytes(scenario.site.pdf(next(iter(scenario.site.papers))))
    assert "models:/peerscope-acceptance/1" in scenario.command("assess", draft)["notes"][0]


def an_operator_retrains_and_compares_in_a_browser(scenario):
    stack = scenario.stack
    with browser.logged_in(stack) as page:
        browser.open_form(page, stack, "retrain")
        assert "Job (Optional)" not in page.locator("form").inner_text()
        assert {"best", "svm", "minilm"} <= set(browser.choose(page, "Model", "minilm"))
        page.get_by_role("button", name="Submit").click()
        page.locator("form").get_by_text("'minilm' is not one of").wait_for()
        browser.open_form(page, stack, "retrain")
        browser.choose(page, "Model", "svm")
        with page.expect_response("**/create_flow_run") as created:
            page.get_by_role("button", name="Submit").click()
        assert created.value.ok
        [run] = until(
            lambda: [r for r in stack.runs("retrain", "COMPLETED") if "svm" in r["name"]], "its end"
        )
        assert run["name"] == "retrain acceptance, svm"
        page.goto(f"{stack.prefect}/v2/runs/flow-run/{run['id']}?tab=Artifacts")
        page.get_by_role("link", name="Not promoted").click()
        page.goto(page.get_by_role("link", name="MLflow run").get_attribute("href"))
        back = page.get_by_role("link", name="Prefect run").get_attribute("href")
        assert back == f"{stack.prefect}/v2/runs/flow-run/{run['id']}"
        runs = [version["run_id"] for version in scenario.command("models", "list")["versions"]]
        browser.open_comparison(page, stack, runs)
        for words in ("LEAKS: ridge", "test_set", "holdout_auc"):
            page.get_by_text(words).first.wait_for(state="attached")


def a_restart_ends_the_runs_and_keeps_what_is_switched_off(scenario):
    stack = scenario.stack
    [link] = (
        a for a in stack.request("POST", "automations/filter") if a["name"] == "peerscope-train"
    )
    stack.request("PATCH", f"automations/{link['id']}", {"enabled": False})
    crawls = len(stack.runs("crawl", "COMPLETED"))
    with scenario.corpus.workspace.lock("studies", "holding the run up"):
        by_hand = stack.wait_for(stack.start_run("retrain"), "RUNNING")["id"]
        until(scenario.corpus.workspace.lock_file(f"flow-{by_hand}-1").exists, "its start")
        stack.stop()
    scenario.start()
    stack = scenario.stack
    assert "process is gone" in stack.wait_for(by_hand, "CRASHED")["state"]["message"]
    starts = {each["name"].split("/")[1]: each["starts"] for each in stack.printed["deployments"]}
    assert starts["crawl"] == "never: it has its schedule switched off"
    assert starts["train"].startswith("never") and starts["retrain"].startswith("on ")
    assert not stack.deployment("crawl")["schedules"][0]["active"]
    assert len(stack.runs("crawl", "SCHEDULED", "PENDING", "RUNNING", "COMPLETED")) == crawls


def next_years_venue_is_found(scenario):
    scenario.standin.sites.append(DemoSite(CONFIG.model_copy(update={"papers_per_year": 5}), 2025))
    assert scenario.tick(350) == "COMPLETED" and scenario.sweeps("demo2025") == 0
    assert scenario.tick(368) == "COMPLETED" and scenario.sweeps("demo2025") == 1
    assert len(scenario.jobs("retrain")) == 1


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_up_leaves_nothing_behind_even_while_it_starts(tmp_path, stop):
    stack = Up(tmp_path, environment())
    until(lambda: len(stack.descendants()) >= 4, "both servers")
    descendants = stack.descendants()
    stack.process.send_signal(stop)
    stack.process.communicate(timeout=120)
    until(lambda: not still_running(descendants), "their end", 60)
    assert stack.process.returncode == (0 if stop == signal.SIGTERM else -stop)


def test_the_compose_file_is_valid_and_safe():
    given = dict.fromkeys(SECRETS, "a-secret-of-the-test")
    for name in SECRETS:
        refused = compose_config(given | {name: ""})
        assert refused.returncode and name in refused.stderr
    services = json.loads(compose_config(given).stdout)["services"]
    assert services["gpu-worker"]["profiles"] == ["gpu"] and "ports" not in services["postgres"]
    for name, service in services.items():
        assert service["user"] not in ("root", "0") and ("build" in service or name == "postgres")
        assert {port["host_ip"] for port in service.get("ports", ())} <= {"127.0.0.1"}
        assert "healthcheck" in service or name == "deploy"
    [base] = re.findall(r"^FROM (\S+:\S+)", (REPOSITORY / "infra/Dockerfile").read_text(), re.M)
    assert all(re.search(r":\d+\.\d+", image) for image in (base, services["postgres"]["image"]))
