"""The routes of MLflow's server that peerscope serves: those for runs, models and their files.

MLflow also has routes that run code, start programs or call other hosts: its assistant, jobs,
gateway, scorers and webhooks, among others. This list names what stays, action by action, so a
route that a later MLflow adds answers 404 until someone has read it and listed it here.
"""

import re

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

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
_KEPT = re.compile(
    f"/({'|'.join(_PAGES)})"
    rf"|/(ajax-)?api/[23]\.0/mlflow/({'|'.join(_API)})"
    r"|/(ajax-)?api/2\.0/mlflow-artifacts/artifacts(/.+)?"
)
_GONE = {"error_code": "ENDPOINT_NOT_FOUND", "message": "peerscope does not serve this route."}


def tracking_only(app: ASGIApp) -> ASGIApp:
    async def filtered(scope: Scope, receive: Receive, send: Send) -> None:
        is_kept = scope["type"] == "http" and _KEPT.fullmatch(scope["path"])
        await (app if is_kept else JSONResponse(_GONE, 404))(scope, receive, send)

    return filtered
