"""The deployments, on any Prefect server."""

import datetime as dt
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from httpx import HTTPError
from prefect import Flow, get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.events import DeploymentEventTrigger
from prefect.exceptions import ObjectAlreadyExists
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker

from peerscope.core.errors import ServiceError
from peerscope.core.workspace import Workspace
from peerscope.flows import jobs
from peerscope.flows.watch import EVENTS, watch_flow


@dataclass(frozen=True)
class Deployed:
    name: str
    pool: str
    starts: str


def deploy(workspace: Workspace, pool: str, training_pool: str, seen_as: str) -> list[Deployed]:
    """Workers import the flows by module path, and find the workspace at `seen_as`."""
    minutes = workspace.settings.cycle.tick_minutes

    def applied(flow: Flow[..., Any], name: str, on: str, **when: Any) -> Any:
        deployment: Any = flow.to_deployment(
            name,
            work_pool_name=on,
            job_variables={"env": {"PEERSCOPE_WORKSPACE": seen_as}},
            entrypoint_type=EntrypointType.MODULE_PATH,
            tags=["peerscope"],
            **when,
        )
        return deployment.apply()

    try:
        with get_client(sync_client=True) as client:
            template = ProcessWorker.get_default_base_job_template()
            for name in (pool, training_pool):
                with suppress(ObjectAlreadyExists):
                    client.create_work_pool(
                        WorkPoolCreate(name=name, type="process", base_job_template=template)
                    )
            made = [Deployed(f"{watch_flow.name}/crawl", pool, f"every {minutes:g} minutes")]
            chained: list[tuple[Flow[..., Any], str, str, dict[str, str]]] = [
                (jobs.prepare_flow, "papers", pool, {"venue": "venue"}),
                (jobs.discussion_flow, "rebuttals", pool, {"venue": "venue"}),
                (jobs.retrain_flow, "retrain", pool, {"study": "target"}),
                (jobs.recipe_flow, "train", training_pool, {"recipe": "target"}),
            ]
            for flow, kind, on, parameters in chained:
                applied(flow, kind, on, triggers=[_trigger(kind, parameters | {"job": "job"})])
                made.append(Deployed(f"{flow.name}/{kind}", on, f"on {EVENTS[kind]}"))
            watch = applied(watch_flow, "crawl", pool, interval=dt.timedelta(minutes=minutes))
            client.create_flow_run_from_deployment(watch)
    except (HTTPError, ValueError) as error:
        raise ServiceError(f"Prefect refused the deployments: {error}") from None
    return made


def _trigger(kind: str, parameters: dict[str, str]) -> DeploymentEventTrigger:
    return DeploymentEventTrigger(
        name=f"peerscope-{kind}",
        expect={EVENTS[kind]},
        match={"prefect.resource.id": f"peerscope.{kind}.*"},
        for_each={"peerscope.job"},
        parameters={name: f"{{{{ event.payload.{key} }}}}" for name, key in parameters.items()},
    )
