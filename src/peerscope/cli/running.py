"""Define `run`, the command that takes papers through every study to the report."""

from pathlib import Path
from typing import Annotated

import typer

from peerscope.cli.crawling import Limit, MaxDownloads, NoPdfs, build_crawl_config, show_crawl
from peerscope.cli.importing import show_fetch, show_import
from peerscope.cli.loading import open_corpus, open_workspace, require_data
from peerscope.cli.options import Json, Workspace
from peerscope.cli.printing import fail_on, list_problems, show, show_json, show_wrapped
from peerscope.cli.results import run_as_json, show_findings, show_locations, show_run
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
        typer.Option("--import", exists=True, metavar="PATH", help="Import it first. Repeatable."),
    ] = None,
    no_pdfs: NoPdfs = False,
    limit: Limit = None,
    max_downloads: MaxDownloads = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Also print each study's metrics and audit.")
    ] = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Run the whole pipeline, from papers to the report.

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
    if public:  # Fetch before Prefect starts, so that a network failure shows at once.
        from peerscope.corpus.fetch.run import fetch

        fetched = fetch(open_corpus(workspace))
        if not (fetched.fetched or fetched.held):
            fail_on(fetched.problems, suffix="")
    if not (demo or imports or venues):
        require_data(opened)
    with prefect_session(opened):
        from peerscope.flows.main import run_flow

        paths = [str(path.resolve()) for path in imports or []]
        result = run_flow(str(opened.root), demo, paths, venues, config)
    problems = [*(fetched.problems if fetched else []), *result.problems]
    # Running no study is no error after a crawl, since the decisions may not be out yet. After a
    # failed fetch, that failure is the error to report.
    has_outcome = bool(result.runs or result.crawled or (fetched and fetched.failed))
    skipped = [
        f"The {study.removesuffix('s')} study did not run. {reason}"
        for study, reason in result.skipped.items()
    ]
    if as_json:
        runs = [run_as_json(run) for run in result.runs]
        summary = {"runs": runs, "report": str(result.report), "crawl": result.crawled}
        show_json(summary | {"lacking": result.skipped, "fetch": fetched, "problems": problems})
    else:
        if fetched:
            show_fetch(open_corpus(workspace), fetched)
        if result.crawled:
            show_crawl(result.crawled)
            for line in notice_lines(open_corpus(workspace), list(result.crawled.venues)):
                show_wrapped(line)
        if result.imported:
            show()
            show_import(open_corpus(workspace), result.imported)
        for study_run in result.runs if verbose else ():
            show_run(study_run)
        show_findings(result.runs)
        for line in skipped if has_outcome else ():
            show()
            show_wrapped(line)
        show_locations(opened, result.report, has_runs=bool(result.runs))
    if not has_outcome:
        list_problems(problems)
        raise NotEnoughDataError("\n  ".join(["The data allows no study yet.", *skipped]))
    fail_on(problems)
