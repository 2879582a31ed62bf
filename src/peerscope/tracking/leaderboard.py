"""A benchmark task's leaderboard, which is an MLflow experiment with one run for each entry."""

import orjson
import pandas as pd

from peerscope.benchmark.dataset import TaskData
from peerscope.benchmark.evaluate import Entry
from peerscope.core.digests import fingerprint
from peerscope.tracking.results import mark_leak
from peerscope.tracking.runs import DESCRIPTION_TAG, Tracker


class Leaderboard:
    """Each edition has its own `Leaderboard`, so all runs on one were measured on the same rows."""

    def __init__(self, data: TaskData) -> None:
        self._data = data
        self._tracker = Tracker(data.corpus.workspace, f"benchmark-{data.edition}")
        self.experiment = f"peerscope-benchmark-{data.edition}"

    def add(self, entry: Entry) -> tuple[str, bool]:
        """Log an entry, unless it is there already. Return its run's id, and whether it was."""
        data, tracker = self._data, self._tracker
        metrics = entry.flat_metrics(data)
        key = fingerprint([entry.name, entry.scores.tolist(), metrics, entry.audit.verdict])
        with data.corpus.workspace.lock("leaderboard", "logging to a leaderboard"):
            if run_id := self._find(key):
                return run_id, True
            tags = {
                "entry": key,
                "audit": entry.audit.verdict.value,
                **data.provenance.tags,
                "data_fingerprint": data.content.checksum,
                DESCRIPTION_TAG: "\n\n".join([data.task.question, *entry.notes(data)]),
            }
            scores = pd.DataFrame({"id": data.test["id"], "score": entry.scores})
            files = {
                "scores.csv": scores.to_csv(index=False).encode(),
                "audit.json": orjson.dumps(entry.audit.as_json(), option=orjson.OPT_INDENT_2),
            }
            with tracker.start_run(mark_leak(entry.name, entry.audit)) as run_id:
                tracker.log_values(run_id, data.description, metrics, tags)
                tracker.log_files(run_id, files)
        return run_id, False

    def _find(self, key: str) -> str | None:
        client = self._tracker.client
        with self._tracker.service_errors():
            experiment = client.get_experiment_by_name(self.experiment)
            query = f"tags.entry = '{key}' and attributes.status = 'FINISHED'"
            runs = client.search_runs([experiment.experiment_id], query) if experiment else []
        return str(runs[0].info.run_id) if runs else None
