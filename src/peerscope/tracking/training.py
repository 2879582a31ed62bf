"""A recipe in MLflow: its steps as they come, and its model in the registry."""

import time
from pathlib import Path

from mlflow.entities import Metric

from peerscope.core import progress
from peerscope.core.data_flags import data_flag_tags
from peerscope.core.digests import fingerprint
from peerscope.core.errors import ServiceError
from peerscope.models.predictor import Card
from peerscope.tracking.runs import Tracker

_REQUIREMENTS = ("numpy", "pandas", "pillow", "torch", "transformers")
_SECONDS_BETWEEN_TRIES = 60


class StepLog:
    """An outage of MLflow must not end hours of training, so steps wait until it is back."""

    def __init__(self, tracker: Tracker, run_id: str, stage: str) -> None:
        self._tracker, self._run_id, self._stage = tracker, run_id, stage
        self._waiting: list[Metric] = []
        self._next_try = 0.0

    def __call__(self, steps: list[dict[str, float]]) -> None:
        now = round(time.time() * 1000)
        self._waiting += [
            Metric(f"{self._stage}/{name}", value, now, int(step["step"]))
            for step in steps
            for name, value in step.items()
            if name != "step"
        ]
        if time.monotonic() >= self._next_try:
            try:
                self.flush()
            except ServiceError as error:
                progress.say(f"{error} Training goes on.")
                self._next_try = time.monotonic() + _SECONDS_BETWEEN_TRIES

    def flush(self) -> None:
        with self._tracker.talking():
            self._tracker.client.log_batch(self._run_id, self._waiting)
        self._waiting = []


def register(tracker: Tracker, run_id: str, name: str, folder: Path, audit: str) -> str:
    """Returns `models:/NAME/VERSION`. A model that is there already isn't stored again."""
    card, client = Card.read(folder), tracker.client
    reading = {
        k: v for k, v in card.details["settings"].items() if k not in ("pretrain", "finetune")
    }
    mark = fingerprint([card.details["weights"], reading, card.training_ids])
    with tracker.talking():
        query = f"name = '{name}' and tags.fingerprint = '{mark}'"
        same = list(client.search_model_versions(query))
    if same:
        version = int(same[0].version)
    else:
        logged = tracker.log_model(run_id, "model", folder, _REQUIREMENTS)
        tags = {"fingerprint": mark, "method": card.method, "audit": audit}
        tags |= data_flag_tags(card.synthetic, card.private)
        version = tracker.add_version(name, logged, run_id, tags)
    uri = f"models:/{name}/{version}"
    tracker.log_values(run_id, tags={"model_uri": uri})
    return uri
