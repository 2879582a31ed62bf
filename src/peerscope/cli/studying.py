"""What the three `study` commands do once they have their config."""

from pathlib import Path
from typing import TYPE_CHECKING

from peerscope.cli.options import open_workspace, require_data
from peerscope.cli.printing import fail_on, show_json
from peerscope.cli.results import run_as_json, show_run, show_where

if TYPE_CHECKING:
    from peerscope.studies.config import StudyConfig


def run_and_show(config: "StudyConfig", workspace: Path | None, rerun: bool, as_json: bool) -> None:
    from peerscope.corpus.venues import among_held
    from peerscope.flows.session import prefect_session

    opened = open_workspace(workspace)
    among_held([*config.train, *config.test], require_data(opened))
    with prefect_session(opened) as wait_for_prefect:
        from peerscope.flows.main import STUDY_FLOWS

        wait_for_prefect()
        outcome = STUDY_FLOWS[config.study](str(opened.root), config, rerun)
    if as_json:
        show_json(run_as_json(outcome.runs[0]) | {"problems": outcome.unreadable})
    else:
        show_run(outcome.runs[0])
        show_where(opened, outcome.report)
    fail_on(outcome.unreadable)
