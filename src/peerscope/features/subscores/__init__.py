"""Subscores: ten qualities of a review thread, each rated from 1 to 5 by a labeller.

A thread is a review, its rebuttal and the reviewer's reply. A labeller is a language model or
phrase counts. Seven subscores rate the authors, and three the reviewer. Configs import this
module, so it must stay light.
"""

import re
from pathlib import Path
from urllib.parse import urlsplit

from peerscope.core.errors import InputError

AUTHOR_SUBSCORES = (
    *("clarity", "directness", "attitude", "author_openness"),
    *("evidence", "rigor", "de_escalation"),
)
REVIEW_SUBSCORES = ("review_quality", "concern_severity")
OPENNESS = "reviewer_openness"
"""This subscore rates the reply, which reveals the outcome. No model or adjustment may use it."""
SUBSCORES = (*AUTHOR_SUBSCORES, "review_quality", OPENNESS, "concern_severity")
PROXIES = "proxies"
"""This names the labeller that counts phrases instead of asking a language model."""
KEY = "PEERSCOPE_LLM_API_KEY"
"""The key is not read from OPENAI_API_KEY, which would then be sent to any address named."""
_USAGE = "Name an endpoint's labeller like MODEL@http://127.0.0.1:8000/v1."


def parse_endpoint(labeller: str) -> tuple[str, str] | None:
    """Split MODEL@URL into the model and the URL, or return None for a local labeller."""
    if not (match := re.fullmatch(r"(.*?)@?(https?://.*)", labeller, re.I)):
        if "@" in labeller and not Path(labeller).exists():
            raise InputError(_USAGE)
        return None
    try:
        parts = urlsplit(match[2])
        host, _ = parts.hostname, parts.port
    except ValueError:
        raise InputError(_USAGE) from None
    if not (match[1] and host):
        raise InputError(_USAGE)
    if "@" in parts.netloc or parts.query:
        raise InputError(
            f"The labeller's address is logged, so it may hold no password or query. Set {KEY}."
        )
    return match[1], match[2]
