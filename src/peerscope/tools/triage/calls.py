"""Which of a venue's papers a model can call, with an error that holds at stated confidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from peerscope.core import progress
from peerscope.core.dropped import Dropped
from peerscope.core.marks import PRIVATE_NOTE
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import Phase
from peerscope.evaluation.audit.findings import Audit, Finding, Verdict
from peerscope.evaluation.audit.provenance import FIRST_VERSIONS, LATE_SHARE
from peerscope.evaluation.audit.run import check_inputs, concluded
from peerscope.evaluation.calibration import at_rate, rate_weights
from peerscope.evaluation.confidence import confidence
from peerscope.evaluation.intervals import wilson
from peerscope.models.specs import load_predictor
from peerscope.studies.acceptance.audit import check_base_model, check_saved_model
from peerscope.studies.acceptance.folds import fitter
from peerscope.tools.triage.config import TriageConfig
from peerscope.tools.triage.papers import TriagePapers, triage_papers
from peerscope.tools.triage.thresholds import Cut, set_cuts

UNDECIDED = "review"
ALL = "all"


@dataclass(frozen=True, eq=False)
class Triage:
    config: TriageConfig
    method: str
    synthetic: bool
    private: bool
    sides: dict[str, tuple[str, ...]]
    """The venues that `train`, set the `thresholds`, and `check` them."""
    held_out: int
    acceptance_rate: float
    cuts: tuple[Cut, Cut]
    """As probabilities at that rate."""
    broken: tuple[str, ...]
    """The sides whose cut failed its check."""
    papers: pd.DataFrame
    """The venue's, the surest first, without their outcomes."""
    check: pd.DataFrame
    """How the thresholds did on a later year, in all and in each domain."""
    dropped: Dropped
    dropped_earlier: Dropped
    audit: Audit
    notes: tuple[str, ...]


def triage(corpus: Corpus, config: TriageConfig) -> Triage:
    """Only earlier years teach the model and set its thresholds, whatever the venue's own state."""
    config = config.with_models_input()
    corpus = corpus.with_private(config.include_private)
    papers = triage_papers(corpus, config)
    if config.methods:
        progress.say("Fitting the model")
        model = fitter(config)(config.methods[0], papers.train)
    else:
        progress.say("Loading the model")
        model = load_predictor(config.model)
    rate = config.acceptance_rate or papers.acceptance_rate
    held, later, ranked = (
        at_rate(model.predict(side), model.card.base_rate, rate) if len(side) else np.zeros(0)
        for side in (papers.held, papers.later, papers.ranked)
    )
    labels = papers.held["label"].to_numpy(float)
    low, high = wilson(float(labels.mean()), len(labels))
    is_natural = config.acceptance_rate is None and low <= rate <= high
    cuts = set_cuts(labels, held, config.max_error, config.confidence, None if is_natural else rate)
    check = _checked(papers.later, later, cuts, rate)
    sides = {"train": papers.train, "thresholds": papers.held, "check": papers.later}
    venues = {name: tuple(side["venue"].unique()) for name, side in sides.items()}
    broken = _broken(check, config.max_error)
    # The venue's own decisions may judge its calls, but never change them.
    withheld = broken if config.venue not in venues["check"] else ()
    warnings = tuple(
        f"On {', '.join(venues['check'])} the threshold to {side} was wrong clearly more often "
        f"than stated, so its bound doesn't carry over to later years."
        + " No paper is called by it."
        * (side in withheld)
        for side in broken
    )
    notes = warnings + papers.notes + _truncation(model.truncated(papers.ranked))
    return Triage(
        config,
        model.card.method,
        papers.synthetic,
        private := corpus.shows_private or model.card.private,
        venues,
        len(papers.held),
        rate,
        cuts,
        broken,
        _ranked(papers.ranked, ranked, [cut for cut in cuts if cut.side not in withheld]),
        check,
        papers.not_ranked,
        papers.not_learnt_from,
        _audit(papers, config),
        (PRIVATE_NOTE,) * private + notes,
    )


def _truncation(cuts: Sequence[int]) -> tuple[str, ...]:
    cut = sum(map(bool, cuts))
    return (f"The model reads only the start of {cut:,} of the ranked papers.",) * bool(cut)


def _audit(papers: TriagePapers, config: TriageConfig) -> Audit:
    known = pd.concat([papers.train, papers.held, papers.later], ignore_index=True)
    findings = check_inputs(known, config.columns)
    if card := config.card:
        findings += check_saved_model(card)
        findings += [] if papers.synthetic else check_base_model(card, papers.held["venue"])
    phases = papers.ranked["phase"]
    if late := int((phases != Phase.SUBMISSION).sum()):
        leaks = (phases == Phase.DECISION).mean() >= LATE_SHARE
        message = f"Of the ranked papers, {late:,} are not known to be as submitted."
        verdict = Verdict.LEAKS if leaks else Verdict.UNVERIFIED
        findings.append(Finding("ranked_phase", verdict, message, remedy=FIRST_VERSIONS))
    return concluded(known, findings)


def _broken(check: pd.DataFrame, max_error: float) -> tuple[str, ...]:
    rows = check[(check["domain"] == ALL) & (check["called"] > 0)].to_dict("records")
    return tuple(r["call"] for r in rows if wilson(r["error_at_rate"], r["called"])[0] > max_error)


def _calls(chances: np.ndarray, cuts: Sequence[Cut]) -> np.ndarray:
    calls = np.full(len(chances), UNDECIDED)
    for cut in cuts:
        calls[cut.decides(chances)] = cut.side
    return calls


def _ranked(papers: pd.DataFrame, chances: np.ndarray, cuts: Sequence[Cut]) -> pd.DataFrame:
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
    papers: pd.DataFrame, chances: np.ndarray, cuts: Sequence[Cut], rate: float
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
