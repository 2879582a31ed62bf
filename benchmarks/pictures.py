"""Take the docs' screenshots: a report's findings, and both UIs on a new demo.

python benchmarks/pictures.py REPORT.html FOLDER
"""

import io
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import requests
from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

from measure import PEERSCOPE, isolated_environment

_WIDTH = 1000
_CANDIDATES = (("--model", "auto"), ("--model", "random_forest"), ("--phase", "latest"))
_TIMEOUT_MS = 120_000
_GRAPH_MS = 5000
"""Prefect reports tasks late, and draws its graph on a canvas that can't be waited for."""
_ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
_NO_ASSISTANT = "localStorage['mlflow.assistant.fab.autoOpenedOnFirstLoad_v1'] = true"


def capture_findings(browser: Browser, report: Path) -> Image.Image:
    page = browser.new_page(viewport={"width": _WIDTH, "height": 800})
    page.goto(report.resolve().as_uri())
    return Image.open(io.BytesIO(page.locator("#findings").screenshot()))


def open_prefect(browser: Browser, prefect: str, login: str) -> Page:
    page = browser.new_page(viewport={"width": 1200, "height": 800})
    page.set_default_timeout(_TIMEOUT_MS)
    page.goto(prefect)
    page.locator("input[type=password]").fill(login)
    page.keyboard.press("Enter")
    page.get_by_text("Deployments").first.wait_for()
    return page


def capture_retraining(page: Page, prefect: str, login: str) -> tuple[Image.Image, Image.Image]:
    """Fill in the form and submit it. Return pictures of the form and of the finished run."""
    address = f"{prefect}/api/deployments/name/peerscope-retrain/retrain"
    deployment = requests.get(address, auth=tuple(login.split(":")), timeout=60).json()
    page.goto(f"{prefect}/v2/deployments/deployment/{deployment['id']}/run")
    page.get_by_role("button", name="Select Model").click()
    page.get_by_role("option", name="svm").click()
    form = Image.open(io.BytesIO(page.screenshot(animations="disabled")))
    with page.expect_response("**/create_flow_run") as response:
        page.get_by_role("button", name="Submit").click()
    page.goto(f"{prefect}/v2/runs/flow-run/{response.value.json()['id']}?tab=Artifacts")
    page.get_by_text("Completed", exact=True).wait_for()
    page.wait_for_timeout(_GRAPH_MS)
    page.reload()
    page.get_by_role("link", name="promoted").wait_for()
    page.wait_for_timeout(_GRAPH_MS)
    return form, Image.open(io.BytesIO(page.screenshot()))


def capture_comparison(browser: Browser, mlflow: str, login: str, runs: list[str]) -> Image.Image:
    account = dict(zip(("username", "password"), login.split(":"), strict=True))
    page = browser.new_page(viewport={"width": 1200, "height": 830}, http_credentials=account)
    page.set_default_timeout(_TIMEOUT_MS)
    page.add_init_script(_NO_ASSISTANT)
    run = page.request.get(f"{mlflow}/api/2.0/mlflow/runs/get?run_id={runs[0]}").json()["run"]
    experiments = json.dumps([run["info"]["experiment_id"]])
    query = f"runs={json.dumps(runs)}&experiments={experiments}&workflowType=machine_learning"
    page.goto(f"{mlflow}/#/compare-runs?{query}")
    page.locator(".parcoords").wait_for()
    return Image.open(io.BytesIO(page.screenshot(animations="disabled")))


@contextmanager
def demo_with_candidates() -> Iterator[tuple[dict[str, str], list[str]]]:
    """Yield the addresses of `up` and the runs' ids. It has no account, so it crawls nothing."""
    with tempfile.TemporaryDirectory() as folder:
        env = isolated_environment() | {"PEERSCOPE_WORKSPACE": folder}
        subprocess.run([PEERSCOPE, "run", "--demo"], env=env, check=True)
        refit = [PEERSCOPE, "models", "refit", "acceptance", "--json"]
        printed = [subprocess.check_output([*refit, *flags], env=env) for flags in _CANDIDATES]
        command = [PEERSCOPE, "up", "--prefect-port", "0", "--mlflow-port", "0", "--json"]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as up:
            try:
                yield json.loads(up.stdout.readline()), [json.loads(p)["run_id"] for p in printed]
            finally:
                up.terminate()


def save(picture: Image.Image, file: Path) -> None:
    picture.convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(file, optimize=True)


if __name__ == "__main__":
    report, folder = map(Path, sys.argv[1:])
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[_ONLY_LOOPBACK]
        )
        save(capture_findings(browser, report), folder / "report.png")
        with demo_with_candidates() as (servers, runs):
            login = Path(servers["login_file"]).read_text().strip()
            page = open_prefect(browser, servers["prefect"], login)
            form, graph = capture_retraining(page, servers["prefect"], login)
            save(form, folder / "retrain.png")
            save(graph, folder / "graph.png")
            save(
                capture_comparison(browser, servers["mlflow"], login, runs), folder / "compare.png"
            )
