"""The process that `workers` starts: a line of JSON in, a line of JSON out."""

import gc
import os
import pkgutil
import signal
import sys
from typing import Any

import orjson

from peerscope.core.errors import PeerscopeError

_GRACE_SECONDS = 5


def serve(name: str, seconds: float) -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not be taken for a reply.

    def reply(**content: Any) -> None:
        replies.write(orjson.dumps(content, option=orjson.OPT_APPEND_NEWLINE))
        replies.flush()

    try:
        function = pkgutil.resolve_name(name)
    except Exception as error:
        return reply(exception=repr(error))
    gc.freeze()
    gc.set_threshold(100_000)
    reply()
    for line in sys.stdin.buffer:
        signal.alarm(round(seconds) + _GRACE_SECONDS)  # Ends a hung worker whose parent is gone.
        try:
            reply(result=function(**orjson.loads(line)))
        except PeerscopeError as error:
            reply(fault=str(error))
        except Exception as error:
            reply(exception=ascii(error)[:200])
        signal.alarm(0)
    return None


if __name__ == "__main__":
    serve(sys.argv[1], float(sys.argv[2]))
