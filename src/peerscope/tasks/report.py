"""The task that writes the report."""

from pathlib import Path

from peerscope.corpus.corpus import Corpus
from peerscope.reports.write import write_report
from peerscope.tasks.options import plain_task


@plain_task("report")
def update_report(workspace: str, private: bool | None = False) -> Path:
    """Write the public report. For a `private` result, write and return the private one too."""
    public = write_report(corpus := Corpus(workspace))
    return write_report(corpus.with_private()) if private else public
