"""Features of the record's documents, computed once for each file."""

from collections.abc import Iterable, Sequence
from functools import partial

import pandas as pd
import pyarrow as pa

from peerscope.core import progress
from peerscope.core.cache import StageCache
from peerscope.core.chunks import chunks
from peerscope.corpus.corpus import FILES_PER_BATCH, Corpus
from peerscope.features import paper
from peerscope.features.catalogue import APPENDIX_NAMES, NAMES
from peerscope.features.domains import Domains

_KEYS = {"venue": pa.string(), "paper_id": pa.string(), "version": pa.int64()} | dict.fromkeys(
    ("sha256", "format", "phase", "phase_basis", "source"), pa.string()
)
SCHEMA = pa.schema(_KEYS | {"domain": pa.string()} | dict.fromkeys(NAMES, pa.float64()))


class FeatureStore:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._domains = Domains.of(corpus.workspace)
        self._cache = StageCache(
            corpus.workspace, "features", f"{corpus.extraction.version}.{paper.VERSION}"
        )

    def pending(self, documents: pd.DataFrame) -> list[list[str]]:
        """The hashes of these documents whose features are still to compute, in batches."""
        missing = self._cache.missing(documents["sha256"][documents["error"].isna()])
        if missing:
            self._corpus.parse_files(documents["venue"])  # Their cache may have been deleted.
        return chunks(missing, FILES_PER_BATCH)

    def compute(self, hashes: Sequence[str]) -> None:
        documents = self._corpus.extraction.documents(hashes)
        self._cache.put({sha256: paper.paper_features(d) for sha256, d in documents.items()})

    def of(self, documents: pd.DataFrame) -> pd.DataFrame:
        """A row of `SCHEMA` for each readable row of a `documents` table or view."""
        documents = documents[documents["error"].isna()].reset_index(drop=True)
        batches = self.pending(documents)
        for batch in progress.in_batches("Computing features", batches):
            self.compute(batch)
        stored = self._cache.get(set(documents["sha256"]))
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
