"""`models`: the candidates and champions in MLflow's registry."""

from typing import Annotated

import typer

from peerscope.cli.options import (
    EXIT_SOME_FAILED,
    Json,
    Workspace,
    open_corpus,
    open_workspace,
)
from peerscope.cli.printing import show, show_json, show_wrapped
from peerscope.cli.promotion_results import promotion_as_json, show_promotion
from peerscope.core.names import StudyName

Study = Annotated[StudyName, typer.Argument(help="Whose champion it is.")]


def list_(workspace: Workspace = None, as_json: Json = False) -> None:
    """List every version, and why it is or is not the champion.

    \b
    Example:
      peerscope models list
    """
    opened = open_workspace(workspace)

    from peerscope.tracking.location import has_store
    from peerscope.tracking.registry import Registry

    versions = Registry(opened, "acceptance").every_version() if has_store(opened) else []
    if as_json:
        show_json({"versions": [vars(own) | {"uri": own.uri} for own in versions]})
        return
    for own in versions:
        marks = ["CHAMPION"] * own.champion + [
            mark.upper() for mark in ("synthetic", "private") if own.tags.get(mark) == "true"
        ]
        about = (
            f"{name} {own.tags[name]}" for name in ("method", "audit", "venues") if name in own.tags
        )
        show(" ".join([own.uri, *marks]))
        show_wrapped("; ".join(about), "  ")
        if "promotion" in own.tags:
            show_wrapped(f"{own.tags['promotion']}: {own.tags.get('reason', '')}", "  ")
    if not versions:
        show("No model is registered. `peerscope models refit acceptance` trains a candidate.")


def promote(
    study: Study,
    version: Annotated[int, typer.Argument(help="As `models list` numbers it.")],
    force: Annotated[
        bool, typer.Option("--force", help="Even if it doesn't win. Never one that leaks.")
    ] = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Judge a version against today's champion. It exits with 1 if that stays.

    \b
    Example:
      peerscope models promote acceptance 3
    """
    corpus = open_corpus(workspace, needs_data=True)

    from peerscope.tracking.promotion import put_forward

    promotion = put_forward(corpus, study, version, force=force)
    if as_json:
        show_json(promotion_as_json(promotion))
    else:
        show_promotion(promotion)
    raise typer.Exit(0 if promotion.ruling.promoted else EXIT_SOME_FAILED)


def rollback(study: Study, workspace: Workspace = None, as_json: Json = False) -> None:
    """Go back to the champion before this one.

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
