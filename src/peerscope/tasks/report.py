"""The task that writes the report."""

from pathlib import Path

from peerscope.corpus.corpus import Corpus
from peerscope.reports.write import write_report
from peerscope.tasks.options import plain_task


@plain_task("report")
def update_report(workspace: str) -> Path:
    return write_report(Corpus(workspace))
