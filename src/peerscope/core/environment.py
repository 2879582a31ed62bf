"""The environment variables that third-party libraries read when they are first imported."""

import os

from peerscope.core import local_servers
from peerscope.core.workspace import Workspace

HUB_FOLDER = "hub"
_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}
_QUIET = {
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_VERBOSITY": "error",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_PRINT_MODEL_URLS_ON_CREATION": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_UV_AUTO_DETECT": "false",
}


def switch_off_telemetry() -> None:
    os.environ.update(_NO_TELEMETRY)
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)


def confine_to(workspace: Workspace) -> None:
    """Point third-party libraries at the workspace. Call it only in peerscope's own processes."""
    switch_off_telemetry()
    local_servers.log_in_to_mlflow(workspace)
    os.environ["MPLCONFIGDIR"] = str(workspace.cache / "matplotlib")
    os.environ["PREFECT_HOME"] = str(workspace.prefect)
    if not {"HF_HOME", "HF_HUB_CACHE"} & set(os.environ):
        os.environ["HF_HUB_CACHE"] = str(workspace.cache / HUB_FOLDER)
        os.environ.setdefault("HF_XET_CACHE", str(workspace.cache / "xet"))
