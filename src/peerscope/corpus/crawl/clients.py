"""openreview-py's two clients, without their traps."""

import os
from typing import Any

import openreview
import requests
from requests.adapters import HTTPAdapter

from peerscope.core.errors import InputError
from peerscope.corpus.crawl.credentials import Credentials
from peerscope.corpus.crawl.replies import judge


class _TimedAdapter(HTTPAdapter):
    """The client sets no timeout, and its own retries print to stdout and may sleep for hours."""

    def __init__(self, timeout: float) -> None:
        super().__init__(max_retries=0)
        self._timeout = timeout

    def send(
        self, request: requests.PreparedRequest, *args: Any, **kwargs: Any
    ) -> requests.Response:
        return super().send(request, *args, **{**kwargs, "timeout": self._timeout})


def make_clients(credentials: Credentials, timeout: float) -> dict[int, Any]:
    """A client for each API that has a host. Making them sends no request."""
    # Given these, the constructors would log in at once, and v1's perhaps at localhost:3001.
    names = ("OPENREVIEW_USERNAME", "OPENREVIEW_PASSWORD")
    hidden = {name: os.environ.pop(name) for name in names if name in os.environ}
    try:
        clients = {
            api: make(baseurl=credentials.hosts[api])
            for api, make in ((1, openreview.Client), (2, openreview.api.OpenReviewClient))
            if credentials.hosts[api]
        }
    except openreview.OpenReviewException as error:
        raise InputError(f"The two OpenReview hosts seem to be swapped: {error}") from None
    finally:
        os.environ.update(hidden)
    for client in clients.values():
        client.session.adapters.clear()
        for scheme in ("https://", "http://"):
            client.session.mount(scheme, _TimedAdapter(timeout))
        client.session.hooks["response"].append(judge)
        client.session.auth = lambda request: request  # Or ~/.netrc would replace the token.
    return clients
