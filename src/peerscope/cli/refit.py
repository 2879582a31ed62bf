"""`models refit`: a new candidate of a study, or a new small model."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, cast

import typer

from peerscope.cli.options import (
    Json,
    Phase,
    Workspace,
    open_corpus,
    open_workspace,
    require_data,
)
from peerscope.cli.printing import show_json
from peerscope.cli.promotion_results import promotion_as_json, show_promotion
from peerscope.cli.results import run_as_json, show_run
from peerscope.cli.tool_models import refit_tool_model
from peerscope.core.errors import InputError
from peerscope.core.names import StudyName


def refit(
    which: Annotated[
        Literal["assess", "advise", StudyName],
        typer.Argument(help="A study, or the command whose small model it is."),
    ] = "assess",
    train: Annotated[
        str | None,
        typer.Option(metavar="VENUES", help="By default all that the model can learn from."),
    ] = None,
    model: Annotated[str | None, typer.Option(help="A study's method; by default auto.")] = None,
    inputs: Annotated[str | None, typer.Option("--input", help="As the study's.")] = None,
    phase: Phase = None,
    recipe: Annotated[str | None, typer.Option(help="For acceptance: a preset or file.")] = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Of the recipe.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="For a small model: another file."),
    ] = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Train a study's candidate and judge it, or refit the small model of `assess` or `advise`.

    \b
    Examples:
      peerscope models refit acceptance --model best
      peerscope models refit acceptance --recipe qwen3-4b --set lora.rank=16
      peerscope models refit advise
    """
    given: dict[str, object] = {"--model": model, "--input": inputs, "--phase": phase}
    given |= {"--recipe": recipe, "--set": overrides, "--output": output}
    if which in ("assess", "advise"):
        taken, what = {"--output"}, f"the small model of {which}"
    elif recipe and which == "acceptance":
        taken, what = {"--recipe", "--set"}, "a recipe"
    else:
        taken, what = {"--model", "--input", "--phase"}, f"a method of the study {which}"
    if extra := [flag for flag, value in given.items() if value and flag not in taken]:
        raise InputError(f"{extra[0]} does not go with {what}.")
    if which == "assess" or which == "advise":
        refit_tool_model(which, open_corpus(workspace, needs_data=True), train, output, as_json)
        return
    require_data(opened := open_workspace(workspace))
    os.environ["PEERSCOPE_WORKSPACE"] = str(opened.root)

    from peerscope.flows.session import prefect_session
    from peerscope.studies.promotion import candidate_config

    recipe = str(Path(recipe).resolve()) if recipe and Path(recipe).is_file() else recipe
    candidate_config(which, model or "auto", inputs, phase, train or "")  # Before Prefect starts.
    with prefect_session(opened):
        from peerscope.flows.jobs import recipe_flow, retrain_flow

        if recipe:
            done = recipe_flow(recipe, overrides, train or "")
        else:
            done = retrain_flow(
                which, model or "auto", inputs or "", cast(Any, phase or "usual"), train or ""
            )
    assert done is not None
    if as_json:
        show_json(run_as_json(done.run) | {"promotion": promotion_as_json(done.promotion)})
    else:
        show_run(done.run)
        show_promotion(done.promotion)
