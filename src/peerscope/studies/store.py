"""Saving and loading study results in the workspace, as JSON and Parquet, for the report."""

import shutil
import time
from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import orjson
import pandas as pd

from peerscope.core import atomic
from peerscope.core.digests import fingerprint
from peerscope.core.dropped import Drop, Dropped
from peerscope.core.errors import NotEnoughDataError, WorkspaceError
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.evaluation.audit.findings import Audit, Finding, PhaseCount, Verdict
from peerscope.evaluation.cross_validation import Predictions, Split
from peerscope.evaluation.intervals import Estimate
from peerscope.studies.result import Provenance, StudyResult

FORMAT = 1
_RESULT, _RUN = "result.json", "run.json"
_NOT_IN_JSON = ("tables", "predictions", "predictor", "workspace")


@dataclass(frozen=True)
class StoredResult:
    """A saved result and its MLflow run. `result` lacks the model, which is in `model/`.

    A result that `peerscope.log` stored has an empty `command`, since none would repeat it.
    """

    folder: Path
    run_id: str
    requested_at: float
    result: StudyResult
    name: str = ""
    """This is the name that the user gave to `peerscope.log`, if any."""


class ResultStore:
    """The store has a folder for each result, which is complete once `run.json` names its run."""

    def __init__(self, workspace: Workspace) -> None:
        self._root = workspace.results

    def folder(self, study: str, identity: object) -> Path:
        """Return the folder for a result, given the `identity` of its config, data and code."""
        return self._root / f"{study}-{fingerprint(identity)}"

    def write(self, folder: Path, result: StudyResult) -> None:
        """Write everything but `run.json`, which `set_run` adds."""
        (folder / _RUN).unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "tables").mkdir(parents=True)
        result.predictions.frame.to_parquet(folder / "predictions.parquet", index=False)
        for name, table in result.tables.items():
            table.to_parquet(folder / "tables" / f"{name}.parquet", index=False)
        if result.predictor:
            result.predictor.save(folder / "model")
        names = [field.name for field in fields(result) if field.name not in _NOT_IN_JSON]
        values = {"format": FORMAT} | {name: getattr(result, name) for name in names}
        content = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)
        atomic.write_bytes(folder / _RESULT, content)

    def set_run(self, folder: Path, run_id: str, name: str = "") -> StoredResult:
        """Record the result's MLflow run, and that the result was requested just now."""
        run = {"run_id": run_id, "asked_at": time.time(), "name": name}
        atomic.write_bytes(folder / _RUN, orjson.dumps(run))
        return self._read(folder)

    def find(self, folder: Path) -> StoredResult | None:
        return self._read(folder) if (folder / _RUN).exists() else None

    def find_unlogged(self, folder: Path) -> StudyResult | None:
        """Return the result in `folder` if it was finished while MLflow could not be reached."""
        is_waiting = (folder / _RESULT).exists() and not (folder / _RUN).exists()
        return read_result(folder) if is_waiting else None

    def current(self) -> list[StoredResult]:
        """Return the last result of each command, and those from Python, the most recent first."""
        results = [self._read(path.parent) for path in self._root.glob(f"*/{_RUN}")]
        results.sort(key=lambda stored: stored.requested_at)
        latest = {_slot(stored): stored for stored in results}
        return sorted(latest.values(), key=lambda stored: -stored.requested_at)

    def last(self, study: str, run_id: str | None = None) -> StoredResult:
        """Return the last result of the study's command, or any whose run starts with `run_id`."""
        for stored in self.current():
            is_wanted = stored.run_id.startswith(run_id) if run_id else stored.result.command
            if stored.result.study == study and is_wanted:
                return stored
        which = f" with the run {run_id}" if run_id else ""
        raise NotEnoughDataError(
            f"There is no result{which} to draw from. Run `peerscope study {study}`."
        )

    def _read(self, folder: Path) -> StoredResult:
        try:
            run = orjson.loads((folder / _RUN).read_bytes())
            result, name = read_result(folder), run.get("name", "")
            return StoredResult(folder, run["run_id"], run["asked_at"], result, name)
        except (OSError, ValueError, KeyError) as error:
            raise WorkspaceError(
                f"The result in {folder} can't be read ({error}). Delete that folder, and run "
                "the study again."
            ) from None


def visible_results(corpus: Corpus) -> list[StoredResult]:
    """Return the current results. Private ones are included only if the corpus includes such data.

    A result without a `private` flag counts as private if any of its venues has private data.
    """
    results, private_venues = [], set(corpus.private_venues())
    for stored in ResultStore(corpus.workspace).current():
        data = stored.result.data
        if data.private is None:
            data = replace(data, private=not private_venues.isdisjoint(data.venues))
        if corpus.includes_private or not data.private:
            results.append(replace(stored, result=replace(stored.result, data=data)))
    return results


def _slot(stored: StoredResult) -> Hashable:
    """Return a result's place in the report. A later result with the same place replaces it."""
    result = stored.result
    if result.command:  # The same flags in another order are the same command.
        return frozenset(result.command.split(" --"))
    call = stored.name or (fingerprint(result.config), result.data.custom_names)
    return result.study, call, result.data.private


def read_result(folder: Path) -> StudyResult:
    """Return the result in a folder of the store, whether or not it has a run."""
    values = orjson.loads((folder / _RESULT).read_bytes())
    if values.pop("format") > FORMAT:
        raise WorkspaceError(f"The result in {folder} is of a newer format. Upgrade peerscope.")
    findings = [_with_tuples(finding) for finding in values["audit"]["findings"]]
    for finding in findings:
        finding["verdict"] = Verdict(finding["verdict"])
    values.update(
        data=Provenance(**_with_tuples(values["data"])),
        metrics={name: Estimate(**value) for name, value in values["metrics"].items()},
        splits=[Split(**_with_tuples(split)) for split in values["splits"]],
        dropped=Dropped(tuple(Drop(**_with_tuples(drop)) for drop in values["dropped"]["drops"])),
        audit=Audit(
            tuple(Finding(**finding) for finding in findings),
            tuple(PhaseCount(**count) for count in values["audit"].get("provenance", ())),
        ),
        tables={path.stem: pd.read_parquet(path) for path in sorted(folder.glob("tables/*"))},
        predictions=Predictions(pd.read_parquet(folder / "predictions.parquet")),
    )
    return StudyResult(**_with_tuples(values))


def _with_tuples(values: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(item) if isinstance(item, list) else item for key, item in values.items()}
