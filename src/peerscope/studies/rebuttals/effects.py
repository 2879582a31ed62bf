"""What an author's choices do to the chance that a rating rises."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from peerscope.core import progress
from peerscope.core.errors import NotEnoughDataError
from peerscope.evaluation.estimate import Estimate
from peerscope.evaluation.metrics import Floats
from peerscope.features.rating_design import own_rating, rating_design
from peerscope.models.causal.effects import doubly_robust, regressed
from peerscope.studies.rebuttals.dataset import is_complete

ALL = "all"
DESIGNS = ("raw", "adjusted", "within", "placebo")
_POINTS = 3
_FIGURES = [f"{design}{end}" for design in DESIGNS for end in ("", "_low", "_high")]


def choices(threads: pd.DataFrame, answered: pd.DataFrame) -> dict[str, tuple[str, pd.DataFrame]]:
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
        "long": (f"Writing more than {words.median():,.0f} words", words > words.median()),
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


def effect_table(
    threads: pd.DataFrame, answered: pd.DataFrame, seed: int, *, by_venue: bool = True
) -> pd.DataFrame:
    """Over all venues, and then in each as a replication."""
    venues, rows = sorted(set(threads["venue"])), []
    found = choices(threads, answered)
    with progress.bar("Estimating effects", len(found)) as advance:
        for name, (wording, own) in found.items():
            for venue in [ALL, *venues * (by_venue and len(venues) > 1)]:
                some = own if venue == ALL else own[own["venue"] == venue]
                rows.append(
                    {"venue": venue, "choice": name, "wording": wording} | effect(some, seed)
                )
            advance(1)
    figures = [*_FIGURES, "bound_low", "bound_high", "robustness", "size", "size_low", "size_high"]
    table = pd.DataFrame(rows).reindex(columns=[*list(rows[0])[:5], *figures, "passed", "verdict"])
    return table.astype(dict.fromkeys(figures, float))


def effect(threads: pd.DataFrame, seed: int) -> dict[str, Any]:
    """Guidance has a `size`, which is the smaller of the two designs' estimates."""
    treated, rose = (threads[name].to_numpy(float) for name in ("treated", "label"))
    row: dict[str, Any] = {"n": len(threads), "n_treated": int(treated.sum()), "passed": False}
    found: dict[str, Estimate] = {}
    try:
        papers, known = threads["group"].to_numpy(), known_before(threads)
        found["raw"] = regressed(rose, treated, known[:, :0], papers, within=False)
        adjusted = doubly_robust(rose, treated, known, papers, seed)
        found["adjusted"] = adjusted.effect
        row |= dict(zip(("bound_low", "bound_high"), adjusted.bound, strict=True))
        row["robustness"] = adjusted.robustness
        found["within"] = regressed(rose, treated, _of_the_review(threads), papers, within=True)
        with suppress(NotEnoughDataError):
            found["placebo"] = _placebo(threads, known, seed)
        row["verdict"] = _objection(found) or "passed"
    except NotEnoughDataError as error:
        row["verdict"] = f"refused: {error}"
    for design, one in found.items():
        row |= one.columns(design)
    if row["verdict"] == "passed":
        size = min(found["adjusted"], found["within"], key=lambda own: abs(own.value))
        row |= {"passed": True, **size.columns("size")}
    return row


def known_before(threads: pd.DataFrame) -> Floats:
    """Only what stood before the rebuttal, and is known of every thread."""
    contexts = pd.get_dummies(threads[["venue", "area"]]).to_numpy(float)
    return np.hstack([rating_design(threads), contexts, _first_marks(threads)])


def _of_the_review(threads: pd.DataFrame) -> Floats:
    return np.hstack([own_rating(threads), _first_marks(threads)])


def _first_marks(threads: pd.DataFrame) -> Floats:
    """`first_text` may already be its length."""
    texts = threads["first_text"]
    lengths = texts if pd.api.types.is_numeric_dtype(texts) else texts.astype("str").str.len()
    marks = {
        "initial_confidence": threads["confidence_initial"],
        "first_text": np.log1p(lengths.astype(float)),
    }
    columns = pd.DataFrame(marks)[[group for group in marks if is_complete(threads, group)]]
    return columns.fillna(columns.median()).to_numpy(float)


def _placebo(threads: pd.DataFrame, known: Floats, seed: int) -> Estimate:
    """The same choice in the answer to the paper's next review, given the choice in this one.

    It is aimed at another reviewer, but shares the paper's quality and the authors' effort.
    """
    panel = threads.groupby("paper_id")["treated"]
    others = panel.shift(-1).fillna(panel.transform("first")).to_numpy(float)
    paired = (panel.transform("size") > 1).to_numpy()
    given = np.column_stack([known, threads["treated"].to_numpy(float)])[paired]
    rose, papers = threads["label"].to_numpy(float)[paired], threads["group"][paired]
    return doubly_robust(rose, others[paired], given, papers, seed).effect


def _objection(found: dict[str, Estimate]) -> str | None:
    adjusted, within, placebo = found["adjusted"], found["within"], found.get("placebo")
    signs = [(one.low > 0) - (one.high < 0) for one in (adjusted, within)]
    if not any(signs):
        return "no effect shown"
    if signs[0] != signs[1]:
        return "the designs disagree"
    if placebo is None:
        return "no placebo is possible"
    if placebo.low * placebo.high > 0 and abs(placebo.value) >= abs(adjusted.value) / 2:
        return "the placebo fails"
    return None
