"""What an author's choices do to the chance that a rating rises."""

from contextlib import suppress
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from peerscope.core import progress
from peerscope.core.errors import NotEnoughDataError
from peerscope.evaluation.intervals import Z_95, Estimate
from peerscope.evaluation.metrics import Floats
from peerscope.features.ratings import first_rating_design, hat_basis, rating_design
from peerscope.models.causal.effects import doubly_robust_effect, ols_effect
from peerscope.studies.rebuttals.dataset import OF_EVERY_THREAD

ALL = "all"
DESIGNS = ("raw", "adjusted", "within", "placebo")
LENGTH = "long"
"""This choice is measured but never advised, and every other trait is adjusted for it."""
HOLDS, FAILS, UNTESTED = "holds", "fails", "can't be tested"
_POINTS, _LETTERS_Z = 3, 5
_KNOTS = [0, 0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95, 1]
_FIGURES = [
    *(f"{design}{end}" for design in DESIGNS for end in ("", "_low", "_high")),
    *("bound_low", "bound_high", "robustness", "size", "size_low", "size_high"),
]

Choices = dict[str, tuple[str, pd.DataFrame]]


def choices(threads: pd.DataFrame, answered: pd.DataFrame) -> Choices:
    """For each: its wording, and the threads that could have had it, with `treated`.

    Answering is compared only in papers that answered another review: one that answers none has
    mostly given up. A rating at the top of its scale can't rise.
    """
    threads, answered = (_without_texts(own) for own in (threads, answered))
    answers = threads.groupby("group")["answered"].transform("sum") - threads["answered"]
    words, days = answered["n_words"], answered["days_to_answer"]
    usual_day = days.groupby(answered["venue"]).transform("median")
    traits = {
        "soon": ("Answering sooner than half of all authors", (days < usual_day)[days.notna()]),
        LENGTH: (f"Writing more than {words.median():,.0f} words", words > words.median()),
        "table": ("Showing a table", answered["n_table"] > 0),
        "new_results": ("Reporting new experiments", answered["n_new_results"] > 0),
        "conceding": ("Conceding a point", answered["n_concessions"] > 0),
        "each_point": ("Answering point by point", answered["n_points"] >= _POINTS),
    }
    could_answer = threads[answers > 0].assign(treated=lambda own: own["answered"])
    found = {"answering": ("Answering the review", could_answer)}
    for name, (wording, treated) in traits.items():
        found[name] = wording, answered.loc[treated.index].assign(treated=treated)
    return {name: (words, own[own["step"] > 0]) for name, (words, own) in found.items()}


def _without_texts(threads: pd.DataFrame) -> pd.DataFrame:
    """Each choice has its own copy of the rows, and texts would make those gigabytes."""
    lean = threads.drop(columns=["stored_text", "review", "rebuttal", "reply"], errors="ignore")
    return lean.assign(first_text=lean["first_text"].str.len())


def negative_controls(answered: pd.DataFrame) -> Choices:
    """Return traits of an answer that can't move a reviewer, though they go with its length."""
    answered = _without_texts(answered[answered["step"] > 0])
    commas, articles = answered["n_commas"], answered["n_the"]
    traits = {
        "letters_z": ("Five or more letters z", answered["n_letters_z"] >= _LETTERS_Z),
        "commas": ("More commas than most", commas > commas.median()),
        "the": ('Saying "the" more often than most', articles > articles.median()),
    }
    return {name: (words, answered.assign(treated=has)) for name, (words, has) in traits.items()}


def effect_tables(
    threads: pd.DataFrame, answered: pd.DataFrame, seed: int, *, by_venue: bool = True
) -> dict[str, pd.DataFrame]:
    """Estimate `effects` and their negative `controls`: over all venues, and then in each.

    A choice that passes as guidance has a `size`, the smaller of the two designs' estimates.
    """
    venues = sorted(set(threads["venue"]))
    scopes = [ALL, *venues] if by_venue and len(venues) > 1 else [ALL]
    effects, controls = choices(threads, answered), negative_controls(answered)
    rows: dict[str, list[dict[str, Any]]] = {"effects": [], "controls": []}
    objections: dict[str, list[str]] = {venue: [] for venue in scopes}
    with progress.bar("Estimating effects", len(effects) + len(controls)) as advance:
        for name, (wording, rated) in (controls | effects).items():
            for venue in scopes:
                some = rated if venue == ALL else rated[rated["venue"] == venue]
                row, found = estimates(some, name, seed)
                row = {"venue": venue, "choice": name, "wording": wording} | row
                if name in controls:
                    objections[venue].append(verdict := _control_verdict(found, len(controls)))
                    rows["controls"].append(row | {"passed": verdict == HOLDS, "verdict": verdict})
                else:
                    rows["effects"].append(row | _ruling(name, row, found, objections[venue]))
            advance(1)
    columns = ["venue", "choice", "wording", "n", "n_treated", *_FIGURES, "passed", "verdict"]
    return {
        name: pd.DataFrame(listed).reindex(columns=columns).astype(dict.fromkeys(_FIGURES, float))
        for name, listed in rows.items()
    }


def estimates(
    threads: pd.DataFrame, choice: str, seed: int
) -> tuple[dict[str, Any], dict[str, Estimate]]:
    """Return a table's row and the estimate of each design. The row says if one was `refused`."""
    treated, rose = (threads[name].to_numpy(float) for name in ("treated", "label"))
    row: dict[str, Any] = {"n": len(threads), "n_treated": int(treated.sum())}
    papers, found = threads["group"].to_numpy(), dict[str, Estimate]()
    length = _spline(threads["n_words"]) if choice not in ("answering", LENGTH) else None
    known, of_review = (
        design if length is None else np.hstack([design, length])
        for design in (known_before(threads), _of_the_review(threads))
    )
    try:
        found["raw"] = ols_effect(rose, treated, known[:, :0], papers, within=False)
        adjusted = doubly_robust_effect(rose, treated, known, papers, seed)
        found["adjusted"] = adjusted.effect
        row |= dict(zip(("bound_low", "bound_high"), adjusted.bound, strict=True))
        row["robustness"] = adjusted.robustness
        with suppress(NotEnoughDataError):
            found["placebo"] = _placebo(threads, known, length)
    except NotEnoughDataError as error:
        row["refused"] = str(error)
    try:
        found["within"] = ols_effect(rose, treated, of_review, papers, within=True)
    except NotEnoughDataError as error:
        row.setdefault("refused", str(error))
    for design, estimate in found.items():
        row |= estimate.columns(design)
    return row, found


def known_before(threads: pd.DataFrame) -> Floats:
    """Only what stood before the rebuttal, and is known of every thread."""
    contexts = pd.get_dummies(threads[["venue", "area"]]).to_numpy(float)
    return np.hstack([rating_design(threads), contexts, _first_marks(threads)])


def _of_the_review(threads: pd.DataFrame) -> Floats:
    return np.hstack([first_rating_design(threads), _first_marks(threads)])


def _first_marks(threads: pd.DataFrame) -> Floats:
    """Return the first confidence and the review's length, in the venues that know them of all.

    Elsewhere they are known only of unedited reviews, which would tell the outcome.
    """
    marks = threads[["confidence_initial", "first_text"]].astype(float)
    by_venue = marks.groupby(threads["venue"])
    is_known = marks.notna().groupby(threads["venue"]).transform("mean") >= OF_EVERY_THREAD
    marks = marks.fillna(by_venue.transform("median")).where(is_known)
    confidence = marks["confidence_initial"].fillna(0).to_numpy(float)
    return np.column_stack([confidence, _spline(marks["first_text"])])


def _spline(lengths: "pd.Series[float]") -> Floats:
    """Return a linear spline of the logarithm, which is 0 where the length is not known."""
    logs = pd.Series(np.log1p(lengths.to_numpy(float)))
    if logs.isna().all():
        return np.zeros((len(logs), 0))
    return np.nan_to_num(hat_basis(logs, list(logs.quantile(_KNOTS).unique())))


def _placebo(threads: pd.DataFrame, known: Floats, length: Floats | None) -> Estimate:
    """The same choice in the answer to the paper's next review, given the choice in this one.

    It is aimed at another reviewer, but shares the paper's quality and the authors' effort. One
    answer so nearly gives the other that weighting would find no overlap, so this is a regression.
    """
    panel = pd.Series(np.arange(len(threads))).groupby(threads["paper_id"].to_numpy())
    following = panel.shift(-1).fillna(panel.transform("first")).to_numpy(int)
    paired, treated = (panel.transform("size") > 1).to_numpy(), threads["treated"].to_numpy(float)
    given = np.column_stack([known, treated, *([] if length is None else [length[following]])])
    rose, papers = threads["label"].to_numpy(float)[paired], threads["group"][paired]
    return ols_effect(rose, treated[following][paired], given[paired], papers, within=False)


def _control_verdict(found: dict[str, Estimate], controls: int) -> str:
    """A control fails if each design that is possible finds an effect, and they agree in sign.

    The controls share one error rate of 5%.
    """
    level = NormalDist().inv_cdf(1 - 0.025 / controls) / Z_95
    designs = [found[name] for name in ("adjusted", "within") if name in found]
    if "within" not in found:
        return UNTESTED
    signs = {np.sign(e.value) * (abs(e.value) > level * (e.high - e.value)) for e in designs}
    return FAILS if signs in ({1}, {-1}) else HOLDS


def _ruling(
    choice: str, row: dict[str, Any], found: dict[str, Estimate], controls: list[str]
) -> dict[str, Any]:
    if "refused" in row:
        return {"passed": False, "verdict": f"refused: {row['refused']}"}
    objection = _objection(found)
    if choice == LENGTH:
        objection = "no guidance: long reviews draw long answers"
    elif not objection and FAILS in controls:
        objection = "a negative control fails"
    elif not objection and HOLDS not in controls:
        objection = "no negative control is possible"
    if objection:
        return {"passed": False, "verdict": objection}
    return {"passed": True, "verdict": "passed", **_smaller(found).columns("size")}


def _smaller(found: dict[str, Estimate]) -> Estimate:
    return min(found["adjusted"], found["within"], key=lambda estimate: abs(estimate.value))


def _objection(found: dict[str, Estimate]) -> str | None:
    adjusted, within, placebo = found["adjusted"], found["within"], found.get("placebo")
    signs = [(one.low > 0) - (one.high < 0) for one in (adjusted, within)]
    if not any(signs):
        return "no effect shown"
    if signs[0] != signs[1]:
        return "the designs disagree"
    if placebo is None:
        return "no placebo is possible"
    if placebo.low * placebo.high > 0 and abs(placebo.value) >= abs(_smaller(found).value) / 2:
        return "the placebo fails"
    return None
