"""Read each task's rows through a view of its phase, anonymised and without stated ratings.

A reader returns `venue`, `paper_id`, `item_id`, `phase_basis`, `label` and the task's inputs. Any
other column serves the baselines or the audit, and is never exported.
"""

import hashlib
from collections.abc import Callable

import pandas as pd

from peerscope.benchmark import stated_ratings
from peerscope.benchmark.catalogue import Part, Task
from peerscope.core.cache import StageCache
from peerscope.core.digests import bucket
from peerscope.core.stored_texts import with_plain_texts
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import Phase
from peerscope.corpus.review_fields import REVIEW_PARTS
from peerscope.corpus.view import View
from peerscope.features import review_mask
from peerscope.features.score_classes import score_classes
from peerscope.features.table import FeatureStore
from peerscope.studies.rebuttals.threads import thread_rows
from peerscope.studies.venue_scales import venue_scales

PAPER = ["venue", "paper_id"]
_REVIEW_TEXTS = ["text", *REVIEW_PARTS]


def opaque_id(task: Task, openreview_id: str) -> str:
    """Return the id of a paper or a review in one task, so that no join of tasks reveals a label.

    It starts with a letter, or a spreadsheet would take some ids for numbers.
    """
    return "x" + hashlib.sha256(f"{task.name}/{openreview_id}".encode()).hexdigest()[:12]


def _texts(corpus: Corpus, part: Part) -> pd.DataFrame:
    view = corpus.view(Phase.SUBMISSION, part.venues)
    papers = _select(view.documents, part)
    papers = papers.assign(text=FeatureStore(corpus).texts(papers["sha256"])["body"])
    return _with_acceptance(papers[papers["text"] != ""], view)


def _abstracts(corpus: Corpus, part: Part) -> pd.DataFrame:
    view = corpus.view(Phase.SUBMISSION, part.venues)
    columns = ["title", "abstract", "keywords", "area", "version", "written_at", "phase_basis"]
    versions = _select(view.versions("papers", [*PAPER, *columns]), part)
    versions = versions.dropna(subset=["title", "abstract"]).sort_values("version")
    papers = versions.drop_duplicates(PAPER, keep="last").fillna({"keywords": "", "area": ""})
    return _with_acceptance(papers, view)


def _ratings(corpus: Corpus, part: Part) -> pd.DataFrame:
    """Take each review's first version, as only some sources have an edit from the same day."""
    view = corpus.view(Phase.REVIEW, part.venues)
    columns = [*_REVIEW_TEXTS, "review_id", "rating", "version", "written_at", "phase_basis"]
    versions = _select(view.versions("reviews", [*PAPER, *columns]), part).dropna(subset="text")
    reviews = versions.sort_values("version").drop_duplicates([*PAPER, "review_id"])
    masks = StageCache(
        corpus.workspace, "unrated", f"{review_mask.VERSION}.{stated_ratings.VERSION}"
    )
    texts = reviews[_REVIEW_TEXTS].fillna("").to_numpy().ravel()
    masked = list(masks.map_texts(texts, stated_ratings.without_ratings, "Masking reviews", 5000))
    step = len(_REVIEW_TEXTS)
    reviews = reviews.assign(**{name: masked[i::step] for i, name in enumerate(_REVIEW_TEXTS)})
    classes = score_classes(reviews["rating"], reviews["venue"], venue_scales(corpus, part.venues))
    reviews = reviews.assign(item_id=reviews["review_id"], label=reviews["rating"].astype(float))
    return reviews.assign(score_class=classes, title="")[classes.notna() & (reviews["text"] != "")]


def _decisions(corpus: Corpus, part: Part) -> pd.DataFrame:
    reviews = _ratings(corpus, part)
    texts = pd.Series(reviews[_REVIEW_TEXTS].to_dict("records"), reviews.index, object)
    by_paper = (
        reviews.assign(texts=texts)
        .sort_values("text", kind="stable")
        .groupby(PAPER, as_index=False)
    )
    papers = by_paper.agg(
        reviews=("texts", list),
        score_classes=("score_class", list),
        phase_basis=("phase_basis", "min"),
    )
    return _with_acceptance(papers, corpus.view(Phase.REVIEW, part.venues))


def _rises(corpus: Corpus, part: Part) -> pd.DataFrame:
    view = corpus.view(Phase.DISCUSSION, part.venues)
    if view.only_unedited or view.threads["n_author_replies"].isna().all():
        return pd.DataFrame()
    threads, _ = thread_rows(corpus, part.venues, Phase.DISCUSSION)
    panels = threads.groupby("paper_id")["given_initial"].agg(sorted)
    threads = _select(threads[threads["answered"] & ~threads["rebuttal_edited_late"]], part)
    threads = with_plain_texts(threads)
    others = [list(panels[paper]) for paper in threads["paper_id"]]
    for panel, own in zip(others, threads["given_initial"], strict=True):
        panel.remove(own)
    return threads.assign(
        item_id=threads["review_id"],
        rating=threads["given_initial"],
        other_ratings=pd.Series(others, threads.index, object),
        rebuttal_notes=threads["rebuttal_notes"].astype(int),
        days_to_answer=threads["days_to_answer"].round(2),
    )


def _select(rows: pd.DataFrame, part: Part) -> pd.DataFrame:
    """Keep the rows that are in the part's buckets, and were written early enough."""
    rows = rows[rows["paper_id"].map(bucket).isin([*part.train, *part.test])]
    return rows[rows["written_at"] < part.before] if part.before else rows


def _with_acceptance(papers: pd.DataFrame, view: View) -> pd.DataFrame:
    """Label the papers as accepted or not, and drop each venue whose decisions are not recorded.

    Withdrawn papers stay. Authors withdraw because of their reviews, so dropping those would select
    on the outcome, and the sources disagree about which they are.
    """
    outcomes = papers[PAPER].merge(view.outcomes, how="left").set_axis(papers.index)["label"]
    is_accepted, is_open = outcomes == "accept", outcomes == "undecided"
    is_decided = is_accepted.groupby(papers["venue"]).transform("any")
    is_decided &= is_open.groupby(papers["venue"]).transform("mean") < 0.5
    return papers.assign(item_id=papers["paper_id"], label=is_accepted.astype(int))[is_decided]


READERS: dict[str, Callable[[Corpus, Part], pd.DataFrame]] = {
    "acceptance-text": _texts,
    "acceptance-abstract": _abstracts,
    "review-rating": _ratings,
    "review-decision": _decisions,
    "rating-rise": _rises,
}
