"""Which venues train, which test, and in which phase, where the user has left that open."""

from collections.abc import Sequence

import pandas as pd

from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST, Phase
from peerscope.studies.acceptance.config import AcceptanceConfig
from peerscope.studies.acceptance.inputs import Inputs
from peerscope.studies.splitting import MIN_PER_CLASS, choose_venues, class_counts, venue_pool


def resolve_config(
    corpus: Corpus, config: AcceptanceConfig, allowed: Sequence[str] | None = None
) -> tuple[AcceptanceConfig, tuple[str, ...]]:
    """Fill in `train`, `test` and `phase` from the `allowed` venues. Also return any notes."""
    config, named = config.with_models_input(), config.named_venues
    what = "abstracts" if config.input == "abstract" else "full texts"
    pool = venue_pool(corpus, named, allowed)
    if config.train and not config.trains:
        raise InputError("A trained model is only tested: name its venues with --test alone.")
    venues = named if config.train or (named and not config.trains) else [*pool, *named]
    phase, counts, notes = _phase(corpus, config, venues)
    train, test = choose_venues(config, counts, trains=config.trains)
    if not train and not test:
        raise NotEnoughDataError(
            f"The acceptance study needs {what} of accepted and of rejected papers, and no "
            f"venue has both{_limits(config)}. Crawl a venue after its decisions, or import a "
            "folder of PDFs, Markdown or plain text with a labels.csv."
            + " With abstracts alone, use --input abstract."
            * (config.input != "abstract")
        )
    for side, names, least in (("training", train, MIN_PER_CLASS), ("test", test, 1)):
        accepted, rejected = counts.loc[list(names)].sum()
        if names and min(accepted, rejected) < least:
            raise NotEnoughDataError(
                f"The {side} side ({', '.join(names)}) has {what} of {accepted} accepted and "
                f"{rejected} rejected papers{_limits(config)}. It needs {least} of each."
            )
    if config.trains and not train:
        raise NotEnoughDataError(
            f"No venue before {', '.join(test)} has both classes to train on. Name some with "
            "--train, or give --train alone for folds."
        )
    return config.model_copy(update={"train": train, "test": test, "phase": phase}), notes


def _phase(
    corpus: Corpus, config: AcceptanceConfig, venues: Sequence[str]
) -> tuple[str, pd.DataFrame, tuple[str, ...]]:
    phase = config.phase or Phase.SUBMISSION.value
    inputs = Inputs(corpus, config.input, venues, config.source)
    counts = class_counts(inputs.having(phase), inputs.venues)
    named = [*config.train, *config.test]
    if config.phase or (not named and (counts >= MIN_PER_CLASS).all(axis=1).any()):
        return phase, counts, ()
    latest = class_counts(inputs.having(LATEST), inputs.venues)
    enough = 1 if named else MIN_PER_CLASS
    gains = ((latest >= enough) & (counts < enough)).any(axis=1)
    lacking = [venue for venue in named or counts.index if gains[venue]]
    if not lacking:
        return phase, counts, ()
    note = (
        f"In {', '.join(lacking)}, accepted or rejected papers lack versions known to be from "
        "before the reviews. This study therefore reads the last version of every paper."
    )
    return LATEST, latest, (note,)


def _limits(config: AcceptanceConfig) -> str:
    phase = f" by the {config.phase} phase" if config.phase not in (None, LATEST) else ""
    return phase + (f" in the source '{config.source}'" if config.source else "")
