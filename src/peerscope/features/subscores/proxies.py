"""Subscores from what can be counted in the texts. They stand in for a reader's judgement."""

import numpy as np
import pandas as pd

from peerscope.core.workspace import Workspace
from peerscope.features.rebuttal_traits import (
    author_traits,
    reply_traits,
    review_traits,
    trait_table,
)
from peerscope.features.subscores import OPENNESS, SUBSCORES

_CUTS = {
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
"""Fixed, so that a thread's proxies don't depend on which others are studied."""


def proxies(workspace: Workspace, threads: pd.DataFrame) -> pd.DataFrame:
    """Of `review`, `rebuttal` and `reply`. A proxy is null where its text is."""
    indices = raw_indices(workspace, threads)
    return pd.DataFrame(
        {
            name: indices[name] * 0 + 1 + np.digitize(indices[name], _CUTS[name])
            for name in SUBSCORES
        }
    )


def raw_indices(workspace: Workspace, threads: pd.DataFrame) -> pd.DataFrame:
    """Each reads one text alone."""
    said = trait_table(workspace, threads["rebuttal"], author_traits)
    asked = trait_table(workspace, threads["review"], review_traits)
    reply = trait_table(workspace, threads["reply"], reply_traits)
    hundreds = said["words"].clip(lower=100) / 100
    long_sentences = (said["words"] / said["sentences"] - 15) / 5
    signposted = (said["signposts"] + said["points"]) / hundreds
    shown = np.log1p(said["pointers"]) + np.log1p(said["numbers"]) / 2 + np.log1p(said["revisions"])
    return pd.DataFrame(
        {
            "clarity": signposted.clip(upper=3) - long_sentences - 0.5,
            "directness": said["points"],
            "attitude": (said["thanks"] + said["concessions"] - 2 * said["disputes"]) / hundreds,
            "author_openness": said["concessions"],
            "evidence": shown / 1.5 + said["table"] + said["new_results"].clip(upper=1),
            "rigor": said["technical"] + said["reasons"] + np.sqrt(said["formulas"]),
            "de_escalation": said["soothing"] - said["disputes"],
            "review_quality": asked["pointers"] / 2 + asked["requests"] + asked["questions"],
            "concern_severity": asked["faults"] + 2 * asked["grave"] - asked["praise"],
            OPENNESS: 2 * reply["moved"] + reply["content"] - 1.5 * reply["unmoved"],
        }
    )
