"""Concepts learnt from the texts of a sample of threads, and the graph among them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from peerscope.core import progress
from peerscope.core.errors import ServiceError
from peerscope.evaluation.cross_validation import Indices, fold_indices
from peerscope.evaluation.intervals import Estimate
from peerscope.evaluation.metrics import Floats
from peerscope.features.embeddings import MODEL, Embedder, can_embed
from peerscope.features.subscores import AUTHOR_SUBSCORES, REVIEW_SUBSCORES
from peerscope.models.causal.discovery import area_diversity, discover_graph
from peerscope.models.causal.vae import CausalVae, VaeData, VaeSettings
from peerscope.studies.rebuttals.dataset import ThreadDataset
from peerscope.studies.rebuttals.first_scores import SUBSCORES_OF_FORM
from peerscope.studies.rebuttals.rises import auc_of
from peerscope.studies.rebuttals.subscoring import by_luck

MOST_THREADS, LEAST_THREADS = 3000, 200
_SIZE, _EPOCHS, _DROPOUT = 64, 40, 0.5
_REVIEW_ENDING = 2400
"""Characters. A review's concerns come last, and the encoder reads about so many."""


@dataclass(frozen=True, eq=False)
class Representation:
    note: str
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    metrics: dict[str, Estimate | None] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)


def learn_representation(dataset: ThreadDataset) -> Representation:
    """A fifth of the papers is held out for the alignment and the prediction."""
    config = dataset.config
    asked = (
        (REVIEW_SUBSCORES, AUTHOR_SUBSCORES)
        if config.concepts == "subscores"
        else (SUBSCORES_OF_FORM, ())
    )
    sides = [[name for name in own if dataset.answered[name].nunique() > 1] for own in asked]
    names = [*sides[0], *sides[1]]
    labelled = dataset.answered.dropna(subset=names)
    threads = by_luck(labelled, config.seed, "paper_id").head(MOST_THREADS)
    if len(threads) < LEAST_THREADS or len(names) < 2:
        return Representation(
            f"The causal representation is left out: it needs {LEAST_THREADS} threads with "
            f"concepts that vary, and --concepts {config.concepts} gives "
            f"{len(threads) * (len(names) > 1)}."
        )
    fit, held = next(
        fold_indices(threads["label"].tolist(), list(threads["group"]), 5, config.seed)
    )
    texts, read_by = _vectors(dataset, threads, fit)
    areas, area_names = threads["area"].factorize()
    one, two = (_standard(threads[own].to_numpy(float), fit) for own in sides)
    sample, labels = VaeData(texts, areas, (one, two)), np.hstack([one, two])
    settings = VaeSettings(steps=max(_EPOCHS * len(fit) // 256, 100), dropout=_DROPOUT)
    alignments, graphs, chances = [], [], []
    with progress.bar("Learning the representation", config.restarts) as advance:
        for restart in range(config.restarts):
            model = CausalVae.fit(
                sample.take(fit), len(area_names), settings, config.seed + restart
            )
            latents = model.latents(sample)
            concepts = latents[:, model.concept_idx]
            alignments.append(pd.DataFrame(concepts[held]).corrwith(pd.DataFrame(labels[held])))
            graphs.append(discover_graph(concepts, areas, len(sides[0]), model.edges()))
            read = (latents[:, model.latent_sizes[0] :], latents)
            chances.append([_chances(own, threads["label"].to_numpy(), fit, held) for own in read])
            advance(1)
    tested = threads.iloc[held].assign(item_id=threads["review_id"], fold=0)
    of_authors, of_both = (
        auc_of(tested.assign(score=own), config.seed) for own in np.mean(chances, axis=0)
    )
    papers = labelled.groupby(["area", "group"])[names].mean().reset_index()
    shifts, rank = area_diversity(papers[names], papers["area"])
    concept_table = shifts.rename(columns={"share": "area_share", "p": "area_p"}).assign(
        alignment=np.mean(alignments, axis=0), alignment_sd=np.std(alignments, axis=0, ddof=1)
    )
    return Representation(
        f"The causal representation is of {len(threads):,} threads, read by {read_by}.",
        {"concepts": concept_table, "edges": _edges(np.array(graphs), names)},
        {"author_latents_rise_auc": of_authors, "all_latents_rise_auc": of_both},
        {"n_represented": len(threads), "n_areas": papers["area"].nunique(), "area_rank": rank},
    )


def _vectors(
    dataset: ThreadDataset, threads: pd.DataFrame, fit: Indices
) -> tuple[tuple[Floats, Floats], str]:
    """Synthetic texts are not worth a download."""
    texts = list(threads["review"].str[-_REVIEW_ENDING:]), list(threads["rebuttal"])
    seed, lacking = dataset.config.seed, ""
    if can_embed() and not dataset.provenance.synthetic:
        try:
            embedder = Embedder(dataset.corpus.workspace, quick=True)
            one, two = (_reduced(np.array(embedder.embed(own)), fit, seed) for own in texts)
            return (one, two), MODEL
        except ServiceError:
            lacking = f", since {MODEL} can't be fetched"
    elif not dataset.provenance.synthetic:
        lacking = ", for want of the `embeddings` extra"
    words = TfidfVectorizer(sublinear_tf=True, max_features=20_000, token_pattern=r"\w+|^|$|\?")
    one, two = (
        _reduced(words.fit([own[at] for at in fit]).transform(own), fit, seed) for own in texts
    )
    return (one, two), f"latent semantic analysis{lacking}"


def _reduced(vectors: Any, fit: Indices, seed: int) -> Floats:
    if vectors.shape[1] < 2:
        return np.zeros((vectors.shape[0], 1))
    axes = TruncatedSVD(min(_SIZE, vectors.shape[1]), random_state=seed).fit(vectors[fit])
    return _standard(axes.transform(vectors), fit)


def _standard(values: Floats, fit: Indices) -> Floats:
    return np.asarray((values - values[fit].mean(axis=0)) / (values[fit].std(axis=0) + 1e-3))


def _chances(latents: Floats, rose: Any, fit: Indices, held: Indices) -> Floats:
    if len(set(rose[fit])) < 2:
        return np.zeros(len(held))
    model = LogisticRegression(C=0.1).fit(latents[fit], rose[fit])
    return np.asarray(model.predict_proba(latents[held])[:, 1])


def _edges(graphs: Floats, names: list[str]) -> pd.DataFrame:
    """`stability` is the share of restarts with the edge, and `linked` with either direction."""
    present = graphs != 0
    stability, linked = present.mean(axis=0), (present | present.transpose(0, 2, 1)).mean(axis=0)
    causes, effects = np.nonzero(stability)
    table = {
        "cause": np.array(names)[causes],
        "effect": np.array(names)[effects],
        "weight": graphs.sum(axis=0)[causes, effects] / present.sum(axis=0)[causes, effects],
        "stability": stability[causes, effects],
        "linked": linked[causes, effects],
    }
    return pd.DataFrame(table).sort_values(
        ["stability", "linked"], ascending=False, ignore_index=True
    )
