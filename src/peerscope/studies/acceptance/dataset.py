"""The papers of one acceptance study, with their inputs, and those left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from peerscope.core.digests import fingerprint
from peerscope.core.dropped import Dropped
from peerscope.core.errors import InputError, NotEnoughDataError, missing_extra_message
from peerscope.corpus.corpus import Corpus
from peerscope.documents.input_names import PICTURES
from peerscope.evaluation.cross_validation import group_same_work
from peerscope.features.domains import UNTITLED
from peerscope.features.sketches import near_duplicates
from peerscope.models.predictor import Card
from peerscope.studies.acceptance.config import AcceptanceConfig
from peerscope.studies.acceptance.folds import Fit, fit_functions
from peerscope.studies.acceptance.inputs import Inputs
from peerscope.studies.acceptance.plan import resolve_config
from peerscope.studies.dataset import Dataset, drop_overlap, drop_papers
from peerscope.studies.result import Provenance, table_digest
from peerscope.studies.splitting import CLASSES, is_outside_sample

_NO_VERDICT = {
    "undecided": "no decision",
    "withdrawn": "withdrawn before a decision",
    "desk_reject": "desk-rejected",
    "workshop": "invited to the workshop track",
}
_NO_INPUTS = ["title", "final_title", "tier", "withdrawn", "decision_source"]


@dataclass(frozen=True, eq=False)
class PaperDataset(Dataset[AcceptanceConfig]):
    """Its rows have the inputs, `label` (1 is accepted), `keys`, `group`, `cues` and `testable`."""

    columns: tuple[str, ...]
    """The models read these columns."""
    rates: pd.DataFrame
    """It has each venue's `decided` papers, with or without an input, and `acceptance_rate`."""
    fits: Sequence[Fit]
    """These fit the config's models, or the user's custom one. A trained model needs none."""


def prepare(
    corpus: Corpus, config: AcceptanceConfig, venues: Sequence[str] | None = None
) -> PaperDataset:
    """Choose the study's papers and read their inputs."""
    corpus, card = corpus.with_private(config.include_private), config.card
    config, notes = resolve_config(corpus, config, venues)
    columns = config.columns
    inputs = Inputs(corpus, config.input, [*config.train, *config.test], config.source)
    papers, dropped = inputs.load(str(config.phase), columns)
    for label, reason in _NO_VERDICT.items():
        papers, dropped = drop_papers(papers, papers["label"] == label, reason, dropped)
    if config.domain:
        papers, dropped = _in_domain(papers, config.domain, dropped)
    papers["domain"] = papers["domain"].fillna(UNTITLED)
    papers["group"] = works(papers)
    was_trained_on = known_to(card, papers) if card else None
    papers, dropped = drop_overlap(papers, config, was_trained_on, dropped, drop_papers)
    papers, dropped = inputs.read(papers, set(columns) & set(PICTURES), dropped)
    papers, dropped = drop_papers(
        papers, is_outside_sample(papers, config, config.seed), "not in the sample", dropped
    )
    papers, dropped = inputs.read(papers, set(columns) - set(PICTURES), dropped)
    papers, dropped = _balanced(papers, config, dropped)
    for side in filter(None, (config.train, config.test)):
        if set(papers["label"][papers["venue"].isin(side)]) != set(CLASSES):
            reasons = str(dropped)
            raise NotEnoughDataError(
                f"One class is empty in {', '.join(side)} once papers are left out ({reasons})."
            )
    papers["label"] = (papers["label"] == "accept").astype(int)
    papers = papers.drop(columns=_NO_INPUTS).drop(columns="cut_after_references", errors="ignore")
    view = corpus.view(str(config.phase), inputs.venues)
    content = fingerprint([_digest(papers), dropped, columns])
    provenance = Provenance.from_view(content, corpus, view, card)
    notes = (*provenance.notes, *notes, *_caveats(papers, config, inputs))
    papers, rates = inputs.embed(papers, columns), acceptance_rates(view.outcomes)
    return PaperDataset(
        config, corpus, papers, dropped, provenance, notes, columns, rates, fit_functions(config)
    )


def works(papers: pd.DataFrame) -> list[int]:
    return group_same_work(papers["keys"], near_duplicates(list(papers["sketch"])))


def known_to(card: Card, papers: pd.DataFrame) -> "pd.Series[bool]":
    trained_on = {*card.training_ids, *card.training_keys}
    kept = [[int(run, 16) for run in own.split()] for own in card.training_sketches]
    pairs = near_duplicates([*kept, *papers["sketch"]])
    alike = [other - len(kept) for one, other, _ in pairs if one < len(kept) <= other]
    by_text = np.isin(np.arange(len(papers)), alike)
    return papers["keys"].map(trained_on.intersection).astype(bool) | by_text


def acceptance_rates(outcomes: pd.DataFrame) -> pd.DataFrame:
    decided = outcomes[outcomes["label"].isin(CLASSES)]
    accepted = (decided["label"] == "accept").groupby(decided["venue"])
    return pd.DataFrame({"decided": accepted.size(), "acceptance_rate": accepted.mean()})


def _in_domain(papers: pd.DataFrame, asked: str, dropped: Dropped) -> tuple[pd.DataFrame, Dropped]:
    inside = papers["domain"].fillna("").str.casefold() == asked.casefold()
    if not inside.any():
        known = ", ".join(sorted(papers["domain"].dropna().unique()))
        raise InputError(f"No paper is of the domain '{asked}'. There are: {known}.")
    return drop_papers(papers, ~inside, f"not of the domain {asked}", dropped)


def _balanced(
    papers: pd.DataFrame, config: AcceptanceConfig, dropped: Dropped
) -> tuple[pd.DataFrame, Dropped]:
    """The commoner class is thinned at random in each venue, and in each domain if they count."""
    if config.balance == "natural":
        return papers.assign(testable=True), dropped
    strata = [papers["venue"], *[papers["domain"]] * config.by_domain]
    luck = pd.Series(np.random.default_rng(config.seed).random(len(papers)))
    accepted = (papers["label"] == "accept").groupby(strata)
    rarer = np.minimum(
        accepted.transform("sum"), accepted.transform("size") - accepted.transform("sum")
    )
    papers = papers.assign(testable=luck.groupby([*strata, papers["label"]]).rank() <= rarer)
    # In folds, a paper that is never tested still trains.
    at_stake = config.is_test(papers) | (config.balance == "balanced")
    return drop_papers(papers, at_stake & ~papers["testable"], "to balance the classes", dropped)


def _digest(papers: pd.DataFrame) -> str:
    plain = papers.drop(columns=["sketch", *PICTURES], errors="ignore")  # Paths move.
    plain = plain.assign(cues=papers["cues"].map(lambda cues: " ".join(sorted(cues))))
    plain["keys"] = plain["keys"].map(" ".join)
    return table_digest(plain)


def _caveats(papers: pd.DataFrame, config: AcceptanceConfig, inputs: Inputs) -> tuple[str, ...]:
    notes = []
    if inputs.ignores_appendices and config.input == "features":
        notes.append(
            "Some texts were cut after their references, so every paper is measured without its "
            "appendix and its number of pages."
        )
    tested = config.is_test(papers)
    unseen = tested & ~papers["format"].isin(papers["format"][~tested])
    if config.train and config.input != "abstract" and unseen.any():
        formats = " or ".join(sorted(set(papers["format"][unseen])))
        notes.append(
            f"{unseen.sum():,} test papers come as {formats}, which no training paper does. "
            "Formats count differently, so read the AUC of each venue too."
        )
    if inferred := int(papers["decision_inferred"].sum()):
        notes.append(f"{inferred:,} of the decisions were inferred by their source, not recorded.")
    if config.lacks_embeddings:
        notes.append(missing_extra_message("embeddings", "One member of the stack is left out: it"))
    return tuple(notes)
