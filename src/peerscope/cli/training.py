"""Define `peerscope train`, which runs, compares or sizes recipes (neural training configs)."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from peerscope.cli.loading import open_workspace, require_data
from peerscope.cli.options import IncludePrivate, Json, Phase, Source, Test, Workspace
from peerscope.cli.printing import fail_on, show, show_json, show_table, show_wrapped
from peerscope.cli.results import run_as_json, show_locations, show_run
from peerscope.core.data_flags import data_flags_suffix
from peerscope.core.errors import InputError, PeerscopeError, Problem
from peerscope.core.text import count

if TYPE_CHECKING:
    from peerscope.core import workspace as workspaces
    from peerscope.reports.comparison import ComparisonPage
    from peerscope.studies.acceptance.recipes.comparison import Variant
    from peerscope.studies.acceptance.recipes.recipe import Recipe

_STAGES = {"pretrain": "pre-training", "finetune": "fine-tuning"}
_GAIN = "{auc_gain:+.3f} ({auc_gain_low:.3f} to {auc_gain_high:.3f})"


def train(
    recipes: Annotated[
        list[str],
        typer.Argument(
            metavar="RECIPE...",
            help="A TOML file, or a preset. For a CPU: tiny, small-encoder, small, small-vl. For "
            "one GPU: qwen3-4b-lora. The published models, which `paper` compares: qwen3-4b, "
            "qwen3-8b, qwen2.5-vl-3b, gemma-3-4b, dinov2.",
        ),
    ],
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Override, as lora.rank=16. Repeatable."),
    ] = None,
    ranks: Annotated[
        int | None, typer.Option(min=1, help="Processes per node; by default one per GPU.")
    ] = None,
    zero: Annotated[int | None, typer.Option(min=0, max=3, help="DeepSpeed's ZeRO stage.")] = None,
    train: Annotated[
        str | None,
        typer.Option(metavar="VENUES", help="Comma-separated. Without --test, 20% is held out."),
    ] = None,
    test: Test = None,
    phase: Phase = None,
    source: Source = None,
    balance: Annotated[str | None, typer.Option(help="natural, balanced or balanced-test.")] = None,
    domain: Annotated[str | None, typer.Option(help="Use only this domain, such as LLM.")] = None,
    by_domain: Annotated[
        bool, typer.Option("--by-domain", help="Score (with --compare, train) per domain.")
    ] = False,
    seed: Annotated[int | None, typer.Option(help="Seed sampling, order and intervals.")] = None,
    compare: Annotated[
        bool,
        typer.Option(
            "--compare", help="Compare arms: zero-shot, fine-tuned, pre-trained and more."
        ),
    ] = False,
    arms: Annotated[
        str | None, typer.Option(help="Compare only these arms, such as fine_tuned,pretrained.")
    ] = None,
    dry: Annotated[
        bool, typer.Option("--dry-run", help="Only estimate tokens, steps, memory and disk.")
    ] = False,
    demo: Annotated[bool, typer.Option("--demo", help="Use a simulated conference.")] = False,
    include_private: IncludePrivate = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Pre-train and fine-tune a language or vision model to predict acceptance.

    It evaluates the model, audits it for leakage, and logs and registers it in MLflow. After a
    failure, the same command resumes from the last checkpoint.

    \b
    Examples:
      peerscope train tiny --demo --ranks 2 --zero 3
      peerscope train small-encoder --train iclr2026
      peerscope train qwen3-4b-lora --train iclr2026 --dry-run
      peerscope train paper --train iclr2024,iclr2025
    """
    opened = open_workspace(workspace)  # Before Hugging Face's client reads its settings.

    from peerscope.corpus.venues import require_venues
    from peerscope.models.neural import require_training
    from peerscope.studies.acceptance.recipes.recipe import (
        PUBLISHED_PRESETS,
        load_recipe,
        parse_overrides,
    )

    flags: dict[str, Any] = {"data.train": train, "data.test": test, "data.phase": phase}
    flags |= {"data.source": source, "data.balance": balance, "data.domain": domain}
    flags |= {"data.by_domain": by_domain or None, "seed": seed}
    flags |= {"data.include_private": include_private or None}
    flags |= {"launch.ranks": ranks, "launch.zero": zero}
    changes = parse_overrides(overrides or []) | {k: v for k, v in flags.items() if v is not None}
    names = [
        name for word in recipes for name in (PUBLISHED_PRESETS if word == "paper" else [word])
    ]
    loaded = [load_recipe(name, changes) for name in names]
    require_training("`peerscope train`")
    for recipe in () if demo else loaded:
        require_venues([*recipe.data.train, *recipe.data.test], require_data(opened))
    variants = None
    if compare or arms or "paper" in recipes:
        from peerscope.studies.acceptance.recipes.comparison import make_variants

        chosen = [arm.strip().replace("-", "_") for arm in (arms or "").split(",") if arm.strip()]
        variants = make_variants(loaded, chosen)
    elif len(loaded) > 1:
        raise InputError("Name one recipe, or add --compare.")
    if dry:
        labelled = {v.label: v.recipe for v in variants} if variants else {names[0]: loaded[0]}
        _dry_run(opened, labelled, demo, as_json)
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
        show_locations(opened, outcome.report)
    fail_on(outcome.unreadable)


def _dry_run(
    opened: "workspaces.Workspace", recipes: "dict[str, Recipe]", demo: bool, as_json: bool
) -> None:
    from peerscope.corpus.corpus import Corpus
    from peerscope.simulator.load import load_demo
    from peerscope.studies.acceptance.recipes.run import RecipeRun

    corpus = Corpus(opened)
    venues, plans, problems = load_demo(corpus) if demo else None, [], []
    for label, recipe in recipes.items():
        try:
            plans.append({"name": label} | RecipeRun(corpus, recipe, venues, dry=True).plan())
        except PeerscopeError as error:
            if len(recipes) == 1:
                raise
            problems.append(Problem(label, str(error)))
    if as_json:
        show_json(plans[0] if len(recipes) == 1 else {"plans": plans, "problems": problems})
    else:
        for plan in plans:
            _show_plan(plan)
        show("\nNothing was trained. Memory and disk are estimates.")
    fail_on(problems)


def _show_plan(plan: dict[str, Any]) -> None:
    recipe, launch = plan["recipe"], plan["recipe"]["launch"]
    ranks = count(launch["ranks"] * launch["nodes"], "rank")
    show(f"\n{plan['name']}: {recipe['model']}{' (SYNTHETIC data)' if plan['synthetic'] else ''}")
    for note in plan["notes"]:
        show_wrapped(f"Note: {note}", "  ")
    show_wrapped(
        f"{plan['n_train']:,} papers to train and {plan['n_test']:,} to test, in the phase "
        f"'{recipe['data']['phase']}'. {ranks}, ZeRO-{launch['zero']}, {recipe['precision']}.",
        "  ",
    )
    rows = [
        (
            _STAGES[stage["work"]],
            *(stage[name] for name in ("examples", "truncated", "tokens")),
            f"{stage['epochs']:>6g}",
            stage["steps"],
            f"{stage['device_gb']:>10.1f}",
            *(f"{stage[name]:>7.1f}" for name in ("host_gb", "disk_gb")),
        )
        for stage in plan["stages"]
    ]
    head = ("", "examples", "truncated", "tokens", "epochs", "steps")
    if rows:
        show_table([(*head, "GB per GPU", "GB host", "GB disk"), *rows], "  ")
    show_wrapped(
        f"With prediction, a run on GPUs needs {plan['host_memory_gb']:.1f} GB on the host. It "
        f"downloads {plan['download_gb']:.1f} GB, and its checkpoints and models take up to "
        f"{plan['disk_gb']:.1f} GB more. {plan['machine']}",
        "  ",
    )
    show_wrapped("It fits." if plan["fits"] else f"It would be refused. {plan['refusal']}", "  ")


def _compare(
    opened: "workspaces.Workspace", variants: "list[Variant]", demo: bool, as_json: bool
) -> None:
    from peerscope.flows.session import prefect_session

    with prefect_session(opened):
        from peerscope.flows.training import compare_flow

        compared = compare_flow(str(opened.root), variants, demo)
    page = compared.page
    if as_json:
        worst = max((run.result.audit for run in page.results), key=lambda audit: audit.severity)
        tables = {"comparison": page.table, "image_cases": page.cases.drop(columns="pictures")}
        show_json(
            {"run_id": compared.run_id, "metrics": page.metrics(), "audit": worst.as_json()}
            | {"tables": {name: table.to_dict("records") for name, table in tables.items()}}
            | {"page": str(page.path), "problems": compared.problems}
        )
    else:
        _show_comparison(page)
        show(f"\nMLflow run {compared.run_id}\nComparison: {page.path}")
        show_locations(opened, compared.report)
    fail_on(compared.problems)


def _show_comparison(page: "ComparisonPage") -> None:
    from peerscope.reports import wording

    show("\nNeural models of acceptance, compared" + data_flags_suffix(page.data_label.upper()))
    for caveat in page.caveats:
        show_wrapped(f"Note: {caveat}", "  ")
    for balance, table in page.overall.groupby("balance", sort=False):
        rows = [
            (
                row["recipe"],
                wording.ARM_NAMES[row["arm"]]
                + ("" if row["trained_on"] == "all" else f", {row['trained_on']}"),
                row["n_test"],
                "{auc:.3f} ({auc_low:.3f} to {auc_high:.3f})".format_map(row),
                "" if math.isnan(row["auc_gain"]) else _GAIN.format_map(row),
                "{accuracy:.3f} ({accuracy_baseline:.3f})".format_map(row),
                row["audit"],
            )
            for row in table.to_dict("records")
        ]
        show(f"\n  {wording.BALANCE_NAMES[str(balance)]}")
        head = ("recipe", "arm", "papers", "AUC", "over fine-tuned", "accuracy (trivial)", "audit")
        show_table([head, *rows], "    ")
