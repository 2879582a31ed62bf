"""Serve MLflow with only its routes for runs, models and their files. Run it with `python -m`.

`mlflow server` has no setting that removes a route, and some run code, start programs or call other
hosts: its assistant, jobs, gateway, scorers and webhooks, among others. The allow list names each
action, so a route that a later MLflow adds answers 404 until someone has read it and listed it.
"""

import argparse
import os
import re
import socket
import warnings

import uvicorn
from mlflow.server import constants, handlers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from peerscope.core import guard
from peerscope.core.errors import ServiceError
from peerscope.core.local_servers import workspace_login
from peerscope.core.workspace import Workspace
from peerscope.tracking import location

_PAGES = ("", "health", "version", "graphql", "static-files/.+", "(model-versions/)?get-artifact")
_API = (
    "server-info",
    "experiments/(create|get|get-by-name|search|search-datasets|update|delete|restore)",
    "experiments/(set|delete)-experiment-tag",
    "runs/(create|get|search|update|delete|restore|outputs|set-tag|delete-tag)",
    "runs/log-(batch|inputs|metric|model|parameter)",
    "metrics/get-history(-bulk|-bulk-interval)?",
    "artifacts/list",
    "logged-models(/search)?",
    "logged-models/m-[0-9a-f]+(/params|/tags(/[^/]+)?|/artifacts/(directories|files))?",
    "(registered-models|model-versions)/(create|get|search|update|delete|set-tag|delete-tag)",
    "registered-models/(alias|get-latest-versions|rename)",
    "model-versions/(get-download-uri|transition-stage)",
    # peerscope logs no traces, but the UI counts them.
    "traces(/search|/metrics)?",
    # These exist only with MLflow's own accounts, which docker-compose.yml uses.
    "users/(create|get|list|current|current/permissions|update-password|update-admin|delete)",
    "users/permissions/(get|grant|list|revoke)",
    "users/roles/list",
    "roles/(create|get|list|update|delete|assign|unassign|users/list)",
    "roles/permissions/(add|list|remove|update)",
)
_ALLOWED_ROUTES = re.compile(
    f"/({'|'.join(_PAGES)})"
    rf"|/(ajax-)?api/[23]\.0/mlflow/({'|'.join(_API)})"
    r"|/(ajax-)?api/2\.0/mlflow-artifacts/artifacts(/.+)?"
)
_NOT_FOUND = {"error_code": "ENDPOINT_NOT_FOUND", "message": "peerscope does not serve this route."}


def _filter_routes(app: ASGIApp) -> ASGIApp:
    async def filtered_app(scope: Scope, receive: Receive, send: Send) -> None:
        is_allowed = scope["type"] == "http" and _ALLOWED_ROUTES.fullmatch(scope["path"])
        await (app if is_allowed else JSONResponse(_NOT_FOUND, 404))(scope, receive, send)

    return filtered_app


def create_workspace_app(workspace: Workspace) -> ASGIApp:
    """Return an app that shows the workspace's runs to whoever has its login."""
    if not location.server_uri(workspace):
        location.require_whole(workspace)
    _open_store(location.tracking_uri(workspace), location.artifact_root(workspace))
    from mlflow.server.fastapi_app import app

    return guard.local_only(guard.with_login(_filter_routes(app), workspace_login(workspace)))


def create_accounts_app(artifacts: str) -> ASGIApp:
    """Return an app for MLFLOW_BACKEND_STORE_URI and `artifacts`, behind MLflow's own accounts."""
    os.environ[constants.SERVE_ARTIFACTS_ENV_VAR] = "true"
    os.environ[constants.ARTIFACTS_DESTINATION_ENV_VAR] = artifacts
    os.environ["_MLFLOW_SGI_NAME"] = "uvicorn"  # Otherwise, `create_app` returns a WSGI app.
    _open_store(os.environ["MLFLOW_BACKEND_STORE_URI"], "mlflow-artifacts:/")
    from mlflow.server.auth import create_app

    return _filter_routes(create_app())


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
    except Exception as error:  # Each database's driver has different errors.
        message = f"MLflow can't open {uri}: {error}"
        raise ServiceError(location.without_password(message)) from None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=5000)
    parser.add_argument("--fd", type=int, help="An inherited socket, in place of host and port.")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--workspace", help="Serve this workspace's runs, behind its login.")
    source.add_argument("--artifacts", help="Serve this folder, behind MLflow's own accounts.")
    args = parser.parse_args()
    if args.workspace:
        app = create_workspace_app(Workspace(args.workspace))
    else:
        app = create_accounts_app(args.artifacts)
    address = args.host, args.port
    serve(app, socket.socket(fileno=args.fd) if args.fd else socket.create_server(address))


if __name__ == "__main__":
    main()
