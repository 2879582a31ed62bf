"""What can be asked of a crawl."""

from pydantic import Field

from peerscope.core.config import Config


class CrawlConfig(Config):
    pdfs: bool = True
    revisions: bool = True
    limit: int | None = Field(default=None, ge=1)
    """The most papers of each venue."""
    max_downloads: int | None = Field(default=None, ge=0)
    """The most download requests, over all venues."""
