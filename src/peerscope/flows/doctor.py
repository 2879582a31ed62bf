"""Check what a deployment needs on this side: the disk, both servers, the alerts and the GPU."""

import os
import shutil
import socket
from importlib.util import find_spec

from peerscope.core import alerts, local_servers
from peerscope.core.checks import Check
from peerscope.core.errors import InputError, PeerscopeError
from peerscope.core.text import count
from peerscope.core.workspace import Workspace
from peerscope.corpus.crawl.run import CrawlEstimate
from peerscope.flows import session
from peerscope.tracking import location

_GIGABYTES_PER_PAPER = 0.5 / 42_790
"""One sweep of the notes takes this much disk."""


def check_disk(workspace: Workspace, estimate: CrawlEstimate | None) -> Check:
    try:
        with workspace.lock("doctor", "checking the workspace"):
            free = shutil.disk_usage(workspace.root).free / 1e9
    except PeerscopeError as error:
        return Check("disk", "problem", str(error))
    floor, message = workspace.settings.crawl.min_free_gb, f"The workspace has {free:,.0f} GB free"
    remedy = "Make room, move the workspace, or set pdfs = false under [cycle] in peerscope.toml."
    if not estimate:
        message += f", and a crawl stops at {floor:g} GB."
        return (
            Check("disk", "ok", message)
            if free > floor
            else Check("disk", "problem", message, remedy)
        )
    needed = floor + estimate.gigabytes + estimate.papers * _GIGABYTES_PER_PAPER
    message += f", and the crawl needs about {needed:,.0f} GB."
    if free < needed:
        return Check("disk", "problem", message, remedy)
    if free < needed + estimate.gigabytes:
        return Check("disk", "warning", f"{message} Revised PDFs may take as much again.", remedy)
    return Check("disk", "ok", message)


def check_prefect(workspace: Workspace) -> Check:
    """Check the server's login, and that each deployment is switched on and has a worker."""
    if not session.use_running_server(workspace):
        return _check_port("prefect", 4200)
    from httpx import HTTPError, HTTPStatusError
    from prefect import get_client
    from prefect.client.schemas.filters import DeploymentFilter

    from peerscope.flows.deployments import why_off

    url = location.without_password(os.environ["PREFECT_API_URL"])
    try:
        with get_client(sync_client=True) as client:
            ours = DeploymentFilter(tags={"all_": ["peerscope"]})
            deployments = client.read_deployments(deployment_filter=ours)
            off = [f"{d.name} {why}" for d in deployments if (why := why_off(client, d))]
            has_recipes = bool(workspace.settings.cycle.recipes)
            pools = {str(d.work_pool_name) for d in deployments if d.name != "train" or has_recipes}
            idle = [
                pool
                for pool in sorted(pools)
                if not any(w.status == "ONLINE" for w in client.read_workers_for_work_pool(pool))
            ]
    except HTTPError as error:
        if isinstance(error, HTTPStatusError) and error.response.status_code == 401:
            return Check(
                "prefect", "problem", f"{url} refuses the login.", "Set PREFECT_API_AUTH_STRING."
            )
        remedy = "Start it, or correct PREFECT_API_URL."
        return Check(
            "prefect", "problem", f"{url} doesn't answer ({type(error).__name__}).", remedy
        )
    if not deployments:
        return Check("prefect", "problem", f"{url} has no deployments.", "Run `peerscope deploy`.")
    if idle:
        remedy = f"Run `prefect worker start --pool {idle[0]} --limit 8`."
        return Check("prefect", "problem", f"No worker serves the pool {idle[0]}.", remedy)
    if off:
        message = " ".join(f"The deployment {sentence}." for sentence in off)
        return Check("prefect", "warning", message, "Switch it on in Prefect's UI.")
    return Check(
        "prefect", "ok", f"{url} has {count(len(deployments), 'deployment')}, and workers."
    )


def check_mlflow(workspace: Workspace) -> Check:
    if location.has_store(workspace):
        from peerscope.tracking.runs import Tracker

        try:
            Tracker(workspace, "acceptance")
        except PeerscopeError as error:
            remedy = "Start it, or correct MLFLOW_TRACKING_URI, _USERNAME and _PASSWORD."
            return Check(
                "mlflow", "problem", str(error), remedy * bool(location.server_uri(workspace))
            )
    if location.server_uri(workspace) or local_servers.find(workspace, "mlflow"):
        return Check(
            "mlflow", "ok", f"Its runs can be read, and its UI is {location.ui_address(workspace)}."
        )
    return _check_port("mlflow", 5000)


def _check_port(name: str, port: int) -> Check:
    """Check that `up` could start a server on its usual port. This connects to nothing."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        remedy = f"End the program that has it, or give `peerscope up` another --{name}-port."
        return Check(name, "warning", f"It is not running, and its port {port} is taken.", remedy)
    return Check(name, "ok", f"It is not running. `peerscope up` can start it on port {port}.")


def check_alerts() -> Check:
    """Check that both addresses are set. They are not called, since that would page someone."""
    if missing := [name for name in (alerts.WEBHOOK, alerts.HEARTBEAT) if not os.environ.get(name)]:
        remedy = f"Set {' and '.join(missing)}."
        return Check("alerts", "warning", "A crawl could fail, and nobody would be told.", remedy)
    return Check("alerts", "ok", "The webhook and the heartbeat are set.")


def check_gpu(workspace: Workspace) -> Check:
    """Check that CUDA starts. Only the recipes that the cycle retrains need it."""
    recipes = ", ".join(workspace.settings.cycle.recipes)
    if not find_spec("torch"):
        if recipes:
            message = f"The cycle retrains {recipes}, and torch is not installed."
            return Check("gpu", "problem", message, 'Run `pip install ".[train]"` on its worker.')
        return Check("gpu", "skipped", "torch is not installed, and the cycle trains no recipe.")
    from peerscope.models.neural.machine import find_gpus

    try:
        gpus = find_gpus()
    except InputError as error:
        return Check("gpu", "problem" if recipes else "warning", str(error))
    if gpus:
        listed = ", ".join(f"{gpu.name} ({gpu.free_bytes / 1e9:.0f} GB free)" for gpu in gpus)
        return Check("gpu", "ok", f"CUDA works on {listed}.")
    if recipes:
        remedy = "See with `peerscope train RECIPE --dry-run` whether each fits."
        return Check(
            "gpu", "warning", f"There is none, so {recipes} would train on the CPU.", remedy
        )
    return Check("gpu", "ok", "There is none, and the cycle trains no recipe.")
