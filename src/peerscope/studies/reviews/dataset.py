"""The reviews of one study, and those left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from peerscope.core.digests import fingerprint
from peerscope.core.dropped import Dropped
from peerscope.core.errors import InputError, NotEnoughDataError, needs_extra
from peerscope.core.text import count
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST, Phase
from peerscope.corpus.view import View, why_only_unedited
from peerscope.features.embeddings import Embedder, can_embed
from peerscope.models.reviews.settings import BEST, EMBEDDING, ENDING
from peerscope.studies.result import Provenance, table_digest
from peerscope.studies.review_rows import kept_apart
from peerscope.studies.reviews.config import ReviewsConfig
from peerscope.studies.reviews.forms import (
    EARLY,
    MASKED,
    STORED,
    first_versions,
    with_early_form,
    with_masks,
)
from peerscope.studies.reviews.readiness import reviewed_papers
from peerscope.studies.reviews.table import review_table, with_states
from peerscope.studies.sampling import bounded, reviews_in
from peerscope.studies.splitting import (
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
    form: str
    """The one that the result's model, tables and plain metrics read."""
    dropped: Dropped
    notes: tuple[str, ...]
    provenance: Provenance
    corpus: Corpus


def prepare(corpus: Corpus, config: ReviewsConfig, among: Sequence[str] | None = None) -> Dataset:
    corpus = corpus.with_private(config.include_private)
    card, phase = config.card, config.phase or LATEST
    pool, synthetic = pool_of(corpus, [*config.train, *config.test], among)
    require_scales(corpus, [*config.train, *config.test])
    _refuse_selections(corpus.view(phase, [*config.train, *config.test], config.source))
    counts = reviewed_papers(corpus, [*pool, *config.train, *config.test], phase, config.source)
    unscaled = []
    if not config.train:
        unscaled = unscaled_venues(corpus, list(counts.index[(counts > 0).all(axis=1)]))
    train, test = choose_sides(config, counts.drop(unscaled), trains=card is None)
    if not (train or (card and test)):
        if unscaled:
            raise NotEnoughDataError(why_unscaled(unscaled[0]))
        _refuse_selections(corpus.view(phase, pool, config.source))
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
        masked = config.masked or (learnt["masked"] and not config.stored)
        own = {"titles": learnt["titles"], "masked": masked}
    config = config.model_copy(update={"train": train, "test": test, **own})
    usable = reviews_in(corpus, [*train, *test], phase, config.source)
    left_out = unscaled_reviews(corpus, unscaled)
    corpus, sample, unsampled, notes = bounded(corpus, config, usable, card, config.seed)
    notes += (*map(why_unscaled, unscaled), *scale_notes(corpus, [*train, *test]))
    config = config.model_copy(update={"sample": sample})
    reviews, dropped = review_table(corpus, [*train, *test], phase, config.source)
    dropped = left_out + unsampled + dropped
    reviews, dropped = kept_apart(reviews, config, card, config.seed, dropped)
    first = reviews[:0]
    wants_first = config.phase in (None, Phase.REVIEW) and not (config.masked or config.stored)
    if wants_first and len(reviews):
        reviews, first, dropped = first_versions(corpus, reviews, config.source, dropped)
    form = STORED if config.stored else EARLY if len(first) else MASKED
    _require_enough(reviews, config, dropped)
    reviews = reviews.assign(label=reviews["outcome"].map({"accept": 1.0, "reject": 0.0}))
    reviews = with_states(
        corpus,
        with_masks(corpus.workspace, reviews.reset_index(drop=True)),
        phase == LATEST and not config.source,
    )
    reviews = with_early_form(reviews, first)
    embeds = EMBEDDING in card.inputs if card else config.method == BEST and can_embed()
    content = table_digest(reviews.drop(columns="keys"))
    stamp = fingerprint([content, dropped, embeds, _stamp(config)])
    if embeds:
        embedder = Embedder(corpus.workspace, quick=True)
        for prefix in ("", "masked_", "early_"):
            endings = list(reviews[f"{prefix}text"].str[-ENDING:])
            reviews[prefix + EMBEDDING] = pd.Series(embedder.embed(endings))
    view = corpus.view(Phase.REVIEW if reviews["reads_first"].all() else phase, [*train, *test])
    provenance = Provenance.of(stamp, corpus, view, card, synthetic)
    notes = (*provenance.notes, *notes, *_caveats(reviews, config, embeds))
    return Dataset(config, reviews, form, dropped, notes, provenance, corpus)


def _refuse_selections(view: View) -> None:
    if lost := view.only_unedited:
        raise NotEnoughDataError(f"{why_only_unedited(lost, view.phase)} Leave --phase out.")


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
    if len(used := reviews.groupby("venue")["score_class"].nunique()) > 1 and used.nunique() > 1:
        notes.append(
            f"Not all four score classes occur in {', '.join(used.index[used < used.max()])}."
        )
    if emptied := int((reviews["masked_text"] == "").sum()):
        notes.append(f"The mask leaves nothing of {count(emptied, 'review')}, scored all the same.")
    if config.method == BEST and not embeds:
        notes.append(needs_extra("embeddings", "One member of the stack is left out: it"))
    return tuple(notes)
