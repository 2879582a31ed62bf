"""Settings that libraries read from the environment when they are first imported."""

import os

from peerscope.core.workspace import Workspace

_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}
_QUIET = {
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
    """Keep the libraries' own files inside the workspace. For a process that peerscope owns."""
    switch_off_telemetry()
    os.environ["MPLCONFIGDIR"] = str(workspace.cache / "matplotlib")
    os.environ["PREFECT_HOME"] = str(workspace.prefect)
