"""Learn latent concepts from the threads' texts with a causal VAE, and discover their graph."""

from dataclasses import dataclass, field
from functools import partial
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
from peerscope.studies.rebuttals.dataset import ThreadDataset, shuffle_by_hash
from peerscope.studies.rebuttals.first_scores import FORM_SUBSCORES
from peerscope.studies.rebuttals.rises import estimate_auc

MAX_THREADS, MIN_THREADS = 3000, 200
_DIMENSIONS, _EPOCHS, _DROPOUT = 64, 40, 0.5
_REVIEW_ENDING = 2400
"""The encoder reads about this many characters. A review's concerns come at its end."""


@dataclass(frozen=True, eq=False)
class Representation:
    """A `Representation` holds what this analysis adds to the study's result."""

    note: str
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    metrics: dict[str, Estimate | None] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)


def learn_representation(dataset: ThreadDataset) -> Representation:
    """Fit the VAE from several seeds. Test its concepts and predictions on 20% of the papers."""
    config, seed, answered = dataset.config, dataset.config.seed, dataset.answered
    by_subscores = config.concepts == "subscores"
    wanted = (REVIEW_SUBSCORES, AUTHOR_SUBSCORES) if by_subscores else (FORM_SUBSCORES, ())
    review_names, author_names = ([n for n in ns if answered[n].nunique() > 1] for ns in wanted)
    names = [*review_names, *author_names]
    labelled = answered.dropna(subset=names)
    threads = shuffle_by_hash(labelled, seed, "paper_id").head(MAX_THREADS)
    if (n_usable := len(threads) if len(names) > 1 else 0) < MIN_THREADS:
        return Representation(
            f"The causal representation is left out: it needs {MIN_THREADS} threads with "
            f"concepts that vary, and --concepts {config.concepts} gives {n_usable}."
        )
    rose = threads["label"].to_numpy()
    train_idx, test_idx = next(fold_indices(rose.tolist(), list(threads["group"]), 5, seed))
    vectors, encoder = _encode_texts(dataset, threads, train_idx)
    areas, area_names = threads["area"].factorize()
    review_labels = _standardise(threads[review_names].to_numpy(float), train_idx)
    author_labels = _standardise(threads[author_names].to_numpy(float), train_idx)
    data = VaeData(vectors, areas, (review_labels, author_labels))
    test_labels = pd.DataFrame(np.hstack([review_labels, author_labels])[test_idx])
    settings = VaeSettings(steps=max(_EPOCHS * len(train_idx) // 256, 100), dropout=_DROPOUT)
    alignments, graphs, probabilities = [], [], []
    with progress.bar("Learning the representation", config.restarts) as advance:
        for restart in range(config.restarts):
            model = CausalVae.fit(data.take(train_idx), len(area_names), settings, seed + restart)
            latents = model.latents(data)
            concepts = latents[:, model.concept_idx]
            alignments.append(pd.DataFrame(concepts[test_idx]).corrwith(test_labels))
            graphs.append(discover_graph(concepts, areas, len(review_names), model.edges()))
            feature_sets = (latents[:, model.latent_sizes[0] :], latents)
            probabilities.append([_probe(x, rose, train_idx, test_idx) for x in feature_sets])
            advance(1)
    test = threads.iloc[test_idx].assign(item_id=threads["review_id"], fold=0)
    author_auc, all_auc = (
        estimate_auc(test.assign(score=scores), seed) for scores in np.mean(probabilities, axis=0)
    )
    papers = labelled.groupby(["area", "group"])[names].mean().reset_index()
    shifts, rank = area_diversity(papers[names], papers["area"])
    concept_table = shifts.rename(columns={"share": "area_share", "p": "area_p"}).assign(
        alignment=np.mean(alignments, axis=0), alignment_sd=np.std(alignments, axis=0, ddof=1)
    )
    return Representation(
        f"The causal representation is of {len(threads):,} threads, read by {encoder}.",
        {"concepts": concept_table, "edges": _edge_table(np.array(graphs), names)},
        {"author_latents_rise_auc": author_auc, "all_latents_rise_auc": all_auc},
        {"n_represented": len(threads), "n_areas": papers["area"].nunique(), "area_rank": rank},
    )


def _encode_texts(
    dataset: ThreadDataset, threads: pd.DataFrame, train_idx: Indices
) -> tuple[tuple[Floats, Floats], str]:
    """Return vectors of the reviews and of the rebuttals, and the name of their encoder."""
    texts = [text[-_REVIEW_ENDING:] for text in threads["review"]], list(threads["rebuttal"])
    reduce, reason = partial(_reduce_by_svd, train_idx=train_idx, seed=dataset.config.seed), ""
    # Synthetic texts are not worth a download.
    if can_embed() and not dataset.provenance.synthetic:
        try:
            embedder = Embedder(dataset.corpus.workspace, quick=True)
            reviews, rebuttals = (reduce(np.array(embedder.embed(part))) for part in texts)
            return (reviews, rebuttals), MODEL
        except ServiceError:
            reason = f", since {MODEL} can't be fetched"
    elif not dataset.provenance.synthetic:
        reason = ", since the `embeddings` extra is missing"
    tfidf = TfidfVectorizer(sublinear_tf=True, max_features=20_000, token_pattern=r"\w+|^|$|\?")
    matrices = (tfidf.fit([part[i] for i in train_idx]).transform(part) for part in texts)
    reviews, rebuttals = map(reduce, matrices)
    return (reviews, rebuttals), f"latent semantic analysis{reason}"


def _reduce_by_svd(vectors: Any, train_idx: Indices, seed: int) -> Floats:
    if vectors.shape[1] < 2:
        return np.zeros((vectors.shape[0], 1))
    svd = TruncatedSVD(min(_DIMENSIONS, vectors.shape[1]), random_state=seed)
    return _standardise(svd.fit(vectors[train_idx]).transform(vectors), train_idx)


def _standardise(values: Floats, train_idx: Indices) -> Floats:
    train = values[train_idx]
    return np.asarray((values - train.mean(axis=0)) / (train.std(axis=0) + 1e-3))


def _probe(latents: Floats, rose: Any, train_idx: Indices, test_idx: Indices) -> Floats:
    """Return a linear probe's probability of a rating increase for each test row."""
    if len(set(rose[train_idx])) < 2:
        return np.zeros(len(test_idx))
    model = LogisticRegression(C=0.1).fit(latents[train_idx], rose[train_idx])
    return np.asarray(model.predict_proba(latents[test_idx])[:, 1])


def _edge_table(graphs: Floats, names: list[str]) -> pd.DataFrame:
    """List each edge's frequency over restarts: `stability`, and `linked` for either direction."""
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
    order = ["stability", "linked"]
    return pd.DataFrame(table).sort_values(order, ascending=False, ignore_index=True)
