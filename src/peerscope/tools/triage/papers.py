"""Which papers triage learns from, sets its thresholds on, checks them on, and ranks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from peerscope.core.dropped import Dropped
from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST, Phase
from peerscope.corpus.venues import among_held, year_of
from peerscope.evaluation.cross_validation import fold_indices
from peerscope.features.cut_papers import as_if_cut, mixes_cut_and_whole
from peerscope.features.domains import UNTITLED
from peerscope.studies.acceptance.dataset import acceptance_rates, known_to, works
from peerscope.studies.acceptance.inputs import Inputs
from peerscope.studies.dataset import drop_papers
from peerscope.studies.splitting import CLASSES, MIN_PER_CLASS, class_counts
from peerscope.tools.triage.config import TriageConfig

_HELD_OUT_SHARE = 0.3
_NO_LONGER_IN_REVIEW = ["withdrawn", "desk_reject"]


@dataclass(frozen=True, eq=False)
class TriagePapers:
    train: pd.DataFrame
    held: pd.DataFrame
    later: pd.DataFrame
    ranked: pd.DataFrame
    acceptance_rate: float
    """Among all decided papers of the venues of `held`."""
    synthetic: bool
    not_ranked: Dropped
    not_learnt_from: Dropped
    notes: tuple[str, ...]


def triage_papers(corpus: Corpus, config: TriageConfig) -> TriagePapers:
    [venue] = among_held([config.venue], corpus.venues())
    kinds = corpus.visible("venues").set_index("venue")["synthetic"]
    alike = [str(other) for other in kinds.index[kinds == kinds[venue]]]
    phase, earlier, notes = _phase(
        corpus, config, [v for v in alike if year_of(v) < year_of(venue)]
    )
    own, not_ranked, more = _own_papers(corpus, config, phase)
    inputs = Inputs(corpus, config.input, earlier, config.source)
    past, left = inputs.load(phase, config.columns)
    if config.input != "abstract" and mixes_cut_and_whole(pd.concat([past, own])):
        past, own = as_if_cut(past), as_if_cut(own)
    if withdrawn := int((past["label"] == "withdrawn").sum()):
        more += (
            f"The stated error is among papers that reach a decision; {withdrawn:,} of the "
            f"{len(past):,} earlier ones were withdrawn before that.",
        )
    past, left = drop_papers(past, ~past["label"].isin(CLASSES), "no decision", left)
    past, left = inputs.read(past, config.columns, left)
    groups = works(pd.concat([past, own]))
    past, own = past.assign(group=groups[: len(past)]), own.assign(group=groups[len(past) :])
    past, left = drop_papers(
        past, past["group"].isin(own["group"]), f"resubmitted to {venue}", left
    )
    is_new = own["label"].isin(CLASSES)
    if card := config.card:
        past, left = drop_papers(past, known_to(card, past), "the model was trained on it", left)
        is_new &= ~known_to(card, own)
    past, own = (
        inputs.embed(papers, config.columns).assign(
            label=(papers["label"] == "accept").astype(int),
            domain=papers["domain"].fillna(UNTITLED),
        )
        for papers in (past, own)
    )
    train, held, later = _sides(past, own[is_new], config)
    used = pd.concat([train, held, later])["paper_id"]
    twice = past[~past["paper_id"].isin(used)]
    labels = twice["label"].map({1: "accept", 0: "reject"})
    left += Dropped.of("same paper as one on a later side", twice["paper_id"], labels)
    rates = acceptance_rates(corpus.view(phase, held["venue"].unique()).outcomes)
    rate = float(np.average(rates["acceptance_rate"], weights=rates["decided"]))
    synthetic = bool(kinds[venue])
    return TriagePapers(train, held, later, own, rate, synthetic, not_ranked, left, notes + more)


def _phase(
    corpus: Corpus, config: TriageConfig, earlier: list[str]
) -> tuple[str, list[str], tuple[str, ...]]:
    """The earlier venues that have both classes in the phase."""
    inputs = Inputs(corpus, config.input, earlier, config.source)
    for phase in [config.phase] if config.phase else [Phase.SUBMISSION.value, LATEST]:
        counts = class_counts(inputs.having(phase), inputs.venues)
        if usable := list(counts.index[(counts >= MIN_PER_CLASS).all(axis=1)]):
            note = "No earlier venue has papers known to be as submitted, so the last are read."
            return phase, usable, (note,) * (phase == LATEST and not config.phase)
    raise NotEnoughDataError(
        f"Triage learns from earlier years, and none before {config.venue} has {MIN_PER_CLASS} "
        f"accepted and {MIN_PER_CLASS} rejected papers with the input '{config.input}'."
        + " That needs PDFs or full texts; with abstracts alone, add --input abstract."
        * (config.input != "abstract")
    )


def _own_papers(
    corpus: Corpus, config: TriageConfig, phase: str
) -> tuple[pd.DataFrame, Dropped, tuple[str, ...]]:
    inputs, notes = Inputs(corpus, config.input, [config.venue], config.source), []
    if inputs.having(phase).empty and not config.phase:
        phase = LATEST
    if inputs.having(phase).empty:
        raise NotEnoughDataError(f"No paper of {config.venue} has the input '{config.input}'.")
    papers, dropped = inputs.load(phase, config.columns)
    gone = papers["label"].isin(_NO_LONGER_IN_REVIEW)
    papers, dropped = drop_papers(papers, gone, "no longer under review", dropped)
    papers, dropped = inputs.read(papers, config.columns, dropped)
    if papers.empty:
        raise NotEnoughDataError(f"No paper of {config.venue} that is under review has the input.")
    if late := int((papers["phase"] != Phase.SUBMISSION).sum()):
        notes.append(
            f"{late:,} of the papers of {config.venue} are read in a version that is not known to "
            "be from before the reviews. The stated error doesn't cover those."
        )
    return papers, dropped, tuple(notes)


def _sides(
    past: pd.DataFrame, decided: pd.DataFrame, config: TriageConfig
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The papers that train, those that set the thresholds, and those of a later year.

    The later year is the venue itself once it is decided; before, the last year that can be spared.
    """
    years, later = past["venue"].map(year_of), decided
    if later["label"].nunique() < 2:
        spare = years.nunique() > 1 + bool(config.methods)
        later = past[(years == years.max()) & spare]
        past, years = past.drop(later.index), years.drop(later.index)
    is_held = years >= years.min()
    if config.methods and years.nunique() > 1:
        starts = sorted(set(years), reverse=True)[:-1]
        is_held = years >= next(
            (y for y in starts if (years >= y).mean() >= _HELD_OUT_SHARE), starts[-1]
        )
    elif config.methods and len(past):
        rows = next(fold_indices(list(past["label"]), list(past["group"]), 2, config.seed))[1]
        is_held = pd.Series(np.isin(np.arange(len(past)), rows), past.index)
    held = past[is_held & ~past["group"].isin(later["group"])]
    train = past[~is_held & ~past["group"].isin(pd.concat([held, later])["group"])]
    if held["label"].nunique() < 2:
        raise InputError(
            f"The thresholds need accepted and rejected papers from before {config.venue} that the "
            "model was not trained on, and there are none."
        )
    return train, held, later
