"""The account and the hosts. They come from the environment only, and are never written down."""

import os
from dataclasses import dataclass, field
from typing import Self

from peerscope.core.errors import InputError


@dataclass(frozen=True)
class Credentials:
    hosts: dict[int, str]
    """The base URL of each version of the API."""
    username: str = field(repr=False)
    password: str = field(repr=False)
    token: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> Self:
        def read(name: str) -> str:
            return os.environ.get(f"OPENREVIEW_{name}", "")

        v1, v2 = read("API_BASEURL").rstrip("/"), read("API_BASEURL_V2").rstrip("/")
        if v1 and not v2:
            raise InputError(
                "OPENREVIEW_API_BASEURL is set, but OPENREVIEW_API_BASEURL_V2 is not. Every login "
                "goes to API v2, so set both."
            )
        # With another v2 host, its token is never sent to the public v1 host by default.
        public_v2 = "https://api2.openreview.net"
        v1 = v1 or ("https://api.openreview.net" if v2 in ("", public_v2) else "")
        token = read("TOKEN").strip().removeprefix("Bearer ")
        found = cls({1: v1, 2: v2 or public_v2}, read("USERNAME").strip(), read("PASSWORD"), token)
        if not found.token and not found.can_log_in:
            raise InputError(
                "OpenReview lists notes only to an account. Set OPENREVIEW_USERNAME and "
                "OPENREVIEW_PASSWORD, or OPENREVIEW_TOKEN."
            )
        if not token.isascii() or len(token.split()) > 1:
            raise InputError("OPENREVIEW_TOKEN is not a token: it has spaces or odd characters.")
        return found

    @property
    def can_log_in(self) -> bool:
        return bool(self.username and self.password)
