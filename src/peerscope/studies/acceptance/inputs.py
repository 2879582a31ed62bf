"""Loading what a model reads of each paper (features, text or pictures) as of a phase."""

from collections.abc import Collection, Sequence

import pandas as pd

from peerscope.core.dropped import Dropped
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST
from peerscope.corpus.titles import normalise_title, title_key
from peerscope.documents.input_names import EXCERPTS, FIGURES, PAGES, PICTURES
from peerscope.features.domains import Domains
from peerscope.features.embeddings import Embedder
from peerscope.features.excerpt_store import ExcerptStore
from peerscope.features.sketches import sketch
from peerscope.features.table import FeatureStore, mixes_cut_and_whole, without_appendix
from peerscope.features.text_cues import find_cues
from peerscope.models.specs import TEXTS, embedding_column
from peerscope.studies.dataset import Remaining, drop_papers

MISSING_INPUT_REASONS = {
    FIGURES: "no PDF, or no figure found in it",
    PAGES: "no PDF, or no abstract on its first page",
    **dict.fromkeys(EXCERPTS, "no text"),
}
_PAPER = ["venue", "paper_id"]
_MIN_IDENTIFYING_TITLE = 20
"""A shorter heading at the top of a file, such as "Highlights", names no particular paper."""


class Inputs:
    """`Inputs` loads the model inputs of some venues' papers, whatever their outcome.

    Abstracts come from a venue's metadata if it has at least as many abstracts as papers with a
    file. Otherwise they are read from the files, like the features and the body.
    """

    def __init__(
        self, corpus: Corpus, name: str, venues: Sequence[str], source: str | None
    ) -> None:
        self._corpus, self._input_name, self._source = corpus, name, source
        view = corpus.view(LATEST, venues, source)
        self.venues = view.venues
        self._record_venues: list[str] = []
        self.ignores_appendices = False
        """This says whether `load` left out all appendices, because some papers lack theirs."""
        if name == "abstract":
            self._versions = view.versions("papers", [*_PAPER, "source", "abstract"]).dropna()
            n_abstracts = self._versions.groupby("venue")["paper_id"].nunique()
            n_files = view.versions("files", _PAPER).groupby("venue")["paper_id"].nunique()
            self._record_venues = [str(v) for v, n in n_abstracts.items() if n >= n_files.get(v, 0)]
        self._file_venues = [venue for venue in self.venues if venue not in self._record_venues]

    def available(self, phase: str) -> pd.DataFrame:
        """Return the venue, id and outcome of each paper that has the input by this phase."""
        recorded = self._corpus.view(phase, self._record_venues, self._source).papers
        documents = self._corpus.view(phase, self._file_venues, self._source).documents
        papers = pd.concat([recorded.dropna(subset="abstract")[_PAPER], documents[_PAPER]])
        return papers.merge(self._corpus.view(phase, self.venues).outcomes)

    def load(self, phase: str, columns: Collection[str]) -> Remaining:
        """Return a row for each paper, with its outcome, `keys`, `sketch`, `cues` and `columns`."""
        parts = [self._load_abstracts(phase)] if self._record_venues else []
        if self._file_venues:
            parts.append(self._load_documents(phase, columns))
        papers = pd.concat([rows for rows, _ in parts]).sort_values(_PAPER, ignore_index=True)
        dropped = sum((dropped for _, dropped in parts), Dropped())
        if self._input_name == "abstract":
            papers, dropped = drop_papers(papers, papers["abstract"].isna(), "no abstract", dropped)
            papers["word_count"] = [len(text.split()) for text in papers["abstract"]]
            papers["sketch"] = papers["abstract"].map(sketch)
            text_cues = papers["abstract"].map(find_cues)
            papers["cues"] = [a | b for a, b in zip(papers["cues"], text_cues, strict=True)]
        else:
            papers["word_count"] = papers["total_words"]
        ratings = self._corpus.view(LATEST, self.venues).review_ratings
        means = ratings.groupby(_PAPER)[["rating_first", "rating_final"]].mean()
        papers = papers.merge(means.add_prefix("mean_").reset_index(), how="left")
        papers["keys"] = [_identity_keys(paper) for paper in papers.to_dict("records")]
        return papers, dropped

    def add_excerpts(
        self, papers: pd.DataFrame, columns: Collection[str], dropped: Dropped
    ) -> Remaining:
        """Add the excerpts and pictures that `columns` names, and drop papers that lack one."""
        store = ExcerptStore(self._corpus)
        for name in (name for name in (*PICTURES, *EXCERPTS) if name in columns):
            papers = papers.reset_index(drop=True)
            if name in PICTURES:
                papers[name] = pd.Series(store.pictures(papers, name), dtype=object)
            else:
                papers[name] = pd.Series(store.excerpts(papers["sha256"], name), dtype=object)
            is_missing = papers[name].map(len) == 0
            papers, dropped = drop_papers(papers, is_missing, MISSING_INPUT_REASONS[name], dropped)
        return papers, dropped

    def add_embeddings(self, papers: pd.DataFrame, columns: Collection[str]) -> pd.DataFrame:
        """Add the embeddings that `columns` names. They are slow, so call this after any drops."""
        for text in TEXTS:
            if embedding_column(text) in columns:
                vectors = Embedder(self._corpus.workspace).embed(list(papers[text]))
                papers = papers.assign(**{embedding_column(text): pd.Series(vectors, papers.index)})
        return papers

    def _load_abstracts(self, phase: str) -> Remaining:
        view = self._corpus.view(phase, self._record_venues, self._source)
        papers = view.papers[[*_PAPER, "title", "abstract", "phase", "phase_basis"]]
        sources = self._versions.drop_duplicates([*_PAPER, "abstract"])
        papers = papers.merge(sources, how="left").merge(view.outcomes)
        assign_domain = Domains.for_workspace(self._corpus.workspace).assign
        domains = papers["title"].fillna("").map(assign_domain)
        no_cues = pd.Series([frozenset()] * len(papers), dtype=object)
        return papers.assign(domain=domains, format="record", cues=no_cues), view.dropped("papers")

    def _load_documents(self, phase: str, columns: Collection[str]) -> Remaining:
        view = self._corpus.view(phase, self._file_venues, self._source)
        store = FeatureStore(self._corpus)
        papers = store.features(view.documents)
        papers = papers.merge(view.documents[[*_PAPER, "title", "cut_after_references"]])
        self.ignores_appendices = mixes_cut_and_whole(papers)
        if self.ignores_appendices:
            papers = without_appendix(papers)
        papers = papers.join(store.extra_features(papers["sha256"]))
        if texts := [text for text in TEXTS if text in columns or text == self._input_name]:
            papers = papers.join(store.texts(papers["sha256"])[texts])
        return papers.drop(columns="version").merge(view.outcomes), view.dropped("documents")


def _identity_keys(paper: dict[object, object]) -> tuple[str, ...]:
    """Return what two submissions of one work may share: the id, the file's hash and the titles."""
    listed, printed, sha256 = (
        value if isinstance(value := paper.get(name), str) else ""
        for name in ("final_title", "title", "sha256")
    )
    titles = [listed] if normalise_title(listed) else []
    if len(normalise_title(printed)) >= _MIN_IDENTIFYING_TITLE:
        titles.append(printed)
    title_keys = sorted(set(map(title_key, titles)))
    return (str(paper["paper_id"]), *([sha256] if sha256 else []), *title_keys)
