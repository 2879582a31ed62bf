"""Preparing the review study's dataset: choose the venues, read the reviews and mask them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from peerscope.core.digests import fingerprint, stat_fingerprint
from peerscope.core.dropped import Dropped
from peerscope.core.errors import InputError, NotEnoughDataError, missing_extra_message
from peerscope.core.stored_texts import TextStore
from peerscope.core.text import count
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST, Phase
from peerscope.corpus.view import View, why_only_unedited
from peerscope.features.embeddings import Embedder, can_embed
from peerscope.models.reviews.model import ReviewModel
from peerscope.models.reviews.settings import EMBEDDING, ENDING
from peerscope.studies.custom import CustomColumns
from peerscope.studies.dataset import Dataset
from peerscope.studies.result import Provenance, table_digest
from peerscope.studies.reviews.config import ReviewsConfig
from peerscope.studies.reviews.readiness import count_reviewed_papers
from peerscope.studies.reviews.table import (
    EARLY,
    MASKED,
    STORED,
    find_first_versions,
    review_table,
    with_early_form,
    with_masks,
    with_states,
)
from peerscope.studies.sampling import (
    choose_scaled_venues,
    sample_reviews,
    scale_caveats,
)
from peerscope.studies.splitting import MIN_PER_CLASS, class_counts, venue_pool
from peerscope.studies.venue_scales import require_scales, unknown_scale_message


@dataclass(frozen=True, eq=False)
class ReviewDataset(Dataset[ReviewsConfig]):
    """Each row is a review. `label` is 1 if its paper was accepted, and null if undecided."""

    form: str
    """The main model, tables and unprefixed metrics use this text: early, masked or stored."""
    features: CustomColumns | None = None
    customise: Callable[[ReviewModel], ReviewModel] | None = None
    """This turns the config's unfitted model into one with the user's features or classifier."""


def prepare(
    corpus: Corpus, config: ReviewsConfig, venues: Sequence[str] | None = None
) -> ReviewDataset:
    """Choose the study's reviews, and load the early, masked and stored text of each."""
    corpus = corpus.with_private(config.include_private)
    card, phase = config.card, config.phase or LATEST
    config, unscaled = _resolve_config(corpus, config, venues)
    unusable, notes = scale_caveats(corpus, config.named_venues, unscaled)
    store = TextStore(corpus.workspace.cache)
    reviews, dropped = review_table(corpus, store, config.named_venues, phase, config.source)
    reviews, dropped = sample_reviews(reviews, config, unusable + dropped)
    first = reviews[:0]
    wants_first = config.phase in (None, Phase.REVIEW) and not (config.masked or config.stored)
    if wants_first and len(reviews):
        reviews, first, dropped = find_first_versions(
            corpus, store, reviews, config.source, dropped
        )
    form = STORED if config.stored else EARLY if len(first) else MASKED
    _require_enough(reviews, config, dropped)
    reviews = reviews.assign(label=reviews["outcome"].map({"accept": 1.0, "reject": 0.0}))
    reviews = with_masks(corpus.workspace, reviews.reset_index(drop=True))
    reviews = with_states(corpus, store, reviews, are_last=phase == LATEST and not config.source)
    reviews = with_early_form(reviews, first)
    embeds = EMBEDDING in card.inputs if card else config.specs[0].uses_embeddings and can_embed()
    content = table_digest(reviews.drop(columns="keys"))
    data_fingerprint = fingerprint([content, dropped, embeds, _model_file_stats(config)])
    if embeds:
        embedder = Embedder(corpus.workspace, quick=True)
        for prefix in ("", "masked_", "early_"):
            endings = [text[-ENDING:] for text in reviews[f"{prefix}text"]]
            reviews[prefix + EMBEDDING] = pd.Series(embedder.embed(endings))
    view = corpus.view(Phase.REVIEW if reviews["reads_first"].all() else phase, config.named_venues)
    provenance = Provenance.from_view(data_fingerprint, corpus, view, card)
    notes = (*provenance.notes, *notes, *_caveats(reviews, config, embeds))
    return ReviewDataset(config, corpus, reviews, dropped, provenance, notes, form)


def _resolve_config(
    corpus: Corpus, config: ReviewsConfig, venues: Sequence[str] | None
) -> tuple[ReviewsConfig, list[str]]:
    """Fill in the options left unset. Also return the venues that lack a rating scale."""
    named, phase = config.named_venues, config.phase or LATEST
    pool = venue_pool(corpus, named, venues)
    require_scales(corpus, named)
    _refuse_only_unedited(corpus.view(phase, named, config.source))
    counts = count_reviewed_papers(corpus, [*pool, *named], phase, config.source)
    config, unscaled = choose_scaled_venues(corpus, config, counts)
    if not (config.train if config.trains else config.test):
        if unscaled:
            raise NotEnoughDataError(unknown_scale_message(unscaled[0]))
        _refuse_only_unedited(corpus.view(phase, pool, config.source))
        before = f" before {', '.join(config.test)}" if config.test else ""
        raise NotEnoughDataError(
            "The review study needs the reviews of accepted and of rejected papers, and no venue"
            f"{before} has both. Crawl a venue after its decisions, or import its forums."
        )
    if card := config.card:  # A trained model must read reviews as it did in training.
        trained = card.details["settings"]
        if config.titles and not trained["titles"]:
            raise InputError(f"The model in {config.model} reads no titles. Leave --titles out.")
        masked = config.masked or (trained["masked"] and not config.stored)
        config = config.model_copy(update={"titles": trained["titles"], "masked": masked})
    return config, unscaled


def _refuse_only_unedited(view: View) -> None:
    """Refuse venues that have only their unedited reviews as of the phase: a biased sample."""
    if venues := view.only_unedited:
        raise NotEnoughDataError(f"{why_only_unedited(venues, view.phase)} Leave --phase out.")


def _model_file_stats(config: ReviewsConfig) -> str:
    """Return a hash of the user's files that the model starts from, since they may change."""
    paths = (Path(name) for name in (config.word_vectors, config.encoder) if name)
    return stat_fingerprint(f for path in paths for f in (path, *path.glob("*")) if f.is_file())


def _require_enough(reviews: pd.DataFrame, config: ReviewsConfig, dropped: Dropped) -> None:
    """Refuse a train or test set that has too few accepted or rejected papers."""
    papers = reviews.drop_duplicates("paper_id").rename(columns={"outcome": "label"})
    for split, venues, needed in (("train", config.train, MIN_PER_CLASS), ("test", config.test, 1)):
        accepted, rejected = class_counts(papers, venues).sum()
        if venues and min(accepted, rejected) < needed:
            reasons = f" Reviews left out: {dropped}." if str(dropped) else ""
            raise NotEnoughDataError(
                f"The {split} set ({', '.join(venues)}) has reviews of {accepted} accepted and "
                f"{rejected} rejected papers, and needs {needed} of each.{reasons}"
            )


def _caveats(reviews: pd.DataFrame, config: ReviewsConfig, embeds: bool) -> list[str]:
    """Return the caveats that a reader must know before the metrics."""
    notes = []
    if 0 < reviews["reads_first"].mean() < 1:
        venues = reviews["venue"].groupby(reviews["reads_first"]).unique().map(", ".join)
        notes.append(
            f"The reviews of {venues[True]} are first versions, with their first ratings. Those of "
            f"{venues[False]} are last versions, masked."
        )
    if undecided := int(reviews["label"].isna().sum()):
        notes.append(
            f"{undecided:,} reviews are of papers without a decision, and count for scores alone."
        )
    n_classes = reviews.groupby("venue")["score_class"].nunique()
    if incomplete := ", ".join(n_classes.index[n_classes < n_classes.max()]):
        notes.append(f"Not all four score classes occur in {incomplete}.")
    if emptied := int((reviews["masked_text"] == "").sum()):
        notes.append(f"The mask leaves nothing of {count(emptied, 'review')}, which still count.")
    if any(spec.uses_embeddings for spec in config.specs) and not embeds:
        notes.append(missing_extra_message("embeddings", "One member of the stack is left out: it"))
    return notes
