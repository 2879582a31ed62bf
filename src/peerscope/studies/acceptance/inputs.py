"""Each paper's input as of a phase, whatever its outcome, and the papers that have none."""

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
from peerscope.studies.dataset import drop_papers

LACKING = {
    FIGURES: "no PDF, or no figure found in it",
    PAGES: "no PDF, or no abstract on its first page",
    **dict.fromkeys(EXCERPTS, "no text"),
}
_PAPER = ["venue", "paper_id"]
_TELLING_TITLE = 20
"""A shorter heading at the top of a file, such as "Highlights", names no particular paper."""


class Inputs:
    """An abstract is the recorded one, in a venue that has at least as many of those as files.

    Elsewhere it is read from the file, like the features and the body.
    """

    def __init__(
        self, corpus: Corpus, kind: str, venues: Sequence[str], source: str | None
    ) -> None:
        self._corpus, self._kind, self._source = corpus, kind, source
        self.venues = corpus.view(LATEST, venues, source).venues
        self._versions = pd.DataFrame(columns=[*_PAPER, "abstract", "source"])
        self._recorded: list[str] = []
        self.ignores_appendices = False
        """It says whether `load` measured whole papers as if they too were cut."""
        if kind == "abstract":
            self._versions, files = (
                self._of_source(corpus.visible(name, venues, [*_PAPER, "source", *more]).dropna())
                for name, more in (("paper_versions", ["abstract"]), ("files", []))
            )
            abstracts, filed = (
                t.groupby("venue")["paper_id"].nunique() for t in (self._versions, files)
            )
            self._recorded = [str(v) for v, n in abstracts.items() if n >= filed.get(v, 0)]
        self._filed = [venue for venue in self.venues if venue not in self._recorded]

    def having(self, phase: str) -> pd.DataFrame:
        """The venue, id and outcome of each paper that has the input by then."""
        recorded, filed = (
            self._corpus.view(phase, v, self._source) for v in (self._recorded, self._filed)
        )
        having = [recorded.papers.dropna(subset="abstract")[_PAPER], filed.documents[_PAPER]]
        return pd.concat(having).merge(self._corpus.view(phase, self.venues).outcomes)

    def load(self, phase: str, columns: Collection[str]) -> tuple[pd.DataFrame, Dropped]:
        """A row for each paper, with the outcome, `keys`, `sketch`, `cues`, and these columns."""
        frames: list[pd.DataFrame] = []
        dropped = Dropped()
        for venues, read in ((self._recorded, self._abstracts), (self._filed, self._documents)):
            if venues:
                frame, left = read(phase, columns)
                frames, dropped = [*frames, frame], dropped + left
        papers = pd.concat(frames, ignore_index=True).sort_values(_PAPER, ignore_index=True)
        if self._kind == "abstract":
            papers, dropped = drop_papers(papers, papers["abstract"].isna(), "no abstract", dropped)
            papers["word_count"] = [len(text.split()) for text in papers["abstract"]]
            papers["sketch"] = papers["abstract"].map(sketch)
            own = papers["abstract"].map(find_cues)
            papers["cues"] = [a | b for a, b in zip(papers["cues"], own, strict=True)]
        else:
            papers["word_count"] = papers["total_words"]
        papers = papers.merge(self._mean_ratings(), how="left")
        papers["keys"] = [_keys(paper) for paper in papers.to_dict("records")]
        return papers, dropped

    def read(
        self, papers: pd.DataFrame, columns: Collection[str], dropped: Dropped
    ) -> tuple[pd.DataFrame, Dropped]:
        """Add the excerpts and pictures among `columns`, and leave out papers that have none."""
        store = ExcerptStore(self._corpus)
        for name in (name for name in (*PICTURES, *EXCERPTS) if name in columns):
            papers = papers.reset_index(drop=True)
            if name in PICTURES:
                found = pd.Series(store.pictures(papers, name), dtype=object)
            else:
                found = pd.Series(store.excerpts(papers["sha256"], name), dtype=object)
            papers = papers.assign(**{name: found})
            papers, dropped = drop_papers(papers, found.map(len) == 0, LACKING[name], dropped)
        return papers, dropped

    def embed(self, papers: pd.DataFrame, columns: Collection[str]) -> pd.DataFrame:
        """Add the embeddings among `columns`. They are slow, so this comes after any drops."""
        for text in TEXTS:
            if embedding_column(text) in columns:
                vectors = Embedder(self._corpus.workspace).embed(list(papers[text]))
                papers = papers.assign(**{embedding_column(text): pd.Series(vectors, papers.index)})
        return papers

    def _mean_ratings(self) -> pd.DataFrame:
        ratings = self._corpus.view(LATEST, self.venues).review_ratings
        means = ratings.groupby(_PAPER)[["rating_first", "rating_final"]].mean()
        return means.add_prefix("mean_").reset_index()

    def _abstracts(self, phase: str, columns: Collection[str]) -> tuple[pd.DataFrame, Dropped]:
        view = self._corpus.view(phase, self._recorded, self._source)
        papers = view.papers[[*_PAPER, "title", "abstract", "phase", "phase_basis"]]
        sources = self._versions.drop_duplicates([*_PAPER, "abstract"])
        papers = papers.merge(sources, how="left").merge(view.outcomes)
        domains = (
            papers["title"].fillna("").map(Domains.for_workspace(self._corpus.workspace).assign)
        )
        no_cues = pd.Series([frozenset()] * len(papers), dtype=object)
        return papers.assign(domain=domains, format="record", cues=no_cues), view.dropped("papers")

    def _documents(self, phase: str, columns: Collection[str]) -> tuple[pd.DataFrame, Dropped]:
        view, store = (
            self._corpus.view(phase, self._filed, self._source),
            FeatureStore(self._corpus),
        )
        papers = store.features(view.documents)
        papers = papers.merge(view.documents[[*_PAPER, "title", "cut_after_references"]])
        self.ignores_appendices = mixes_cut_and_whole(papers)
        if self.ignores_appendices:
            papers = without_appendix(papers)
        papers = papers.join(store.extra_features(papers["sha256"]))
        if wanted := [text for text in TEXTS if text in columns or text == self._kind]:
            papers = papers.join(store.texts(papers["sha256"])[wanted])
        return papers.drop(columns="version").merge(view.outcomes), view.dropped("documents")

    def _of_source(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table["source"] == self._source] if self._source else table


def _keys(paper: dict[object, object]) -> tuple[str, ...]:
    """What two submissions of one work may share: the id, the very file, or the title."""
    listed, printed, file = (
        value if isinstance(value := paper.get(name), str) else ""
        for name in ("final_title", "title", "sha256")
    )
    titles = [listed] * bool(normalise_title(listed))
    titles += [printed] * (len(normalise_title(printed)) >= _TELLING_TITLE)
    return (str(paper["paper_id"]), *filter(None, [file]), *sorted(set(map(title_key, titles))))
