"""Audit the model of rating increases for leakage: did it see the reviewer's later reaction?"""

import re
from collections.abc import Sequence

import pandas as pd

from peerscope.core.stored_texts import count_in
from peerscope.evaluation.audit.custom import (
    check_custom_columns,
    check_given_first_rating,
    check_table_origin,
)
from peerscope.evaluation.audit.findings import Audit, Finding, Verdict, worst_first
from peerscope.evaluation.audit.model_checks import check_overlap, check_shuffled_labels
from peerscope.evaluation.audit.provenance import LATE_SHARE
from peerscope.evaluation.intervals import Estimate, difference_of_shares
from peerscope.evaluation.metrics import Floats
from peerscope.models.rise import INPUTS
from peerscope.studies.custom import CustomColumns
from peerscope.studies.rebuttals.dataset import ThreadDataset, input_columns, is_complete
from peerscope.studies.rebuttals.rises import RiseFitter
from peerscope.studies.rebuttals.threads import EDITED_LATER

MAX_GAP = 0.05
"""A larger gap between two groups' rates of rating increases counts as a leak."""
MAX_AUC_GAIN = 0.1
"""A larger gain over the ratings alone is suspect. On ICLR, early inputs add under half of it."""
_POST_DISCUSSION = {
    "reviewer_replied": "Whether the reviewer replied",
    "edited": "Whether the review was edited",
    "others_changes": "How the other reviewers' ratings changed",
}
_STORED = {"stored_text": "text", "stored_subscores": "soundness, presentation and contribution"}
_HINT = re.compile("ing (?:the|your) (?:score|rat)")
_THANKS_FOR_A_RISE = re.compile(
    r"(?:thank|grateful|appreciate)[^.]{0,50} for "
    r"(?:rais|increas|updat|improv)ing \w+ (?:score|rat)",
    re.I,
)


def audit_rises(dataset: ThreadDataset, fitter: RiseFitter, gain: Estimate | None) -> Audit:
    """Run every check. `gain` is the model's AUC minus that of the ratings alone."""
    studied, splits = dataset.studied, fitter.splits(dataset.studied)
    findings = check_design(dataset.answered, studied, dataset.inputs)
    findings += check_custom(dataset.answered, dataset.choices)
    findings += check_custom(studied, dataset.features)
    if dropped := dataset.dropped.counts().get(EDITED_LATER):
        n_dropped = dropped.total()
        leaks = n_dropped >= LATE_SHARE * (n_dropped + len(dataset.rows))
        verdict = Verdict.LEAKS if leaks else Verdict.UNVERIFIED
        reason = "because their reviewer edited them after this phase"
        message = f"{n_dropped:,} reviews are left out {reason}."
        findings.append(Finding("selection", verdict, message, remedy="Leave --phase out."))
    if gain:
        findings.append(_check_gain(gain))
    if dataset.config.trains:
        findings += [check_overlap(studied, splits), _check_shuffled(dataset, fitter)]
    return Audit(worst_first(findings))


def check_custom(threads: pd.DataFrame, custom: CustomColumns | None) -> list[Finding]:
    """Check whether the user's choices or features are undated, or give the rise away."""
    if not custom:
        return []
    findings = _probe_custom(threads, custom, custom.names)
    return [check_table_origin(custom.names), *findings] if custom.is_table else findings


def leaking_choices(dataset: ThreadDataset) -> list[str]:
    """Return the names of the user's choices that give the rise away."""
    if not (custom := dataset.choices):
        return []
    probes = {name: _probe_custom(dataset.answered, custom, [name]) for name in custom.names}
    return [name for name, found in probes.items() if Audit(tuple(found)).verdict == Verdict.LEAKS]


def _probe_custom(threads: pd.DataFrame, custom: CustomColumns, names: list[str]) -> list[Finding]:
    values, classes = custom.values[names], ("the ratings that rose", "the others")
    findings = check_custom_columns(threads, values, is_table=custom.is_table, classes=classes)
    named = {finding.cue for finding in findings if finding.verdict == Verdict.LEAKS}
    return findings + check_given_first_rating(
        threads, values[[n for n in names if n not in named]]
    )


def check_design(
    answered: pd.DataFrame, studied: pd.DataFrame, inputs: Sequence[str]
) -> list[Finding]:
    """Run the checks that need no model: late inputs, missing values and selection bias."""
    inputs = [group for group in inputs if group in INPUTS]
    late = [_check_late(studied, group) for group in inputs if group in _POST_DISCUSSION | _STORED]
    gaps = [_check_missing(studied, group) for group in inputs if not is_complete(studied, group)]
    all_early = "Every built-in input was known before its reviewer reacted to the rebuttal."
    all_complete = "Every built-in input is known of all threads, whatever became of their review."
    return [
        *(late or [Finding("phase", Verdict.CLEAN, all_early)]),
        *(gaps or [Finding("missing", Verdict.CLEAN, all_complete)]),
        _check_selection(answered, studied),
        *([_check_late_rebuttals(studied)] if "rebuttal" in inputs else []),
    ]


def _check_late(threads: pd.DataFrame, group: str) -> Finding:
    """Check a group of inputs that does, or may, date from after the rebuttal."""
    remedy = f"Leave {group} out of --input."
    if group in _POST_DISCUSSION:
        message = f"{_POST_DISCUSSION[group]} is known only once the discussion is over."
        return Finding("phase", Verdict.LEAKS, message, remedy=remedy, cue=group)
    late = threads["edited"] | threads["written_at"].isna()
    contrast, size, low, high = _compare_shares(threads["label"], late)
    message = f"In {late.mean():.0%} of the reviews, the stored {_STORED[group]} may be from "
    message += f"after the rebuttal. {contrast}"
    leaks = low > MAX_GAP or late.mean() >= LATE_SHARE
    verdict = Verdict.LEAKS if leaks else Verdict.UNVERIFIED if late.any() else Verdict.CLEAN
    return Finding("phase", verdict, message, (), remedy, group, size, low, high)


def _check_missing(threads: pd.DataFrame, group: str) -> Finding:
    """Check if missing values predict a rating increase, or an edit, which is a proxy for one."""
    cells = threads[input_columns([group])].isna()
    blank, columns = cells.any(axis=1), ", ".join(cells.columns[cells.any()])
    contrast, size, low, high = _compare_shares(threads["label"], blank)
    _, _, edited_low, _ = _compare_shares(threads["edited"], blank)
    message = f"The input {columns} is blank in {blank.sum():,} threads. {contrast}"
    verdict, examples, remedy = Verdict.CLEAN, (), None
    if max(low, -high, edited_low) > MAX_GAP:
        verdict, examples = Verdict.LEAKS, tuple(threads["review_id"][blank][:3])
        remedy = f"Leave {group} out of --input: a blank there shows a later edit."
    return Finding("missing", verdict, message, examples, remedy, group, size, low, high, MAX_GAP)


def _check_selection(answered: pd.DataFrame, studied: pd.DataFrame) -> Finding:
    omitted = pd.Series(~answered.index.isin(studied.index), answered.index)
    if not omitted.any():
        return Finding("selection", Verdict.CLEAN, "Every answered review is studied.")
    contrast, size, low, high = _compare_shares(answered["label"], omitted)
    message = f"{omitted.sum():,} answered reviews are left out for what their reviewer did. "
    message, remedy = message + contrast, "Leave --threads out."
    return Finding("selection", Verdict.LEAKS, message, (), remedy, size=size, low=low, high=high)


def _check_late_rebuttals(threads: pd.DataFrame) -> Finding:
    """Check for rebuttals edited after the reviewer reacted, or that thank for a higher rating."""
    n_thanks = int(count_in(threads["rebuttal"], _thanks_for_a_rise).sum())
    late_share = threads["rebuttal_edited_late"].mean()
    verdict = Verdict.UNVERIFIED if late_share >= LATE_SHARE else Verdict.CLEAN
    verdict = Verdict.LEAKS if n_thanks / len(threads) >= LATE_SHARE / 5 else verdict
    message = f"{late_share:.1%} of the rebuttals are undated, or known only from after their "
    message += f"reviewer reacted, and {n_thanks:,} thank for a higher score."
    remedy = None if verdict == Verdict.CLEAN else "Only daily crawls give their first versions."
    return Finding("late_rebuttals", verdict, message, remedy=remedy, size=float(late_share))


def _thanks_for_a_rise(rebuttal: str) -> bool:
    return bool(_HINT.search(rebuttal) and _THANKS_FOR_A_RISE.search(rebuttal))


def _check_gain(gain: Estimate) -> Finding:
    verdict, remedy = Verdict.CLEAN, None
    if gain.low > MAX_AUC_GAIN:
        verdict, remedy = Verdict.UNVERIFIED, "Treat so large a gain as a leak."
    message = f"The other inputs add {gain} to the AUC of the ratings."
    return Finding("too_good", verdict, message, (), remedy, None, gain.value, gain.low, gain.high)


def _check_shuffled(dataset: ThreadDataset, fitter: RiseFitter) -> Finding:
    """Refit on shuffled labels. They are shuffled by thread, so each thread is its own group."""
    threads = dataset.studied.assign(group=dataset.studied["review_id"])
    train, test = (threads.iloc[rows] for rows in fitter.splits(dataset.studied)[0])

    def fit_predict(train: pd.DataFrame, test: pd.DataFrame) -> Floats:
        return fitter.fit(train, dataset.inputs).predict(test)

    return check_shuffled_labels(train, test, fit_predict, dataset.config.seed)


def _compare_shares(
    events: "pd.Series[int]", mask: "pd.Series[bool]"
) -> tuple[str, float, float, float]:
    """Compare `events` in and outside `mask`. Return a sentence, the gap and its 99% interval."""
    if mask.nunique() < 2:
        return "", 0.0, 0.0, 0.0
    inside, outside = ((float(events[rows].mean()), int(rows.sum())) for rows in (mask, ~mask))
    sentence = f"Of those, {inside[0]:.0%} rose, and of the others {outside[0]:.0%}."
    return sentence, inside[0] - outside[0], *difference_of_shares(*inside, *outside)
