"""The state that the steps of one crawl share."""

import shutil
from dataclasses import dataclass, field

from peerscope.core.errors import Problem
from peerscope.core.workspace import Workspace
from peerscope.corpus.crawl.connection import Connection
from peerscope.corpus.crawl.replies import CrawlStoppedError
from peerscope.corpus.record.entries import SourceInfo
from peerscope.corpus.record.store import Record

SOURCE = SourceInfo("openreview", "openreview.net", "CC BY 4.0; papers under their own terms")


@dataclass
class Session:
    """A `Session` holds a crawl's workspace, record and connection, and its problems so far."""

    workspace: Workspace
    record: Record
    connection: Connection
    problems: list[Problem] = field(default_factory=list)

    def check_disk(self) -> None:
        """Stop the crawl if the disk has less than `min_free_gb` free."""
        floor = self.workspace.settings.crawl.min_free_gb
        free = shutil.disk_usage(self.workspace.root).free / 1e9
        if free < floor:
            raise CrawlStoppedError(
                f"The disk has {free:.1f} GB free, and min_free_gb is {floor:g}. Make room."
            )
