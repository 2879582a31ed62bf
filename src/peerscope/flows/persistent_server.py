"""Serve Prefect's API and UI for `peerscope up`, on the socket that `--fd=N` passes in.

This is `prefect server start` plus the Host and Origin header checks that Prefect lacks. Prefect
asks for the login in PREFECT_SERVER_API_AUTH_STRING, on its WebSockets too.
"""

import socket
import sys

import uvicorn
from prefect.server.api.server import create_app
from prefect.settings import get_current_settings

from peerscope.core.guard import local_only


def main() -> None:
    settings = get_current_settings().server
    config = uvicorn.Config(
        local_only(create_app(final=True)),
        lifespan="on",
        log_level=settings.logging_level.lower(),
        timeout_keep_alive=settings.api.keepalive_timeout,
    )
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1].removeprefix("--fd=")))])


if __name__ == "__main__":
    main()
