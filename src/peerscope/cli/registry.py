"""Define the `models` commands, which manage candidate and champion (default) models."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

from peerscope.cli.loading import open_corpus, open_workspace, require_data
from peerscope.cli.options import EXIT_SOME_FAILED, Json, Phase, Workspace
from peerscope.cli.printing import show, show_json, show_table, show_wrapped
from peerscope.cli.results import run_as_json, show_run
from peerscope.cli.tool_models import refit_tool_model
from peerscope.core.errors import InputError
from peerscope.core.names import StudyName

if TYPE_CHECKING:
    from peerscope.tracking.registry import Promotion

Study = Annotated[StudyName, typer.Argument(help="The study that the champion belongs to.")]
_DRIFTED_FEATURES_SHOWN = 8


def list_(workspace: Workspace = None, as_json: Json = False) -> None:
    """List each registered model version, and why it is or is not the champion (the default).

    \b
    Example:
      peerscope models list
    """
    opened = open_workspace(workspace)

    from peerscope.tracking.location import has_store
    from peerscope.tracking.registry import Registry

    versions = Registry(opened, "acceptance").list_all_versions() if has_store(opened) else []
    if as_json:
        show_json({"versions": [vars(version) | {"uri": version.uri} for version in versions]})
        return
    for version in versions:
        tags, flags = version.tags, ["CHAMPION"] if version.champion else []
        flags += [name.upper() for name in ("synthetic", "private") if tags.get(name) == "true"]
        details = (f"{name} {tags[name]}" for name in ("method", "audit", "venues") if name in tags)
        show(" ".join([version.uri, *flags]))
        show_wrapped("; ".join(details), "  ")
        if "promotion" in tags:
            show_wrapped(f"{tags['promotion']}: {tags.get('reason', '')}", "  ")
    if not versions:
        show("No model is registered. `peerscope models refit acceptance` trains a candidate.")


def promote(
    study: Study,
    version: Annotated[int, typer.Argument(help="The version's number in `models list`.")],
    force: Annotated[
        bool, typer.Option("--force", help="Promote even if it loses, unless it has a data leak.")
    ] = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Promote a version if it beats the champion on the hold-out set. Otherwise, exit with 1.

    \b
    Example:
      peerscope models promote acceptance 3
    """
    corpus = open_corpus(workspace, needs_data=True)

    from peerscope.tracking.registry import Registry, promote_if_better

    promotion = promote_if_better(corpus, Registry(corpus.workspace, study), version, force=force)
    if as_json:
        show_json(_promotion_as_json(promotion))
    else:
        _show_promotion(promotion)
    raise typer.Exit(0 if promotion.decision.promoted else EXIT_SOME_FAILED)


def rollback(study: Study, workspace: Workspace = None, as_json: Json = False) -> None:
    """Restore the previous champion.

    \b
    Example:
      peerscope models rollback acceptance
    """
    opened = open_workspace(workspace)

    from peerscope.tracking.registry import Registry

    with opened.lock(f"promotion-{study}", "judging a candidate"):
        version = Registry(opened, study).roll_back()
    if as_json:
        show_json({"champion": version.uri})
    else:
        show(f"The champion is {version.uri} again.")


def refit(
    which: Annotated[
        Literal["assess", "advise", StudyName],
        typer.Argument(help="The study or the command whose model to train."),
    ] = "assess",
    train: Annotated[
        str | None,
        typer.Option(metavar="VENUES", help="Train on these venues, not on all the usable ones."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="auto (fast, default), best (a slower stack), or another.")
    ] = None,
    inputs: Annotated[str | None, typer.Option("--input", help="What the model reads.")] = None,
    phase: Phase = None,
    recipe: Annotated[str | None, typer.Option(help="Acceptance: a preset or TOML file.")] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Override a setting of the recipe."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="Save the small model to this file."),
    ] = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Train a study's candidate and promote it if it wins, or refit `assess`'s or `advise`'s model.

    \b
    Examples:
      peerscope models refit acceptance --model best
      peerscope models refit acceptance --recipe qwen3-4b --set lora.rank=16
      peerscope models refit advise
    """
    given: dict[str, object] = {"--model": model, "--input": inputs, "--phase": phase}
    given |= {"--recipe": recipe, "--set": overrides, "--output": output}
    if which in ("assess", "advise"):
        allowed, target = {"--output"}, f"the small model of {which}"
    elif recipe and which == "acceptance":
        allowed, target = {"--recipe", "--set"}, "a recipe"
    else:
        allowed, target = {"--model", "--input", "--phase"}, f"a method of the study {which}"
    if extra := [flag for flag, value in given.items() if value and flag not in allowed]:
        raise InputError(f"{extra[0]} does not go with {target}.")
    if which == "assess" or which == "advise":
        refit_tool_model(which, open_corpus(workspace, needs_data=True), train, output, as_json)
        return
    require_data(opened := open_workspace(workspace))
    os.environ["PEERSCOPE_WORKSPACE"] = str(opened.root)

    from peerscope.flows.session import prefect_session
    from peerscope.studies.promotion import candidate_config

    recipe = str(Path(recipe).resolve()) if recipe and Path(recipe).is_file() else recipe
    model, train = model or "auto", train or ""
    candidate_config(which, model, inputs, phase, train)  # Fail before Prefect starts.
    with prefect_session(opened):
        from peerscope.flows.jobs import RetrainResult, recipe_flow, retrain_flow

        result: object
        if recipe:
            result = recipe_flow(recipe, overrides, train)
        else:
            result = retrain_flow(
                which, model, inputs or "usual", cast(Any, phase or "usual"), train
            )
    assert isinstance(result, RetrainResult)
    if as_json:
        show_json(run_as_json(result.run) | {"promotion": _promotion_as_json(result.promotion)})
    else:
        show_run(result.run)
        _show_promotion(result.promotion)


def _promotion_as_json(promotion: "Promotion") -> dict[str, object]:
    decision = promotion.decision
    tables = {name: table.to_dict("records") for name, table in decision.tables.items()}
    shown = {name: getattr(decision, name) for name in ("promoted", "reason", "metrics")}
    return shown | {"uri": promotion.version.uri, "tables": tables}


def _show_promotion(promotion: "Promotion") -> None:
    decision = promotion.decision
    show(f"\n{promotion.version.uri} is {'the champion' if decision.promoted else 'refused'}.")
    show_wrapped(decision.reason, "  ")
    if not decision.tables:
        return
    show("  Calibration on each cycle's hold-out:")
    rows = []
    for row in decision.tables["drift_calibration"].to_dict("records"):
        observed = "{observed:.1%} ({low:.1%} to {high:.1%})".format_map(row)
        observed += " off" if row["drifted"] else ""
        rows.append((row["model"], row["venue"], row["n"], f"{row['predicted']:.1%}", observed))
    show_table([("model", "venue", "n", "predicted", "observed"), *rows], "    ")
    shifts = decision.tables["drift_features"].query("drifted").sort_values("shift", key=abs)
    show(f"  Features that drifted from one cycle to the next: {len(shifts) or 'none'}")
    for row in shifts.to_dict("records")[::-1][:_DRIFTED_FEATURES_SHOWN]:
        show("    {feature}: {shift:+.2f} deviations from {since} to {venue}".format_map(row))
