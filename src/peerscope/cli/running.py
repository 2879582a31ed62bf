"""`run` and `study`: the commands that start a flow."""

from pathlib import Path
from typing import Annotated

import typer

from peerscope.cli.importing import show_import
from peerscope.cli.options import Json, Workspace, open_corpus, open_workspace, require_data
from peerscope.cli.printing import fail_on, list_problems, show, show_json
from peerscope.cli.results import run_as_json, show_run, show_where
from peerscope.core.errors import NotEnoughDataError


def run(
    demo: Annotated[bool, typer.Option("--demo", help="Use a simulated conference.")] = False,
    imports: Annotated[
        list[Path] | None,
        typer.Option(
            "--import", exists=True, metavar="PATH", help="Import this first; may be repeated."
        ),
    ] = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Run the main job, from papers to the report.

    It parses new papers, computes their features, runs each study that the data allows, logs
    it to MLflow and writes the report. A second run redoes only what changed.
    """
    from peerscope.flows.session import prefect_session

    opened = open_workspace(workspace)
    if not demo and not imports:
        require_data(opened)
    with prefect_session(opened) as wait_for_prefect:
        from peerscope.flows.main import run_flow

        wait_for_prefect()
        outcome = run_flow(str(opened.root), demo, [str(path.resolve()) for path in imports or []])
    problems = [*(outcome.imported.problems if outcome.imported else []), *outcome.unreadable]
    if as_json:
        runs = [run_as_json(run) for run in outcome.runs]
        show_json({"runs": runs, "report": str(outcome.report), "problems": problems})
    else:
        if outcome.imported:
            show()
            show_import(open_corpus(workspace), outcome.imported)
        for study in outcome.runs:
            show_run(study)
        show_where(opened, outcome)
    if outcome.lacking:
        list_problems(problems)
        raise NotEnoughDataError(outcome.lacking)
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
    model: Annotated[
        str,
        typer.Option(
            help="auto or best (chosen on the training side), logistic_regression, svm, "
            "random_forest, gradient_boosting; or a trained model's folder or MLflow URI."
        ),
    ] = "auto",
    inputs: Annotated[str, typer.Option("--input", help="What the model reads.")] = "features",
    phase: Annotated[
        str | None,
        typer.Option(help="submission (the default), review, discussion, decision or latest."),
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Read only the files of this named import.")
    ] = None,
    folds: Annotated[int, typer.Option(help="How many, for --train alone.")] = 5,
    seed: Annotated[int, typer.Option(help="For folds, models and intervals.")] = 0,
    rerun: Annotated[
        bool, typer.Option("--rerun", help="Make a new run even if nothing changed.")
    ] = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Predict acceptance from the paper's features.

    \b
    Examples:
      peerscope study acceptance --train iclr2020,iclr2021 --test iclr2022
      peerscope study acceptance --train iclr2025 --model random_forest
    """
    from peerscope.corpus.venues import among_held
    from peerscope.flows.session import prefect_session
    from peerscope.studies.acceptance.config import AcceptanceConfig

    data = {"train": train or (), "test": test or (), "phase": phase, "source": source}
    method = {"model": model, "input": inputs, "folds": folds, "seed": seed}
    config = AcceptanceConfig.parse({**data, **method}, "The study's options")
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
