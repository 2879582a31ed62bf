"""Audit a task's inputs, and scores made elsewhere: are they too good, or do they follow a leak?"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from peerscope.benchmark.catalogue import METRIC_LABELS
from peerscope.benchmark.dataset import TaskData
from peerscope.benchmark.inputs import PAPER
from peerscope.corpus.phases import LATEST, Basis, Phase
from peerscope.evaluation.audit.findings import Audit, Finding, Verdict
from peerscope.evaluation.audit.model_checks import check_overlap
from peerscope.evaluation.audit.run import build_audit, check_inputs
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.intervals import Estimate
from peerscope.evaluation.metrics import Floats, correlation
from peerscope.features.table import FeatureStore
from peerscope.features.text_cues import CODE_LINK, find_cues
from peerscope.studies.rebuttals.first_scores import FORM_SUBSCORES

MAX_LEAK_CORRELATION = 0.5
"""An honest model also correlates with a later fact, as both reflect the paper, but far less."""
_PLAUSIBLE_LEAD, _HIGHEST_LIMIT = 0.05, 0.99
_REMEDY = "Check that the model read only the exported files, and never saw these papers before."


def audit_task(data: TaskData) -> Audit:
    """Return what holds for every model: the inputs' dates and cues, and that none is reused."""
    n_train, rows = len(data.train), pd.concat([data.train, data.test], ignore_index=True)
    overlap = check_overlap(rows, [(np.arange(n_train), np.arange(n_train, len(rows)))])
    if data.task.phase == Phase.SUBMISSION:
        if "sha256" in rows:
            cues = FeatureStore(data.corpus).extra_features(rows["sha256"])["cues"]
        else:
            cues = rows["abstract"].map(find_cues)
        rows = rows.assign(phase=data.task.phase, cues=cues)
        return build_audit(rows, [*check_inputs(rows, list(data.task.inputs)), overlap])
    message = f"The task's inputs are all from the {data.task.phase} phase or earlier"
    if stated := int((rows["phase_basis"] != Basis.TIMESTAMP).sum()):
        message += f", in {stated:,} of {len(rows):,} rows on their source's word"
    return Audit((Finding("phase", Verdict.CLEAN, f"{message}."), overlap))


def check_origin(data: TaskData) -> Finding:
    """Say that no probe can vouch for scores whose making nobody saw."""
    message = "The scores were made elsewhere, so nothing shows when, or from what."
    if not data.is_demo:
        message += " The outcomes are public, and a model that has read the web may know them."
    return Finding("outside_scores", Verdict.UNVERIFIED, message)


def check_too_good(data: TaskData, metric: Estimate, best_baseline: float) -> Finding:
    """Report an implausible result. The limit rises where a baseline nears it, as on the demo."""
    limit = min(max(data.task.too_good, round(best_baseline + _PLAUSIBLE_LEAD, 2)), _HIGHEST_LIMIT)
    label = METRIC_LABELS[data.task.metric]
    message = f"{label} is {metric}, and a value above {limit:g} is implausible for this task."
    return _judge("too_good", metric, limit, message)


def check_known_leaks(
    data: TaskData, scores: Floats, baselines: Mapping[str, Floats]
) -> list[Finding]:
    """Report each withheld fact that the scores follow too closely, or else the closest one."""
    findings = []
    for name, values in _later_facts(data).items():
        rows = data.test[[*PAPER, "item_id", "label"]].assign(fact=values, score=scores)
        rows = rows.assign(**baselines).dropna(subset="fact")
        if rows["fact"].nunique() < 2:
            continue
        strata = pd.get_dummies(rows.groupby(["venue", "label"]).ngroup())
        known = np.column_stack([strata, rows[list(baselines)].rank(pct=True)]).astype(float)
        ranks = rows[["fact", "score"]].rank(pct=True).to_numpy()
        fact, score = (ranks - known @ np.linalg.lstsq(known, ranks)[0]).T
        residuals = rows.assign(label=fact, score=score * np.sign(fact @ score), fold=0)
        size = Bootstrap(Predictions(residuals), 0).estimate(correlation)
        message = (
            f"Beyond what the label and our baselines explain, the scores follow {name} with a "
            f"correlation of {size}."
        )
        findings.append(_judge("known_leak", size, MAX_LEAK_CORRELATION, message, name))
    findings.sort(key=lambda finding: -(finding.size or 0))
    return [finding for finding in findings if finding.verdict != Verdict.CLEAN] or findings[:1]


def _judge(
    check: str, size: Estimate, limit: float, message: str, cue: str | None = None
) -> Finding:
    """Return a leak if the whole interval is above `limit`, and a doubt if only the value is."""
    verdict, remedy = Verdict.CLEAN, None
    if size.value > limit:
        verdict, remedy = Verdict.LEAKS if size.low > limit else Verdict.UNVERIFIED, _REMEDY
    return Finding(check, verdict, message, (), remedy, cue, size.value, size.low, size.high, limit)


def _later_facts(data: TaskData) -> dict[str, "pd.Series[float]"]:
    """Return, for each test row, the facts that OpenReview shows and the task withholds."""
    test = data.test
    if data.task.name == "rating-rise":
        return {
            "whether the reviewer replied": test["reviewer_replied"].astype(float),
            "whether the review was edited": test["edited"].astype(float),
            "how the other ratings changed": test["others_change"],
        }
    view = data.corpus.view(LATEST, test["venue"].unique())
    if data.task.name == "review-rating":
        reviews = test[["review_id"]].merge(view.review_columns(FORM_SUBSCORES), how="left")
        outcomes = test[PAPER].merge(view.outcomes, how="left")
        return {
            "the review's other scores": reviews[list(FORM_SUBSCORES)].astype(float).mean(axis=1),
            "the paper's decision": outcomes["accepted"].astype(float),
        }
    ratings = view.review_ratings.groupby(PAPER)[["rating_first", "rating_final"]].mean()
    ratings = test[PAPER].join(ratings, on=PAPER).astype(dict.fromkeys(ratings, float))
    submitted, last = (
        test[PAPER].merge(papers, how="left")["abstract"].map(_has_link, "ignore").astype(float)
        for papers in (data.corpus.view(Phase.SUBMISSION, view.venues).papers, view.papers)
    )
    facts = {
        "a code link that the abstract gained later": (last - submitted.fillna(0)).clip(0),
        "how the ratings changed": ratings["rating_final"] - ratings["rating_first"],
    }
    if data.task.phase == Phase.SUBMISSION:
        facts["the reviewers' mean rating"] = ratings["rating_final"]
    return facts


def _has_link(abstract: str) -> bool:
    return CODE_LINK in find_cues(abstract)
