"""Telling the operator: a webhook when something fails, a heartbeat when all is well.

Both addresses come from the environment, since they usually hold a secret.
"""

import os

import requests

from peerscope.core import progress

WEBHOOK, HEARTBEAT = "PEERSCOPE_WEBHOOK_URL", "PEERSCOPE_HEARTBEAT_URL"
_TIMEOUT, _TRIES, _LONGEST = 10, 2, 1500


def alert(what: str, error: str) -> None:
    """Slack and Mattermost show `text`."""
    error = error[:_LONGEST]
    _call(WEBHOOK, {"text": f"peerscope: {what} failed. {error}", "what": what, "error": error})


def heartbeat() -> None:
    _call(HEARTBEAT, None)


def _call(variable: str, body: dict[str, str] | None) -> None:
    """It never raises: the work that it reports on stands either way."""
    if not (address := os.environ.get(variable, "").strip()):
        return
    for _ in range(_TRIES):
        try:
            reply = requests.request(
                "POST" if body else "GET", address, json=body, timeout=_TIMEOUT
            )
        except requests.RequestException as error:
            fault = type(error).__name__
        else:
            if reply.ok:
                return
            fault = f"status {reply.status_code}"
    progress.say(f"The address in {variable} did not take the call: {fault}.")
