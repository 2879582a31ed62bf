"""`run`: the main job."""

from pathlib import Path
from typing import Annotated

import typer

from peerscope.cli.crawling import Limit, MaxDownloads, NoPdfs, build_crawl_config, show_crawl
from peerscope.cli.importing import show_fetch, show_import
from peerscope.cli.options import (
    Json,
    Workspace,
    open_corpus,
    open_workspace,
    require_data,
)
from peerscope.cli.printing import fail_on, list_problems, show, show_json, show_wrapped
from peerscope.cli.results import run_as_json, show_run, show_summary, show_where
from peerscope.cli.status import notice_lines
from peerscope.core.errors import InputError, NotEnoughDataError


def run(
    venues: Annotated[
        list[str] | None,
        typer.Argument(metavar="[VENUE]...", help="Crawl these first.", show_default=False),
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Use a simulated conference.")] = False,
    public: Annotated[
        bool, typer.Option("--public", help="Fetch the public ICLR data first; see `fetch`.")
    ] = False,
    imports: Annotated[
        list[Path] | None,
        typer.Option(
            "--import", exists=True, metavar="PATH", help="Import this first; may be repeated."
        ),
    ] = None,
    no_pdfs: NoPdfs = False,
    limit: Limit = None,
    max_downloads: MaxDownloads = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Run the main job, from papers to the report.

    It crawls the venues named, parses new papers, computes their features, runs each study that
    the data allows, logs it to MLflow and writes the report. A rerun redoes only what changed.

    \b
    Examples:
      peerscope run --demo
      peerscope run --public
      peerscope run --import my-papers/
      peerscope run iclr2026 --no-pdfs
    """
    from peerscope.flows.session import prefect_session

    opened = open_workspace(workspace)
    config = None
    if venues:
        config = build_crawl_config(opened.settings, venues, no_pdfs, limit, max_downloads)
    if demo and public:
        raise InputError("A study takes either the demo or real data. Give --demo or --public.")
    fetched = None
    if public:  # It comes before Prefect starts, so that a missing network shows at once.
        from peerscope.corpus.fetch.run import fetch

        fetched = fetch(open_corpus(workspace))
        if not (fetched.fetched or fetched.held):
            fail_on(fetched.problems, rest="")
    if not (demo or imports or venues):
        require_data(opened)
    with prefect_session(opened):
        from peerscope.flows.main import run_flow

        paths = [str(path.resolve()) for path in imports or []]
        outcome = run_flow(str(opened.root), demo, paths, venues, config)
    problems = [*(fetched.problems if fetched else []), *outcome.problems]
    # Until the decisions, a crawl that allows no study is all there is to do. After a failed
    # fetch, the failure is the cause to name.
    is_done = bool(outcome.runs or outcome.crawled or (fetched and fetched.failed))
    lacking = [
        f"The {study.removesuffix('s')} study did not run. {why}"
        for study, why in outcome.lacking.items()
    ]
    if as_json:
        runs = [run_as_json(run) for run in outcome.runs]
        rest = {"report": str(outcome.report), "crawl": outcome.crawled, "lacking": outcome.lacking}
        show_json({"runs": runs, **rest, "fetch": fetched, "problems": problems})
    else:
        if fetched:
            show_fetch(open_corpus(workspace), fetched)
        if outcome.crawled:
            show_crawl(outcome.crawled)
            for line in notice_lines(open_corpus(workspace), list(outcome.crawled.venues)):
                show_wrapped(line)
        if outcome.imported:
            show()
            show_import(open_corpus(workspace), outcome.imported)
        for study in outcome.runs:
            show_run(study)
        if len(outcome.runs) > 1:
            show_summary(outcome.runs)
        for line in lacking if is_done else ():
            show()
            show_wrapped(line)
        show_where(opened, outcome.report, has_runs=bool(outcome.runs))
    if not is_done:
        list_problems(problems)
        raise NotEnoughDataError("\n  ".join(["The data allows no study yet.", *lacking]))
    fail_on(problems)
