"""Each study's candidates and its champion, as versions of one registered model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from peerscope.core import clock
from peerscope.core.errors import InputError
from peerscope.core.workspace import Workspace
from peerscope.studies.store import StoredResult
from peerscope.tracking.location import CHAMPION
from peerscope.tracking.runs import MODEL_REQUIREMENTS, Tracker

if TYPE_CHECKING:
    from peerscope.studies.promotion import PromotionDecision


@dataclass(frozen=True)
class Version:
    name: str
    version: int
    run_id: str
    champion: bool
    tags: Mapping[str, str]

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.version}"


class Registry:
    def __init__(self, workspace: Workspace, study: str) -> None:
        self.tracker, self.name = Tracker(workspace, study), f"peerscope-{study}"
        self._client = self.tracker.client

    def every_version(self) -> list[Version]:
        """Of every model that peerscope has registered, recipes' too."""
        with self.tracker.talking():
            models = self._client.search_registered_models("name LIKE 'peerscope-%'", 1000)
        return [version for model in models for version in self._versions(model.name)]

    def versions(self) -> list[Version]:
        return self._versions(self.name)

    def champion(self) -> Version | None:
        return next((own for own in self.versions() if own.champion), None)

    def version(self, number: int) -> Version:
        if found := next((v for v in self.versions() if v.version == number), None):
            return found
        raise InputError(f"{self.name} has no version {number}. See `peerscope models list`.")

    def add(self, stored: StoredResult, uri: str | None = None) -> Version:
        """A result that is there already keeps its version. `uri` is of a recipe's model."""
        result, mark = stored.result, stored.folder.name
        for own in self.versions():
            if own.tags.get("fingerprint") == mark:
                return own
        tags = {"fingerprint": mark, "method": result.method, "audit": str(result.audit.verdict)}
        tags |= {"venues": ",".join(result.data.venues), "phase": result.data.phase}
        tags |= result.data.tags
        with self.tracker.talking():
            logged = self._logged_model(stored, uri)
        return self.version(self.tracker.add_version(self.name, logged, stored.run_id, tags))

    def record(self, version: Version, ruling: "PromotionDecision") -> None:
        """On the version and on its run. The alias moves last, so a crash only repeats this."""
        outcome = "promoted" if ruling.promoted else "refused"
        figures: dict[str, float] = {}
        for name, estimate in ruling.metrics.items():
            figures |= estimate.columns(name)
        figures |= {f"n_{name}": int(t["drifted"].sum()) for name, t in ruling.tables.items()}
        tags = {"promotion": outcome, "promotion_reason": ruling.reason, "version": version.uri}
        self.tracker.log_values(version.run_id, metrics=figures, tags=tags)
        tables = {
            f"tables/{k}.csv": t.to_csv(index=False).encode() for k, t in ruling.tables.items()
        }
        self.tracker.log_files(version.run_id, tables)
        replaced = self.champion() if ruling.promoted else None
        self._note(
            version, outcome, ruling.reason, **{"replaced": replaced.version} if replaced else {}
        )
        if ruling.promoted:
            self._crown(version)

    def roll_back(self) -> Version:
        """To the version that the champion replaced."""
        champion = self.champion()
        if not (champion and champion.tags.get("replaced")):
            raise InputError(f"{self.name} has no earlier champion to go back to.")
        earlier = self.version(int(champion.tags["replaced"]))
        reason = f"Rolled back by hand to version {earlier.version}."
        self._note(champion, "rolled back", reason)
        self.tracker.log_values(champion.run_id, tags={"promotion": "rolled back"})
        self._crown(earlier)
        return self.version(earlier.version)

    def _versions(self, name: str) -> list[Version]:
        with self.tracker.talking():
            models = self._client.search_registered_models(f"name = '{name}'")
            aliases = self._client.get_registered_model(name).aliases if models else {}
            found = self._client.search_model_versions(f"name = '{name}'")
        return [
            Version(
                name,
                int(v.version),
                v.run_id or "",
                str(v.version) == str(aliases.get(CHAMPION)),
                v.tags,
            )
            for v in sorted(found, key=lambda v: int(v.version))
        ]

    def _logged_model(self, stored: StoredResult, uri: str | None) -> str:
        if uri:
            return str(self._client.get_model_version(*uri.split("/")[1:]).source)
        outputs = self._client.get_run(stored.run_id).outputs
        if outputs and outputs.model_outputs:
            return f"models:/{outputs.model_outputs[0].model_id}"
        folder = stored.folder / "model"
        return self.tracker.log_model(stored.run_id, "model", folder, MODEL_REQUIREMENTS)

    def _note(self, version: Version, outcome: str, reason: str, **more: Any) -> None:
        """The tags hold the last ruling, and the description all of them."""
        number = str(version.version)
        with self.tracker.talking():
            for name, value in {"promotion": outcome, "reason": reason, **more}.items():
                self._client.set_model_version_tag(self.name, number, name, value)
            before = self._client.get_model_version(self.name, number).description or ""
            line = f"- {clock.format_time(clock.now())}, {outcome}. {reason}"
            self._client.update_model_version(
                self.name, number, f"{before}\n{line}"[-5000:].strip()
            )

    def _crown(self, version: Version) -> None:
        with self.tracker.talking():
            self._client.set_registered_model_alias(self.name, CHAMPION, str(version.version))
