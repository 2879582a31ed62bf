"""The review study's leakage audit: could the model have read the rebuttal's outcome?"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from peerscope.core.stored_texts import count_in
from peerscope.corpus.phases import LATEST, Phase
from peerscope.corpus.view import unusable_reasons
from peerscope.evaluation.audit.cues import CUE_GAP
from peerscope.evaluation.audit.custom import check_custom_columns, check_table_origin
from peerscope.evaluation.audit.findings import Audit, Finding, Verdict, worst_first
from peerscope.evaluation.audit.model_checks import check_overlap
from peerscope.evaluation.audit.provenance import LATE_SHARE, count_phases
from peerscope.evaluation.intervals import Estimate, difference_of_shares
from peerscope.evaluation.metrics import plain_auc
from peerscope.features.text_cues import find_cues
from peerscope.studies.custom import CustomColumns
from peerscope.studies.reviews.dataset import ReviewDataset
from peerscope.studies.reviews.fits import Fitter, ReviewFold
from peerscope.studies.reviews.table import NO_FIRST_VERSION, STORED, select_form

_UPDATE_CUES = {"review_update", "score_raised", "score_lowered"}
_Z_999 = 3.29


def audit_reviews(
    dataset: ReviewDataset, fitter: Fitter, folds: list[ReviewFold], masking_loss: Estimate
) -> Audit:
    """Run all checks. `masking_loss` is the score accuracy on stored minus on masked reviews."""
    config, reviews = dataset.config, dataset.rows
    inputs, is_masked = select_form(reviews, dataset.form), dataset.form != STORED
    findings = [
        _check_phases(inputs, is_masked),
        _check_update_cues(inputs.assign(rating=reviews["rating"])),
        *_check_dropped(dataset),
        _check_masking(masking_loss, reviews, is_masked),
        *_check_custom(inputs, dataset.features),
    ]
    if config.method:
        findings.append(check_overlap(reviews, fitter.splits))
    if config.is_cheap:
        findings.append(_check_shuffled_labels(fitter, folds[0], config.seed))
    return Audit(worst_first(findings), count_phases(inputs.dropna(subset="label")))


def _check_custom(reviews: pd.DataFrame, own: CustomColumns | None) -> list[Finding]:
    """Check whether the user's features are undated, or give the score or the decision away."""
    if not own:
        return []
    findings = [check_table_origin(own.names)] if own.is_table else []
    for task, labels, classes in (
        ("score", reviews["score_class"] >= 2, ("the reviews in favour", "the others")),
        ("decision", reviews["label"], ("the accepted papers' reviews", "the others")),
    ):
        # A review states its verdict, so an honest feature of it may predict well.
        probes = check_custom_columns(
            reviews.assign(label=labels),
            own.values,
            is_table=own.is_table,
            may_predict_well=True,
            classes=classes,
        )
        findings += [replace(f, message=f"For the {task}: {f.message}") for f in probes]
    return findings


def _check_phases(reviews: pd.DataFrame, is_masked: bool) -> Finding:
    """Check that the reviews were written before the rebuttals."""
    total, late = len(reviews), (reviews["phase"] != Phase.REVIEW).sum()
    if not late:
        message = f"All {total:,} reviews are from before the rebuttals."
        return Finding("phase", Verdict.CLEAN, message)
    decided = (reviews["phase"] == Phase.DECISION).sum()
    message = f"Of {total:,} reviews, {late:,} are not known to be from before the rebuttals"
    message += f", and {decided:,} are from after the decisions." if decided else "."
    if is_masked:
        message += ' Updates such as "I raise my score" are removed, but unmarked edits remain.'
    verdict = Verdict.LEAKS if decided / total >= LATE_SHARE else Verdict.UNVERIFIED
    remedy = "To avoid this, crawl the reviews before the rebuttals start."
    return Finding("phase", verdict, message, remedy=remedy, size=int(late) / total)


def _check_update_cues(reviews: pd.DataFrame) -> Finding:
    """Look for wording such as "Update:" with the audit's own patterns, which the mask may miss."""
    rated = reviews[reviews["rating_initial"].notna()]
    changed = rated["rating_initial"] != rated["rating"]
    if changed.nunique() < 2:
        share = count_in(reviews["text"], _has_update_cue).mean()
        leaks = bool(share > CUE_GAP and (reviews["phase"] != Phase.REVIEW).any())
        message = f"Wording of an update is in {share:.1%} of the reviews."
        return _leak_finding("update_cues", leaks, message)
    in_title, in_text = (count_in(rated[name], _has_update_cue) for name in ("title", "text"))
    has_cue = in_title + in_text > 0
    if_changed, if_same = float(has_cue[changed].mean()), float(has_cue[~changed].mean())
    low, high = difference_of_shares(if_changed, int(changed.sum()), if_same, int((~changed).sum()))
    leaks = bool(low > CUE_GAP)
    message = (
        f'In the texts that the model read, wording such as "Update:" or "I raise my score" is in '
        f"{if_changed:.1%} of the reviews whose rating changed, and in {if_same:.1%} of the others."
    )
    examples = tuple(rated["review_id"][has_cue & changed][:3]) if leaks else ()
    gap = {"size": if_changed - if_same, "low": low, "high": high, "threshold": CUE_GAP}
    return _leak_finding(
        "update_cues", leaks, message, examples=examples, cue="review_update", **gap
    )


def _has_update_cue(text: str) -> bool:
    return bool(find_cues(text) & _UPDATE_CUES)


def _check_masking(loss: Estimate, reviews: pd.DataFrame, is_masked: bool) -> Finding:
    """Check whether the accuracy rests on text that the mask would remove."""
    # In a first version, a stated score is part of the review and no leak.
    has_late_addition = bool(reviews["has_addition"][reviews["phase"] != Phase.REVIEW].any())
    leaks = loss.low > 0 and not is_masked and has_late_addition
    message = (
        f"Reading later additions and stated ratings adds {100 * loss.value:.1f} points to the "
        f"accuracy for ratings (95% interval {100 * loss.low:.1f} to {100 * loss.high:.1f})."
    )
    if is_masked:
        message += " The main results come from texts without those additions."
    return _leak_finding("masking", leaks, message, size=loss.value, low=loss.low, high=loss.high)


def _leak_finding(check: str, leaks: bool, message: str, **details: Any) -> Finding:
    """Return a clean finding, or a leak whose remedy is to use the mask."""
    if leaks:
        return Finding(check, Verdict.LEAKS, message, remedy="Leave --stored out.", **details)
    return Finding(check, Verdict.CLEAN, message, **details)


def _check_dropped(dataset: ReviewDataset) -> list[Finding]:
    """Report the proportion of reviews that were dropped for having no early version, if any."""
    reasons = [*unusable_reasons(dataset.config.phase or LATEST), NO_FIRST_VERSION]
    counts = dataset.dropped.counts()
    dropped = sum(counts[reason].total() for reason in reasons if reason in counts)
    share = dropped / (dropped + len(dataset.rows))
    message = f"{dropped:,} reviews ({share:.1%}) were left out because the right version of their "
    message += "text, usually the first, was not saved."
    verdict = Verdict.UNVERIFIED if share >= LATE_SHARE else Verdict.CLEAN
    return [Finding("left_out", verdict, message, size=share)] if dropped else []


def _check_shuffled_labels(fitter: Fitter, fold: ReviewFold, seed: int) -> Finding:
    """Shuffle the classes across the train and test sets, refit, and expect an AUC near 0.5."""
    classes = pd.concat([fold.train, fold.test])["score_class"].to_numpy()
    shuffled = np.random.default_rng(seed).permutation(classes)
    train = fold.train.assign(score_class=shuffled[: len(fold.train)])
    is_accept = shuffled[len(fold.train) :] >= 2
    if len(set(is_accept)) < 2:
        message = "Too few reviews to shuffle their classes."
        return Finding("shuffled_labels", Verdict.CLEAN, message)
    probabilities = fitter.fit(train, fit_decisions=False).score_chances(fold.test)
    auc = plain_auc(is_accept.astype(float), probabilities[:, 2:].sum(axis=1))
    null_variance = (len(is_accept) + 1) / (12 * is_accept.sum() * (~is_accept).sum())
    bound = 0.5 + _Z_999 * float(np.sqrt(null_variance))
    message = f"With shuffled classes the AUC is {auc:.3f}, "
    message += f"where chance stays under {min(bound, 1):.3f}."
    verdict = Verdict.LEAKS if auc > bound else Verdict.CLEAN
    return Finding("shuffled_labels", verdict, message, size=auc)
