"""Test which variables of a review thread are associated with its scores, and check claims.

The claims are the takeaways of Li et al., "How Effective is Your Rebuttal?".
"""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from peerscope.core import progress
from peerscope.features.subscores import AUTHOR_SUBSCORES, OPENNESS, SUBSCORES
from peerscope.models.causal.independence import TESTS, Codes, IndependenceTester
from peerscope.studies.rebuttals.dataset import thread_subset
from peerscope.studies.rebuttals.first_scores import FORM_SUBSCORES

_SUPERFICIAL = ("title_length", "abstract_length", "n_authors")
METADATA = (*_SUPERFICIAL, "status", "area", "n_interactions", *FORM_SUBSCORES, "others_change")
VARIABLES = (*METADATA, *SUBSCORES)
_CONFIDENCE = ("confidence_initial", "confidence_final", "confidence_change")
OUTCOMES = ("rating_initial", "rating_final", "rating_change", *_CONFIDENCE)
SAMPLES = ("replied", "answered")
NOTHING, FIRST_RATING = "nothing", "rating_initial"
"""A test is conditional on one of these, which the column `given` names."""
_PAIR_KEYS = ["sample", "given", "variable", "outcome"]
ALPHA, _MIN_ROWS, _MIN_STABILITY = 0.05, 50, 0.8
HOLDS, FAILS, UNTESTABLE = "holds", "does not hold", "can't be tested"
_MIN_STRONG_V = 0.1
"""By Cohen's convention, a smaller Cramér's V is not even a small effect."""
_ROWS_FOR_POWER = 785
"""This many threads detect such an effect with 80% power. With fewer, a null is inconclusive."""
_CLAIMS = (
    ("i", "All seven author subscores go strongly with the change", AUTHOR_SUBSCORES, "strong", ""),
    (
        "ii",
        "The review's quality, its severity and the reviewer's openness go with the change",
        ("review_quality", "concern_severity", OPENNESS),
        "dependent",
        "Openness is known only where the reviewer replied, in both samples. The reply announces "
        "the change, so it predicts nothing.",
    ),
    ("iii", "Title, abstract and number of authors matter little", _SUPERFICIAL, "weak", ""),
    ("iv", "The area matters only weakly", ("area",), "weak", ""),
    (
        "v",
        "The number of interactions goes with the change",
        ("n_interactions",),
        "dependent",
        "Reviewers who change a rating say so, so this is no advice to write more often.",
    ),
    (
        "vi",
        "A reviewer's change goes strongly with the other reviewers'",
        ("others_change",),
        "strong",
        "All read one paper and one revision, so peer influence can't be tested.",
    ),
    ("vii", "Confidence is largely independent of the subscores", SUBSCORES, "weak", ""),
    (
        "viii",
        "Evidence and rigor matter more than anything superficial, given the first rating",
        ("evidence", "rigor", *_SUPERFICIAL),
        "first two lead",
        "",
    ),
    (
        "A2.3",
        "Clarity, directness and attitude are independent of the change, against (i)",
        ("clarity", "directness", "attitude"),
        "independent",
        "",
    ),
)


def dependence_tables(answered: pd.DataFrame, seed: int) -> dict[str, pd.DataFrame]:
    """Test each variable against each outcome. Return the `tests`, and each pair's `dependence`.

    `q` is the Benjamini-Hochberg adjusted p-value, over one test's pairs in one sample.
    A pair is `dependent` if most of its five tests have a q under 0.05.
    """
    # Where only unedited reviews have a first confidence, having one reveals the outcome.
    confidence, venues = answered["confidence_initial"], answered["venue"]
    lost = confidence[answered["edited"]].isna().groupby(venues).mean()
    is_biased = venues.isin(lost.index[lost > 0.5])
    answered, rows = answered.assign(confidence_initial=confidence.mask(is_biased)), []
    rounds = list(product(SAMPLES, (NOTHING, FIRST_RATING)))
    with progress.bar("Testing independence", len(rounds)) as advance:
        for sample, given in rounds:
            results = _test_pairs(thread_subset(answered, sample), given, seed)
            rows += [{"sample": sample, "given": given} | row for row in results]
            advance(1)
    tests = pd.DataFrame(rows, columns=[*_PAIR_KEYS, "test", "n", "cramers_v", "spearman", "p"])
    family = tests.groupby(["sample", "given", "test"])["p"]
    tests["q"] = family.transform(false_discovery_control).astype(float)
    flagged = tests.assign(not_rejected=tests["p"] >= ALPHA, discovery=tests["q"] < ALPHA)
    pairs = flagged.groupby(_PAIR_KEYS, sort=False).agg(
        **{name: (name, "first") for name in ("n", "cramers_v", "spearman")},
        tests=("p", "size"),
        not_rejected=("not_rejected", "sum"),
        discoveries=("discovery", "sum"),
    )
    pairs["dependent"] = pairs["discoveries"] > pairs["tests"] / 2
    return {"tests": tests[[*_PAIR_KEYS, "test", "p", "q"]], "dependence": pairs.reset_index()}


def _test_pairs(threads: pd.DataFrame, given: str, seed: int) -> list[dict[str, Any]]:
    """Run every test on every pair. Pairs known for the same threads share their kernels.

    Threads are compared only within their venue. Scales, areas and lengths all change with the
    year, so in pooled years nearly everything would seem to depend on everything.
    """
    outcomes = [name for name in OUTCOMES if given == NOTHING or name.endswith("_change")]
    known = threads[[*VARIABLES, *OUTCOMES]].notna()
    by_mask: dict[bytes, list[tuple[str, str]]] = {}
    for pair in product(VARIABLES, outcomes):
        by_mask.setdefault(known[list(pair)].all(axis=1).to_numpy().tobytes(), []).append(pair)
    rows, condition = [], None if given == NOTHING else given
    for mask, pairs in by_mask.items():
        complete = threads.loc[np.frombuffer(mask, bool), [*VARIABLES, *OUTCOMES, "group", "venue"]]
        if len(complete) < _MIN_ROWS:
            continue
        keys = ["venue", condition] if condition else ["venue"]
        strata = np.asarray(complete.groupby(keys, dropna=False).ngroup(), np.intp)
        is_pooled = complete["venue"].nunique() > 1
        tester = IndependenceTester(
            complete, condition, complete["group"], seed, strata if is_pooled else None
        )
        for variable, outcome in pairs:
            binned = tester.contingency(variable, outcome)
            row = {"variable": variable, "outcome": outcome, "n": len(complete)}
            row["cramers_v"] = binned.cramers_v if binned else np.nan
            row["spearman"] = _spearman(complete, variable, outcome, strata)
            for test in TESTS:
                if result := tester.test(test, variable, outcome):
                    rows.append(row | {"test": test, "p": result.p})
    return rows


def _spearman(threads: pd.DataFrame, variable: str, outcome: str, strata: Codes) -> float:
    """Return the rank correlation within the strata, or NaN for a category."""
    if not pd.api.types.is_numeric_dtype(threads[variable]):
        return np.nan
    ranks = threads[[variable, outcome]].astype(float).rank()
    x, y = (ranks - ranks.groupby(strata).transform("mean")).to_numpy().T
    norm = np.linalg.norm(x) * np.linalg.norm(y)
    return float(x @ y / norm) if norm else np.nan


def takeaway_table(tables: Mapping[str, pd.DataFrame], *, by_proxies: bool) -> pd.DataFrame:
    """Judge each claim in each sample. The evidence is from `replied`, the sample of Li et al."""
    all_pairs, rows = tables["dependence"].dropna(subset="cramers_v"), []
    for number, claim, variables, rule, caveat in _CLAIMS:
        pairs = all_pairs[
            all_pairs["variable"].isin(variables)
            & all_pairs["outcome"].isin(_CONFIDENCE if number == "vii" else ["rating_change"])
            & (all_pairs["given"] == (FIRST_RATING if number == "viii" else NOTHING))
        ]
        samples = {name: pairs[pairs["sample"] == name] for name in SAMPLES}
        verdicts = {name: _judge_claim(samples[name], rule, variables) for name in SAMPLES}
        proxy_note = "On proxies." if by_proxies and set(variables) & set(SUBSCORES) else ""
        remarks = [_describe_evidence(samples["replied"], variables), caveat, proxy_note]
        evidence = " ".join(filter(None, remarks))
        rows.append({"number": number, "claim": claim, **verdicts, "evidence": evidence})
    return pd.DataFrame([*rows, _judge_graph_claim(tables)])


def _judge_claim(pairs: pd.DataFrame, rule: str, variables: Sequence[str]) -> str:
    """Return a claim's verdict. One variable can refute it, but it holds only if all were tested.

    A dependence is strong if it is both significant and large enough, and otherwise weak.
    """
    sizes, leading = pairs["cramers_v"], pairs["variable"].isin(variables[:2])
    strong = pairs["dependent"] & (sizes >= _MIN_STRONG_V)
    if pairs.empty or (rule == "first two lead" and leading.nunique() < 2):
        return UNTESTABLE
    holds = {
        "strong": strong.all(),
        "dependent": pairs["dependent"].all(),
        "weak": not strong.any(),
        "independent": not pairs["dependent"].any(),
        "first two lead": pairs["dependent"][leading].all()
        and sizes[leading].min() > sizes[~leading].max(),
    }[rule]
    rests_on_null = holds == (rule in ("weak", "independent"))
    is_partial = holds and set(variables) != set(pairs["variable"])
    if is_partial or (rests_on_null and pairs["n"].min() < _ROWS_FOR_POWER):
        return UNTESTABLE
    return HOLDS if holds else FAILS


def _describe_evidence(pairs: pd.DataFrame, variables: Sequence[str]) -> str:
    """List each variable's largest Cramér's V, with a star if it is significant."""
    largest = pairs.sort_values("cramers_v").groupby("variable").last()
    sizes = [
        f"{name} {largest['cramers_v'][name]:.2f}{'*' if largest['dependent'][name] else ''}"
        for name in variables
        if name in largest.index
    ]
    sentences = [f"V: {', '.join(sizes)}."] if sizes else []
    if untested := [name for name in variables if name not in largest.index]:
        sentences.append(f"Unknown, or too rare to test: {', '.join(untested)}.")
    if len(pairs) and pairs["n"].min() < _ROWS_FOR_POWER:
        sentences.append(f"{pairs['n'].min():,} threads are too few to rule a small effect out.")
    return " ".join(sentences).replace("_", " ")


def _judge_graph_claim(tables: Mapping[str, pd.DataFrame]) -> dict[str, str]:
    """Return the row of the claim about edges in the causal graph of the concepts."""
    row = {"number": "3", "claim": "Severity acts directly on clarity and on de-escalation"}
    effects = ("clarity", "de_escalation")
    if "edges" not in tables or {"concern_severity", *effects} - {*tables["concepts"]["concept"]}:
        evidence = "It needs the causal representation, supervised by the subscores."
        return row | dict.fromkeys(SAMPLES, UNTESTABLE) | {"evidence": evidence}
    edges = tables["edges"].query("cause == 'concern_severity'").set_index("effect")
    stability = edges["stability"].reindex(effects, fill_value=0)
    verdict = HOLDS if (stability >= _MIN_STABILITY).all() else FAILS
    evidence = "The edges are in {:.0%} and {:.0%} of the restarts.".format(*stability)
    return row | {"replied": "", "answered": verdict, "evidence": evidence}
