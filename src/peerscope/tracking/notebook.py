"""The process that `peerscope.log` starts. It prints the run's id, or else what went wrong."""

import shutil
import sys
from pathlib import Path

from peerscope.core.environment import confine_to
from peerscope.core.errors import PeerscopeError
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.reports.write import write_reports
from peerscope.studies.store import ResultStore, read_result
from peerscope.tracking.results import log_saved_result, run_name
from peerscope.tracking.runs import Tracker


def publish(workspace: Workspace, folder: Path, name: str) -> str:
    """Log the result in `folder` unless it has a run, update the report, and return the run."""
    store = ResultStore(workspace)
    earlier, result = store.find(folder), read_result(folder)
    tracker = Tracker(workspace, result.study)
    if earlier and tracker.has_run(earlier.run_id):
        run_id = earlier.run_id
    else:
        with tracker.start_run(run_name(result)) as run_id:
            log_saved_result(tracker, run_id, result, folder)
    if name := name or (earlier.name if earlier else ""):
        tracker.log_values(run_id, tags={"mlflow.runName": run_name(result, name)})
    store.set_run(folder, run_id, name)
    write_reports(Corpus(workspace), private=result.data.private)
    return run_id


def main(root: str, folder: str, name: str) -> None:
    confine_to(workspace := Workspace(root))
    is_new = not ResultStore(workspace).find(Path(folder))
    try:
        print(publish(workspace, Path(folder), name))
    except PeerscopeError as error:
        print(error)
        sys.exit(2)
    except Exception:
        if is_new:  # A result that the user has edited may not render. It must not break reports.
            shutil.rmtree(folder)
        raise


if __name__ == "__main__":
    main(*sys.argv[1:])
