"""Estimate the causal effects of authors' rebuttal choices (treatments) on rating increases."""

from collections.abc import Collection
from contextlib import suppress
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from peerscope.core import progress
from peerscope.core.errors import NotEnoughDataError
from peerscope.core.stored_texts import count_in
from peerscope.evaluation.intervals import Z_95, Estimate
from peerscope.evaluation.metrics import Floats
from peerscope.features.ratings import RATINGS, first_rating_design, hat_basis, rating_design
from peerscope.models.causal.effects import doubly_robust_effect, ols_effect
from peerscope.studies.rebuttals.dataset import MIN_KNOWN_SHARE

ALL = "all"
DESIGNS = ("raw", "adjusted", "within", "placebo")
LENGTH = "long"
"""Rebuttal length is never given as advice. The other text features are adjusted for it."""
HOLDS, FAILS, UNTESTED = "holds", "fails", "can't be tested"
_LEAKS = "the audit finds that it gives the rise away"
_MIN_POINTS, _MIN_LETTERS_Z = 3, 5
_KNOTS = [0, 0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95, 1]
_NEEDED = [
    *("venue", "paper_id", "group", "area", "label", "answered", "n_words", "confidence_initial"),
    *RATINGS,
]
_FIGURES = [
    *(f"{design}{end}" for design in DESIGNS for end in ("", "_low", "_high")),
    *("bound_low", "bound_high", "robustness", "size", "size_low", "size_high"),
]

Treatments = dict[str, tuple[str, pd.DataFrame]]
"""This maps a treatment's name to its description and its eligible threads, flagged `treated`."""


def effect_tables(
    threads: pd.DataFrame,
    answered: pd.DataFrame,
    seed: int,
    *,
    by_venue: bool = True,
    custom: pd.DataFrame | None = None,
    leaking: Collection[str] = (),
) -> dict[str, pd.DataFrame]:
    """Estimate `effects` and their negative `controls`: over all venues, and then in each.

    A treatment that passes every check has a `size`: the smaller of its `adjusted` (doubly robust)
    and `within` (same paper) estimates. `custom` has a column for each of the user's choices. They
    share one error rate, and those that are `leaking` the outcome never pass.
    """
    venues = sorted(set(threads["venue"]))
    scopes = [ALL, *venues] if by_venue and len(venues) > 1 else [ALL]
    treatments, controls = _treatments(threads, answered), _negative_controls(answered)
    own = {} if custom is None else _custom_treatments(answered, custom)
    treatments |= own
    rows: dict[str, list[dict[str, Any]]] = {"effects": [], "controls": []}
    control_verdicts: dict[str, list[str]] = {venue: [] for venue in scopes}
    with progress.bar("Estimating effects", len(treatments) + len(controls)) as advance:
        for name, (wording, eligible) in (controls | treatments).items():
            for venue in scopes:
                subset = eligible if venue == ALL else eligible[eligible["venue"] == venue]
                row, estimates = _estimate_effect(subset, name, seed)
                row = {"venue": venue, "choice": name, "wording": wording} | row
                if name in controls:
                    verdict = _judge_control(estimates, len(controls))
                    control_verdicts[venue].append(verdict)
                    rows["controls"].append(row | {"passed": verdict == HOLDS, "verdict": verdict})
                elif name in leaking:
                    rows["effects"].append(row | {"passed": False, "verdict": _LEAKS})
                else:
                    n_tried = len(own) if name in own else 1
                    judged = _judge(row, estimates, control_verdicts[venue], n_tried)
                    rows["effects"].append(row | judged)
            advance(1)
    columns = ["venue", "choice", "wording", "n", "n_treated", *_FIGURES, "passed", "verdict"]
    return {
        name: pd.DataFrame(table).reindex(columns=columns).astype(dict.fromkeys(_FIGURES, float))
        for name, table in rows.items()
    }


def built_in_choices(threads: pd.DataFrame, answered: pd.DataFrame) -> list[str]:
    """Return the names of the study's own choices and negative controls."""
    return [*_treatments(threads, answered), *_negative_controls(answered)]


def _custom_treatments(answered: pd.DataFrame, choices: pd.DataFrame) -> Treatments:
    """Return each of the user's choices, on the eligible threads where it is known."""
    eligible, treatments = _without_texts(answered[answered["step"] > 0]), {}
    for name in map(str, choices):
        known = eligible.assign(treated=choices[name]).dropna(subset="treated")
        treatments[name] = f'Your choice "{name}"', known.astype({"treated": bool})
    return treatments


def _treatments(threads: pd.DataFrame, answered: pd.DataFrame) -> Treatments:
    """Return the authors' choices, on the threads whose rating is below the top of its scale.

    The treatment `answering` uses only papers whose authors answered another review, since authors
    who answer none have mostly given up.
    """
    threads, lean = _without_texts(threads), _without_texts(answered)
    other_answers = threads.groupby("group")["answered"].transform("sum") - threads["answered"]
    words, days = answered["n_words"], answered["days_to_answer"]
    median_days = days.groupby(answered["venue"]).transform("median")
    choices = {
        "soon": ("Answering sooner than half of all authors", (days < median_days)[days.notna()]),
        LENGTH: (f"Writing more than {words.median():,.0f} words", words > words.median()),
        "table": ("Showing a table", answered["n_table"] > 0),
        "new_results": ("Reporting new experiments", answered["n_new_results"] > 0),
        "conceding": ("Conceding a point", answered["n_concessions"] > 0),
        "each_point": ("Answering point by point", answered["n_points"] >= _MIN_POINTS),
    }
    could_answer = threads[other_answers > 0].assign(treated=lambda rows: rows["answered"])
    treatments = {"answering": ("Answering the review", could_answer)}
    for name, (wording, treated) in choices.items():
        treatments[name] = wording, lean.loc[treated.index].assign(treated=treated)
    return {name: (text, rows[rows["step"] > 0]) for name, (text, rows) in treatments.items()}


def _negative_controls(answered: pd.DataFrame) -> Treatments:
    """Return rebuttal features that correlate with length but can't persuade a reviewer."""
    lean = _without_texts(answered := answered[answered["step"] > 0])
    commas, articles = answered["n_commas"], answered["n_the"]
    controls = {
        "letters_z": ('Using the letter "z" often', answered["n_letters_z"] >= _MIN_LETTERS_Z),
        "commas": ("Using more commas than most", commas > commas.median()),
        "the": ('Saying "the" more often than most', articles > articles.median()),
    }
    return {name: (text, lean.assign(treated=mask)) for name, (text, mask) in controls.items()}


def _without_texts(threads: pd.DataFrame) -> pd.DataFrame:
    """Keep only what the estimates read, to save memory. `first_text` becomes its length."""
    lengths = count_in(threads["first_text"], len).where(threads["first_text"].notna())
    return threads.filter(_NEEDED).assign(first_text=lengths)


def _estimate_effect(
    threads: pd.DataFrame, treatment: str, seed: int
) -> tuple[dict[str, Any], dict[str, Estimate]]:
    """Return a table row and each design's estimate. `refused` in the row says why one failed."""
    treated, outcome = (threads[name].to_numpy(float) for name in ("treated", "label"))
    row: dict[str, Any] = {"n": len(threads), "n_treated": int(treated.sum())}
    papers, estimates = threads["group"].to_numpy(), dict[str, Estimate]()
    length = None if treatment in ("answering", LENGTH) else _log_spline(threads["n_words"])
    covariates = pretreatment_covariates(threads)
    within_covariates = np.hstack([first_rating_design(threads), _review_covariates(threads)])
    if length is not None:
        covariates = np.hstack([covariates, length])
        within_covariates = np.hstack([within_covariates, length])
    try:
        estimates["raw"] = ols_effect(outcome, treated, covariates[:, :0], papers, within=False)
        adjusted = doubly_robust_effect(outcome, treated, covariates, papers, seed)
        estimates["adjusted"], row["robustness"] = adjusted.effect, adjusted.robustness
        row["bound_low"], row["bound_high"] = adjusted.bound
        with suppress(NotEnoughDataError):
            estimates["placebo"] = _placebo_effect(threads, covariates, length)
    except NotEnoughDataError as error:
        row["refused"] = str(error)
    try:
        estimates["within"] = ols_effect(outcome, treated, within_covariates, papers, within=True)
    except NotEnoughDataError as error:
        row.setdefault("refused", str(error))
    for design, estimate in estimates.items():
        row |= estimate.columns(design)
    return row, estimates


def pretreatment_covariates(threads: pd.DataFrame) -> Floats:
    """Return the covariates that date from before the rebuttal, and are known for every thread."""
    contexts = pd.get_dummies(threads[["venue", "area"]]).to_numpy(float)
    return np.hstack([rating_design(threads), contexts, _review_covariates(threads)])


def _review_covariates(threads: pd.DataFrame) -> Floats:
    """Return the first confidence and the review's length, in venues where all reviews have them.

    Elsewhere only unedited reviews have them, which would reveal the outcome.
    """
    values, venues = threads[["confidence_initial", "first_text"]].astype(float), threads["venue"]
    is_known = values.notna().groupby(venues).transform("mean") >= MIN_KNOWN_SHARE
    values = values.fillna(values.groupby(venues).transform("median")).where(is_known)
    confidence = values["confidence_initial"].fillna(0).to_numpy(float)
    return np.column_stack([confidence, _log_spline(values["first_text"])])


def _log_spline(lengths: "pd.Series[float]") -> Floats:
    """Return a linear spline of the logarithm, which is 0 where the length is not known."""
    logs = pd.Series(np.log1p(lengths.to_numpy(float)))
    if logs.isna().all():
        return np.zeros((len(logs), 0))
    return np.nan_to_num(hat_basis(logs, list(logs.quantile(_KNOTS).unique())))


def _placebo_effect(threads: pd.DataFrame, covariates: Floats, length: Floats | None) -> Estimate:
    """Estimate a placebo effect: that of the next review's treatment on this review's rating.

    That rebuttal is to another reviewer, but shares the paper's quality and the authors' effort.
    The two treatments nearly coincide, so weighting would lack overlap, and OLS adjusts instead.
    """
    panel = pd.Series(np.arange(len(threads))).groupby(threads["paper_id"].to_numpy())
    next_idx = panel.shift(-1).fillna(panel.transform("first")).to_numpy(int)
    paired, treated = (panel.transform("size") > 1).to_numpy(), threads["treated"].to_numpy(float)
    given = np.column_stack([covariates, treated, *([] if length is None else [length[next_idx]])])
    outcome, papers = threads["label"].to_numpy(float)[paired], threads["group"][paired]
    return ols_effect(outcome, treated[next_idx][paired], given[paired], papers, within=False)


def _judge_control(estimates: dict[str, Estimate], n_controls: int) -> str:
    """Fail a negative control if every possible design finds an effect, all of the same sign."""
    if "within" not in estimates:
        return UNTESTED
    effects = [estimates[name] for name in ("adjusted", "within") if name in estimates]
    return FAILS if _all_show_an_effect(effects, n_controls) else HOLDS


def _all_show_an_effect(effects: list[Estimate], n_tests: int) -> bool:
    """Return whether all exclude zero on one side, when `n_tests` share an error rate of 5%."""
    widening = NormalDist().inv_cdf(1 - 0.025 / n_tests) / Z_95
    signs = {np.sign(e.value) * (abs(e.value) > widening * (e.high - e.value)) for e in effects}
    return signs in ({1}, {-1})


def _judge(
    row: dict[str, Any], estimates: dict[str, Estimate], control_verdicts: list[str], n_tried: int
) -> dict[str, Any]:
    """Return the columns that say whether a treatment passes as guidance, or why it does not."""
    if "refused" in row:
        return {"passed": False, "verdict": f"refused: {row['refused']}"}
    objection, designs = _find_objection(estimates), [estimates["adjusted"], estimates["within"]]
    if row["choice"] == LENGTH:
        objection = "no guidance: long reviews draw long answers"
    elif not objection and not _all_show_an_effect(designs, n_tried):
        objection = f"may be chance, among your {n_tried} choices"
    elif not objection and FAILS in control_verdicts:
        objection = "a negative control fails"
    elif not objection and HOLDS not in control_verdicts:
        objection = "no negative control is possible"
    if objection:
        return {"passed": False, "verdict": objection}
    return {"passed": True, "verdict": "passed", **_smaller_effect(estimates).columns("size")}


def _smaller_effect(estimates: dict[str, Estimate]) -> Estimate:
    return min(estimates["adjusted"], estimates["within"], key=lambda effect: abs(effect.value))


def _find_objection(estimates: dict[str, Estimate]) -> str | None:
    """Return why the two designs and the placebo don't establish an effect, or None if they do."""
    effects = estimates["adjusted"], estimates["within"]
    signs = [(effect.low > 0) - (effect.high < 0) for effect in effects]
    if not any(signs):
        return "no effect shown"
    if signs[0] != signs[1]:
        return "the designs disagree"
    if (placebo := estimates.get("placebo")) is None:
        return "no placebo is possible"
    is_large = abs(placebo.value) >= abs(_smaller_effect(estimates).value) / 2
    return "the placebo fails" if is_large and placebo.low * placebo.high > 0 else None
