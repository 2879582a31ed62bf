"""`study reviews`."""

from pathlib import Path
from typing import Annotated

import typer

from peerscope.cli.options import (
    Folds,
    Holdout,
    IncludePrivate,
    Json,
    Rerun,
    Sample,
    Seed,
    Source,
    Test,
    Train,
    Workspace,
)
from peerscope.cli.studying import run_and_show


def reviews(
    train: Train = None,
    test: Test = None,
    model: Annotated[
        str,
        typer.Option(
            help="auto (fast, no torch), best, bert, roberta, xlnet, c_lstm, cnn_gru, "
            "deepsentipeer, habnet; or a trained model's folder or MLflow URI."
        ),
    ] = "auto",
    masked: Annotated[
        bool, typer.Option("--masked", help="Read masked last versions in every venue.")
    ] = False,
    stored: Annotated[
        bool, typer.Option("--stored", help="Read last versions unmasked, as the thesis does.")
    ] = False,
    titles: Annotated[bool, typer.Option("--titles", help="Read reviews' titles too.")] = False,
    hard_instances: Annotated[
        bool | None, typer.Option(help="Train again for each scenario; by default with auto alone.")
    ] = None,
    phase: Annotated[
        str | None,
        typer.Option(help="Read every venue as of review, discussion, decision or latest."),
    ] = None,
    source: Source = None,
    folds: Folds = 5,
    holdout: Holdout = False,
    sample: Sample = None,
    padding: Annotated[str, typer.Option(help="For the MLP: average, half or zero.")] = "average",
    encoder: Annotated[
        str | None, typer.Option(metavar="NAME", help="Another encoder, by name or folder.")
    ] = None,
    word_vectors: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="GloVe or word2vec.")
    ] = None,
    epochs: Annotated[float | None, typer.Option(help="For a neural model.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="For a neural model.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="What a neural model reads.")] = None,
    ranks: Annotated[int, typer.Option(help="For an encoder; by default one a GPU.")] = 0,
    zero: Annotated[int, typer.Option(help="For an encoder: DeepSpeed's ZeRO stage.")] = 2,
    seed: Seed = 0,
    rerun: Rerun = False,
    include_private: IncludePrivate = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Predict scores and decisions from the text of reviews.

    It reads first versions where a venue has them all. Elsewhere it masks what was added after the
    rebuttal. The figures for the reviews as stored stand beside those.

    \b
    Examples:
      peerscope study reviews --train iclr2019,iclr2021
      peerscope study reviews --train iclr2021 --test iclr2024 --model best
    """
    from peerscope.studies.reviews.config import ReviewsConfig

    data = {"train": train or (), "test": test or (), "phase": phase, "source": source}
    papers = {"folds": folds, "sample": sample, "masked": masked, "titles": titles, "seed": seed}
    papers |= {"holdout": holdout, "stored": stored, "include_private": include_private}
    method = {
        "model": model,
        "padding": padding,
        "encoder": encoder,
        "hard_instances": hard_instances,
    }
    neural = {"epochs": epochs, "learning_rate": learning_rate, "max_tokens": max_tokens}
    more = {"word_vectors": word_vectors and str(word_vectors), "ranks": ranks, "zero": zero}
    config = ReviewsConfig.from_options({**data, **papers, **method, **neural, **more})
    run_and_show(config, workspace, rerun, as_json)
