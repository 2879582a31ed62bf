"""Which of a venue's papers a model can call, with an error that holds at stated confidence."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from peerscope.core import progress
from peerscope.core.dropped import Dropped
from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST, Phase
from peerscope.corpus.venues import Venue, among_held, year_of
from peerscope.evaluation.audit.findings import Audit
from peerscope.evaluation.audit.run import check_inputs, concluded
from peerscope.evaluation.calibration import at_rate, rate_weights
from peerscope.evaluation.confidence import confidence
from peerscope.evaluation.intervals import wilson
from peerscope.evaluation.splits import fold_indices
from peerscope.evaluation.thresholds import Cut, set_cuts
from peerscope.studies.acceptance.auditing import check_saved_model
from peerscope.studies.acceptance.config import ModelChoice
from peerscope.studies.acceptance.dataset import acceptance_rates, known_to, works
from peerscope.studies.acceptance.folds import best_of, fit_models
from peerscope.studies.acceptance.inputs import Inputs, without
from peerscope.studies.acceptance.plan import CLASSES, MIN_PER_CLASS, class_counts

UNDECIDED = "review"
ALL = "all"
_HELD_OUT_SHARE = 0.3
_NO_LONGER_IN_REVIEW = ["withdrawn", "desk_reject"]


class TriageConfig(ModelChoice):
    venue: Venue
    max_error: float = Field(default=0.05, gt=0, lt=0.5)
    """Among the papers called for acceptance, and among those called for rejection."""
    confidence: float = Field(default=0.95, ge=0.5, lt=1)
    acceptance_rate: float | None = Field(default=None, gt=0, lt=1)
    """By default, that of the years whose papers set the thresholds."""


@dataclass(frozen=True, eq=False)
class Triage:
    config: TriageConfig
    method: str
    synthetic: bool
    sides: dict[str, tuple[str, ...]]
    """The venues that `train`, set the `thresholds`, and `check` them."""
    held_out: int
    acceptance_rate: float
    cuts: tuple[Cut, Cut]
    """As probabilities at that rate."""
    papers: pd.DataFrame
    """The venue's, the surest first, without their outcomes."""
    check: pd.DataFrame
    """How the thresholds did on a later year, in all and in each domain."""
    dropped: Dropped
    audit: Audit
    notes: tuple[str, ...]


def triage(corpus: Corpus, config: TriageConfig) -> Triage:
    """Only earlier years teach the model and set its thresholds, whatever the venue's own state."""
    config = config.with_models_input()
    [venue] = among_held([config.venue], corpus.venues())
    facts = corpus.table("venues").set_index("venue")["synthetic"]
    earlier = [
        str(v) for v in facts.index[facts == facts[venue]] if year_of(str(v)) < year_of(venue)
    ]
    phase, earlier, notes = _phase(corpus, config, earlier)
    own, dropped, more = _own_papers(corpus, config, phase)
    inputs = Inputs(corpus, config.input, earlier, config.source)
    past = inputs.load(phase, config.columns)[0]
    past = past[past["label"].isin(CLASSES)]
    groups = works(pd.concat([past, own]))
    past, own = past.assign(group=groups[: len(past)]), own.assign(group=groups[len(past) :])
    past = past[~past["group"].isin(own["group"])].reset_index(drop=True)
    past = past[~known_to(card, past)] if (card := config.card) else past
    past = inputs.embed(past.assign(label=(past["label"] == "accept").astype(int)), config.columns)
    own = inputs.embed(own, config.columns)
    decided = own[
        own["label"].isin(CLASSES) & ~(known_to(card, own) if card else own["label"].isna())
    ]
    decided = decided.assign(label=(decided["label"] == "accept").astype(int))
    train, held, later = _sides(past, decided, config)
    progress.say("Fitting the model" if config.methods else "Loading the model")
    model = best_of(fit_models(train, config))

    rates = acceptance_rates(corpus.view(phase, held["venue"].unique()).outcomes)
    rate = config.acceptance_rate or float(
        np.average(rates["acceptance_rate"], weights=rates["decided"])
    )

    def chances(papers: pd.DataFrame) -> np.ndarray:
        return (
            at_rate(model.predict(papers), model.card.base_rate, rate)
            if len(papers)
            else np.zeros(0)
        )

    labels = held["label"].to_numpy(float)
    low, high = wilson(float(labels.mean()), len(labels))
    is_natural = config.acceptance_rate is None and low <= rate <= high
    cuts = set_cuts(
        labels, chances(held), config.max_error, config.confidence, None if is_natural else rate
    )
    used = pd.concat([train, held], ignore_index=True)
    findings = check_inputs(used, config.columns) + (check_saved_model(card) if card else [])
    return Triage(
        config,
        model.card.method,
        bool(facts[venue]),
        {
            n: tuple(s["venue"].unique())
            for n, s in (("train", train), ("thresholds", held), ("check", later))
        },
        len(held),
        rate,
        cuts,
        _ranked(own, chances(own), cuts),
        _checked(later, chances(later), cuts, rate),
        dropped,
        concluded(used, findings),
        notes + more,
    )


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
    papers, dropped = without(papers, gone, "no longer under review", dropped)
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


def _calls(chances: np.ndarray, cuts: tuple[Cut, Cut]) -> np.ndarray:
    return np.select([cut.decides(chances) for cut in cuts], [c.side for c in cuts], UNDECIDED)


def _ranked(papers: pd.DataFrame, chances: np.ndarray, cuts: tuple[Cut, Cut]) -> pd.DataFrame:
    ranked = papers[["paper_id", "domain"]].assign(
        title=papers["final_title"].fillna(papers["title"]),
        probability=chances,
        confidence=confidence(chances),
        expected_error=np.minimum(chances, 1 - chances),
        call=_calls(chances, cuts),
    )
    columns = ["paper_id", "title", "domain", "call", "probability", "confidence", "expected_error"]
    return ranked[columns].sort_values(
        "confidence", ascending=False, kind="stable", ignore_index=True
    )


def _checked(
    papers: pd.DataFrame, chances: np.ndarray, cuts: tuple[Cut, Cut], rate: float
) -> pd.DataFrame:
    """`error` is as counted. `error_at_rate` weighs the classes as the thresholds assumed."""
    columns = ["domain", "papers", "call", "called", "wrong", "error", "error_low", "error_high"]
    if papers["label"].nunique() < 2:
        return pd.DataFrame(columns=[*columns, "error_at_rate"])
    weights = rate_weights(papers["label"].to_numpy(float), rate)
    papers = papers[["domain", "label"]].assign(call=_calls(chances, cuts), weight=weights)
    rows = []
    for domain, own in [(ALL, papers), *papers.groupby("domain")]:
        for side, wrong_label in (("accept", 0), ("reject", 1)):
            called = own[own["call"] == side]
            wrong = called["label"] == wrong_label
            errors = [np.nan] * 4
            if len(called):
                weighed = np.average(wrong, weights=called["weight"])
                errors = [wrong.mean(), *wilson(wrong.mean(), len(called)), weighed]
            rows.append((domain, len(own), side, len(called), int(wrong.sum()), *errors))
    return pd.DataFrame(rows, columns=[*columns, "error_at_rate"])
