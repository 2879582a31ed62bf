"""The audit of a model of rises: could it have known what the reviewer did?"""

import re
from collections.abc import Sequence

import pandas as pd

from peerscope.evaluation.audit.findings import Audit, Finding, Verdict, worst_first
from peerscope.evaluation.audit.model_checks import check_overlap, check_shuffled_labels
from peerscope.evaluation.audit.provenance import LATE_SHARE
from peerscope.evaluation.intervals import Estimate, difference_of_shares
from peerscope.studies.rebuttals.dataset import ThreadDataset, columns_of, is_complete
from peerscope.studies.rebuttals.rises import RiseFitter
from peerscope.studies.rebuttals.threads import EDITED_LATER

GAP = 0.05
"""Between two groups' shares of rises."""
TOO_GOOD = 0.1
"""AUC over the ratings alone. On ICLR, all that is known beforehand adds under half of this."""
_AFTER_THE_FACT = {
    "reviewer_replied": "Whether the reviewer replied",
    "edited": "Whether the review was edited",
    "others_changes": "How the other reviewers' ratings changed",
}
_STORED = {"stored_text": "text", "stored_subscores": "soundness, presentation and contribution"}
_THANKS_FOR_A_RISE = re.compile(
    r"(?:thank|grateful|appreciate)[^.]{0,50} for "
    r"(?:rais|increas|updat|improv)ing \w+ (?:score|rat)",
    re.I,
)


def audit_rises(dataset: ThreadDataset, rises: RiseFitter, gain: Estimate | None) -> Audit:
    """`gain` is the AUC over that of the ratings alone."""
    studied, sides = dataset.studied, rises.splits(dataset.studied)
    findings = check_design(dataset.answered, studied, dataset.inputs)
    if lost := dataset.dropped.counts().get(EDITED_LATER):
        findings.append(_edited_later(lost.total(), len(dataset.rows)))
    if gain:
        findings.append(_too_good(gain))
    if dataset.config.trains:
        findings += [check_overlap(studied, sides), _shuffled(dataset, rises)]
    return Audit(worst_first(findings))


def check_design(
    answered: pd.DataFrame, studied: pd.DataFrame, inputs: Sequence[str]
) -> list[Finding]:
    """The checks that need no model."""
    late = [_late(studied, group) for group in inputs if group in _AFTER_THE_FACT | _STORED]
    blank = [_blank(studied, group) for group in inputs if not is_complete(studied, group)]
    early = "Every input was known before its reviewer reacted to the rebuttal."
    whole = "Every input is known of all threads, whatever became of their review."
    return [
        *(late or [Finding("phase", Verdict.CLEAN, early)]),
        *(blank or [Finding("missing", Verdict.CLEAN, whole)]),
        _selection(answered, studied),
        *([_edited_rebuttals(studied)] if "rebuttal" in inputs else []),
    ]


def _late(threads: pd.DataFrame, group: str) -> Finding:
    remedy = f"Leave {group} out of --input."
    if group in _AFTER_THE_FACT:
        message = f"{_AFTER_THE_FACT[group]} is known only once the discussion is over."
        return Finding("phase", Verdict.LEAKS, message, remedy=remedy, cue=group)
    late = threads["edited"] | threads["written_at"].isna()
    contrast, *gap = _contrast(threads["label"], late)
    message = f"In {late.mean():.0%} of the reviews, the stored {_STORED[group]} may be from "
    message += "after the rebuttal."
    leaks = gap[1] > GAP or late.mean() >= LATE_SHARE
    verdict = Verdict.LEAKS if leaks else Verdict.UNVERIFIED if late.any() else Verdict.CLEAN
    return Finding("phase", verdict, f"{message} {contrast}", (), remedy, group, *gap)


def _blank(threads: pd.DataFrame, group: str) -> Finding:
    """By the outcome, and by the later edit, which tells it even where few ratings are known."""
    cells = threads[columns_of([group])].isna()
    blank, columns = cells.any(axis=1), ", ".join(cells.columns[cells.any()])
    contrast, size, low, high = _contrast(threads["label"], blank)
    leaks = max(low, -high, _contrast(threads["edited"], blank)[2]) > GAP
    return Finding(
        "missing",
        Verdict.LEAKS if leaks else Verdict.CLEAN,
        f"The input {columns} is blank in {blank.sum():,} threads. {contrast}",
        tuple(threads["review_id"][blank][:3]) * leaks,
        f"Leave {group} out of --input: its being blank tells of a later edit." if leaks else None,
        *(group, size, low, high, GAP),
    )


def _selection(answered: pd.DataFrame, studied: pd.DataFrame) -> Finding:
    left = pd.Series(~answered.index.isin(studied.index), answered.index)
    if not left.any():
        return Finding("selection", Verdict.CLEAN, "Every answered review is studied.")
    contrast, *gap = _contrast(answered["label"], left)
    return Finding(
        "selection",
        Verdict.LEAKS,
        f"{left.sum():,} answered reviews are left out for what their reviewer did. {contrast}",
        (),
        "Leave --threads out.",
        None,
        *gap,
    )


def _edited_later(lost: int, kept: int) -> Finding:
    return Finding(
        "selection",
        Verdict.LEAKS if lost >= LATE_SHARE * (lost + kept) else Verdict.UNVERIFIED,
        f"{lost:,} reviews are left out because their reviewer edited them after this phase.",
        remedy="Leave --phase out.",
    )


def _edited_rebuttals(threads: pd.DataFrame) -> Finding:
    hinted = threads["rebuttal"][threads["rebuttal"].str.contains("ing (?:the|your) (?:score|rat)")]
    thankful = [text for text in hinted if _THANKS_FOR_A_RISE.search(text)]
    late, cued = threads["rebuttal_edited_late"].mean(), len(thankful) / len(threads)
    verdict = Verdict.UNVERIFIED if late >= LATE_SHARE else Verdict.CLEAN
    verdict = Verdict.LEAKS if cued >= LATE_SHARE / 5 else verdict
    return Finding(
        "late_rebuttals",
        verdict,
        f"{late:.1%} of the rebuttals are undated, or known only from after their reviewer "
        f"reacted, and {len(thankful):,} thank for a higher score.",
        remedy=None if verdict == Verdict.CLEAN else "Only daily crawls give their first versions.",
        size=float(late),
    )


def _too_good(gain: Estimate) -> Finding:
    suspect = gain.low > TOO_GOOD
    return Finding(
        "too_good",
        Verdict.UNVERIFIED if suspect else Verdict.CLEAN,
        f"The other inputs add {gain} to the AUC of the ratings.",
        remedy="So much is a leak until shown otherwise." if suspect else None,
        size=gain.value,
        low=gain.low,
        high=gain.high,
    )


def _shuffled(dataset: ThreadDataset, rises: RiseFitter) -> Finding:
    """Labels are dealt thread by thread, and so each stands as a work of its own."""
    threads = dataset.studied.assign(group=dataset.studied["review_id"])
    train, test = (threads.iloc[rows] for rows in rises.splits(dataset.studied)[0])
    return check_shuffled_labels(
        train,
        test,
        lambda known, hidden: rises.fit(known, dataset.inputs).predict(hidden),
        dataset.config.seed,
    )


def _contrast(
    events: "pd.Series[int]", these: "pd.Series[bool]"
) -> tuple[str, float, float, float]:
    """In words, and the gap between these threads and the others with its 99% interval."""
    if these.nunique() < 2:
        return "", 0.0, 0.0, 0.0
    one, other = ((float(events[own].mean()), int(own.sum())) for own in (these, ~these))
    words = f"Of those, {one[0]:.0%} rose, and of the others {other[0]:.0%}."
    return words, one[0] - other[0], *difference_of_shares(*one, *other)
