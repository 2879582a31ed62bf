"""The options of a crawl, and the credentials that it logs in with."""

import os
from dataclasses import dataclass, field
from typing import Self

from pydantic import Field

from peerscope.core.config import Config
from peerscope.core.errors import InputError


class CrawlConfig(Config):
    """A `CrawlConfig` says whether to fetch PDFs and revisions, and sets a crawl's limits."""

    pdfs: bool = True
    revisions: bool = True
    limit: int | None = Field(default=None, ge=1)
    """At most this many papers of each venue are crawled."""
    max_downloads: int | None = Field(default=None, ge=0)
    """At most this many download requests are made, over all venues."""


@dataclass(frozen=True)
class Credentials:
    """The OpenReview account and hosts, which come only from the environment and are not saved."""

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
        # By default, the token of a custom v2 host is never sent to the public v1 host.
        public_v2 = "https://api2.openreview.net"
        v1 = v1 or ("https://api.openreview.net" if v2 in ("", public_v2) else "")
        token = read("TOKEN").strip().removeprefix("Bearer ")
        hosts = {1: v1, 2: v2 or public_v2}
        account = cls(hosts, read("USERNAME").strip(), read("PASSWORD"), token)
        if not account.token and not account.can_log_in:
            raise InputError(
                "OpenReview lists notes only to an account. Set OPENREVIEW_USERNAME and "
                "OPENREVIEW_PASSWORD, or OPENREVIEW_TOKEN."
            )
        if not token.isascii() or len(token.split()) > 1:
            raise InputError("OPENREVIEW_TOKEN is not a token: it has spaces or odd characters.")
        return account

    @property
    def can_log_in(self) -> bool:
        return bool(self.username and self.password)
