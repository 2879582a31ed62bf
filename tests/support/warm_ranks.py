"""Ranks that start with torch, transformers and DeepSpeed imported already.

Those imports are most of what a tiny model's training costs. torchrun starts each rank with the
program in $PYTHON_EXEC. Here that program hands its arguments, environment and streams to a server,
which forks the rank, and it ends with that rank's status. Such a rank is no child of torchrun, so a
test that finds, kills or counts ranks must not use this.
"""

import gc
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

_STREAMS = [0, 1, 2]


@contextmanager
def rank_server():
    """Yield the value for $PYTHON_EXEC. The server imports nothing until the first rank asks."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := f"{folder}/socket")
        listener.listen()
        program = Path(folder, "python")
        client = shlex.join([sys.executable, "-P", "-S", __file__, address])
        program.write_text(f'#!/bin/sh\nexec {client} "$@"\n')
        program.chmod(0o700)
        with subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=listener,
            env=os.environ | {"TRITON_CACHE_DIR": folder},
        ) as server:
            try:
                yield str(program)
            finally:
                server.kill()


def _ask_for_a_rank(address, *words):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b" "], _STREAMS)
        server.sendall(json.dumps([words[-1], dict(os.environ)]).encode() + b"\n")
        return (server.recv(1) or b"\1")[0]


def _serve():
    listener = socket.socket(fileno=0)
    client, _ = listener.accept()
    gc.disable()
    from peerscope.models.neural import rank

    rank.hide_unused_libraries()
    from peerscope.models.neural import scoring, trainer  # noqa: F401

    trainer.import_deepspeed()
    import trl.trainer.sft_trainer  # noqa: F401

    while os.fork():
        client.close()
        client, _ = listener.accept()
    _, streams, *_ = socket.recv_fds(client, 1, len(_STREAMS))
    folder, env = json.loads(client.makefile().readline())
    if not (child := os.fork()):
        for theirs, ours in zip(streams, _STREAMS, strict=True):
            os.dup2(theirs, ours)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(env)
        rank.main(Path(folder))

    def end_with_the_client():
        client.recv(1)
        os.kill(child, signal.SIGKILL)

    threading.Thread(target=end_with_the_client, daemon=True).start()
    client.sendall(bytes([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) % 256]))
    os._exit(0)


if __name__ == "__main__":
    sys.exit(_ask_for_a_rank(*sys.argv[1:]) if sys.argv[1:] else _serve())
