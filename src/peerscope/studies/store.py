"""Finished studies in the workspace, as JSON and Parquet. The report is drawn from them."""

import shutil
import time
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
_NOT_JSON = ("tables", "predictions", "predictor")


@dataclass(frozen=True)
class StoredResult:
    """A result that has been logged. Its `result` comes without the model, which is in `model/`."""

    folder: Path
    run_id: str
    asked_at: float
    result: StudyResult


class ResultStore:
    def __init__(self, workspace: Workspace) -> None:
        self._root = workspace.results

    def folder(self, study: str, identity: object) -> Path:
        """Where the result of this config, data and code belongs."""
        return self._root / f"{study}-{fingerprint(identity)}"

    def write(self, folder: Path, result: StudyResult) -> None:
        """Write everything but the mark of completion, which `mark_logged` adds."""
        (folder / _RUN).unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "tables").mkdir(parents=True)
        result.predictions.frame.to_parquet(folder / "predictions.parquet", index=False)
        for name, table in result.tables.items():
            table.to_parquet(folder / "tables" / f"{name}.parquet", index=False)
        if result.predictor:
            result.predictor.save(folder / "model")
        plain = {f.name: getattr(result, f.name) for f in fields(result) if f.name not in _NOT_JSON}
        atomic.write_bytes(folder / _RESULT, orjson.dumps({"format": FORMAT, **plain}))

    def mark_logged(self, folder: Path, run_id: str) -> StoredResult:
        """Name the result's MLflow run, and note that it has just been asked for."""
        atomic.write_bytes(folder / _RUN, orjson.dumps({"run_id": run_id, "asked_at": time.time()}))
        return self._read(folder)

    def find(self, folder: Path) -> StoredResult | None:
        return self._read(folder) if (folder / _RUN).exists() else None

    def unlogged(self, folder: Path) -> StudyResult | None:
        """One that was finished while MLflow could not be reached."""
        is_waiting = (folder / _RESULT).exists() and not (folder / _RUN).exists()
        return _read_result(folder) if is_waiting else None

    def current(self) -> list[StoredResult]:
        """For each command that was run, its last result; the most recent first."""
        stored = [self._read(mark.parent) for mark in self._root.glob(f"*/{_RUN}")]
        stored.sort(key=lambda s: s.asked_at)
        last = {frozenset(s.result.command.split(" --")): s for s in stored}  # Flags in any order.
        return sorted(last.values(), key=lambda s: -s.asked_at)

    def last(self, study: str, run_id: str | None = None) -> StoredResult:
        """`run_id` may be the start of one."""
        results = (s for s in self.current() if s.result.study == study)
        if found := next((s for s in results if s.run_id.startswith(run_id or "")), None):
            return found
        which = f" with the run {run_id}" if run_id else ""
        raise NotEnoughDataError(
            f"There is no result{which} to draw from. Run `peerscope study {study}`."
        )

    def _read(self, folder: Path) -> StoredResult:
        try:
            run = orjson.loads((folder / _RUN).read_bytes())
            return StoredResult(folder, run["run_id"], run["asked_at"], _read_result(folder))
        except (OSError, ValueError, KeyError) as error:
            raise WorkspaceError(
                f"The result in {folder} can't be read ({error}). Delete that folder, and run "
                "the study again."
            ) from None


def visible_results(corpus: Corpus) -> list[StoredResult]:
    """Return the current results, without the private ones unless the corpus shows such notes.

    A result that doesn't say whether it is private has read every note of its venues.
    """
    results, private_venues = [], set(corpus.private_venues())
    for stored in ResultStore(corpus.workspace).current():
        data = stored.result.data
        if data.private is None:
            data = replace(data, private=not private_venues.isdisjoint(data.venues))
        if corpus.includes_private or not data.private:
            results.append(replace(stored, result=replace(stored.result, data=data)))
    return results


def _read_result(folder: Path) -> StudyResult:
    plain = orjson.loads((folder / _RESULT).read_bytes())
    if plain.pop("format") > FORMAT:
        raise WorkspaceError(f"The result in {folder} is of a newer format. Upgrade peerscope.")
    findings = [_tupled(finding) for finding in plain["audit"]["findings"]]
    for finding in findings:
        finding["verdict"] = Verdict(finding["verdict"])
    plain.update(
        data=Provenance(**_tupled(plain["data"])),
        metrics={name: Estimate(**value) for name, value in plain["metrics"].items()},
        splits=[Split(**_tupled(split)) for split in plain["splits"]],
        dropped=Dropped(tuple(Drop(**_tupled(drop)) for drop in plain["dropped"]["drops"])),
        audit=Audit(
            tuple(Finding(**finding) for finding in findings),
            tuple(PhaseCount(**origin) for origin in plain["audit"].get("provenance", ())),
        ),
        tables={path.stem: pd.read_parquet(path) for path in sorted(folder.glob("tables/*"))},
        predictions=Predictions(pd.read_parquet(folder / "predictions.parquet")),
    )
    return StudyResult(**_tupled(plain))


def _tupled(values: dict[str, Any]) -> dict[str, Any]:
    return {
        key: tuple(value) if isinstance(value, list) else value for key, value in values.items()
    }
