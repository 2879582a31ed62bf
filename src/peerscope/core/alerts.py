"""Notifications for the operator: a webhook when a job fails, and a heartbeat when all is well.

Both addresses come from the environment, since they usually hold a secret.
"""

import os

import requests

from peerscope.core import progress

WEBHOOK, HEARTBEAT = "PEERSCOPE_WEBHOOK_URL", "PEERSCOPE_HEARTBEAT_URL"
_TIMEOUT_SECONDS, _ATTEMPTS, _MAX_ERROR_CHARS = 10, 2, 1500


def alert(what: str, error: str) -> None:
    """Post a failure to the webhook. Slack and Mattermost display the payload's `text`."""
    error = error[:_MAX_ERROR_CHARS]
    _send(WEBHOOK, {"text": f"peerscope: {what} failed. {error}", "what": what, "error": error})


def heartbeat() -> None:
    _send(HEARTBEAT, None)


def _send(variable: str, body: dict[str, str] | None) -> None:
    """Call the URL in an environment variable, if set. A failure is reported, never raised."""
    if not (address := os.environ.get(variable, "").strip()):
        return
    method = "POST" if body else "GET"
    for _ in range(_ATTEMPTS):
        try:
            reply = requests.request(method, address, json=body, timeout=_TIMEOUT_SECONDS)
        except requests.RequestException as error:
            reason = type(error).__name__
        else:
            if reply.ok:
                return
            reason = f"status {reply.status_code}"
    progress.say(f"The address in {variable} did not take the call: {reason}.")
