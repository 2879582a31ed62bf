"""The name of a labeller behind an endpoint."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from peerscope.core.errors import InputError

KEY = "PEERSCOPE_LLM_API_KEY"
"""Not OPENAI_API_KEY, which would then be sent to whatever address is named."""
_FORM = "Name an endpoint's labeller like MODEL@http://127.0.0.1:8000/v1."


def endpoint_in(labeller: str) -> tuple[str, str] | None:
    """The model and the address, or None for a labeller on this machine."""
    if not (named := re.fullmatch(r"(.*?)@?(https?://.*)", labeller, re.I)):
        if "@" in labeller and not Path(labeller).exists():
            raise InputError(_FORM)
        return None
    try:
        parts = urlsplit(named[2])
        host, _ = parts.hostname, parts.port
    except ValueError:
        raise InputError(_FORM) from None
    if not (named[1] and host):
        raise InputError(_FORM)
    if "@" in parts.netloc or parts.query:
        raise InputError(
            f"The labeller's address is logged, so it may hold no password or query. Set {KEY}."
        )
    return named[1], named[2]
