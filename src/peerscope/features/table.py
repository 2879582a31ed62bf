"""Builds feature tables for the workspace's parsed papers, with a cache entry for each file."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from peerscope.core.cache import StageCache
from peerscope.core.chunks import chunks
from peerscope.corpus.corpus import FILES_PER_BATCH, Corpus
from peerscope.documents.anonymise import anonymise, anonymised_blocks
from peerscope.documents.document import Document
from peerscope.features import paper
from peerscope.features.catalogue import APPENDIX_NAMES, NAMES
from peerscope.features.domains import Domains
from peerscope.features.extra_features import NAMES as EXTRA_NAMES
from peerscope.features.extra_features import compute_extra_features
from peerscope.features.sketches import sketch
from peerscope.features.text_cues import find_document_cues

_MAX_CUT_SHARE = 0.05
"""Appendix features are kept if at most this fraction of a venue's texts end at the references."""
_APPENDIX_PARTS = {
    "total_words": "appendix_word_count",
    "header_count": "appendix_header_count",
    "image_count": "appendix_image_count",
    "table_count": "appendix_table_count",
    "equation_count": "appendix_equation_count",
}
_COMPUTING = "Computing features"
_KEYS = {"venue": pa.string(), "paper_id": pa.string(), "version": pa.int64()} | dict.fromkeys(
    ("sha256", "format", "phase", "phase_basis", "source"), pa.string()
)
SCHEMA = pa.schema(_KEYS | {"domain": pa.string()} | dict.fromkeys(NAMES, pa.float64()))


class FeatureStore:
    """A `FeatureStore` computes the features and texts of a corpus's files once each."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._domains = Domains.for_workspace(corpus.workspace)
        version = f"{corpus.extraction.version}.{paper.VERSION}"
        self._cache, self._extras, self._texts = (
            StageCache(corpus.workspace, stage, version)
            for stage in ("features", "traits", "texts")
        )

    def pending(self, documents: pd.DataFrame) -> list[list[str]]:
        """Return the hashes of the documents whose features are not cached yet, in batches."""
        hashes = documents["sha256"][documents["error"].isna()]
        missing = sorted({*self._cache.missing(hashes), *self._extras.missing(hashes)})
        return chunks(missing, FILES_PER_BATCH)

    def compute(self, hashes: Sequence[str]) -> None:
        documents = self._corpus.documents(hashes)
        self._extras.put({sha256: _extra_row(d) for sha256, d in documents.items()})
        self._cache.put({sha256: paper.paper_features(d) for sha256, d in documents.items()})

    def extra_features(self, hashes: "pd.Series[str]") -> pd.DataFrame:
        """Return the extra features, `cues` and `sketch` of each file."""
        stored = self._extras.get_or_fill(hashes, self.compute, _COMPUTING, FILES_PER_BATCH)
        rows = [stored[sha256] for sha256 in hashes]
        return pd.DataFrame(rows, hashes.index, list(EXTRA_NAMES), dtype=float).assign(
            cues=pd.Series([frozenset(row["cues"]) for row in rows], hashes.index, object),
            sketch=pd.Series([np.array(row["sketch"]) for row in rows], hashes.index, object),
        )

    def texts(self, hashes: "pd.Series[str]") -> pd.DataFrame:
        """Return each file's `abstract` as printed, and its anonymised `body`."""

        def fill(batch: list[str]) -> None:
            documents = self._corpus.documents(batch)
            self._texts.put({h: [d.abstract, anonymise(d)] for h, d in documents.items()})

        stored = self._texts.get_or_fill(hashes, fill, "Anonymising papers", FILES_PER_BATCH)
        return pd.DataFrame([stored[h] for h in hashes], hashes.index, ["abstract", "body"])

    def features(self, documents: pd.DataFrame) -> pd.DataFrame:
        """Return a row of `SCHEMA` for each readable row of a `documents` table or view."""
        documents = documents[documents["error"].isna()].reset_index(drop=True)
        stored = self._cache.get_or_fill(
            documents["sha256"], self.compute, _COMPUTING, FILES_PER_BATCH
        )
        rows = [stored[sha256] for sha256 in documents["sha256"]]
        values = pd.DataFrame(rows, columns=list(NAMES), dtype=float)
        values.loc[documents["cut_after_references"].to_numpy(bool), list(APPENDIX_NAMES)] = None
        # The title printed in the file is of the same phase as the rest; the forum's may be later.
        domains = [self._domains.assign(title) for title in documents["title"].fillna("")]
        return documents[list(_KEYS)].assign(domain=pd.array(domains, dtype="str")).join(values)

    def write_tables(self, venues: Iterable[str]) -> None:
        """Bring `tables/features` up to date."""
        version = [paper.VERSION, list(self._domains.keywords.items())]
        for venue in venues:
            self._corpus.ensure_table("features", venue, version, partial(self._table, venue))

    def _table(self, venue: str) -> pa.Table:
        return self.feature_table(self._corpus.table("documents", venue))

    def feature_table(self, documents: pd.DataFrame) -> pa.Table:
        return pa.Table.from_pandas(self.features(documents), SCHEMA, preserve_index=False)


def build_table(corpus: Corpus, venues: Sequence[str]) -> pa.Table:
    """Return the table `features`. Papers whose features are not cached are parsed first."""
    return FeatureStore(corpus).feature_table(corpus.visible("documents", venues))


def _extra_row(document: Document) -> dict[str, Any]:
    blocks = anonymised_blocks(document)
    return {
        **compute_extra_features(document, blocks),
        "cues": sorted(find_document_cues(document)),
        "sketch": sketch(" ".join(block.text for block in blocks)),
    }


def mixes_cut_and_whole(documents: pd.DataFrame) -> bool:
    """Return whether some documents end at their references while others include an appendix."""
    is_cut = documents["cut_after_references"].astype(bool)
    cut_shares = is_cut.groupby(documents["venue"].to_numpy()).mean()
    return bool((cut_shares > _MAX_CUT_SHARE).any() and not is_cut.all())


def without_appendix(features: pd.DataFrame) -> pd.DataFrame:
    """Return the features as if every paper had been cut after its references.

    The appendix is subtracted from the totals and densities. Appendix features become null, as for
    a cut text, and so do the page features, since the page count includes the appendix.
    """
    cut = features.copy()
    for total, appended in _APPENDIX_PARTS.items():
        cut[total] -= cut[appended].fillna(0)
    words = cut["total_words"].where(cut["total_words"] > 0)
    for name in ("image", "table", "equation"):
        cut[f"{name}_density"] = 1000 * cut[f"{name}_count"] / words
    cut[[*APPENDIX_NAMES, "total_pages", "words_per_page"]] = float("nan")
    return cut
