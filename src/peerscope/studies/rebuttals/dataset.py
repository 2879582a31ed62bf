"""The threads of one study, and those left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import NamedTuple

import pandas as pd

from peerscope.core.digests import fingerprint
from peerscope.core.dropped import Dropped
from peerscope.core.errors import InputError, NotEnoughDataError, needs_extra
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.families import require_changeable_scores
from peerscope.corpus.phases import LATEST
from peerscope.features.embeddings import can_embed
from peerscope.features.rebuttal_traits import author_traits, trait_table
from peerscope.models.rise import INPUTS, READS_PLACES
from peerscope.studies.rebuttals.config import RebuttalsConfig
from peerscope.studies.rebuttals.readiness import LEAST, NEEDS, readiness, rises
from peerscope.studies.rebuttals.replication import rated_without_threads
from peerscope.studies.rebuttals.subscoring import subscores, with_reviews
from peerscope.studies.rebuttals.threads import thread_rows
from peerscope.studies.result import Provenance, table_digest
from peerscope.studies.review_rows import kept_apart
from peerscope.studies.sampling import bounded, reviews_in
from peerscope.studies.splitting import choose_sides, pool_of
from peerscope.studies.venue_scales import (
    require_scales,
    scale_notes,
    unscaled_reviews,
    unscaled_venues,
    why_unscaled,
)

OF_EVERY_THREAD = 0.998
"""An input that is known of fewer is blank for a reason, and the reason is a later edit."""


@dataclass(frozen=True, eq=False)
class Dataset:
    config: RebuttalsConfig
    """With `train` and `test` filled in."""
    threads: pd.DataFrame
    """Answered or not. `label` is 1 where the rating rose."""
    answered: pd.DataFrame
    """With the rebuttal's traits and the subscores."""
    unthreaded: pd.DataFrame
    """These reviews of other venues have both ratings, and no recorded discussion."""
    inputs: tuple[str, ...]
    """The groups that the model of rises reads."""
    dropped: Dropped
    notes: tuple[str, ...]
    provenance: Provenance
    corpus: Corpus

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
    synthetic: bool


def chosen_threads(
    corpus: Corpus, config: RebuttalsConfig, among: Sequence[str] | None = None
) -> Chosen:
    require_changeable_scores([*config.train, *config.test], corpus.workspace.settings)
    corpus, card = corpus.with_private(config.include_private), config.card
    pool, synthetic = pool_of(corpus, [*config.train, *config.test], among)
    require_scales(corpus, [*config.train, *config.test])
    counts, unscaled = rises(corpus, pool), []
    if not config.train:
        unscaled = unscaled_venues(corpus, list(counts.index[(counts > 0).all(axis=1)]))
    train, test = choose_sides(config, counts.drop(unscaled), trains=card is None)
    if not (train or (card and test)):
        before = f" on a venue before {', '.join(test)}" * bool(test)
        why = NEEDS if test else readiness(corpus, pool).message
        raise NotEnoughDataError(f"The rebuttal study can't train{before}: {why}")
    config = config.model_copy(update={"train": train, "test": test})
    rated = corpus.visible("threads", [*train, *test]).dropna(subset="rating_initial")
    usable = rated.merge(reviews_in(corpus, [*train, *test], LATEST, config.source))
    left_out = unscaled_reviews(corpus, unscaled)
    corpus, sample, unsampled, notes = bounded(corpus, config, usable, card, config.seed)
    notes += (*map(why_unscaled, unscaled), *scale_notes(corpus, [*train, *test]))
    config = config.model_copy(update={"sample": sample})
    by_place = card is None or READS_PLACES in card.details
    threads, dropped = thread_rows(
        corpus, [*train, *test], config.phase, config.source, by_place=by_place
    )
    dropped = left_out + unsampled + dropped
    threads, dropped = kept_apart(threads, config, card, config.seed, dropped)
    _require_enough(selected(threads[threads["answered"]], config.threads), config, dropped)
    return Chosen(config, threads.reset_index(drop=True), dropped, notes, synthetic)


def prepare(corpus: Corpus, config: RebuttalsConfig, among: Sequence[str] | None = None) -> Dataset:
    corpus = corpus.with_private(config.include_private)
    config, threads, dropped, sampled, synthetic = chosen_threads(corpus, config, among)
    answered = with_reviews(corpus.workspace, threads[threads["answered"]])
    inputs = _inputs(answered, config)
    traits = trait_table(corpus.workspace, answered["rebuttal"], author_traits).add_prefix("n_")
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
        notes.append(needs_extra("train", "The causal representation is left out: it"))
    pool, _ = pool_of(corpus, [*config.train, *config.test], among)
    unthreaded = rated_without_threads(corpus, pool)
    content = threads.drop(columns="keys"), answered[["review", *traits, *scores]], unthreaded
    stamp = fingerprint([table_digest(*content), dropped, can_embed()])
    view = corpus.view(config.phase, [*config.train, *config.test])
    provenance = Provenance.of(stamp, corpus, view, config.card, synthetic)
    return Dataset(
        config,
        threads,
        answered,
        unthreaded,
        inputs,
        dropped,
        (*provenance.notes, *sampled, *notes),
        provenance,
        corpus,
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
