"""What each paper's rows were derived from, so that a batch costs only the papers it touches."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from peerscope.core.digests import fingerprint
from peerscope.corpus.derive.context import Context
from peerscope.corpus.record.entries import Origin
from peerscope.corpus.record.snapshot import Snapshot
from peerscope.corpus.schemas import Row
from peerscope.corpus.titles import is_title_key

NAME = "ledger"
SCHEMA = pa.schema({"paper_id": pa.string(), "mark": pa.string(), "share": pa.binary()})

Notice = tuple[str, str, str]
ScoreList = tuple[str, int | None, str]
"""Its source, when it was seen, and its ratings as written."""


@dataclass
class Share:
    """What a paper adds to the tables that speak of its whole venue."""

    sources: set[Origin] = field(default_factory=set)
    notices: set[Notice] = field(default_factory=set)
    score_lists: list[ScoreList] = field(default_factory=list)

    def row(self, paper: str, mark: str) -> Row:
        sources = sorted((own.name, own.origin, own.licence) for own in self.sources)
        packed = orjson.dumps([sources, sorted(self.notices), self.score_lists])
        return {"paper_id": paper, "mark": mark, "share": packed}

    @classmethod
    def of_all(cls, ledger: pa.Table) -> "Share":
        whole, sources = cls(), set[tuple[str, ...]]()
        for own_sources, notices, lists in map(orjson.loads, ledger["share"].to_pylist()):
            sources.update(map(tuple, own_sources))
            whole.notices.update(map(tuple, notices))
            whole.score_lists += map(tuple, lists)
        whole.sources = {Origin(*source) for source in sources}
        return whole


@dataclass(frozen=True)
class Work:
    kept: set[str]
    """The papers whose rows still hold."""
    marks: dict[str, str]
    """Of the others."""
    basis: Row
    """The ledger's row of no paper: the rules and the batches that the tables will stand on."""


def work_owed(snapshot: Snapshot, context: Context, rules: object, ledger: pa.Table | None) -> Work:
    """Nothing is kept beside rows without ids, which may join any paper."""
    venue, salt = context.venue, fingerprint(rules)
    ledger = SCHEMA.empty_table() if ledger is None else ledger
    before = dict(zip(ledger["paper_id"].to_pylist(), ledger["mark"].to_pylist(), strict=True))
    earlier_salt, *tokens = before.pop("", "").split(" ")
    touched = snapshot.papers_touched(venue, tokens) if earlier_salt == salt else None
    marks = {} if touched is None else {p: mark for p, mark in before.items() if p not in touched}
    marks |= snapshot.paper_marks(venue, context.sweep, salt, touched)
    kept = {paper for paper, mark in marks.items() if before.get(paper) == mark}
    if any(map(is_title_key, before.keys() | marks.keys())):
        kept = set()
    basis = Share().row("", " ".join([salt, *snapshot.tokens(venue)]))
    return Work(kept, {paper: mark for paper, mark in marks.items() if paper not in kept}, basis)


def spliced(earlier: pa.Table, kept: Collection[str], new: pa.Table) -> pa.Table:
    """The earlier rows of the kept papers, and the new rows, in the order of their papers."""
    both = pa.concat_tables([earlier.replace_schema_metadata(), new])
    is_wanted = np.ones(len(both), bool)
    is_wanted[: len(earlier)] = pc.is_in(earlier["paper_id"], pa.array(kept, pa.string()))
    order = pc.sort_indices(both["paper_id"]).to_numpy().astype(int)
    order = order[is_wanted[order]]
    # Slices copy no text, and have no limit on its size.
    runs = np.split(order, np.flatnonzero(np.diff(order) != 1) + 1)
    return pa.concat_tables([new[:0], *(both.slice(r[0], len(r)) for r in runs if len(r))])
