"""Features of the record's documents, computed once for each file."""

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
from peerscope.documents.model import Document
from peerscope.features import paper, traits
from peerscope.features.catalogue import APPENDIX_NAMES, NAMES
from peerscope.features.domains import Domains
from peerscope.features.sketches import sketch
from peerscope.features.text_cues import cues_of

_COMPUTING = "Computing features"
_KEYS = {"venue": pa.string(), "paper_id": pa.string(), "version": pa.int64()} | dict.fromkeys(
    ("sha256", "format", "phase", "phase_basis", "source"), pa.string()
)
SCHEMA = pa.schema(_KEYS | {"domain": pa.string()} | dict.fromkeys(NAMES, pa.float64()))


class FeatureStore:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._domains = Domains.of(corpus.workspace)
        version = f"{corpus.extraction.version}.{paper.VERSION}"
        self._cache, self._traits, self._texts = (
            StageCache(corpus.workspace, stage, version)
            for stage in ("features", "traits", "texts")
        )

    def pending(self, documents: pd.DataFrame) -> list[list[str]]:
        """The hashes of these documents whose features are still to compute, in batches."""
        hashes = documents["sha256"][documents["error"].isna()]
        missing = sorted({*self._cache.missing(hashes), *self._traits.missing(hashes)})
        return chunks(missing, FILES_PER_BATCH)

    def compute(self, hashes: Sequence[str]) -> None:
        documents = self._corpus.documents(hashes)
        self._traits.put({sha256: _traits(d) for sha256, d in documents.items()})
        self._cache.put({sha256: paper.paper_features(d) for sha256, d in documents.items()})

    def traits(self, hashes: "pd.Series[str]") -> pd.DataFrame:
        """The traits, `cues` and `sketch` of these files."""
        stored = self._traits.filled(hashes, self.compute, _COMPUTING, FILES_PER_BATCH)
        rows = [stored[sha256] for sha256 in hashes]
        return pd.DataFrame(rows, hashes.index, list(traits.NAMES), dtype=float).assign(
            cues=pd.Series([frozenset(row["cues"]) for row in rows], hashes.index, object),
            sketch=pd.Series([np.array(row["sketch"]) for row in rows], hashes.index, object),
        )

    def texts(self, hashes: "pd.Series[str]") -> pd.DataFrame:
        """The `abstract` as printed, and the anonymised `body`."""

        def fill(batch: list[str]) -> None:
            documents = self._corpus.documents(batch)
            self._texts.put({h: [d.abstract, anonymise(d)] for h, d in documents.items()})

        stored = self._texts.filled(hashes, fill, "Anonymising papers", FILES_PER_BATCH)
        return pd.DataFrame([stored[h] for h in hashes], hashes.index, ["abstract", "body"])

    def of(self, documents: pd.DataFrame) -> pd.DataFrame:
        """A row of `SCHEMA` for each readable row of a `documents` table or view."""
        documents = documents[documents["error"].isna()].reset_index(drop=True)
        stored = self._cache.filled(documents["sha256"], self.compute, _COMPUTING, FILES_PER_BATCH)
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
        frame = self.of(self._corpus.table("documents", venue))
        return pa.Table.from_pandas(frame, SCHEMA, preserve_index=False)


def _traits(document: Document) -> dict[str, Any]:
    blocks = anonymised_blocks(document)
    return {
        **traits.paper_traits(document, blocks),
        "cues": sorted(cues_of(document)),
        "sketch": sketch(" ".join(block.text for block in blocks)),
    }
