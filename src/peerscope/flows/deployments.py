"""Register peerscope's work pools, deployments and event triggers on a Prefect server."""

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
class DeploymentInfo:
    """A `DeploymentInfo` gives a deployment's name, its work pool, and its schedule or event."""

    name: str
    pool: str
    starts: str


def register_deployments(
    workspace: Workspace, pool: str, training_pool: str, worker_workspace: str
) -> list[DeploymentInfo]:
    """Deploy the flows by module path, for workers that see the workspace at `worker_workspace`."""
    minutes = workspace.settings.cycle.tick_minutes
    triggered: list[tuple[Flow[..., Any], str, str, dict[str, str]]] = [
        (jobs.prepare_flow, "papers", pool, {"venue": "venue"}),
        (jobs.discussion_flow, "rebuttals", pool, {"venue": "venue"}),
        (jobs.retrain_flow, "retrain", pool, {"study": "target"}),
        (jobs.recipe_flow, "train", training_pool, {"recipe": "target"}),
    ]

    def deploy(flow: Flow[..., Any], name: str, work_pool: str, **options: Any) -> Any:
        deployment: Any = flow.to_deployment(
            name,
            work_pool_name=work_pool,
            job_variables={"env": {"PEERSCOPE_WORKSPACE": worker_workspace}},
            entrypoint_type=EntrypointType.MODULE_PATH,
            tags=["peerscope"],
            **options,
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
            infos = [DeploymentInfo(f"{watch_flow.name}/crawl", pool, f"every {minutes:g} minutes")]
            for flow, kind, work_pool, parameters in triggered:
                deploy(flow, kind, work_pool, triggers=[_trigger(kind, parameters)])
                infos.append(DeploymentInfo(f"{flow.name}/{kind}", work_pool, f"on {EVENTS[kind]}"))
            watch = deploy(watch_flow, "crawl", pool, interval=dt.timedelta(minutes=minutes))
            client.create_flow_run_from_deployment(watch)
    except (HTTPError, ValueError) as error:
        raise ServiceError(f"Prefect refused the deployments: {error}") from None
    return infos


def _trigger(kind: str, parameters: dict[str, str]) -> DeploymentEventTrigger:
    """Return a job's trigger. `parameters` maps flow parameters to keys of the event's payload."""
    parameters = parameters | {"job": "job"}
    return DeploymentEventTrigger(
        name=f"peerscope-{kind}",
        expect={EVENTS[kind]},
        match={"prefect.resource.id": f"peerscope.{kind}.*"},
        for_each={"peerscope.job"},
        parameters={name: f"{{{{ event.payload.{key} }}}}" for name, key in parameters.items()},
    )
