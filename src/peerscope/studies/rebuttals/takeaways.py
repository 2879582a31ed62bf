"""Each finding of Li et al., "How Effective is Your Rebuttal?", held against these threads."""

from collections.abc import Mapping, Sequence

import pandas as pd

from peerscope.features.subscores import AUTHOR_SUBSCORES, OPENNESS, SUBSCORES
from peerscope.studies.rebuttals.dependence import FIRST_RATING, NOTHING, SAMPLES

HOLDS, FAILS, UNTESTABLE = "holds", "does not hold", "can't be tested"
STRONG = 0.1
"""Cramér's V: by Cohen's convention, anything less is not even a small effect."""
STABLE = 0.8
_ENOUGH = 785
"""Threads to find such an effect four times in five. With fewer, finding none says nothing."""
_CHANGE = ("rating_change",)
_CONFIDENCE = ("confidence_initial", "confidence_final", "confidence_change")
_SUPERFICIAL = ("title_length", "abstract_length", "n_authors")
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


def takeaway_table(tables: Mapping[str, pd.DataFrame], *, by_proxies: bool) -> pd.DataFrame:
    """A verdict in each sample. The evidence is of the paper's own, where the reviewer replied."""
    pairs, rows = tables["dependence"].dropna(subset="cramers_v"), []
    for number, claim, variables, rule, caveat in _CLAIMS:
        own = pairs[
            pairs["variable"].isin(variables)
            & pairs["outcome"].isin(_CONFIDENCE if number == "vii" else _CHANGE)
            & (pairs["given"] == (FIRST_RATING if number == "viii" else NOTHING))
        ]
        samples = {sample: own[own["sample"] == sample] for sample in SAMPLES}
        verdicts = {sample: _verdict(some, rule, variables) for sample, some in samples.items()}
        proxied = by_proxies and bool(set(variables) & set(SUBSCORES))
        remarks = [_evidence(samples["replied"], variables), caveat, "On proxies." * proxied]
        evidence = " ".join(filter(None, remarks))
        rows.append({"number": number, "claim": claim, **verdicts, "evidence": evidence})
    return pd.DataFrame([*rows, _of_the_graph(tables)])


def _verdict(pairs: pd.DataFrame, rule: str, variables: Sequence[str]) -> str:
    """Strong needs both a discovery and the size. Weak is whatever is not strong.

    One variable can refute a claim, but it holds only if each of them was tested.
    """
    strong = pairs["dependent"] & (pairs["cramers_v"] >= STRONG)
    leading = pairs["variable"].isin(variables[:2])
    if pairs.empty or (rule == "first two lead" and leading.nunique() < 2):
        return UNTESTABLE
    sizes = pairs["cramers_v"]
    holds = {
        "strong": strong.all(),
        "dependent": pairs["dependent"].all(),
        "weak": not strong.any(),
        "independent": not pairs["dependent"].any(),
        "first two lead": pairs["dependent"][leading].all()
        and sizes[leading].min() > sizes[~leading].max(),
    }
    by_absence = holds[rule] == (rule in ("weak", "independent"))
    is_partial = holds[rule] and set(variables) != set(pairs["variable"])
    if is_partial or (by_absence and pairs["n"].min() < _ENOUGH):
        return UNTESTABLE
    return HOLDS if holds[rule] else FAILS


def _evidence(pairs: pd.DataFrame, variables: Sequence[str]) -> str:
    largest = pairs.sort_values("cramers_v").groupby("variable").last()
    said = [
        f"{name} {largest['cramers_v'][name]:.2f}" + "*" * bool(largest["dependent"][name])
        for name in variables
        if name in largest.index
    ]
    lacking = [name for name in variables if name not in largest.index]
    text = f"V: {', '.join(said)}. " * bool(said)
    text += f"Unknown, or too rare to test: {', '.join(lacking)}." * bool(lacking)
    if len(pairs) and pairs["n"].min() < _ENOUGH:
        text += f" {pairs['n'].min():,} threads are too few to rule a small effect out."
    return " ".join(text.replace("_", " ").split())


def _of_the_graph(tables: Mapping[str, pd.DataFrame]) -> dict[str, str]:
    row = {"number": "3", "claim": "Severity acts directly on clarity and on de-escalation"}
    effects = ("clarity", "de_escalation")
    if "edges" not in tables or {"concern_severity", *effects} - {*tables["concepts"]["concept"]}:
        evidence = "It needs the causal representation, supervised by the subscores."
        return row | dict.fromkeys(SAMPLES, UNTESTABLE) | {"evidence": evidence}
    edges = tables["edges"].query("cause == 'concern_severity'").set_index("effect")["stability"]
    found = edges.reindex(effects, fill_value=0)
    verdict = HOLDS if (found >= STABLE).all() else FAILS
    evidence = "The edges are in {:.0%} and {:.0%} of the restarts.".format(*found)
    return row | {"replied": "", "answered": verdict, "evidence": evidence}
