"""Prepare the rebuttal study's dataset: select the threads, and add their counts and subscores."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import NamedTuple

import pandas as pd

from peerscope.core.digests import fingerprint
from peerscope.core.dropped import Dropped
from peerscope.core.errors import InputError, NotEnoughDataError, missing_extra_message
from peerscope.core.stored_texts import with_plain_texts
from peerscope.core.text import count
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.families import require_changeable_scores
from peerscope.features.embeddings import can_embed
from peerscope.features.rebuttal_counts import count_rebuttal, text_count_table
from peerscope.features.subscores import PROXIES
from peerscope.features.subscores.labelling import Labelling
from peerscope.features.subscores.proxies import proxies
from peerscope.features.subscores.rubric import MAX_CHARACTERS
from peerscope.models.rise import INPUTS, READS_PLACES
from peerscope.studies.custom import CustomColumns
from peerscope.studies.dataset import Dataset
from peerscope.studies.rebuttals.config import RebuttalsConfig
from peerscope.studies.rebuttals.readiness import MIN_REVIEWS, REQUIREMENT, readiness, rise_counts
from peerscope.studies.rebuttals.threads import rated_without_threads, thread_rows
from peerscope.studies.result import Provenance, table_digest
from peerscope.studies.review_texts import mask_stored
from peerscope.studies.sampling import (
    choose_scaled_venues,
    sample_reviews,
    scale_caveats,
)
from peerscope.studies.splitting import venue_pool
from peerscope.studies.venue_scales import require_scales

MIN_KNOWN_SHARE = 0.998
"""An input known for a smaller proportion of threads is missing not at random: edits erased it."""


@dataclass(frozen=True, eq=False)
class ThreadDataset(Dataset[RebuttalsConfig]):
    """Each row is a thread: a review and any replies to it. `label` is 1 if the rating rose."""

    answered: pd.DataFrame
    """These are the answered threads, with the rebuttal's counts and the subscores."""
    unthreaded: pd.DataFrame
    """These reviews of other venues have both ratings, and no recorded discussion."""
    inputs: tuple[str, ...]
    """The model of rating increases reads these groups of `INPUTS`, and the user's features."""
    choices: CustomColumns | None = None
    features: CustomColumns | None = None

    @property
    def studied(self) -> pd.DataFrame:
        return thread_subset(self.answered, self.config.threads)


def thread_subset(answered: pd.DataFrame, name: str) -> pd.DataFrame:
    """Return all `answered` threads, or only the `replied` or the `unedited` ones."""
    if name == "answered":
        return answered
    return answered[answered["reviewer_replied"] if name == "replied" else ~answered["edited"]]


class ThreadSelection(NamedTuple):
    """A `ThreadSelection` holds the threads, and the config with its venues filled in."""

    config: RebuttalsConfig
    threads: pd.DataFrame
    dropped: Dropped
    notes: tuple[str, ...]


def select_threads(
    corpus: Corpus, config: RebuttalsConfig, venues: Sequence[str] | None = None
) -> ThreadSelection:
    """Choose the train and test venues, from `venues` if given, and read their threads."""
    require_changeable_scores([*config.train, *config.test], corpus.workspace.settings)
    corpus, card = corpus.with_private(config.include_private), config.card
    pool = venue_pool(corpus, config.named_venues, venues)
    require_scales(corpus, config.named_venues)
    config, unscaled = choose_scaled_venues(corpus, config, rise_counts(corpus, pool))
    if not (config.train if config.trains else config.test):
        before = f" on a venue before {', '.join(config.test)}" if config.test else ""
        reason = REQUIREMENT if config.test else readiness(corpus, pool).message
        raise NotEnoughDataError(f"The rebuttal study can't train{before}: {reason}")
    unusable, notes = scale_caveats(corpus, config.named_venues, unscaled)
    by_place = card is None or READS_PLACES in card.details
    threads, dropped = thread_rows(
        corpus, config.named_venues, config.phase, config.source, by_place=by_place
    )
    threads, dropped = sample_reviews(threads, config, unusable + dropped)
    _require_enough(thread_subset(threads[threads["answered"]], config.threads), config, dropped)
    return ThreadSelection(config, threads.reset_index(drop=True), dropped, notes)


def _require_enough(studied: pd.DataFrame, config: RebuttalsConfig, dropped: Dropped) -> None:
    for split, venues, needed in (("train", config.train, MIN_REVIEWS), ("test", config.test, 1)):
        labels = studied["label"][studied["venue"].isin(venues)]
        if venues and min(rose := int(labels.sum()), len(labels) - rose) < needed:
            left_out = f" Reviews left out: {dropped}." if str(dropped) else ""
            raise NotEnoughDataError(
                f"The {split} set ({', '.join(venues)}) has {rose:,} {config.threads} reviews that "
                f"rose and {len(labels) - rose:,} that didn't, and needs {needed} of each."
                f"{left_out} That takes the discussion, and a crawl or a score list from before it."
            )


def prepare(
    corpus: Corpus, config: RebuttalsConfig, venues: Sequence[str] | None = None
) -> ThreadDataset:
    """Select the threads, count the features of each rebuttal, and get the subscores."""
    corpus = corpus.with_private(config.include_private)
    config, threads, dropped, sample_notes = select_threads(corpus, config, venues)
    answered = with_masked_reviews(corpus.workspace, threads[threads["answered"]])
    inputs = _choose_inputs(answered, config)
    counts = text_count_table(corpus.workspace, answered["rebuttal"], count_rebuttal)
    counts = counts.add_prefix("n_")
    scores, notes = _get_subscores(corpus.workspace, answered, config)
    answered = answered.join([counts, scores])
    if unfinished := sorted(set(threads["venue"]) - set(threads.dropna(subset="status")["venue"])):
        notes.append(f"{', '.join(unfinished)} has no decisions, so its ratings may still change.")
    known_share = answered["confidence_initial"].notna().groupby(answered["venue"]).mean()
    if incomplete := list(known_share.index[(known_share > 0) & (known_share < MIN_KNOWN_SHARE)]):
        answered.loc[answered["venue"].isin(incomplete), "confidence_change"] = float("nan")
        notes.append(
            f"In {', '.join(incomplete)} an edit hides a review's first confidence, so changes of "
            "confidence are left out of the tests."
        )
    if config.representation and not has_train_extra():
        notes.append(missing_extra_message("train", "The causal representation is left out: it"))
    pool = venue_pool(corpus, [*config.train, *config.test], venues)
    unthreaded = rated_without_threads(corpus, pool, MIN_REVIEWS)
    tables = threads.drop(columns="keys"), answered[["review", *counts, *scores]], unthreaded
    digest = fingerprint([table_digest(*tables), dropped, can_embed()])
    view = corpus.view(config.phase, [*config.train, *config.test])
    provenance = Provenance.from_view(digest, corpus, view, config.card)
    all_notes = (*provenance.notes, *sample_notes, *notes)
    return ThreadDataset(
        config, corpus, threads, dropped, provenance, all_notes, answered, unthreaded, inputs
    )


def has_train_extra() -> bool:
    return all(map(find_spec, ("torch", "causallearn")))


def input_columns(groups: Sequence[str]) -> list[str]:
    """Return the columns of these groups of inputs. A user's feature is a group of its own."""
    return [name for group in groups for name in INPUTS.get(group, (group,))]


def is_complete(threads: pd.DataFrame, group: str) -> bool:
    return bool(threads[input_columns([group])].notna().mean().min() >= MIN_KNOWN_SHARE)


def _choose_inputs(answered: pd.DataFrame, config: RebuttalsConfig) -> tuple[str, ...]:
    """Return the input groups: a trained model's, those of `--input`, or the leak-free defaults."""
    if card := config.card:
        return tuple(group for group, columns in INPUTS.items() if columns[0] in card.inputs)
    if not config.input:
        early = ("first_text", "initial_confidence")
        return ("ratings", "rebuttal", *(group for group in early if is_complete(answered, group)))
    for group in (groups := tuple(config.input.split(","))):
        if group != "rebuttal" and answered[input_columns([group])].isna().to_numpy().all():
            raise InputError(f"No thread of these venues has the input {group}. Leave it out.")
    return groups


def with_masked_reviews(workspace: Workspace, threads: pd.DataFrame) -> pd.DataFrame:
    """Add `review`: the first version's text, or else the stored one, with later updates masked."""
    masked, _ = mask_stored(workspace, threads["first_text"].fillna(threads["stored_text"]))
    return threads.assign(review=masked)


def shuffle_by_hash(threads: pd.DataFrame, seed: int, key: str = "review_id") -> pd.DataFrame:
    """Shuffle by a hash of `key`, an order stable under new threads, to reuse cached labels."""
    hashes = [hashlib.sha256(f"{seed}/{name}".encode()).digest() for name in threads[key]]
    return threads.iloc[sorted(range(len(hashes)), key=hashes.__getitem__)]


def sample_by_area(answered: pd.DataFrame, share: float, seed: int) -> pd.DataFrame:
    """Sample this proportion of each area's fully public threads, for a labeller to read."""
    public = shuffle_by_hash(answered[answered["is_public"]], seed)
    areas = public.groupby("area")["area"]
    return with_plain_texts(public[areas.cumcount() < (share * areas.transform("size")).round(6)])


def _get_subscores(
    workspace: Workspace, answered: pd.DataFrame, config: RebuttalsConfig
) -> tuple[pd.DataFrame, list[str]]:
    """Return each thread's subscores from the config's labeller, and a note on their origin."""
    if config.labeller == PROXIES:
        note = "The subscores are proxies, counted from the texts."
        return proxies(workspace, answered), [f"{note} --labeller has a model judge them."]
    sample = sample_by_area(answered, config.share, config.seed)
    labelling = Labelling(workspace, config.labeller, sample)
    labels = labelling.run(agreed=config.yes, prices=config.price)
    labelled = count(len(labels.scores), "thread")
    note = f"The subscores of {labelled} are model-labelled, by {config.labeller}."
    if labels.cut:
        note += f" In {labels.cut:,}, a text was cut to {MAX_CHARACTERS:,} characters."
    if labels.failures:
        failed = count(len(labels.failures), "question")
        note += f" {failed} got no valid answer, and will be asked again next time."
    return labels.scores.reindex(answered.index), [note]
