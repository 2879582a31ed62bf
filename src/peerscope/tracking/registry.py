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
from peerscope.tracking.datasets import PaperSet
from peerscope.tracking.descriptions import describe_candidates, describe_recipe
from peerscope.tracking.location import CHAMPION, ui_page
from peerscope.tracking.models import log_model
from peerscope.tracking.runs import MAX_DESCRIPTION, Tracker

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

    def __init__(self, workspace: Workspace, study: str, flow_run: str = "") -> None:
        self.tracker, self.name = Tracker(workspace, study, flow_run), f"peerscope-{study}"
        self._client, self.study = self.tracker.client, study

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
        """Register a result's model, or the one at `recipe_uri`, unless it has a version.

        A version whose run was deleted doesn't count, since no decision could be logged on it.
        """
        result, key = stored.result, stored.folder.name
        for version in self.list_versions():
            if version.tags.get("fingerprint") == key and self.tracker.is_active(version.run_id):
                return version
        tags = {"fingerprint": key, "method": result.method, "audit": str(result.audit.verdict)}
        tags |= {"venues": ",".join(result.data.venues), "phase": result.data.phase}
        tags |= result.data.tags
        with self.tracker.service_errors():
            source = self._get_or_log_model(stored, recipe_uri)
        _add_registered_model(self.tracker, self.name, describe_candidates(self.study))
        return self.get_version(_add_version(self.tracker, self.name, source, stored.run_id, tags))

    def was_rolled_back(self, version: ModelVersion) -> bool:
        """Return whether this version, or another of the very same model, was rolled back."""
        key = version.tags.get("fingerprint")
        same = (v for v in self.list_versions() if v.tags.get("fingerprint") == key)
        return any(v.tags.get("promotion") == "rolled back" for v in same)

    def record_decision(self, version: ModelVersion, decision: "PromotionDecision") -> None:
        """Log a decision on the version and its run. The alias moves last, in case of a crash.

        A former champion's run keeps the reason and the metrics of its first promotion, and a
        later refusal goes only into the history in the version's description.
        """
        outcome = "promoted" if decision.promoted else "refused"
        was_champion = version.tags.get("promotion") in ("promoted", "rolled back")
        if not was_champion:
            self._log_on_run(version, outcome, decision)
        self._add_to_history(version, outcome, decision.reason)
        if decision.promoted or not was_champion:
            previous = self.get_champion() if decision.promoted else None
            replaced = {"replaced": previous.version} if previous else {}
            self._set_outcome(version, outcome, decision.reason, **replaced)
        if decision.promoted:
            self.set_champion(version)

    def roll_back(self) -> ModelVersion:
        """Restore the previous champion, which the current one replaced, and return it."""
        champion = self.get_champion()
        if not (champion and champion.tags.get("replaced")):
            raise InputError(f"{self.name} has no earlier champion to go back to.")
        earlier = self.get_version(int(champion.tags["replaced"]))
        reason = f"Rolled back by hand to version {earlier.version}."
        self._add_to_history(champion, "rolled back", reason)
        self._set_outcome(champion, "rolled back", reason)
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
        return f"models:/{log_model(self.tracker, stored.run_id, stored.folder / 'model')}"

    def _log_on_run(
        self, version: ModelVersion, outcome: str, decision: "PromotionDecision"
    ) -> None:
        tracker, run_id, tables = self.tracker, version.run_id, decision.tables.items()
        if not tracker.is_active(run_id):
            return
        metrics = {f"n_{name}": float(table["drifted"].sum()) for name, table in tables}
        for name, estimate in decision.metrics.items():
            metrics |= estimate.columns(name)
        tags = {"promotion_reason": decision.reason, "version": version.uri}
        if decision.papers:
            (holdout := PaperSet.from_ids("hold-out", decision.papers)).log(tracker, run_id, "eval")
            tags["holdout_set"] = str(holdout)
        tracker.log_values(run_id, metrics=metrics, tags=tags)
        files = {f"tables/{name}.csv": table.to_csv(index=False).encode() for name, table in tables}
        tracker.log_files(run_id, files)
        link = version_link(tracker.workspace, version.uri)
        with tracker.service_errors():
            tracker.prepend_description(run_id, f"{link} was **{outcome}**. {decision.reason}")

    def _set_outcome(self, version: ModelVersion, outcome: str, reason: str, **tags: Any) -> None:
        with self.tracker.service_errors():
            for name, value in {"promotion": outcome, "reason": reason, **tags}.items():
                self._client.set_model_version_tag(self.name, str(version.version), name, value)
        if self.tracker.is_active(version.run_id):
            self.tracker.log_values(version.run_id, tags={"promotion": outcome})

    def _add_to_history(self, version: ModelVersion, outcome: str, reason: str) -> None:
        number, link = str(version.version), self.tracker.flow_link
        with self.tracker.service_errors():
            history = self._client.get_model_version(self.name, number).description or ""
            history += f"\n- {clock.format_time(clock.now())}, {outcome}. {reason} {link}"
            self._client.update_model_version(self.name, number, history[-MAX_DESCRIPTION:].strip())


def version_link(workspace: Workspace, uri: str) -> str:
    """Return a Markdown link to the page of `models:/NAME/VERSION` in MLflow's UI."""
    _, name, number = uri.split("/")
    return f"[Version {number} of {name}]({ui_page(workspace, f'models/{name}/versions/{number}')})"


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
        source = f"models:/{log_model(tracker, run_id, folder)}"
        tags = {"fingerprint": model_fingerprint, "method": card.method, "audit": audit}
        tags |= data_flag_tags(card.synthetic, card.private)
        _add_registered_model(tracker, name, describe_recipe(name))
        version = _add_version(tracker, name, source, run_id, tags)
    uri = f"models:/{name}/{version}"
    tracker.log_values(run_id, tags={"model_uri": uri})
    return uri


def promote_if_better(
    corpus: Corpus,
    registry: Registry,
    number: int,
    *,
    force: bool = False,
    keep_rollback: bool = False,
) -> Promotion:
    """Compare version `number` with the champion, and record the decision in the registry.

    `force` promotes a refused version, unless its audit found a leak. With `keep_rollback`, a
    version that was rolled back is refused.
    """
    from peerscope.studies.promotion import PromotionDecision, judge

    study = registry.study
    with corpus.workspace.lock(f"promotion-{study}", "judging a candidate"):
        version, champion = registry.get_version(number), registry.get_champion()
        if version.champion:
            return Promotion(version, PromotionDecision(True, "It is the champion already."))
        if keep_rollback and registry.was_rolled_back(version):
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


def _add_registered_model(tracker: Tracker, name: str, description: str) -> None:
    """Create a registered model if it is absent, and describe it unless it has a description."""
    with tracker.service_errors():
        try:
            tracker.client.create_registered_model(name, description=description)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
            if not tracker.client.get_registered_model(name).description:
                tracker.client.update_registered_model(name, description)


def _add_version(tracker: Tracker, name: str, uri: str, run_id: str, tags: dict[str, str]) -> int:
    """Add a logged model to the registered model `name`, and return its number."""
    leak = "**LEAKS:** its run says why. " if tags["audit"] == Verdict.LEAKS else ""
    description = f"{leak}The method is {tags['method']}. {tracker.flow_link}".strip()
    with tracker.service_errors():
        version = tracker.client.create_model_version(
            name, uri, run_id, tags, description=description, model_id=uri.rpartition("/")[2]
        )
    return int(version.version)
