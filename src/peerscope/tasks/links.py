"""Give the address of the running flow in Prefect's UI, for MLflow to link back to."""

import os

from prefect.runtime import flow_run

from peerscope.tracking.location import without_password


def flow_run_address() -> str:
    """Return the address of the outermost flow run, or an empty string if there is none."""
    if not flow_run.id:
        return ""
    server = os.environ.get("PREFECT_API_URL", "").rstrip("/").removesuffix("/api")
    ui = os.environ.get("PREFECT_UI_URL") or f"{without_password(server)}/v2"
    return f"{ui.rstrip('/')}/runs/flow-run/{flow_run.root_flow_run_id or flow_run.id}"
