"""`study rebuttals`."""

from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.cli.options import (
    Folds,
    Holdout,
    IncludePrivate,
    Json,
    Price,
    Rerun,
    Sample,
    Seed,
    Source,
    Test,
    Train,
    Workspace,
    Yes,
    open_workspace,
    require_data,
)
from peerscope.cli.printing import show_json, show_wrapped
from peerscope.cli.studying import run_and_show
from peerscope.core.errors import InputError

if TYPE_CHECKING:
    from peerscope.core import workspace as workspaces
    from peerscope.studies.rebuttals.config import RebuttalsConfig


def rebuttals(
    train: Train = None,
    test: Test = None,
    model: Annotated[
        str, typer.Option(help="Of rises: auto, or a trained one's folder or MLflow URI.")
    ] = "auto",
    inputs: Annotated[
        str | None,
        typer.Option(
            "--input",
            help="What it reads beside the ratings, with commas: rebuttal, first_text, "
            "initial_confidence; and, which leak, stored_text, stored_subscores, "
            "reviewer_replied, edited, others_changes.",
        ),
    ] = None,
    threads: Annotated[
        str, typer.Option(help="What it learns from: answered; or, which leak, replied, unedited.")
    ] = "answered",
    phase: Annotated[
        str, typer.Option(help="Of the final ratings: latest, discussion or decision.")
    ] = "latest",
    source: Source = None,
    labeller: Annotated[
        str,
        typer.Option(
            help="Of the subscores: proxies, MODEL@URL for an OpenAI-compatible endpoint, or a "
            "Hugging Face model."
        ),
    ] = "proxies",
    share: Annotated[float, typer.Option(help="Of each area, for a model to label.")] = 0.1,
    price: Price = None,
    yes: Yes = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what the labeller would be sent, and its cost.")
    ] = False,
    representation: Annotated[bool, typer.Option(help="Learn the causal representation.")] = True,
    concepts: Annotated[
        str, typer.Option(help="What supervises it: subscores, or the review_form's three scores.")
    ] = "subscores",
    restarts: Annotated[int, typer.Option(help="Of it, to see which edges are stable.")] = 5,
    folds: Folds = 5,
    holdout: Holdout = False,
    sample: Sample = None,
    seed: Seed = 0,
    rerun: Rerun = False,
    include_private: IncludePrivate = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Find which ratings rise after a rebuttal, and what authors can do about it.

    \b
    Examples:
      peerscope study rebuttals --train iclr2024
      peerscope study rebuttals --labeller MODEL@http://127.0.0.1:8000/v1 --dry-run
    """
    opened = open_workspace(workspace)

    from peerscope.corpus.families import require_changeable_scores
    from peerscope.corpus.venues import among_held
    from peerscope.studies.rebuttals.config import RebuttalsConfig

    data = {"train": train or (), "test": test or (), "phase": phase, "source": source}
    rises = {"model": model, "input": inputs, "threads": threads, "folds": folds, "sample": sample}
    rises |= {"holdout": holdout, "include_private": include_private}
    labels = {"labeller": labeller, "share": share, "price": price, "yes": yes, "seed": seed}
    latents = {"representation": representation, "concepts": concepts, "restarts": restarts}
    config = RebuttalsConfig.from_options({**data, **rises, **labels, **latents})
    require_changeable_scores([*config.train, *config.test], opened.settings)
    if dry_run:
        among_held([*config.train, *config.test], require_data(opened))
        _show_bill(opened, config, as_json)
        return
    run_and_show(config, workspace, rerun, as_json)


def _show_bill(opened: "workspaces.Workspace", config: "RebuttalsConfig", as_json: bool) -> None:
    from peerscope.corpus.corpus import Corpus
    from peerscope.features.subscores import PROXIES
    from peerscope.studies.rebuttals.dataset import chosen_threads
    from peerscope.studies.rebuttals.subscoring import labelling_of, with_reviews

    if config.labeller == PROXIES or config.names_model_uri:
        raise InputError(
            "--dry-run tells what a language model would be sent. Give --labeller, and no URI as "
            "--model. Proxies send nothing and cost nothing."
        )
    threads = chosen_threads(Corpus(opened), config).threads
    answered = with_reviews(opened, threads[threads["answered"]])
    bill = labelling_of(opened, answered, config).bill(config.price)
    if as_json:
        show_json(bill)
    else:
        show_wrapped(bill.notice)
