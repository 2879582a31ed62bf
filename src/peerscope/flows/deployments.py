"""Register peerscope's work pools, deployments and event triggers on a Prefect server."""

import datetime as dt
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from httpx import HTTPError
from prefect import Flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentUpdate, WorkPoolCreate
from prefect.client.schemas.objects import DeploymentSchedule
from prefect.client.schemas.responses import DeploymentResponse
from prefect.events import DeploymentEventTrigger
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.schedules import Interval
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker

from peerscope.core.errors import ServiceError
from peerscope.core.workspace import Workspace
from peerscope.flows import jobs
from peerscope.flows.forms import build_form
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
    """Deploy the flows by module path, for workers that see the workspace at `worker_workspace`.

    Whatever the operator has switched off in Prefect stays off.
    """
    triggered: list[tuple[Flow[..., Any], str, str, dict[str, str]]] = [
        (jobs.prepare_flow, "papers", pool, {"venue": "venue"}),
        (jobs.discussion_flow, "rebuttals", pool, {"venue": "venue"}),
        (jobs.retrain_flow, "retrain", pool, {"study": "target"}),
        (jobs.recipe_flow, "train", training_pool, {"recipe": "target"}),
    ]
    try:
        with get_client(sync_client=True) as client:
            deployer = _Deployer(client, worker_workspace)
            infos = [deployer.deploy_triggered(*arguments) for arguments in triggered]
            return [deployer.deploy_crawl(pool, workspace.settings.cycle.tick_minutes), *infos]
    except (HTTPError, ValueError) as error:
        raise ServiceError(f"Prefect refused the deployments: {error}") from None


class _Deployer:
    def __init__(self, client: SyncPrefectClient, worker_workspace: str) -> None:
        self._client, self._worker_workspace = client, worker_workspace

    def deploy_crawl(self, pool: str, minutes: float) -> DeploymentInfo:
        """Deploy the scheduled flow, and start it at once unless it is switched off."""
        name, schedules = f"{watch_flow.name}/crawl", []
        with suppress(ObjectNotFound):
            schedules = self._client.read_deployment_by_name(name).schedules
        schedule = Interval(dt.timedelta(minutes=minutes), active=_has_active_schedule(schedules))
        deployment = self._deploy(watch_flow, "crawl", pool, schedule=schedule)
        if off := why_off(self._client, deployment):
            return DeploymentInfo(name, pool, f"never: it {off}")
        self._client.create_flow_run_from_deployment(deployment.id)
        return DeploymentInfo(name, pool, f"every {minutes:g} minutes")

    def deploy_triggered(
        self, flow: Flow[..., Any], kind: str, pool: str, parameters: dict[str, str]
    ) -> DeploymentInfo:
        trigger = _trigger(kind, parameters)
        earlier = self._client.read_automations_by_name(str(trigger.name))
        trigger.enabled = all(automation.enabled for automation in earlier)
        deployment = self._deploy(flow, kind, pool, triggers=[trigger])
        off = why_off(self._client, deployment)
        starts = f"never: it {off}" if off else f"on {EVENTS[kind]}"
        return DeploymentInfo(f"{flow.name}/{kind}", pool, starts)

    def _deploy(
        self, flow: Flow[..., Any], name: str, pool: str, **options: Any
    ) -> DeploymentResponse:
        with suppress(ObjectAlreadyExists):
            template = ProcessWorker.get_default_base_job_template()
            self._client.create_work_pool(
                WorkPoolCreate(name=pool, type="process", base_job_template=template)
            )
        deployment: Any = flow.to_deployment(
            name,
            description=(flow.description or "").partition("\n\nArgs:")[0],
            work_pool_name=pool,
            job_variables={"env": {"PEERSCOPE_WORKSPACE": self._worker_workspace}},
            entrypoint_type=EntrypointType.MODULE_PATH,
            tags=["peerscope"],
            **options,
        )
        form = DeploymentUpdate(parameter_openapi_schema=build_form(flow))
        self._client.update_deployment(deployment_id := deployment.apply(), form)
        return self._client.read_deployment(deployment_id)


def why_off(client: SyncPrefectClient, deployment: DeploymentResponse) -> str | None:
    """Say what keeps a deployment from starting by itself, as the end of a sentence on it."""
    automations = client.read_automations_by_name(f"peerscope-{deployment.name}")
    parts = {
        "is paused": deployment.paused,
        "has its work pool paused": client.read_work_pool(str(deployment.work_pool_name)).is_paused,
        "has its schedule switched off": not _has_active_schedule(deployment.schedules),
        "has its automation switched off": not all(each.enabled for each in automations),
    }
    return next((reason for reason, is_off in parts.items() if is_off), None)


def _has_active_schedule(schedules: Sequence[DeploymentSchedule]) -> bool:
    """Return False only if there are schedules, and all of them are off."""
    return not schedules or any(schedule.active for schedule in schedules)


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
