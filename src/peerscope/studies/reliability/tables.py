"""Collect the reliability study's tables, row by row."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from peerscope.evaluation.metrics import Floats
from peerscope.studies.reliability.config import ALL
from peerscope.studies.reliability.resampling import to_columns, weighted_mean

Keys = Mapping[str, Any]
"""These are the cells that identify a row, such as its `venue` and its `area`."""


class Tables:
    """`Tables` collects the rows of tables, and averages whole venues by their papers."""

    def __init__(self) -> None:
        self._rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._by_venue: dict[tuple[Any, ...], list[tuple[int, dict[str, Floats]]]] = {}

    def add(self, table: str, keys: Keys, rows: Iterable[Mapping[str, Any]]) -> None:
        self._rows[table] += [{**keys, **row} for row in rows]

    def add_samples(self, table: str, keys: Keys, papers: int, samples: dict[str, Floats]) -> None:
        """Add a row of statistics with their intervals. A whole venue's also goes into the mean."""
        self.add(table, keys, [{"papers": papers} | to_columns(**samples)])
        if keys.get("area", ALL) == ALL:
            pooled_keys = tuple({**keys, "venue": ALL}.items())
            self._by_venue.setdefault((table, pooled_keys), []).append((papers, samples))

    def frames(self) -> dict[str, pd.DataFrame]:
        """Return each table that has rows, with the means over the venues at its end."""
        rows = {table: list(table_rows) for table, table_rows in self._rows.items()}
        for table, keys in sorted(self._by_venue, key=lambda k: ("ratings", "final") in k[1]):
            venues = self._by_venue[table, keys]
            names = dict.fromkeys(name for _, samples in venues for name in samples)
            pooled = {
                name: weighted_mean([(n, s[name]) for n, s in venues if name in s])
                for name in names
            }
            papers = sum(n for n, _ in venues)
            rows[table].append(dict(keys) | {"papers": papers} | to_columns(**pooled))
        return {table: pd.DataFrame(found) for table, found in rows.items() if found}
