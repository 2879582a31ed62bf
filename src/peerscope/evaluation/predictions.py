"""What a model said about items that it had not seen."""

from dataclasses import dataclass

import pandas as pd

COLUMNS = ("item_id", "paper_id", "fold", "label", "score")


@dataclass(frozen=True, eq=False)
class Predictions:
    """One row an item: a paper, or one of its reviews.

    `label` is the true class as an integer, and `score` the probability of class 1. `fold`
    numbers the split that tested the item. A study may add columns.
    """

    frame: pd.DataFrame

    def __post_init__(self) -> None:
        if missing := [name for name in COLUMNS if name not in self.frame]:
            raise ValueError(f"Predictions lack the columns {', '.join(missing)}.")

    def __len__(self) -> int:
        return len(self.frame)
