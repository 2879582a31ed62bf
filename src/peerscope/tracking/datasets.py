"""Record in MLflow which papers a run was trained and tested on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import orjson
from mlflow.entities import Dataset, DatasetInput, InputTag

from peerscope.core.digests import fingerprint
from peerscope.tracking.runs import Tracker


@dataclass(frozen=True)
class PaperSet:
    """A `PaperSet` is a dataset in MLflow. Digests are equal exactly when the papers' ids are."""

    name: str
    digest: str
    size: int

    @classmethod
    def from_ids(cls, name: str, paper_ids: Iterable[str]) -> Self:
        ids = sorted(set(paper_ids))
        return cls(name, fingerprint(ids), len(ids))

    def __str__(self) -> str:
        return f"{self.size:,} papers, #{self.digest[:8]}"

    def log(self, tracker: Tracker, run_id: str, context: str) -> None:
        """Add the papers to a run's datasets. MLflow knows the contexts `train` and `eval`."""
        source = orjson.dumps({"tags": {"mlflow.source.name": "peerscope"}}).decode()
        profile = orjson.dumps({"num_rows": self.size}).decode()
        dataset = Dataset(self.name, self.digest, "code", source, profile=profile)
        tags = [InputTag("mlflow.data.context", context)]
        with tracker.service_errors():
            tracker.client.log_inputs(run_id, [DatasetInput(dataset, tags)])
