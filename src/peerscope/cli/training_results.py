"""A dry run and a comparison on the terminal."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from peerscope.cli.printing import fail_on, show, show_json, show_table, show_wrapped
from peerscope.core.data_flags import data_flags_suffix
from peerscope.core.errors import PeerscopeError, Problem
from peerscope.core.text import count

if TYPE_CHECKING:
    from peerscope.core.workspace import Workspace
    from peerscope.flows.training import Compared
    from peerscope.studies.acceptance.recipes.recipe import Recipe

_STAGES = {"pretrain": "pre-training", "finetune": "fine-tuning"}


def dry_run(
    opened: "Workspace", recipes: "Mapping[str, Recipe]", demo: bool, as_json: bool
) -> None:
    from peerscope.corpus.corpus import Corpus
    from peerscope.simulator.load import load_demo
    from peerscope.studies.acceptance.recipes.run import RecipeRun

    corpus = Corpus(opened)
    among, plans, problems = load_demo(corpus) if demo else None, [], []
    for label, recipe in recipes.items():
        try:
            plans.append({"name": label} | RecipeRun(corpus, recipe, among, dry=True).plan())
        except PeerscopeError as error:
            if len(recipes) == 1:
                raise
            problems.append(Problem(label, str(error)))
    if as_json:
        show_json(plans[0] if len(recipes) == 1 else {"plans": plans, "problems": problems})
    else:
        for plan in plans:
            _show_plan(plan)
        show("\nNothing was trained. Memory is an estimate: leave a fifth to spare.")
    fail_on(problems)


def _show_plan(plan: dict[str, Any]) -> None:
    recipe, launch = plan["recipe"], plan["recipe"]["launch"]
    ranks = count(launch["ranks"] * launch["nodes"], "rank")
    show(f"\n{plan['name']}: {recipe['model']}" + " (SYNTHETIC data)" * plan["synthetic"])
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
            f"{stage['offloaded_gb']:>12.1f}",
        )
        for stage in plan["stages"]
    ]
    head = ("", "examples", "truncated", "tokens", "epochs", "steps", "GB per GPU", "GB offloaded")
    if rows:
        show_table([head, *rows], "  ")


def show_comparison(compared: "Compared", as_json: bool) -> None:
    from peerscope.reports import wording

    page = compared.page
    if as_json:
        worst = max((done.result.audit for done in page.results), key=lambda audit: audit.severity)
        tables = {"comparison": page.table, "image_cases": page.cases.drop(columns="pictures")}
        show_json(
            {"run_id": compared.run_id, "metrics": page.metrics(), "audit": worst.as_json()}
            | {"tables": {name: table.to_dict("records") for name, table in tables.items()}}
            | {"page": str(page.path), "problems": compared.problems}
        )
        return
    show("\nNeural models of acceptance, compared" + data_flags_suffix(page.mark.upper()))
    for caveat in page.caveats:
        show_wrapped(f"Note: {caveat}", "  ")
    for balance, table in page.overall.groupby("balance", sort=False):
        rows = [
            (
                row["recipe"],
                wording.ARM_NAMES[row["arm"]]
                + f", {row['trained_on']}" * (row["trained_on"] != "all"),
                row["n_test"],
                "{auc:.3f} ({auc_low:.3f} to {auc_high:.3f})".format_map(row),
                "{accuracy:.3f} ({accuracy_baseline:.3f})".format_map(row),
                row["audit"],
            )
            for row in table.to_dict("records")
        ]
        show(f"\n  {wording.BALANCE_NAMES[str(balance)]}")
        show_table(
            [("recipe", "arm", "papers", "AUC", "accuracy (trivial)", "audit"), *rows], "    "
        )
    show(f"\nMLflow run {compared.run_id}\nComparison: {page.path}")
