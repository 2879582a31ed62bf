"""Check that `peerscope fetch` gives each task of `peerscope benchmark` its frozen rows."""

import os
from pathlib import Path

import data
from measure import report, run
from original_layouts import Mirrors, publish_all


def frozen_tasks(scratch: Path) -> None:
    """Fetch only the sources that the tasks name, from repositories rebuilt from the copy."""
    data.require()
    from peerscope import Corpus
    from peerscope.benchmark.catalogue import TASKS
    from peerscope.benchmark.dataset import load_task

    publish_all(mirrors := Mirrors(scratch / "mirrors"))
    sources = dict.fromkeys(source for task in TASKS for source in task.fetch)
    command = mirrors.command("fetch", *sources, "--workspace", scratch / "workspace")
    run(*command, env=os.environ | mirrors.environment())
    for task in TASKS:
        rows = load_task(Corpus(scratch / "workspace"), task)
        report(
            f"After a fetch, {rows.edition}: {rows.content}", "the frozen rows", rows.is_official
        )
