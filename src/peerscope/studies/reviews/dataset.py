"""The reviews of one study, and those left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from peerscope.core.digests import fingerprint
from peerscope.core.dropped import Dropped
from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.core.extras import needs_extra
from peerscope.core.text import count
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST
from peerscope.features.embeddings import Embedder, can_embed
from peerscope.models.reviews.settings import BEST, EMBEDDING, ENDING
from peerscope.studies.result import Provenance, table_digest
from peerscope.studies.review_rows import kept_apart
from peerscope.studies.reviews.config import ReviewsConfig
from peerscope.studies.reviews.readiness import reviewed_papers
from peerscope.studies.reviews.table import review_table, with_masks, with_states
from peerscope.studies.sampling import bounded, reviews_in
from peerscope.studies.sides import (
    MIN_PER_CLASS,
    choose_sides,
    class_counts,
    pool_of,
)
from peerscope.studies.venue_scales import (
    require_scales,
    scale_notes,
    unscaled_reviews,
    unscaled_venues,
    why_unscaled,
)


@dataclass(frozen=True, eq=False)
class Dataset:
    config: ReviewsConfig
    """With `train` and `test` filled in."""
    reviews: pd.DataFrame
    """`label` is 1 for an accepted paper, and null for one that reached no decision."""
    dropped: Dropped
    notes: tuple[str, ...]
    provenance: Provenance
    corpus: Corpus


def prepare(corpus: Corpus, config: ReviewsConfig, among: Sequence[str] | None = None) -> Dataset:
    card = config.card
    pool, synthetic = pool_of(corpus, [*config.train, *config.test], among)
    require_scales(corpus, [*config.train, *config.test])
    counts = reviewed_papers(
        corpus, [*pool, *config.train, *config.test], config.phase, config.source
    )
    unscaled = []
    if not config.train:
        unscaled = unscaled_venues(corpus, list(counts.index[(counts > 0).all(axis=1)]))
    train, test = choose_sides(config, counts.drop(unscaled), trains=card is None)
    if not (train or (card and test)):
        if unscaled:
            raise NotEnoughDataError(why_unscaled(unscaled[0]))
        before = f" before {', '.join(test)}" * bool(test)
        raise NotEnoughDataError(
            "The review study needs the reviews of accepted and of rejected papers, and no venue"
            f"{before} has both. Crawl a venue after its decisions, or import its forums."
        )
    own = {}
    if card:  # A trained model reads as it learnt.
        learnt = card.details["settings"]
        if config.titles and not learnt["titles"]:
            raise InputError(f"The model in {config.model} reads no titles. Leave --titles out.")
        own = {"titles": learnt["titles"], "masked": config.masked or learnt["masked"]}
    config = config.model_copy(update={"train": train, "test": test, **own})
    usable = reviews_in(corpus, [*train, *test], config.phase, config.source)
    left_out = unscaled_reviews(corpus, unscaled)
    corpus, sample, unsampled, notes = bounded(corpus, config, usable, card, config.seed)
    notes += (*map(why_unscaled, unscaled), *scale_notes(corpus, [*train, *test]))
    config = config.model_copy(update={"sample": sample})
    reviews, dropped = review_table(corpus, [*train, *test], config.phase, config.source)
    dropped = left_out + unsampled + dropped
    reviews, dropped = kept_apart(reviews, config, card, config.seed, dropped)
    _require_enough(reviews, config, dropped)
    reviews = reviews.assign(label=reviews["outcome"].map({"accept": 1.0, "reject": 0.0}))
    reviews = with_states(
        corpus,
        with_masks(corpus.workspace, reviews.reset_index(drop=True)),
        config.phase == LATEST and not config.source,
    )
    embeds = EMBEDDING in card.inputs if card else config.method == BEST and can_embed()
    content = table_digest(reviews.drop(columns="keys"))
    stamp = fingerprint([content, dropped, embeds, _stamp(config)])
    if embeds:
        embedder = Embedder(corpus.workspace, quick=True)
        for form in ("", "masked_"):
            endings = list(reviews[f"{form}text"].str[-ENDING:])
            reviews[form + EMBEDDING] = pd.Series(embedder.embed(endings))
    view = corpus.view(config.phase, [*train, *test])
    provenance = Provenance(stamp, view.batch, view.venues, view.phase, synthetic)
    notes += _caveats(reviews, config, embeds)
    return Dataset(config, reviews, dropped, notes, provenance, corpus)


def _stamp(config: ReviewsConfig) -> list[object]:
    """Of the user's own files that a model starts from, which may change under the same name."""
    named = (Path(name) for name in (config.word_vectors, config.encoder) if name)
    files = (file for path in named for file in (path, *sorted(path.glob("*"))) if file.is_file())
    return [(file.stat().st_size, str(file.stat().st_mtime_ns)) for file in files]


def _require_enough(reviews: pd.DataFrame, config: ReviewsConfig, dropped: Dropped) -> None:
    sides = (("training", config.train, MIN_PER_CLASS), ("test", config.test, 1))
    papers = reviews.drop_duplicates("paper_id").rename(columns={"outcome": "label"})
    for side, venues, least in sides:
        accepted, rejected = class_counts(papers, venues).sum()
        if venues and min(accepted, rejected) < least:
            reasons = str(dropped)
            raise NotEnoughDataError(
                f"The {side} side ({', '.join(venues)}) has reviews of {accepted} accepted and "
                f"{rejected} rejected papers, and needs {least} of each."
                + f" Reviews left out: {reasons}."
                * bool(reasons)
            )


def _caveats(reviews: pd.DataFrame, config: ReviewsConfig, embeds: bool) -> tuple[str, ...]:
    notes = []
    if undecided := int(reviews["label"].isna().sum()):
        notes.append(
            f"{undecided:,} reviews are of papers without a decision, and count for scores alone."
        )
    if len(used := reviews.groupby("venue")["score_class"].nunique()) > 1 and used.nunique() > 1:
        notes.append(
            f"Not all four score classes occur in {', '.join(used.index[used < used.max()])}."
        )
    if emptied := int((reviews["masked_text"] == "").sum()):
        notes.append(f"The mask leaves nothing of {count(emptied, 'review')}, scored all the same.")
    if config.method == BEST and not embeds:
        notes.append(needs_extra("embeddings", "One member of the stack is left out: it"))
    return tuple(notes)
