"""`run` and `study`: the commands that start a flow."""

from pathlib import Path
from typing import Annotated

import typer

from peerscope.cli.crawling import Limit, MaxDownloads, NoPdfs, checked_config, show_crawl
from peerscope.cli.importing import show_import
from peerscope.cli.options import (
    Input,
    Json,
    Model,
    Phase,
    Seed,
    Source,
    Workspace,
    open_corpus,
    open_workspace,
    require_data,
)
from peerscope.cli.printing import fail_on, list_problems, show, show_json, show_wrapped
from peerscope.cli.results import run_as_json, show_run, show_where
from peerscope.cli.status import notice_lines
from peerscope.core import progress
from peerscope.core.errors import NotEnoughDataError


def run(
    venues: Annotated[
        list[str] | None,
        typer.Argument(metavar="[VENUE]...", help="Crawl these first.", show_default=False),
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Use a simulated conference.")] = False,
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
    """
    from peerscope.flows.session import prefect_session

    opened = open_workspace(workspace)
    config = checked_config(venues, no_pdfs, limit, max_downloads) if venues else None
    if not (demo or imports or venues):
        require_data(opened)
    with prefect_session(opened) as wait_for_prefect:
        from peerscope.flows.main import run_flow

        wait_for_prefect()
        paths = [str(path.resolve()) for path in imports or []]
        outcome = run_flow(str(opened.root), demo, paths, venues, config)
    problems = outcome.problems
    if as_json:
        runs = [run_as_json(run) for run in outcome.runs]
        rest = {"report": str(outcome.report), "crawl": outcome.crawled, "lacking": outcome.lacking}
        show_json({"runs": runs, **rest, "problems": problems})
    else:
        if outcome.crawled:
            show_crawl(outcome.crawled)
            for line in notice_lines(open_corpus(workspace), list(outcome.crawled.venues)):
                show_wrapped(line)
        if outcome.imported:
            show()
            show_import(open_corpus(workspace), outcome.imported)
        for study in outcome.runs:
            show_run(study)
        show_where(opened, outcome)
    if outcome.lacking and not outcome.crawled:
        list_problems(problems)
        raise NotEnoughDataError(outcome.lacking)
    if outcome.lacking:  # Until the decisions, a crawl that allows no study is all there is to do.
        progress.say(f"No study ran. {outcome.lacking}")
    fail_on(problems)


def acceptance(
    train: Annotated[
        str | None,
        typer.Option(metavar="VENUES", help="Separated by commas. Without --test: folds by paper."),
    ] = None,
    test: Annotated[
        str | None,
        typer.Option(metavar="VENUES", help="By default the latest years that have both classes."),
    ] = None,
    model: Model = "auto",
    inputs: Input = "features",
    phase: Phase = None,
    source: Source = None,
    balance: Annotated[
        str,
        typer.Option(help="natural; balanced; or balanced-test, which trains at the natural rate."),
    ] = "natural",
    by_domain: Annotated[
        bool, typer.Option("--by-domain", help="Also fit and test in each domain on its own.")
    ] = False,
    domain: Annotated[str | None, typer.Option(help="Keep to this domain, such as LLM.")] = None,
    folds: Annotated[int, typer.Option(help="How many, for --train alone.")] = 5,
    seed: Seed = 0,
    rerun: Annotated[
        bool, typer.Option("--rerun", help="Make a new run even if nothing changed.")
    ] = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Predict acceptance from the paper, and audit the result.

    \b
    Examples:
      peerscope study acceptance --train iclr2020,iclr2021 --test iclr2022
      peerscope study acceptance --train iclr2025 --balance balanced --by-domain
      peerscope study acceptance --input abstract --train iclr2024 --test iclr2025
    """
    from peerscope.corpus.venues import among_held
    from peerscope.flows.session import prefect_session
    from peerscope.studies.acceptance.config import AcceptanceConfig

    data = {"train": train or (), "test": test or (), "phase": phase, "source": source}
    method = {"model": model, "input": inputs, "folds": folds, "seed": seed}
    sample = {"balance": balance, "by_domain": by_domain, "domain": domain}
    config = AcceptanceConfig.parse({**data, **method, **sample}, "The study's options")
    opened = open_workspace(workspace)
    among_held([*config.train, *config.test], require_data(opened))
    with prefect_session(opened) as wait_for_prefect:
        from peerscope.flows.main import acceptance_flow

        wait_for_prefect()
        outcome = acceptance_flow(str(opened.root), config, rerun)
    if as_json:
        show_json(run_as_json(outcome.runs[0]) | {"problems": outcome.unreadable})
    else:
        show_run(outcome.runs[0])
        show_where(opened, outcome)
    fail_on(outcome.unreadable)
