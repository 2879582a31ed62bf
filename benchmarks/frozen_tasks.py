"""Check that `peerscope fetch` gives each task of `peerscope benchmark` its frozen rows."""

from pathlib import Path

import data
from measure import report
from original_layouts import run_on_rebuilt_sources


def frozen_tasks(scratch: Path) -> None:
    """Fetch only the sources that the tasks name, from repositories rebuilt from the copy."""
    data.require()
    from peerscope import Corpus
    from peerscope.benchmark.catalogue import TASKS
    from peerscope.benchmark.dataset import load_task

    sources = dict.fromkeys(source for task in TASKS for source in task.fetch)
    run_on_rebuilt_sources(scratch, "fetch", *sources)
    for task in TASKS:
        rows = load_task(Corpus(scratch / "workspace"), task)
        report(
            f"After a fetch, {rows.edition}: {rows.content}", "the frozen rows", rows.is_official
        )
