"""Drive Prefect's and MLflow's UIs in Chromium, as an operator would."""

import json
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
_NO_ASSISTANT = "localStorage['mlflow.assistant.fab.autoOpenedOnFirstLoad_v1'] = true"


@contextmanager
def logged_in(stack):
    """Yield a page that is logged in to both UIs."""
    account = dict(zip(("username", "password"), stack.mlflow_login, strict=True))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[_ONLY_LOOPBACK]
        )
        page = browser.new_page(
            viewport={"width": 1400, "height": 1000},
            http_credentials=account | {"origin": stack.mlflow},
        )
        page.set_default_timeout(120_000)
        page.add_init_script(_NO_ASSISTANT)
        page.goto(stack.prefect)
        page.locator("input[type=password]").fill(":".join(stack.prefect_login))
        page.keyboard.press("Enter")
        page.get_by_text("Deployments").first.wait_for()
        yield page


def open_form(page, stack, deployment):
    page.goto(f"{stack.prefect}/v2/deployments/deployment/{stack.deployment(deployment)['id']}/run")
    page.get_by_text("Run Name").wait_for()


def choose(page, field, value):
    """Pick a value from a field's list, and return all that the list offers."""
    page.get_by_role("button", name=f"Select {field}").click()
    page.get_by_role("option").first.wait_for()
    offered = page.get_by_role("option").all_inner_texts()
    page.get_by_role("option", name=value, exact=True).click()
    return offered


def open_comparison(page, stack, runs):
    experiment = stack.get_mlflow("runs/get", run_id=runs[0])["run"]["info"]["experiment_id"]
    query = f"runs={json.dumps(runs)}&experiments={json.dumps([experiment])}"
    page.goto(f"{stack.mlflow}/#/compare-runs?{query}&workflowType=machine_learning")
    page.get_by_text(f"Comparing {len(runs)} Runs").wait_for()
