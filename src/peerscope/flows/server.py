"""Serve Prefect's API for the length of one command: `python -m peerscope.flows.server`.

It prints the loopback port that the OS assigned, and stops when its standard input closes. The OS
closes that pipe even if the parent is killed, so no server is ever left behind.
"""

import gc
import os
import socket
import sys
import threading
import time

_SECONDS_TO_STOP = 5


def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    gc.disable()  # Building the API makes millions of lasting objects, and little garbage.
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=True, final=True)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="on"))
    gc.freeze()
    gc.enable()

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        # A migration cut short would leave a database that no later run can open.
        while not server.started:
            time.sleep(0.05)
        server.should_exit = True
        time.sleep(_SECONDS_TO_STOP)
        os._exit(0)

    threading.Thread(target=stop_with_parent, daemon=True).start()
    # Opened from its descriptor, a socket knows that it is TCP, and asyncio sets TCP_NODELAY.
    server.run([socket.socket(fileno=listener.detach())])
    os._exit(0)  # Tearing down the interpreter would take another second.


if __name__ == "__main__":
    main()
