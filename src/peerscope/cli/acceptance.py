"""`study acceptance`."""

from typing import Annotated

import typer

from peerscope.cli.options import (
    Folds,
    Holdout,
    IncludePrivate,
    Input,
    Json,
    Model,
    Phase,
    Rerun,
    Sample,
    Seed,
    Source,
    Test,
    Train,
    Workspace,
)
from peerscope.cli.studying import run_and_show


def acceptance(
    train: Train = None,
    test: Test = None,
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
    folds: Folds = 5,
    holdout: Holdout = False,
    sample: Sample = None,
    seed: Seed = 0,
    rerun: Rerun = False,
    include_private: IncludePrivate = False,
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
    from peerscope.studies.acceptance.config import AcceptanceConfig

    data = {"train": train or (), "test": test or (), "phase": phase, "source": source}
    method = {"model": model, "input": inputs, "folds": folds, "seed": seed}
    papers = {"balance": balance, "by_domain": by_domain, "domain": domain, "sample": sample}
    papers |= {"holdout": holdout, "include_private": include_private}
    config = AcceptanceConfig.from_options({**data, **method, **papers})
    run_and_show(config, workspace, rerun, as_json)
