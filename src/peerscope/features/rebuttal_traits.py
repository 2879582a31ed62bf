"""What can be counted in a rebuttal, a review, and a reviewer's reply."""

import re
from collections.abc import Callable

import pandas as pd

from peerscope.core.cache import StageCache
from peerscope.core.workspace import Workspace
from peerscope.features.phrases import Phrases

VERSION = 2
"""Raise it when a text would be counted otherwise."""
_OF_AUTHORS = Phrases(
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
_OF_REVIEWERS = Phrases(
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
_OF_REPLIES = Phrases(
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


def author_traits(text: str) -> dict[str, int]:
    """Quoted lines count as points, and not among the authors' own words."""
    own, quotes = _QUOTE.subn("", text)
    own = own if own.strip() else text
    return dict(_OF_AUTHORS.counts(own)) | {
        "points": max(quotes, len(_POINT.findall(own))),
        "quotes": quotes,
        "table": int(("|" in own or "\\begin" in own) and bool(_TABLE.search(own))),
        "numbers": len(_NUMBER.findall(own)),
        "formulas": own.count("$") // 2,
        "letters_z": own.lower().count("z"),
        "commas": own.count(","),
        "the": len(_THE.findall(own)),
        "sentences": max(own.count(". ") + sum(map(bool, own.split("\n"))), 1),
    }


def review_traits(text: str) -> dict[str, int]:
    return dict(_OF_REVIEWERS.counts(text)) | {"questions": text.count("?")}


def reply_traits(text: str) -> dict[str, int]:
    return dict(_OF_REPLIES.counts(text))


def trait_table(
    workspace: Workspace, texts: "pd.Series[str]", traits: Callable[[str], dict[str, int]]
) -> pd.DataFrame:
    """A row for each text that is not null."""
    known, cache = texts.dropna(), StageCache(workspace, traits.__name__, VERSION)
    rows = cache.of_texts(known, traits, f"Counting {traits.__name__.replace('_', ' ')}")
    return pd.DataFrame(rows, known.index, list(traits("")), float).reindex(texts.index)
