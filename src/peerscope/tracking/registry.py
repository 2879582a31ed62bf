"""Register models in MLflow, and promote or roll back each study's champion.

A study's candidates are the versions of one registered model. An alias marks the champion, the
version in use. A recipe is the config that trains a neural model.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlflow.exceptions import MlflowException

from peerscope.core import clock, progress
from peerscope.core.data_flags import data_flag_tags
from peerscope.core.digests import fingerprint
from peerscope.core.errors import InputError
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.venues import get_year
from peerscope.evaluation.audit.findings import Verdict
from peerscope.models.predictor import Card
from peerscope.studies.store import StoredResult
from peerscope.tracking.location import CHAMPION
from peerscope.tracking.runs import Tracker

if TYPE_CHECKING:  # `models list` must not wait for the code that judges.
    from peerscope.studies.promotion import Candidate, PromotionDecision


@dataclass(frozen=True)
class ModelVersion:
    """A `ModelVersion` is a version of a registered model. `models list --json` prints it."""

    name: str
    version: int
    run_id: str
    champion: bool
    tags: Mapping[str, str]

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.version}"


@dataclass(frozen=True)
class Promotion:
    """A `Promotion` holds a version that was judged, and the decision on it."""

    version: ModelVersion
    decision: "PromotionDecision"


class Registry:
    """A `Registry` reads and changes the versions of a study's registered model."""

    def __init__(self, workspace: Workspace, study: str) -> None:
        self.tracker, self.name = Tracker(workspace, study), f"peerscope-{study}"
        self._client = self.tracker.client

    def list_all_versions(self) -> list[ModelVersion]:
        """Return the versions of every model that peerscope has registered, recipes' too."""
        with self.tracker.service_errors():
            models = self._client.search_registered_models("name LIKE 'peerscope-%'", 1000)
        return [version for model in models for version in self.list_versions(model.name)]

    def list_versions(self, name: str | None = None) -> list[ModelVersion]:
        """Return the versions of the study's model, or of the model `name`, oldest first."""
        name = name or self.name
        with self.tracker.service_errors():
            models = self._client.search_registered_models(f"name = '{name}'")
            aliases = self._client.get_registered_model(name).aliases if models else {}
            versions = self._client.search_model_versions(f"name = '{name}'")
        champion = str(aliases.get(CHAMPION))
        return [
            ModelVersion(name, int(v.version), v.run_id or "", str(v.version) == champion, v.tags)
            for v in sorted(versions, key=lambda v: int(v.version))
        ]

    def get_champion(self) -> ModelVersion | None:
        return next((version for version in self.list_versions() if version.champion), None)

    def get_version(self, number: int) -> ModelVersion:
        if version := next((v for v in self.list_versions() if v.version == number), None):
            return version
        raise InputError(f"{self.name} has no version {number}. See `peerscope models list`.")

    def add(self, stored: StoredResult, recipe_uri: str | None = None) -> ModelVersion:
        """Register a result's model, or the one at `recipe_uri`, unless it has a version."""
        result, key = stored.result, stored.folder.name
        for version in self.list_versions():
            if version.tags.get("fingerprint") == key:
                return version
        tags = {"fingerprint": key, "method": result.method, "audit": str(result.audit.verdict)}
        tags |= {"venues": ",".join(result.data.venues), "phase": result.data.phase}
        tags |= result.data.tags
        with self.tracker.service_errors():
            source = self._get_or_log_model(stored, recipe_uri)
        return self.get_version(_add_version(self.tracker, self.name, source, stored.run_id, tags))

    def record_decision(self, version: ModelVersion, decision: "PromotionDecision") -> None:
        """Log a decision on the version and its run. The alias moves last, in case of a crash."""
        outcome, metrics = "promoted" if decision.promoted else "refused", dict[str, float]()
        for name, estimate in decision.metrics.items():
            metrics |= estimate.columns(name)
        tables = decision.tables.items()
        metrics |= {f"n_{name}": int(table["drifted"].sum()) for name, table in tables}
        tags = {"promotion": outcome, "promotion_reason": decision.reason, "version": version.uri}
        self.tracker.log_values(version.run_id, metrics=metrics, tags=tags)
        files = {f"tables/{name}.csv": table.to_csv(index=False).encode() for name, table in tables}
        self.tracker.log_files(version.run_id, files)
        previous = self.get_champion() if decision.promoted else None
        replaced = {"replaced": previous.version} if previous else {}
        self._annotate(version, outcome, decision.reason, **replaced)
        if decision.promoted:
            self.set_champion(version)

    def roll_back(self) -> ModelVersion:
        """Restore the previous champion, which the current one replaced, and return it."""
        champion = self.get_champion()
        if not (champion and champion.tags.get("replaced")):
            raise InputError(f"{self.name} has no earlier champion to go back to.")
        earlier = self.get_version(int(champion.tags["replaced"]))
        reason = f"Rolled back by hand to version {earlier.version}."
        self._annotate(champion, "rolled back", reason)
        self.tracker.log_values(champion.run_id, tags={"promotion": "rolled back"})
        self.set_champion(earlier)
        return self.get_version(earlier.version)

    def set_champion(self, version: ModelVersion) -> None:
        with self.tracker.service_errors():
            self._client.set_registered_model_alias(self.name, CHAMPION, str(version.version))

    def _get_or_log_model(self, stored: StoredResult, recipe_uri: str | None) -> str:
        if recipe_uri:
            return str(self._client.get_model_version(*recipe_uri.split("/")[1:]).source)
        outputs = self._client.get_run(stored.run_id).outputs
        if outputs and outputs.model_outputs:
            return f"models:/{outputs.model_outputs[0].model_id}"
        folder = stored.folder / "model"
        return self.tracker.log_model(stored.run_id, "model", folder)

    def _annotate(self, version: ModelVersion, outcome: str, reason: str, **tags: Any) -> None:
        """Tag a version with the latest decision, and add that to its description's history."""
        number = str(version.version)
        with self.tracker.service_errors():
            for name, value in {"promotion": outcome, "reason": reason, **tags}.items():
                self._client.set_model_version_tag(self.name, number, name, value)
            history = self._client.get_model_version(self.name, number).description or ""
            history += f"\n- {clock.format_time(clock.now())}, {outcome}. {reason}"
            self._client.update_model_version(self.name, number, history[-5000:].strip())


def register_recipe(tracker: Tracker, run_id: str, name: str, folder: Path, audit: str) -> str:
    """Register a recipe's model, unless it is there already. Return `models:/NAME/VERSION`."""
    card = Card.read(folder)
    stages = ("pretrain", "finetune")
    settings = {key: value for key, value in card.details["settings"].items() if key not in stages}
    model_fingerprint = fingerprint([card.details["weights"], settings, card.training_ids])
    with tracker.service_errors():
        query = f"name = '{name}' and tags.fingerprint = '{model_fingerprint}'"
        existing = list(tracker.client.search_model_versions(query))
    if existing:
        version = int(existing[0].version)
    else:
        source = tracker.log_model(run_id, "model", folder)
        tags = {"fingerprint": model_fingerprint, "method": card.method, "audit": audit}
        tags |= data_flag_tags(card.synthetic, card.private)
        version = _add_version(tracker, name, source, run_id, tags)
    uri = f"models:/{name}/{version}"
    tracker.log_values(run_id, tags={"model_uri": uri})
    return uri


def promote_if_better(
    corpus: Corpus, study: str, number: int, *, force: bool = False, keep_rollback: bool = False
) -> Promotion:
    """Compare version `number` with the champion, and record the decision in the registry.

    `force` promotes a refused version, unless its audit found a leak. With `keep_rollback`, a
    version that was rolled back is refused.
    """
    from peerscope.studies.promotion import PromotionDecision, judge

    registry = Registry(corpus.workspace, study)
    with corpus.workspace.lock(f"promotion-{study}", "judging a candidate"):
        version, champion = registry.get_version(number), registry.get_champion()
        if version.champion:
            return Promotion(version, PromotionDecision(True, "It is the champion already."))
        if keep_rollback and version.tags.get("promotion") == "rolled back":
            return Promotion(version, PromotionDecision(False, "This very model was rolled back."))
        progress.say("Judging it on the hold-out")
        candidate = _fetch_candidate(registry.tracker, version)
        rival = _fetch_candidate(registry.tracker, champion) if champion else None
        compared = [version, champion] if champion else [version]
        try_number = count_tries(registry.list_versions(), compared)
        decision = judge(corpus, study, candidate, rival, try_number)
        if force and not decision.promoted and candidate.audit != Verdict.LEAKS:
            decision = replace(decision, promoted=True, reason=f"Forced by hand. {decision.reason}")
        registry.record_decision(version, decision)
        return Promotion(registry.get_version(number), decision)


def count_tries(versions: Sequence[ModelVersion], compared: Sequence[ModelVersion]) -> int:
    """Count the candidates tried on this hold-out, to correct for multiple comparisons.

    Counting starts at the first version whose data reach the latest year of those `compared`. It
    uses version numbers, so deleting an earlier candidate doesn't lower the count. Versions that
    leaked, or used the other kind of data (real or synthetic), were never tested and don't count.
    """
    synthetic = compared[0].tags.get("synthetic")
    same_kind = [v for v in versions if v.tags.get("synthetic") == synthetic]
    cycle = max(_last_year(v) for v in compared if v in same_kind)
    first = min(v.version for v in same_kind if _last_year(v) >= cycle)
    untested = [v for v in versions if v not in same_kind or v.tags.get("audit") == Verdict.LEAKS]
    last = max(v.version for v in versions)
    return max(last - first + 1 - sum(v.version >= first for v in untested), 1)


def _last_year(version: ModelVersion) -> int:
    return max(map(get_year, version.tags.get("venues", "").split(",")))


def _fetch_candidate(tracker: Tracker, version: ModelVersion) -> "Candidate":
    from peerscope.studies.promotion import Candidate

    tags = version.tags
    if not {"audit", "venues", "phase"} <= set(tags):
        raise InputError(
            f"{version.uri} was not made by `peerscope models refit`, so it can't be judged. "
            "Delete it, or its alias, in MLflow."
        )
    folder, venues = tracker.fetch_model(version.uri), tuple(tags["venues"].split(","))
    synthetic = tags.get("synthetic") == "true"
    return Candidate(version.version, folder, tags["audit"], venues, tags["phase"], synthetic)


def _add_version(tracker: Tracker, name: str, uri: str, run_id: str, tags: dict[str, str]) -> int:
    """Add a logged model to the registered model `name`, created if absent. Return its number."""
    with tracker.service_errors():
        try:
            tracker.client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        model_id = uri.rpartition("/")[2]
        version = tracker.client.create_model_version(name, uri, run_id, tags, model_id=model_id)
    return int(version.version)
