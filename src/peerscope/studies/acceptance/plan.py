"""Which venues train, which test, and in which phase, where the user has left that open."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST, Phase
from peerscope.studies.acceptance.config import AcceptanceConfig
from peerscope.studies.acceptance.inputs import Inputs
from peerscope.studies.splitting import MIN_PER_CLASS, choose_sides, class_counts, pool_of


@dataclass(frozen=True)
class Plan:
    config: AcceptanceConfig
    """With `train`, `test` and `phase` filled in."""
    synthetic: bool
    notes: tuple[str, ...]


def make_plan(corpus: Corpus, config: AcceptanceConfig, among: Sequence[str] | None = None) -> Plan:
    """`among` limits the venues that may be chosen. Real and synthetic venues never mix."""
    config, named = config.with_models_input(), [*config.train, *config.test]
    what = "abstracts" if config.input == "abstract" else "full texts"
    pool, use_synthetic = pool_of(corpus, named, among)
    if config.train and not config.methods:
        raise InputError("A trained model is only tested: name its venues with --test alone.")
    venues = named if config.train or (named and not config.methods) else [*pool, *named]
    phase, counts, notes = _phase(corpus, config, venues)
    train, test = choose_sides(config, counts, trains=bool(config.methods))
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
    if config.methods and not train:
        raise NotEnoughDataError(
            f"No venue before {', '.join(test)} has both classes to train on. Name some with "
            "--train, or give --train alone for folds."
        )
    resolved = config.model_copy(update={"train": train, "test": test, "phase": phase})
    return Plan(resolved, use_synthetic, notes)


def on_last_versions(corpus: Corpus, config: AcceptanceConfig) -> AcceptanceConfig | None:
    """The same study on what a download after the decisions gives, to show beside it.

    None unless the record has a later file for a tenth of the study's papers.
    """
    venues = [*config.train, *config.test]
    read, last = (corpus.view(phase, venues).documents for phase in (str(config.phase), LATEST))
    both = read.merge(last, on=["venue", "paper_id"])
    changed = (both["sha256_x"] != both["sha256_y"]).mean()
    return config.model_copy(update={"phase": LATEST}) if changed >= 0.1 else None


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
