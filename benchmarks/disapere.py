"""Proxies, concerns and their coverage against DISAPERE's labels (Kennard et al., 2022).

The rules were written with its training and development parts in view, and this uses the third.
"""

import bz2
import json
import re
import sys
from itertools import accumulate
from pathlib import Path
from typing import Any

import data
from measure import report

FILE = data.ROOT / "reviews" / "disapere" / "pairs.jsonl.bz2"
COUNTED = {
    "directness": ("rebuttal", "rebuttal_action", {"structuring"}),
    "author_openness": ("rebuttal", "rebuttal_action", {"concede-criticism", "future"}),
    "evidence": ("rebuttal", "rebuttal_action", {"done"}),
    "review_quality": ("review", "review_action", {"request"}),
    "concern_severity": ("review", "polarity", {"negative"}),
}
"""A proxy, and the sentences whose number it should follow."""


def disapere(scratch: Path, parts: tuple[str, ...] = ("test",)) -> None:
    if not FILE.exists():
        sys.exit(
            f"{FILE} is missing: it is DISAPERE/final_dataset of github.com/nnkennard/DISAPERE"
        )
    with bz2.open(FILE) as lines:
        pairs = [pair for pair in map(json.loads, lines) if pair["split"] in parts]
    _proxies(scratch, pairs)
    _coverage(pairs)


def _proxies(scratch: Path, pairs: list[Any]) -> None:
    import pandas as pd

    from peerscope.core.workspace import Workspace
    from peerscope.features.subscores.proxies import proxies

    def counted(side: str, field: str, labels: set[str]) -> Any:
        sentences = (pair[f"{side}_sentences"] for pair in pairs)
        return pd.Series(sum(s[field].split("_")[-1] in labels for s in own) for own in sentences)

    texts = {side: [_text(pair, side) for pair in pairs] for side in ("review", "rebuttal")}
    scores = proxies(Workspace(scratch), pd.DataFrame(texts | {"reply": None}))
    labelled = {name: counted(*how) for name, how in COUNTED.items()}
    friendly = counted("rebuttal", "rebuttal_action", {"social", "concede-criticism"})
    balance = friendly - counted("rebuttal", "rebuttal_stance", {"dispute"})
    labelled["attitude"] = balance / [len(pair["rebuttal_sentences"]) for pair in pairs]
    labelled["de_escalation"] = balance
    for name, labels in labelled.items():
        side = COUNTED.get(name, ("rebuttal",))[0]
        lengths = pd.Series(texts[side]).str.len()
        own, by_length = (x.corr(labels, "spearman") for x in (scores[name], lengths))
        print(f"{name}, on {len(pairs)} pairs: Spearman {own:.2f}; length alone {by_length:.2f}")


def _coverage(pairs: list[Any]) -> None:
    import pandas as pd

    from peerscope.evaluation.bootstrap import Bootstrap
    from peerscope.evaluation.cross_validation import Predictions
    from peerscope.evaluation.metrics import auc
    from peerscope.tools.advise.concerns import ANSWERED_SCORE, find_concerns, match_concerns

    rows, critical, listed = [], [], []
    for pair in pairs:
        review, draft, own = (
            _text(pair, "review"),
            _text(pair, "rebuttal"),
            pair["review_sentences"],
        )
        ends = accumulate(len(_joined(sentence)) for sentence in own)
        middles = [
            end - len(_joined(s)) + len(s["text"]) / 2 for end, s in zip(ends, own, strict=True)
        ]
        links = [s["alignment"] for s in pair["rebuttal_sentences"]]
        aligned = {at for kind, some in links if kind == "context_sentences" for at in some}
        said = [_words(sentence["text"]) for sentence in pair["rebuttal_sentences"]]
        concerns, inside = find_concerns(review), set()
        for concern, match in zip(concerns, match_concerns(concerns, review, draft), strict=True):
            held = {
                at for at, middle in enumerate(middles) if concern.start <= middle < concern.end
            }
            words, inside = _words(concern.text), inside | held
            overlap = max(len(words & other) / max(len(words | other), 1) for other in said)
            rows.append((pair["metadata"]["forum_id"], bool(held & aligned), match.score, overlap))
        critical += [
            s["polarity"] == "pol_negative" or s["review_action"] == "arg_request" for s in own
        ]
        listed += [at in inside for at in range(len(own))]
    both = sum(map(all, zip(critical, listed, strict=True)))
    print(
        f"Concerns hold {both / sum(critical):.0%} of the critical sentences and requests, and "
        f"{both / sum(listed):.0%} of their sentences are such"
    )
    table = pd.DataFrame(rows, columns=["paper_id", "label", "score", "overlap"])
    bootstrap = Bootstrap(Predictions(table.assign(item_id=table.index, fold=0)), 0)
    gain, flagged = bootstrap.difference(auc, "score", "overlap"), table["score"] < ANSWERED_SCORE
    unanswered = ~table["label"]
    report(
        f"Whether {len(table):,} concerns are answered: AUC {bootstrap.estimate(auc)}; overlap "
        f"{bootstrap.estimate(auc, 'overlap')}; gain {gain}. {unanswered.mean():.0%} are not; it "
        f"flags {flagged[unanswered].mean():.0%} of those, and {unanswered[flagged].mean():.0%} of "
        "its flags are right",
        "better than word overlap",
        gain.low > 0,
    )


def _joined(sentence: dict[str, str]) -> str:
    return sentence["text"] + (sentence["suffix"] or " ")


def _text(pair: Any, side: str) -> str:
    return "".join(map(_joined, pair[f"{side}_sentences"]))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
