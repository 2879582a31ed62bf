"""The audit of a review result: could a model have read the rebuttal's outcome?"""

import numpy as np
import pandas as pd

from peerscope.corpus.phases import LATEST, Phase
from peerscope.corpus.view import unusable_reasons
from peerscope.evaluation.audit.cues import CUE_GAP
from peerscope.evaluation.audit.findings import Audit, Finding, Verdict, worst_first
from peerscope.evaluation.audit.model_checks import check_overlap
from peerscope.evaluation.audit.provenance import LATE_SHARE, count_phases
from peerscope.evaluation.intervals import Estimate, difference_of_shares
from peerscope.evaluation.metrics import plain_auc
from peerscope.features.text_cues import find_cues
from peerscope.studies.reviews.dataset import ReviewDataset
from peerscope.studies.reviews.fits import Fitter, ReviewFold
from peerscope.studies.reviews.forms import NO_FIRST_VERSION, STORED, as_read

_UPDATES = {"review_update", "score_raised", "score_lowered"}
_MASK = "Leave --stored out."
_Z_999 = 3.29


def audit_reviews(
    dataset: ReviewDataset, fitter: Fitter, main: list[ReviewFold], loss: Estimate
) -> Audit:
    """`loss` is the accuracy for scores as stored, less that when masked."""
    config, reviews = dataset.config, dataset.rows
    read, masked = as_read(reviews, dataset.form), dataset.form != STORED
    findings = [_phases(read, masked), _updates(read.assign(rating=reviews["rating"]))]
    findings += [*_left_out(dataset), _masking(loss, reviews, masked)]
    if config.method:
        findings.append(check_overlap(reviews, fitter.splits))
    if config.is_cheap:
        findings.append(_shuffled(fitter, main[0], config.seed))
    return Audit(worst_first(findings), count_phases(read.dropna(subset="label")))


def _phases(reviews: pd.DataFrame, masked: bool) -> Finding:
    late, decided = (
        (reviews["phase"] != Phase.REVIEW).sum(),
        (reviews["phase"] == Phase.DECISION).sum(),
    )
    if not late:
        return Finding(
            "phase", Verdict.CLEAN, f"All {len(reviews):,} reviews are from before the rebuttals."
        )
    message = f"Of {len(reviews):,} reviews, {late:,} are not known to be from before the rebuttals"
    message += f", and {decided:,} are from after the decisions." if decided else "."
    message += " The mask goes by wording, and misses a silent rewrite." * masked
    verdict = Verdict.LEAKS if decided / len(reviews) >= LATE_SHARE else Verdict.UNVERIFIED
    remedy = "Only a crawl before the rebuttals gives first versions."
    return Finding("phase", verdict, message, remedy=remedy, size=int(late) / len(reviews))


def _updates(read: pd.DataFrame) -> Finding:
    """By the audit's own patterns, not the mask's, so that it can find what the mask missed."""
    known = read[read["rating_initial"].notna()]
    changed = known["rating_initial"] != known["rating"]
    if changed.nunique() < 2:
        marked = read["text"].map(_tells_of_an_update)
        verdict = (
            Verdict.LEAKS
            if marked.mean() > CUE_GAP and (read["phase"] != Phase.REVIEW).any()
            else Verdict.CLEAN
        )
        message = f"Wording of an update is in {marked.mean():.1%} of the reviews."
        return Finding(
            "update_cues", verdict, message, remedy=_MASK if verdict == Verdict.LEAKS else None
        )
    marked = (known["title"] + "\n" + known["text"]).map(_tells_of_an_update)
    shares = [(float(marked[own].mean()), int(own.sum())) for own in (changed, ~changed)]
    low, high = difference_of_shares(*shares[0], *shares[1])
    leaks = bool(low > CUE_GAP)
    return Finding(
        "update_cues",
        Verdict.LEAKS if leaks else Verdict.CLEAN,
        f'Wording such as "Update:" or "I raise my score" is in {shares[0][0]:.1%} of the reviews '
        f"whose rating changed, and in {shares[1][0]:.1%} of the others.",
        tuple(known["review_id"][marked & changed][:3]) * leaks,
        _MASK if leaks else None,
        *("review_update", shares[0][0] - shares[1][0], low, high, CUE_GAP),
    )


def _tells_of_an_update(text: str) -> bool:
    return bool(find_cues(text) & _UPDATES)


def _masking(loss: Estimate, reviews: pd.DataFrame, masked: bool) -> Finding:
    """In a first version, a stated score is part of the review and no leak."""
    leaks = (
        loss.low > 0
        and not masked
        and bool(reviews["has_addition"][reviews["phase"] != Phase.REVIEW].any())
    )
    return Finding(
        "masking",
        Verdict.LEAKS if leaks else Verdict.CLEAN,
        f"Additions and stated scores are worth {100 * loss.value:.1f} points of accuracy for the "
        f"score (95% interval {100 * loss.low:.1f} to {100 * loss.high:.1f})."
        + (" These figures are without the additions." if masked else ""),
        remedy=_MASK if leaks else None,
        size=loss.value,
        low=loss.low,
        high=loss.high,
    )


def _left_out(dataset: ReviewDataset) -> list[Finding]:
    reasons = [*unusable_reasons(dataset.config.phase or LATEST), NO_FIRST_VERSION]
    counts = dataset.dropped.counts()
    left = sum(counts[reason].total() for reason in reasons if reason in counts)
    share = left / (left + len(dataset.rows))
    message = f"{left:,} reviews ({share:.1%}) are left out for want of an early enough version."
    verdict = Verdict.UNVERIFIED if share >= LATE_SHARE else Verdict.CLEAN
    return [Finding("left_out", verdict, message, size=share)] * bool(left)


def _shuffled(fitter: Fitter, fit: ReviewFold, seed: int) -> Finding:
    """Classes are dealt anew to both sides at once."""
    both = pd.concat([fit.train, fit.test])
    dealt = np.random.default_rng(seed).permutation(both["score_class"].to_numpy())
    train, high = (
        fit.train.assign(score_class=dealt[: len(fit.train)]),
        dealt[len(fit.train) :] >= 2,
    )
    if len(set(high)) < 2:
        return Finding(
            "shuffled_labels", Verdict.CLEAN, "Too few reviews to shuffle their classes."
        )
    chances = fitter.fit(train, decides=False).score_chances(fit.test)
    found = plain_auc(high.astype(float), chances[:, 2:].sum(axis=1))
    bound = 0.5 + _Z_999 * float(np.sqrt((len(high) + 1) / (12 * high.sum() * (~high).sum())))
    return Finding(
        "shuffled_labels",
        Verdict.LEAKS if found > bound else Verdict.CLEAN,
        f"With shuffled classes the AUC is {found:.3f}, where chance stays under "
        f"{min(bound, 1):.3f}.",
        size=found,
    )
