"""Define `up`, `ui` and `deploy`, the commands that start or set up Prefect and MLflow."""

import os
import signal
from contextlib import suppress
from dataclasses import astuple
from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.cli.loading import open_workspace
from peerscope.cli.options import Json, Workspace
from peerscope.cli.printing import show, show_json, show_table
from peerscope.core import progress
from peerscope.core.errors import InputError

if TYPE_CHECKING:
    from peerscope.core import workspace as workspaces
    from peerscope.flows.deployments import DeploymentInfo

POOL, TRAINING_POOL = "peerscope", "peerscope-training"
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 takes any free one.")]


def up(
    prefect_port: Port = 4200,
    mlflow_port: Port = 5000,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Follow a conference's review cycle: crawl, run the studies and retrain automatically.

    It starts Prefect, MLflow and the workers on loopback, and runs until Ctrl-C or SIGTERM. Both
    UIs ask for the login in the workspace's login.txt. The crawl needs OPENREVIEW_USERNAME and
    OPENREVIEW_PASSWORD.

    \b
    Examples:
      peerscope up
      peerscope up --prefect-port 4300 --mlflow-port 5100
    """
    opened = open_workspace(workspace)

    from peerscope.corpus.crawl.config import Credentials
    from peerscope.flows.services import supervise_services

    _check_settings(opened)
    try:
        Credentials.from_environment()
    except InputError as error:
        progress.say(f"Warning: every crawl will fail. {error}")
    has_custom_login = bool(os.environ.get("PREFECT_API_AUTH_STRING"))
    _stop_on_signals()
    with suppress(KeyboardInterrupt), supervise_services(opened) as services:
        progress.say("Starting the servers")
        servers = services.start_servers(prefect_port, mlflow_port)
        prefect, mlflow = servers["prefect"], servers["mlflow"]
        addresses = {"prefect": prefect.url.rstrip("/").removesuffix("/api"), "mlflow": mlflow.url}
        login = (
            _login_details(opened)
            if mlflow.login or (prefect.login and not has_custom_login)
            else {}
        )
        deployments = _deploy(opened, POOL, TRAINING_POOL, str(opened.root))
        services.end_earlier_runs()
        for pool in (POOL, TRAINING_POOL):
            services.start_worker(pool)
        if as_json:
            show_json(addresses | login | {"deployments": deployments})
        else:
            _show_deployments(deployments)
            show(f"\nPrefect: {addresses['prefect']}\nMLflow:  {addresses['mlflow']}")
            _show_login(login)
            if prefect.login:
                expected = "PREFECT_API_AUTH_STRING" if has_custom_login else "that whole line"
                show(f"Prefect's one field takes {expected}.")
            show("`peerscope status` shows how the cycle stands. Ctrl-C stops everything.")
        services.keep_alive()


def ui(
    port: Port = 5000,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Open the workspace's runs and models in MLflow's UI.

    It serves on loopback, behind the login in the workspace's login.txt, until Ctrl-C or SIGTERM.
    If `peerscope up` or a tracking server of your own serves the UI, it only prints that address.

    \b
    Examples:
      peerscope ui
      peerscope ui --port 5100
    """
    opened = open_workspace(workspace)

    from peerscope.core import local_servers
    from peerscope.flows.services import listen, listener_url
    from peerscope.tracking import location

    def show_address(url: str, login: dict[str, str]) -> None:
        if as_json:
            show_json({"mlflow": url} | login)
        else:
            show(f"MLflow:  {url}")
            _show_login(login)

    uri, running = location.server_uri(opened), local_servers.find(opened, "mlflow")
    if running and running.login and (not uri or running.is_at(uri)):
        show_address(running.url, _login_details(opened))
    elif uri and uri.startswith("http"):
        show_address(location.without_password(uri), {})
    elif not location.has_store(opened):
        raise InputError(f"The workspace {opened.root} has no runs. Try `peerscope run --demo`.")
    else:
        _stop_on_signals()
        with suppress(KeyboardInterrupt), listen(port, "--port") as listener:
            progress.say("Starting MLflow. Ctrl-C stops it.")
            from peerscope.tracking.server import create_workspace_app, serve

            app = create_workspace_app(opened)
            show_address(listener_url(listener), _login_details(opened))
            serve(app, listener)


def deploy(
    pool: Annotated[str, typer.Option(help="The work pool for crawls and studies.")] = POOL,
    training_pool: Annotated[str, typer.Option(help="The work pool for recipes.")] = TRAINING_POOL,
    worker_workspace: Annotated[
        str | None,
        typer.Option(metavar="FOLDER", help="The workspace's path on the workers, if it differs."),
    ] = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Register the deployments on your own Prefect server.

    Set the server's URL in PREFECT_API_URL or peerscope.toml. Missing work pools are created. Their
    workers need peerscope installed, and access to the workspace.

    \b
    Example:
      peerscope deploy --pool cpu --training-pool gpu
    """
    opened = open_workspace(workspace)

    from peerscope.flows.session import find_server

    _check_settings(opened)
    if not find_server(opened):
        raise InputError(
            "No Prefect server is named. Set PREFECT_API_URL, or let `peerscope up` start one."
        )
    deployments = _deploy(opened, pool, training_pool, worker_workspace or str(opened.root))
    if as_json:
        show_json({"deployments": deployments})
    else:
        _show_deployments(deployments)
        show(f"\nEach pool needs a worker: prefect worker start --pool {pool} --limit 8")


def _login_details(opened: "workspaces.Workspace") -> dict[str, str]:
    """Return the user and the login file, but not the password: output often ends up in a log."""
    from peerscope.core.local_servers import login_file, workspace_login

    user = workspace_login(opened).partition(":")[0]
    return {"user": user, "login_file": str(login_file(opened))}


def _show_login(login: dict[str, str]) -> None:
    if login:
        user, file = login["user"], login["login_file"]
        show(f"The user is {user}. {file} holds the login, as {user}:PASSWORD.")


def _stop_on_signals() -> None:
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, _stop)


def _stop(number: int, frame: object) -> None:
    """Raise `KeyboardInterrupt`, and ignore later signals so that the clean-up can finish."""
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, signal.SIG_IGN)
    os.write(2, b"Stopping\n")
    raise KeyboardInterrupt


def _check_settings(opened: "workspaces.Workspace") -> None:
    """Validate the cycle's settings at once, not months later when a job first needs them."""
    from peerscope.corpus.families import group_id

    group_id(opened.settings.cycle.group(2026), opened.settings)
    for recipe in opened.settings.cycle.recipes:
        from peerscope.studies.promotion import candidate_recipe

        candidate_recipe(opened, recipe, (), "")


def _deploy(
    opened: "workspaces.Workspace", pool: str, training_pool: str, worker_workspace: str
) -> "list[DeploymentInfo]":
    from peerscope.flows.session import prefect_session

    with prefect_session(opened):
        from peerscope.flows.deployments import register_deployments

        return register_deployments(opened, pool, training_pool, worker_workspace)


def _show_deployments(deployments: "list[DeploymentInfo]") -> None:
    show_table([("deployment", "pool", "starts"), *map(astuple, deployments)])
