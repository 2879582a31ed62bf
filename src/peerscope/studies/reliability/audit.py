"""Audit the reliability study. It predicts nothing, but its ratings may be a selection."""

import pandas as pd

from peerscope.evaluation.audit.findings import Audit, Finding, Verdict, worst_first
from peerscope.evaluation.intervals import difference_of_shares
from peerscope.studies.reliability.dataset import RatingDataset

MAX_GAP = 0.1
"""A larger gap between the outcomes, in the proportion of papers left out, biases the metrics."""
MAX_FALSE_LINKS = 0.2
_MIN_AFFECTED = 0.05
"""A fault counts once its venues hold this proportion of the studied papers."""
_MIN_LINKS = 20


def audit_ratings(dataset: RatingDataset, links: pd.DataFrame) -> Audit:
    """Run every check. `links` are all that `find_links` found."""
    papers = dataset.papers[dataset.papers.groupby("venue")["is_studied"].transform("any")]
    decided = papers.dropna(subset="accepted")
    findings = [_check_phase(dataset), _check_left_out(dataset, decided), _check_outcomes(dataset)]
    return Audit(worst_first([*findings, *_check_links(dataset, links)]))


def _verdict(dataset: RatingDataset, venues: list[str]) -> Verdict:
    is_serious = dataset.studied["venue"].isin(venues).mean() >= _MIN_AFFECTED
    return Verdict.UNVERIFIED if is_serious else Verdict.CLEAN


def _check_phase(dataset: RatingDataset) -> Finding:
    if dataset.config.ratings == "first":
        return Finding("phase", Verdict.CLEAN, "Every rating is dated to before the rebuttals.")
    if (undated := dataset.studied["is_undated"].mean()) < _MIN_AFFECTED:
        return Finding("phase", Verdict.CLEAN, "The ratings are the last that the record has.")
    message = f"The ratings of {undated:.0%} of the papers have no date, and may not be final."
    remedy = "Import them with --phase or --seen."
    return Finding("phase", Verdict.UNVERIFIED, message, remedy=remedy)


def _check_left_out(dataset: RatingDataset, decided: pd.DataFrame) -> Finding:
    gaps = {}
    for venue, papers in decided.groupby("venue"):
        shares = papers.groupby("accepted")["is_studied"].agg(["mean", "size"]).to_numpy()
        if len(shares) == 2:
            low, high = difference_of_shares(*shares[1], *shares[0])
            if max(low, -high) > MAX_GAP:
                gaps[str(venue)] = f"{shares[1, 0]:.0%} against {shares[0, 0]:.0%} in {venue}"
    if not gaps:
        message = "Ratings are known about as often of accepted papers as of the others."
        return Finding("left_out", Verdict.CLEAN, message, threshold=MAX_GAP)
    message = "Ratings are not known equally often of accepted papers and of the others: "
    message += f"{', '.join(gaps.values())}."
    verdict, remedy = _verdict(dataset, list(gaps)), "Import the rest, or leave that venue out."
    return Finding("left_out", verdict, message, remedy=remedy, threshold=MAX_GAP)


def _check_outcomes(dataset: RatingDataset) -> Finding:
    """Check for venues whose papers were chosen by outcome, which narrows the range of ratings."""
    by_venue = dataset.studied.groupby("venue")["accepted"]
    one_sided = [str(venue) for venue, n in by_venue.nunique().items() if n == 1]
    if not one_sided:
        return Finding("selection", Verdict.CLEAN, "No venue has papers of one outcome alone.")
    message = (
        f"All decided papers of {', '.join(one_sided)} have one outcome. Such papers differ less "
        "than a whole venue's, which lowers every correlation."
    )
    remedy = "Import the other papers, or leave that venue out."
    return Finding("selection", _verdict(dataset, one_sided), message, remedy=remedy)


def _check_links(dataset: RatingDataset, links: pd.DataFrame) -> list[Finding]:
    """Estimate the proportion of false resubmissions from how often accepted papers get a link."""
    texts = dataset.texts.drop_duplicates(["venue", "paper_id"])
    is_accepted = texts["outcome"][texts["order"] < texts["order"].max()] == "accept"
    is_false = links.drop_duplicates("earlier")["earlier_outcome"] == "accept"
    if (n_links := (~is_false).sum()) < _MIN_LINKS or not is_accepted.any():
        return []
    size = min(float(is_false.sum() / is_accepted.sum() * (~is_accepted).sum() / n_links), 1)
    message = (
        f"An accepted paper can't return, yet {is_false.sum():,} of {is_accepted.sum():,} match a "
        f"later paper. At that rate, {size:.0%} of the resubmissions are false links."
    )
    verdict = Verdict.UNVERIFIED if size > MAX_FALSE_LINKS else Verdict.CLEAN
    return [Finding("false_links", verdict, message, size=size)]
