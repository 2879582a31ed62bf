"""Which variables of a thread depend on its ratings and confidence, by five tests each."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from peerscope.core import progress
from peerscope.features.subscores import SUBSCORES
from peerscope.models.causal.independence import TESTS, IndependenceTester
from peerscope.studies.rebuttals.dataset import selected
from peerscope.studies.rebuttals.first_scores import SUBSCORES_OF_FORM

METADATA = (
    *("title_length", "abstract_length", "n_authors", "status", "area", "n_interactions"),
    *SUBSCORES_OF_FORM,
    "others_change",
)
VARIABLES = (*METADATA, *SUBSCORES)
OUTCOMES = tuple(
    f"{score}_{when}"
    for score in ("rating", "confidence")
    for when in ("initial", "final", "change")
)
SAMPLES = ("replied", "answered")
NOTHING, FIRST_RATING = "nothing", "rating_initial"
ALPHA = 0.05
PAIR = ["sample", "given", "variable", "outcome"]
_LEAST_ROWS = 50


def dependence_tables(answered: pd.DataFrame, seed: int) -> dict[str, pd.DataFrame]:
    """`tests` has a row for each test of a pair, and `dependence` one for each pair.

    `q` controls false discoveries among one test's pairs in one sample, by Benjamini and Hochberg.
    A pair is `dependent` if most of its tests have a q under 0.05.
    """
    answered, rows = _with_sound_confidences(answered), []
    rounds = list(product(SAMPLES, (NOTHING, FIRST_RATING)))
    with progress.bar("Testing independence", len(rounds)) as advance:
        for sample, given in rounds:
            found = _test_all(selected(answered, sample), given, seed)
            rows += [{"sample": sample, "given": given} | row for row in found]
            advance(1)
    tests = pd.DataFrame(rows, columns=[*PAIR, "test", "n", "cramers_v", "spearman", "p"])
    family = tests.groupby(["sample", "given", "test"])["p"]
    tests["q"] = family.transform(false_discovery_control).astype(float)
    marked = tests.assign(kept=tests["p"] >= ALPHA, found=tests["q"] < ALPHA)
    pairs = marked.groupby(PAIR, sort=False).agg(
        **{name: (name, "first") for name in ("n", "cramers_v", "spearman")},
        tests=("p", "size"),
        not_rejected=("kept", "sum"),
        discoveries=("found", "sum"),
    )
    pairs["dependent"] = pairs["discoveries"] > pairs["tests"] / 2
    return {"tests": tests[[*PAIR, "test", "p", "q"]], "dependence": pairs.reset_index()}


def _with_sound_confidences(threads: pd.DataFrame) -> pd.DataFrame:
    """Where only unedited reviews have a first confidence, it tells of the outcome."""
    lost = threads["confidence_initial"][threads["edited"]].isna().groupby(threads["venue"]).mean()
    unknown = threads["venue"].isin(lost.index[lost > 0.5])
    return threads.assign(confidence_initial=threads["confidence_initial"].mask(unknown))


def _test_all(threads: pd.DataFrame, given: str, seed: int) -> list[dict[str, Any]]:
    """Pairs that are known of the same threads share their kernels."""
    outcomes = [name for name in OUTCOMES if given == NOTHING or name.endswith("_change")]
    known = threads[[*VARIABLES, *OUTCOMES]].notna()
    by_rows: dict[bytes, list[tuple[str, str]]] = {}
    for pair in product(VARIABLES, outcomes):
        by_rows.setdefault(known[list(pair)].all(axis=1).to_numpy().tobytes(), []).append(pair)
    rows = []
    for mask, pairs in by_rows.items():
        own = threads.loc[np.frombuffer(mask, bool), [*VARIABLES, *OUTCOMES, "group"]]
        if len(own) < _LEAST_ROWS:
            continue
        tester = IndependenceTester(own, None if given == NOTHING else given, own["group"], seed)
        for variable, outcome in pairs:
            binned = tester.contingency(variable, outcome)
            shared = {"variable": variable, "outcome": outcome, "n": len(own)}
            shared["cramers_v"] = binned.cramers_v if binned else np.nan
            shared["spearman"] = _spearman(own, variable, outcome, given)
            results = {test: tester.test(test, variable, outcome) for test in TESTS}
            rows += [shared | {"test": t, "p": found.p} for t, found in results.items() if found]
    return rows


def _spearman(threads: pd.DataFrame, variable: str, outcome: str, given: str) -> float:
    """Within the levels of `given`. A category has none."""
    if not pd.api.types.is_numeric_dtype(threads[variable]):
        return np.nan
    ranks = threads[[variable, outcome]].astype(float).rank()
    centre = ranks.mean() if given == NOTHING else ranks.groupby(threads[given]).transform("mean")
    one, two = (ranks - centre).to_numpy().T
    size = np.linalg.norm(one) * np.linalg.norm(two)
    return float(one @ two / size) if size else np.nan
