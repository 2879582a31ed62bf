"""Proxy subscores, which are computed from counts in the texts and need no language model."""

import numpy as np
import pandas as pd

from peerscope.core.workspace import Workspace
from peerscope.features import rebuttal_counts as counts
from peerscope.features.subscores import OPENNESS, SUBSCORES

_BIN_EDGES = {
    "clarity": (-1.0, -0.3, 0.4, 1.1),
    "directness": (0.5, 2.5, 4.5, 7.5),
    "attitude": (0.0, 0.3, 0.6, 1.0),
    "author_openness": (0.5, 1.5, 2.5, 3.5),
    "evidence": (1.0, 2.0, 3.2, 5.0),
    "rigor": (1.5, 4.0, 8.0, 14.0),
    "de_escalation": (-0.5, 0.5, 1.5, 3.5),
    "review_quality": (2.5, 4.5, 7.5, 12.5),
    "concern_severity": (-1.5, 0.5, 2.5, 5.5),
    OPENNESS: (-1.5, -0.5, 0.5, 1.5),
}
"""The edges are fixed, so that a thread's proxies don't depend on which others are studied."""


def proxies(workspace: Workspace, threads: pd.DataFrame) -> pd.DataFrame:
    """Return subscores from `review`, `rebuttal` and `reply`. A missing text gives null ones."""
    raw = raw_indices(workspace, threads)
    binned = {name: 1.0 + np.digitize(raw[name], _BIN_EDGES[name]) for name in SUBSCORES}
    return pd.DataFrame(binned, raw.index).where(raw.notna())


def raw_indices(workspace: Workspace, threads: pd.DataFrame) -> pd.DataFrame:
    """Return the continuous value behind each proxy. Each depends on only one of the texts."""
    answer = counts.text_count_table(workspace, threads["rebuttal"], counts.count_rebuttal)
    review = counts.text_count_table(workspace, threads["review"], counts.count_review)
    reply = counts.text_count_table(workspace, threads["reply"], counts.count_reply)
    hundreds = answer["words"].clip(lower=100) / 100
    long_sentences = (answer["words"] / answer["sentences"] - 15) / 5
    signposted = (answer["signposts"] + answer["points"]) / hundreds
    logs = {name: np.log1p(answer[name]) for name in ("pointers", "numbers", "revisions")}
    support = logs["pointers"] + logs["numbers"] / 2 + logs["revisions"]
    tone = answer["thanks"] + answer["concessions"] - 2 * answer["disputes"]
    return pd.DataFrame(
        {
            "clarity": signposted.clip(upper=3) - long_sentences - 0.5,
            "directness": answer["points"],
            "attitude": tone / hundreds,
            "author_openness": answer["concessions"],
            "evidence": support / 1.5 + answer["table"] + answer["new_results"].clip(upper=1),
            "rigor": answer["technical"] + answer["reasons"] + np.sqrt(answer["formulas"]),
            "de_escalation": answer["soothing"] - answer["disputes"],
            "review_quality": review["pointers"] / 2 + review["requests"] + review["questions"],
            "concern_severity": review["faults"] + 2 * review["grave"] - review["praise"],
            OPENNESS: 2 * reply["moved"] + reply["content"] - 1.5 * reply["unmoved"],
        }
    )
