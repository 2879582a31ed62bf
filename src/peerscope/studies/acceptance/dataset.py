"""The papers of one acceptance study, with their features, and those left out."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from peerscope.core.digests import fingerprint
from peerscope.core.dropped import Dropped
from peerscope.core.errors import NotEnoughDataError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.titles import normalise_title, title_key
from peerscope.evaluation.splits import same_work
from peerscope.features.table import FeatureStore
from peerscope.models.predictor import Card
from peerscope.studies.acceptance.config import AcceptanceConfig
from peerscope.studies.acceptance.plan import CLASSES, make_plan
from peerscope.studies.result import Provenance

_NO_VERDICT = {
    "undecided": "no decision",
    "withdrawn": "withdrawn before a decision",
    "desk_reject": "desk-rejected",
    "workshop": "invited to the workshop track",
}
_TELLING_TITLE = 20
"""A shorter heading at the top of a file, such as "Highlights", names no particular paper."""


@dataclass(frozen=True, eq=False)
class Dataset:
    config: AcceptanceConfig
    papers: pd.DataFrame
    """The features table's columns, `label` (1 is accepted), `keys` and `group`."""
    dropped: Dropped
    notes: tuple[str, ...]
    provenance: Provenance


def prepare(
    corpus: Corpus, config: AcceptanceConfig, among: Sequence[str] | None = None
) -> Dataset:
    card = None if config.methods else Card.read(Path(config.model))
    plan = make_plan(corpus, config, among)
    config = plan.config
    view = corpus.view(str(config.phase), [*config.train, *config.test], config.source)
    titles = view.documents[["venue", "paper_id", "title"]]
    papers = FeatureStore(corpus).of(view.documents).merge(titles).merge(view.outcomes)
    dropped = view.dropped("documents")
    for label, reason in _NO_VERDICT.items():
        papers, dropped = _without(papers, papers["label"] == label, reason, dropped)
    papers["keys"] = [_keys(paper) for paper in papers.to_dict("records")]
    papers["group"] = same_work(papers["keys"])
    tested = papers["venue"].isin(config.test)
    if card:
        trained_on = {*card.training_ids, *card.training_keys}
        known = papers["keys"].map(trained_on.intersection).astype(bool)
        papers, dropped = _without(papers, known, "the model was trained on it", dropped)
    else:
        shared = ~tested & papers["group"].isin(papers["group"][tested])
        papers, dropped = _without(papers, shared, "same paper as one on the test side", dropped)
    if set(papers["label"]) != set(CLASSES):
        raise NotEnoughDataError(
            "Without the papers that training and test have in common, one class is empty."
        )
    papers["label"] = (papers["label"] == "accept").astype(int)
    papers = papers.drop(columns=["title", "final_title", "tier", "withdrawn", "decision_source"])
    notes = plan.notes + _caveats(papers, config)
    content = hashlib.sha256(
        papers.drop(columns="version").to_csv(index=False).encode()
    ).hexdigest()
    provenance = Provenance(
        fingerprint([content, dropped]), view.batch, view.venues, view.phase, plan.synthetic
    )
    return Dataset(config, papers, dropped, notes, provenance)


def _without(
    papers: pd.DataFrame, leave: "pd.Series[bool]", reason: str, dropped: Dropped
) -> tuple[pd.DataFrame, Dropped]:
    left = Dropped.of(reason, papers["paper_id"][leave], papers["label"][leave])
    return papers[~leave].reset_index(drop=True), dropped + left


def _keys(paper: dict[object, object]) -> tuple[str, ...]:
    """What two submissions of one work may share: the id, the very file, or the title."""
    listed, printed = (
        t if isinstance(t, str) else "" for t in (paper["final_title"], paper["title"])
    )
    titles = [listed] * bool(normalise_title(listed))
    titles += [printed] * (len(normalise_title(printed)) >= _TELLING_TITLE)
    return (str(paper["paper_id"]), str(paper["sha256"]), *sorted(set(map(title_key, titles))))


def _caveats(papers: pd.DataFrame, config: AcceptanceConfig) -> tuple[str, ...]:
    notes = []
    tested = papers["venue"].isin(config.test)
    unseen = tested & ~papers["format"].isin(papers["format"][~tested])
    if config.train and unseen.any():
        formats = " or ".join(sorted(set(papers["format"][unseen])))
        notes.append(
            f"{unseen.sum():,} test papers come as {formats}, which no training paper does. "
            "Formats count differently, so read the AUC of each venue too."
        )
    if inferred := int(papers["decision_inferred"].sum()):
        notes.append(f"{inferred:,} of the decisions were inferred by their source, not recorded.")
    return tuple(notes)
