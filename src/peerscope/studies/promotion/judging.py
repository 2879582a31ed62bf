"""Whether a candidate replaces the champion."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from peerscope.core.errors import NotEnoughDataError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import IN_ORDER, LATEST
from peerscope.evaluation.audit.findings import Verdict
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.intervals import Estimate
from peerscope.evaluation.metrics import auc
from peerscope.studies.promotion.drift import calibration_drift, feature_drift
from peerscope.studies.promotion.held_out import KEYS, said_of_holdout
from peerscope.studies.promotion.tries import needed_gain


@dataclass(frozen=True)
class Entrant:
    version: int
    folder: Path
    audit: str
    venues: tuple[str, ...]
    phase: str
    synthetic: bool


@dataclass(frozen=True, eq=False)
class Ruling:
    promoted: bool
    reason: str
    metrics: dict[str, Estimate] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


def judge(
    corpus: Corpus, study: str, candidate: Entrant, champion: Entrant | None, try_number: int = 1
) -> Ruling:
    """Both score the same papers in the earlier of their phases. A first one must beat chance.

    Each further try on a cycle's hold-out needs a larger gain.
    """
    if candidate.audit == Verdict.LEAKS:
        return Ruling(False, "Its audit says `leaks`.")
    if champion and candidate.synthetic != champion.synthetic:
        if candidate.synthetic:
            return Ruling(False, "It learnt from synthetic data, and the champion from real.")
        champion = None
    venues = sorted(
        {*candidate.venues, *(champion.venues if champion else ())} & {*corpus.venues()}
    )
    phase = min(candidate.phase, (champion or candidate).phase, key=[*IN_ORDER, LATEST].index)
    own = both = said_of_holdout(corpus, study, candidate.folder, venues, phase)
    said, rival = {"candidate": own}, "chance"
    if champion:
        theirs = said_of_holdout(corpus, study, champion.folder, venues, phase)
        said["champion"], rival = theirs, f"version {champion.version}"
        both = own.merge(theirs[[*KEYS, "score"]].rename(columns={"score": "rival"}))
    if both["label"].nunique() < 2:
        raise NotEnoughDataError("The papers of the hold-out that both can read lack a class.")
    bootstrap = Bootstrap(Predictions(both.assign(fold=0, rival=both.get("rival", 0.0))), 0)
    gain = bootstrap.difference(auc, "score", "rival")
    metrics = {"holdout_auc": bootstrap.estimate(auc), "holdout_gain": gain}
    metrics["holdout_rival_auc"] = bootstrap.estimate(auc, "rival")
    needed = needed_gain(gain, try_number)
    reason = (
        f"On {gain.n:,} held-out items its AUC is {metrics['holdout_auc'].value:.3f}, a gain of "
        f"{gain} over {rival}. As try {try_number} on this hold-out, it needs over {needed:.3f}."
    )
    tables = {"drift_features": feature_drift(own), "drift_calibration": calibration_drift(said)}
    return Ruling(gain.value > needed, reason, metrics, tables)
