"""MLflow's server without the routes that run code: `python -m peerscope.tracking.server`.

It stands in for `mlflow server`, which has no setting that removes a route.
"""

import argparse
import os
import socket
import warnings

import uvicorn
from mlflow.server import constants, handlers
from starlette.types import ASGIApp

from peerscope.core import guard
from peerscope.core.errors import ServiceError
from peerscope.core.local_servers import workspace_login
from peerscope.core.workspace import Workspace
from peerscope.tracking import location
from peerscope.tracking.routes import tracking_only


def on_workspace(workspace: Workspace) -> ASGIApp:
    """Show the workspace's runs to whoever has its login."""
    if not location.server_uri(workspace):
        location.require_whole(workspace)
    _open_store(location.tracking_uri(workspace), location.artifact_root(workspace))
    from mlflow.server.fastapi_app import app

    return guard.local_only(guard.with_login(tracking_only(app), workspace_login(workspace)))


def with_accounts(artifacts: str) -> ASGIApp:
    """Serve MLFLOW_BACKEND_STORE_URI and a folder of artifacts, behind MLflow's own accounts."""
    os.environ[constants.SERVE_ARTIFACTS_ENV_VAR] = "true"
    os.environ[constants.ARTIFACTS_DESTINATION_ENV_VAR] = artifacts
    os.environ["_MLFLOW_SGI_NAME"] = "uvicorn"  # Otherwise, `create_app` returns a WSGI app.
    _open_store(os.environ["MLFLOW_BACKEND_STORE_URI"], "mlflow-artifacts:/")
    from mlflow.server.auth import create_app

    return tracking_only(create_app())


def serve(app: ASGIApp, listener: socket.socket) -> None:
    # MLflow's start-up hooks only look after its assistant and its jobs, and may call Docker.
    config = uvicorn.Config(app, lifespan="off", log_level="warning")
    # Opened from its descriptor, a socket knows that it is TCP, and asyncio sets TCP_NODELAY.
    uvicorn.Server(config).run([socket.socket(fileno=listener.detach())])


def _open_store(uri: str, artifact_root: str) -> None:
    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = uri
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = artifact_root
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    os.environ["MLFLOW_ENABLE_AI_GATEWAY"] = "false"  # The UI then hides the gateway's pages.
    warnings.filterwarnings("ignore", "starlette.middleware.wsgi")  # MLflow's own import warns.
    try:
        handlers.initialize_backend_stores(uri, uri, artifact_root)
    except Exception as error:  # Each database's driver has errors of its own.
        message = f"MLflow can't open {uri}: {error}"
        raise ServiceError(location.without_password(message)) from None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=5000)
    parser.add_argument("--fd", type=int, help="An inherited socket, in place of host and port.")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--workspace", help=on_workspace.__doc__)
    source.add_argument("--artifacts", help=with_accounts.__doc__)
    given = parser.parse_args()
    if given.workspace:
        app = on_workspace(Workspace(given.workspace))
    else:
        app = with_accounts(given.artifacts)
    at = given.host, given.port
    serve(app, socket.socket(fileno=given.fd) if given.fd else socket.create_server(at))


if __name__ == "__main__":
    main()
