"""The threads of one study, and those left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import NamedTuple

import pandas as pd

from peerscope.core.digests import fingerprint
from peerscope.core.dropped import Dropped
from peerscope.core.errors import InputError, NotEnoughDataError, missing_extra_message
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.families import require_changeable_scores
from peerscope.corpus.phases import LATEST
from peerscope.features.embeddings import can_embed
from peerscope.features.rebuttal_counts import count_rebuttal, text_count_table
from peerscope.models.rise import INPUTS, READS_PLACES
from peerscope.studies.dataset import Dataset
from peerscope.studies.rebuttals.config import RebuttalsConfig
from peerscope.studies.rebuttals.readiness import LEAST, NEEDS, readiness, rises
from peerscope.studies.rebuttals.replication import rated_without_threads
from peerscope.studies.rebuttals.subscoring import subscores, with_reviews
from peerscope.studies.rebuttals.threads import thread_rows
from peerscope.studies.result import Provenance, table_digest
from peerscope.studies.sampling import (
    choose_scaled_venues,
    narrow_to_sample,
    review_ids,
    sample_reviews,
)
from peerscope.studies.splitting import venue_pool
from peerscope.studies.venue_scales import (
    require_scales,
)

OF_EVERY_THREAD = 0.998
"""An input that is known of fewer is blank for a reason, and the reason is a later edit."""


@dataclass(frozen=True, eq=False)
class ThreadDataset(Dataset[RebuttalsConfig]):
    """Its rows are all threads, answered or not. `label` is 1 where the rating rose."""

    answered: pd.DataFrame
    """With the rebuttal's traits and the subscores."""
    unthreaded: pd.DataFrame
    """These reviews of other venues have both ratings, and no recorded discussion."""
    inputs: tuple[str, ...]
    """The groups that the model of rises reads."""

    @property
    def studied(self) -> pd.DataFrame:
        return selected(self.answered, self.config.threads)


def selected(answered: pd.DataFrame, threads: str) -> pd.DataFrame:
    if threads == "answered":
        return answered
    return answered[answered["reviewer_replied"] if threads == "replied" else ~answered["edited"]]


class Chosen(NamedTuple):
    config: RebuttalsConfig
    """With its sides."""
    threads: pd.DataFrame
    dropped: Dropped
    notes: tuple[str, ...]


def chosen_threads(
    corpus: Corpus, config: RebuttalsConfig, among: Sequence[str] | None = None
) -> Chosen:
    require_changeable_scores([*config.train, *config.test], corpus.workspace.settings)
    corpus, card = corpus.with_private(config.include_private), config.card
    pool = venue_pool(corpus, config.named_venues, among)
    require_scales(corpus, config.named_venues)
    config, unscaled = choose_scaled_venues(corpus, config, rises(corpus, pool))
    if not (config.train if config.trains else config.test):
        before = f" on a venue before {', '.join(config.test)}" if config.test else ""
        why = NEEDS if config.test else readiness(corpus, pool).message
        raise NotEnoughDataError(f"The rebuttal study can't train{before}: {why}")
    rated = corpus.visible("threads", config.named_venues).dropna(subset="rating_initial")
    usable = rated.merge(review_ids(corpus, config.named_venues, LATEST, config.source))
    corpus, config, unsampled, notes = narrow_to_sample(corpus, config, usable, unscaled)
    by_place = card is None or READS_PLACES in card.details
    threads, dropped = thread_rows(
        corpus, config.named_venues, config.phase, config.source, by_place=by_place
    )
    threads, dropped = sample_reviews(threads, config, unsampled + dropped)
    _require_enough(selected(threads[threads["answered"]], config.threads), config, dropped)
    return Chosen(config, threads.reset_index(drop=True), dropped, notes)


def prepare(
    corpus: Corpus, config: RebuttalsConfig, among: Sequence[str] | None = None
) -> ThreadDataset:
    corpus = corpus.with_private(config.include_private)
    config, threads, dropped, sampled = chosen_threads(corpus, config, among)
    answered = with_reviews(corpus.workspace, threads[threads["answered"]])
    inputs = _inputs(answered, config)
    traits = text_count_table(corpus.workspace, answered["rebuttal"], count_rebuttal).add_prefix(
        "n_"
    )
    scores, notes = subscores(corpus.workspace, answered, config)
    answered = answered.join([traits, scores])
    if unfinished := sorted(set(threads["venue"]) - set(threads.dropna(subset="status")["venue"])):
        notes.append(f"{', '.join(unfinished)} has no decisions, so its ratings may still change.")
    known = answered["confidence_initial"].notna().groupby(answered["venue"]).mean()
    if hidden := list(known.index[(known > 0) & (known < OF_EVERY_THREAD)]):
        answered.loc[answered["venue"].isin(hidden), "confidence_change"] = float("nan")
        notes.append(
            f"In {', '.join(hidden)} an edit hides a review's first confidence, so changes of "
            "confidence are left out of the tests."
        )
    if config.representation and not can_learn():
        notes.append(missing_extra_message("train", "The causal representation is left out: it"))
    pool = venue_pool(corpus, [*config.train, *config.test], among)
    unthreaded = rated_without_threads(corpus, pool)
    content = threads.drop(columns="keys"), answered[["review", *traits, *scores]], unthreaded
    stamp = fingerprint([table_digest(*content), dropped, can_embed()])
    view = corpus.view(config.phase, [*config.train, *config.test])
    provenance = Provenance.from_view(stamp, corpus, view, config.card)
    all_notes = (*provenance.notes, *sampled, *notes)
    return ThreadDataset(
        config, corpus, threads, dropped, provenance, all_notes, answered, unthreaded, inputs
    )


def can_learn() -> bool:
    return all(map(find_spec, ("torch", "causallearn")))


def columns_of(groups: Sequence[str]) -> list[str]:
    return [name for group in groups for name in INPUTS[group]]


def is_complete(threads: pd.DataFrame, group: str) -> bool:
    return bool(threads[columns_of([group])].notna().mean().min() >= OF_EVERY_THREAD)


def _inputs(answered: pd.DataFrame, config: RebuttalsConfig) -> tuple[str, ...]:
    if card := config.card:
        return tuple(group for group, own in INPUTS.items() if own[0] in card.inputs)
    if not config.input:
        early = (own for own in ("first_text", "initial_confidence") if is_complete(answered, own))
        return ("ratings", "rebuttal", *early)
    for group in (groups := tuple(config.input.split(","))):
        if group != "rebuttal" and answered[columns_of([group])].isna().to_numpy().all():
            raise InputError(f"No thread of these venues has the input {group}. Leave it out.")
    return groups


def _require_enough(studied: pd.DataFrame, config: RebuttalsConfig, dropped: Dropped) -> None:
    for side, venues, least in (("training", config.train, LEAST), ("test", config.test, 1)):
        labels = studied["label"][studied["venue"].isin(venues)]
        if venues and min(rose := int(labels.sum()), len(labels) - rose) < least:
            reasons = str(dropped)
            raise NotEnoughDataError(
                f"The {side} side ({', '.join(venues)}) has {rose:,} {config.threads} reviews that "
                f"rose and {len(labels) - rose:,} that didn't, and needs {least} of each."
                + f" Reviews left out: {reasons}." * bool(reasons)
                + " That takes the discussion, and a crawl or a score list from before it."
            )
