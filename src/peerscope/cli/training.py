"""`train`: a recipe, a comparison of recipes, or what they would cost."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from peerscope.cli.options import (
    IncludePrivate,
    Json,
    Phase,
    Source,
    Test,
    Workspace,
    open_workspace,
    require_data,
)
from peerscope.cli.printing import fail_on, show, show_json
from peerscope.cli.results import run_as_json, show_run, show_where
from peerscope.cli.training_results import dry_run, show_comparison
from peerscope.core.errors import InputError

if TYPE_CHECKING:
    from peerscope.core import workspace as workspaces
    from peerscope.studies.acceptance.recipes.comparison import Variant
    from peerscope.studies.acceptance.recipes.recipe import Recipe


def train(
    recipes: Annotated[
        list[str],
        typer.Argument(
            metavar="RECIPE...",
            help="A TOML file, or a preset: tiny, small, small-vl, dinov2, qwen3-4b, qwen3-8b, "
            "qwen2.5-vl-3b, gemma-3-4b. `paper` compares the last five.",
        ),
    ],
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Such as lora.rank=16; may be repeated."),
    ] = None,
    ranks: Annotated[
        int | None, typer.Option(min=1, help="Processes on each node; by default one a GPU.")
    ] = None,
    zero: Annotated[int | None, typer.Option(min=0, max=3, help="DeepSpeed's ZeRO stage.")] = None,
    train: Annotated[
        str | None,
        typer.Option(metavar="VENUES", help="Separated by commas. Alone: a fifth is held out."),
    ] = None,
    test: Test = None,
    phase: Phase = None,
    source: Source = None,
    balance: Annotated[str | None, typer.Option(help="natural, balanced or balanced-test.")] = None,
    domain: Annotated[str | None, typer.Option(help="Keep to this domain, such as LLM.")] = None,
    by_domain: Annotated[
        bool, typer.Option("--by-domain", help="Score each domain; --compare trains in each too.")
    ] = False,
    seed: Annotated[int | None, typer.Option(help="For samples, order and intervals.")] = None,
    compare: Annotated[
        bool,
        typer.Option(
            "--compare", help="Zero-shot, fine-tuned, pre-trained and more, side by side."
        ),
    ] = False,
    arms: Annotated[
        str | None, typer.Option(help="Compare only these, such as fine_tuned,pretrained.")
    ] = None,
    dry: Annotated[
        bool, typer.Option("--dry-run", help="Give tokens, steps and memory; train nothing.")
    ] = False,
    demo: Annotated[bool, typer.Option("--demo", help="Use a simulated conference.")] = False,
    include_private: IncludePrivate = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Pre-train and fine-tune a language or vision model on acceptance.

    It predicts, audits the result, and logs and registers the model in MLflow. After a failure,
    the same command goes on from the last checkpoint.

    \b
    Examples:
      peerscope train tiny --demo --ranks 2 --zero 3
      peerscope train qwen3-4b --set lora.rank=16 --dry-run
      peerscope train paper --train iclr2024,iclr2025
    """
    opened = open_workspace(workspace)  # Before Hugging Face's client reads its settings.

    from peerscope.corpus.venues import require_venues
    from peerscope.models.neural import require_training
    from peerscope.studies.acceptance.recipes.recipe import PAPER, load_recipe, parse_overrides

    data = {"train": train, "test": test, "phase": phase, "source": source, "balance": balance}
    data |= {"domain": domain}
    flags: dict[str, Any] = {f"data.{name}": value for name, value in data.items()}
    flags |= {"data.by_domain": by_domain or None, "seed": seed}
    flags |= {"data.include_private": include_private or None}
    flags |= {"launch.ranks": ranks, "launch.zero": zero}
    changes = parse_overrides(overrides or []) | {k: v for k, v in flags.items() if v is not None}
    names = [name for asked in recipes for name in (PAPER if asked == "paper" else [asked])]
    loaded = [load_recipe(name, changes) for name in names]
    require_training("`peerscope train`")
    for recipe in () if demo else loaded:
        require_venues([*recipe.data.train, *recipe.data.test], require_data(opened))
    variants = None
    if compare or arms or "paper" in recipes:
        from peerscope.studies.acceptance.recipes.comparison import variants_of

        chosen = [arm.strip().replace("-", "_") for arm in (arms or "").split(",") if arm.strip()]
        variants = variants_of(loaded, chosen)
    elif loaded[1:]:
        raise InputError("Name one recipe, or add --compare.")
    if dry:
        labelled = {v.label: v.recipe for v in variants} if variants else {names[0]: loaded[0]}
        dry_run(opened, labelled, demo, as_json)
    elif variants:
        _compare(opened, variants, demo, as_json)
    else:
        _train(opened, loaded[0], demo, as_json)


def _train(opened: "workspaces.Workspace", recipe: "Recipe", demo: bool, as_json: bool) -> None:
    from peerscope.flows.session import prefect_session

    with prefect_session(opened):
        from peerscope.flows.training import train_flow

        outcome = train_flow(str(opened.root), recipe, demo)
    [run] = outcome.runs
    if as_json:
        show_json(run_as_json(run) | {"model_uri": run.model_uri, "problems": outcome.unreadable})
    else:
        show_run(run)
        show(f"\nModel, for --model: {run.model_uri or Path(run.stored.folder, 'model')}")
        show_where(opened, outcome.report)
    fail_on(outcome.unreadable)


def _compare(
    opened: "workspaces.Workspace", variants: "list[Variant]", demo: bool, as_json: bool
) -> None:
    from peerscope.flows.session import prefect_session

    with prefect_session(opened):
        from peerscope.flows.training import compare_flow

        compared = compare_flow(str(opened.root), variants, demo)
    show_comparison(compared, as_json)
    if not as_json:
        show_where(opened, compared.report)
    fail_on(compared.problems)
