"""Counts of phrases and formatting in a rebuttal, a review and a reviewer's reply."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from peerscope.core.cache import StageCache
from peerscope.core.workspace import Workspace
from peerscope.features.wording import Phrases

VERSION = 2
"""Increment it when the counts of any text would change."""
_REBUTTAL_PHRASES = Phrases(
    thanks="thank*, appreciate*, grateful, glad, pleased, valuable, insightful, helpful, "
    "constructive, good point, great point, good question, great question, good suggestion",
    disputes="disagree*, incorrect, not true, not correct, wrong, not the case, we argue, unfair, "
    "not agree, contrary, we emphasize, we stress, to emphasize, to stress, we point out, "
    "to point out, not our, do not think, don t think, do not believe, do not claim, never claim*",
    concessions="we agree, we do agree, we also agree, we fully agree, we totally agree, "
    "we completely agree, agreed, we acknowledge, we admit, admittedly, we concede, you are right, "
    "you re right, you are correct, reviewer is right, reviewer is correct, it is true, it s true, "
    "we apologize, we apologise, sorry, our mistake, oversight, a limitation, is indeed, "
    "we recognize, we recognise, valid point, fair point, valid concern, future work*",
    revisions="we added, we have added, we ve added, we add, have included, we included, "
    "we updated, have updated, ve updated, revised, revision, rewritten, rewrote, fixed, "
    "corrected, we changed, have changed, now includ*, new version, updated version, "
    "have clarified, we clarified, is added, are added, been added",
    promises="we will, we ll, will be added, camera ready, final version, we plan",
    new_results="new experiment*, additional experiment*, new result*, additional result*, "
    "extra experiment*, further experiment*, additional ablation*, new ablation*, new baseline*, "
    "additional baseline*, additional evaluation*, new table, we ran, we have run, we reran, "
    "we re ran, we conducted, have conducted, ve conducted, added experiment*, added result*, "
    "added an experiment, added an ablation, table below, following table, results below, "
    "results are as follows, results are shown below",
    pointers="table, tab, figure, fig, appendix, section, sec, et al, arxiv",
    technical="theorem*, proof*, lemma*, proposition*, equation*, eq, assumption*, bound*, deriv*, "
    "ablation*, variance, standard deviation*, seeds, significan*, complexity, converge*",
    reasons="because, therefore, thus, hence, since, due to, the reason, which means, implies",
    signposts="first, second, third, finally, specifically, in summary, in short, for example, "
    "for instance, in other words, that is, in particular, namely",
    soothing="clarif*, confusion, confusing, misunderstand*, we understand, apolog*, sorry, "
    "we hope, hope this, let us know, happy to, respectfully, feel free",
)
_REVIEW_PHRASES = Phrases(
    pointers="table, tab, figure, fig, appendix, section, sec, eq, equation, theorem, lemma, line, "
    "page, algorithm, et al, arxiv",
    requests="should, please, suggest*, would be, could you, could the authors, can you, "
    "can the authors, recommend*, would like, would help, consider, encourage*, need to, needs to",
    faults="not clear, unclear, lack*, missing, limited, weak, incremental, insufficient*, "
    "not convinc*, unconvincing, confus*, concern*, hard to, difficult to, not enough, fail*, "
    "does not, do not, doesn t, don t, no comparison, not novel, marginal*, poor*, questionable",
    grave="major, serious*, fundamental*, flaw*, wrong, incorrect, misleading, not ready, "
    "critical, severe*, main concern*, biggest, invalid",
    praise="well written, interesting, novel, clearly, impressive, thorough, strong, nice*, "
    "convincing, elegant, solid, enjoy*, well motivated, easy to follow",
)
_REPLY_PHRASES = Phrases(
    moved="raise*, raising, increas*, bump*, upgrad*, updated my, update my, changed my, adjust*",
    content="addressed, addresses, resolve*, satisfied, convinced, clarified, happy, helpful",
    unmoved="keep*, maintain*, remain*, still, unchanged, not convinced, not address*, not fully, "
    "not satisfied, however, stand by, retain*, unfortunately, lower*",
)
_TABLE = re.compile(r"\|\s*:?-{2,}|-{2,}:?\s*\||\\begin\{(?:tabular|array)|^(?:.*\|){4}", re.M)
_POINT = re.compile(
    r"^[ \t]*(?:#+ |\*\*|[(\[]?(?:[QWRC]|Question |Weakness |Comment |Point )?\d{1,2}[.):\]]"
    r"|[QW]\s?:|Re\b|[\"\u201c])",
    re.M | re.I,
)
_QUOTE = re.compile(r"(?:^[ \t]*>.*\n?)+", re.M)
_THE = re.compile(r"\b[Tt]he\b")
_NUMBER = re.compile(r"\d\.\d|\d%")


def count_rebuttal(text: str) -> dict[str, int]:
    """Return a rebuttal's counts. Quoted lines count as points, and not as the authors' words."""
    body, quotes = _QUOTE.subn("", text)
    body = body if body.strip() else text
    return dict(_REBUTTAL_PHRASES.counts(body)) | {
        "points": max(quotes, len(_POINT.findall(body))),
        "quotes": quotes,
        "table": int(("|" in body or "\\begin" in body) and bool(_TABLE.search(body))),
        "numbers": len(_NUMBER.findall(body)),
        "formulas": body.count("$") // 2,
        "letters_z": body.lower().count("z"),
        "commas": body.count(","),
        "the": len(_THE.findall(body)),
        "sentences": max(body.count(". ") + sum(map(bool, body.split("\n"))), 1),
    }


def count_review(text: str) -> dict[str, int]:
    return dict(_REVIEW_PHRASES.counts(text)) | {"questions": text.count("?")}


def count_reply(text: str) -> dict[str, int]:
    return dict(_REPLY_PHRASES.counts(text))


_CACHES: dict[Callable[[str], dict[str, int]], str] = {
    count_rebuttal: "author_traits",
    count_review: "review_traits",
    count_reply: "reply_traits",
}


def text_count_table(
    workspace: Workspace, texts: "pd.Series[str]", counter: Callable[[str], dict[str, int]]
) -> pd.DataFrame:
    """Return a cached row of counts for each text, which is null where the text is."""
    present, cache = texts.dropna(), StageCache(workspace, _CACHES[counter], VERSION)
    names, rows = list(counter("")), cache.map_texts(present, counter, "Counting phrases")
    values = np.fromiter((row[name] for row in rows for name in names), float)
    return pd.DataFrame(values.reshape(-1, len(names)), present.index, names).reindex(texts.index)
