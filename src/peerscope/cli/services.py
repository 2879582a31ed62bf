"""`up` and `deploy`: running the cycle unattended."""

import os
import signal
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.cli.options import Json, Workspace, open_workspace
from peerscope.cli.printing import show, show_json, show_table
from peerscope.core import progress
from peerscope.core.errors import InputError

if TYPE_CHECKING:
    from peerscope.core import workspace as workspaces
    from peerscope.flows.deployments import Deployed

POOL, TRAINING_POOL = "peerscope", "peerscope-training"


def up(
    prefect_port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any.")] = 4200,
    mlflow_port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any.")] = 5000,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Watch the conference: crawl, study and retrain as its cycle goes on.

    It starts Prefect, MLflow and the workers on loopback, and runs until Ctrl-C or SIGTERM. The
    crawl needs OPENREVIEW_USERNAME and OPENREVIEW_PASSWORD.

    \b
    Examples:
      peerscope up
      peerscope up --prefect-port 4300 --mlflow-port 5100
    """
    opened = open_workspace(workspace)

    from peerscope.corpus.crawl.credentials import Credentials
    from peerscope.flows.services import services

    _check_settings(opened)
    try:
        Credentials.from_environment()
    except InputError as error:
        progress.say(f"Warning: every crawl will fail. {error}")
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, _stop)
    with suppress(KeyboardInterrupt), services(opened) as running:
        progress.say("Starting the servers")
        addresses = running.start_servers(prefect_port, mlflow_port)
        made = _deployed(opened, POOL, TRAINING_POOL, str(opened.root))
        for pool in (POOL, TRAINING_POOL):
            running.start_worker(pool)
        if as_json:
            show_json(addresses | {"deployments": made})
        else:
            _show(made)
            show(f"\nPrefect: {addresses['prefect']}\nMLflow:  {addresses['mlflow']}")
            show("`peerscope status` shows how the cycle stands. Ctrl-C stops everything.")
        running.keep_alive()


def deploy(
    pool: Annotated[str, typer.Option(help="For crawls and studies. Made if it is absent.")] = POOL,
    training_pool: Annotated[str, typer.Option(help="For recipes.")] = TRAINING_POOL,
    worker_workspace: Annotated[
        str | None,
        typer.Option(metavar="FOLDER", help="The workspace's path on the workers, if it differs."),
    ] = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Register the deployments on your own Prefect server.

    Name it in PREFECT_API_URL or peerscope.toml. Its workers need peerscope and the workspace.

    \b
    Example:
      peerscope deploy --pool cpu --training-pool gpu
    """
    opened = open_workspace(workspace)

    from peerscope.flows.session import own_server

    _check_settings(opened)
    if not own_server(opened):
        raise InputError(
            "No Prefect server is named. Set PREFECT_API_URL, or let `peerscope up` start one."
        )
    made = _deployed(opened, pool, training_pool, worker_workspace or str(opened.root))
    if as_json:
        show_json({"deployments": made})
    else:
        _show(made)
        show(f"\nEach pool needs a worker: prefect worker start --pool {pool} --limit 8")


def _stop(number: int, frame: object) -> None:
    """A second signal must not cut the clearing up short."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    os.write(2, b"Stopping\n")
    raise KeyboardInterrupt


def _check_settings(opened: "workspaces.Workspace") -> None:
    """Now, and not in January."""
    from peerscope.corpus.families import group_id

    group_id(opened.settings.cycle.group(2026), opened.settings)
    for recipe in opened.settings.cycle.recipes:
        from peerscope.studies.promotion.candidates import recipe_candidate

        recipe_candidate(opened, recipe, (), "")


def _deployed(
    opened: "workspaces.Workspace", pool: str, training_pool: str, seen_as: str
) -> "list[Deployed]":
    from peerscope.flows.session import prefect_session

    with prefect_session(opened) as wait_for_prefect:
        from peerscope.flows import deployments

        wait_for_prefect()
        return deployments.deploy(opened, pool, training_pool, seen_as)


def _show(made: "list[Deployed]") -> None:
    show_table([("deployment", "pool", "starts"), *((d.name, d.pool, d.starts) for d in made)])
