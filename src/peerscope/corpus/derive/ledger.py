"""Incremental derivation: a ledger table fingerprints each paper, so only changed ones rerun."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from peerscope.core.digests import fingerprint
from peerscope.corpus.derive.context import Context, Notice
from peerscope.corpus.record.entries import SourceInfo
from peerscope.corpus.record.snapshot import Snapshot
from peerscope.corpus.schemas import Row
from peerscope.corpus.titles import is_title_key

NAME = "ledger"
SCHEMA = pa.schema({"paper_id": pa.string(), "mark": pa.string(), "share": pa.binary()})

ScoreList = tuple[str, int | None, str]
"""A score list is kept as its source, the time it was seen, and its ratings as written."""


@dataclass
class Contribution:
    """A `Contribution` holds what a paper adds to the tables that describe its whole venue."""

    sources: set[SourceInfo] = field(default_factory=set)
    notices: set[Notice] = field(default_factory=set)
    score_lists: list[ScoreList] = field(default_factory=list)

    def to_row(self, paper: str, key: str) -> Row:
        sources = sorted((source.name, source.origin, source.licence) for source in self.sources)
        packed = orjson.dumps([sources, sorted(self.notices), self.score_lists])
        return {"paper_id": paper, "mark": key, "share": packed}

    @classmethod
    def from_ledger(cls, ledger: pa.Table) -> "Contribution":
        """Return the combined contributions of all the papers in a ledger."""
        total, sources = cls(), set[tuple[str, ...]]()
        for paper_sources, notices, lists in map(orjson.loads, ledger["share"].to_pylist()):
            sources.update(map(tuple, paper_sources))
            total.notices.update(map(tuple, notices))
            total.score_lists += map(tuple, lists)
        total.sources = {SourceInfo(*source) for source in sources}
        return total


@dataclass(frozen=True)
class UpdatePlan:
    """An `UpdatePlan` says which papers keep their rows and which are derived again."""

    kept: set[str]
    stale: dict[str, str]
    """The new fingerprint of each paper to derive."""
    header: Row
    """The ledger's row without a paper id. It identifies the rules and batches (imports) used."""


def plan_update(
    snapshot: Snapshot, context: Context, rules: object, ledger: pa.Table | None
) -> UpdatePlan:
    """Find the changed papers. A title-only row could match any paper, so it makes all rerun."""
    venue, salt = context.venue, fingerprint(rules)
    ledger = SCHEMA.empty_table() if ledger is None else ledger
    previous = dict(zip(ledger["paper_id"].to_pylist(), ledger["mark"].to_pylist(), strict=True))
    previous_salt, *tokens = previous.pop("", "").split(" ")
    touched = snapshot.changed_papers(venue, tokens) if previous_salt == salt else None
    current = {} if touched is None else {p: key for p, key in previous.items() if p not in touched}
    current |= snapshot.paper_fingerprints(venue, context.sweep, salt, touched)
    kept = {paper for paper, key in current.items() if previous.get(paper) == key}
    if any(map(is_title_key, previous.keys() | current.keys())):
        kept = set()
    header = Contribution().to_row("", " ".join([salt, *snapshot.tokens(venue)]))
    stale = {paper: key for paper, key in current.items() if paper not in kept}
    return UpdatePlan(kept, stale, header)


def splice_rows(previous: pa.Table, kept: Collection[str], new: pa.Table) -> pa.Table:
    """Return the `previous` rows of the kept papers and the `new` rows, sorted by paper."""
    combined = pa.concat_tables([previous.replace_schema_metadata(), new])
    keep = np.ones(len(combined), bool)
    keep[: len(previous)] = pc.is_in(previous["paper_id"], pa.array(kept, pa.string()))
    order = pc.sort_indices(combined["paper_id"]).to_numpy().astype(int)
    order = order[keep[order]]
    # Slices copy no text, and have no limit on its size.
    runs = np.split(order, np.flatnonzero(np.diff(order) != 1) + 1)
    return pa.concat_tables([new[:0], *(combined.slice(r[0], len(r)) for r in runs if len(r))])
