"""These tasks run and log a study, compare its model with the champion, and write the report."""

from dataclasses import dataclass, replace
from pathlib import Path

from peerscope.core import progress
from peerscope.core.digests import file_digests
from peerscope.core.errors import ServiceError
from peerscope.core.names import is_model_uri
from peerscope.corpus.corpus import Corpus
from peerscope.reports.sections import get_section
from peerscope.reports.write import write_reports
from peerscope.studies.config import PredictionConfig, StudyConfig
from peerscope.studies.dataset import naming_private_notes
from peerscope.studies.store import ResultStore, StoredResult
from peerscope.studies.study import get_study
from peerscope.tasks.retries import retrying_task
from peerscope.tracking.registry import Promotion, Registry, promote_if_better
from peerscope.tracking.runs import Tracker


@dataclass(frozen=True)
class StudyRun:
    """A `StudyRun` is a study's stored result, as a flow hands it to its caller."""

    stored: StoredResult
    reused: bool
    """This is true if code, config and data were unchanged, so an earlier run was returned."""
    model_uri: str | None = None
    """A recipe's model has this URI in the registry."""


@retrying_task("study")
def run_study(
    workspace: str, config: StudyConfig, venues: list[str] | None = None, rerun: bool = False
) -> StudyRun:
    """Run a study and log it to MLflow, unless its code, config and data have been run before."""
    corpus, study = Corpus(workspace), get_study(config.study)
    tracker = Tracker(corpus.workspace, config.study)
    # The result names a URI, not its download.
    as_given = config.model_dump(include={"model", "member"}, exclude_none=True)
    uris = {option: name for option, name in as_given.items() if is_model_uri(name)}
    config = config.model_copy(update={k: str(tracker.fetch_model(uri)) for k, uri in uris.items()})
    with naming_private_notes(corpus, config.include_private):
        dataset = study.prepare(corpus.with_private(config.include_private), config, venues)
    for note in dataset.notes:
        progress.say(f"Note: {note}")
    resolved = dataset.config.model_copy(update=as_given)
    key = [study.version, resolved.model_dump(), dataset.provenance.fingerprint]
    store = ResultStore(corpus.workspace)
    folder = store.folder(config.study, [*key, _model_key(config), dataset.notes])
    with corpus.workspace.lock(folder.name, "running the same study"):
        earlier = None if rerun else store.find(folder)
        if earlier and tracker.has_run(earlier.run_id):
            return StudyRun(store.set_run(folder, earlier.run_id), reused=True)
        if rerun or not (result := store.find_unlogged(folder)):
            shown = {"config": resolved.model_dump(mode="json"), "command": resolved.command()}
            store.write(folder, result := replace(study.evaluate(dataset), **shown))
        progress.say("Logging the run to MLflow")
        try:
            run_id = tracker.log(result, folder / "model", get_section(result).figure_files())
        except ServiceError as error:
            raise ServiceError(
                f"{error}\nThe result is kept, and the same command logs it."
            ) from None
        return StudyRun(store.set_run(folder, run_id), reused=False)


@retrying_task("judge")
def register_and_judge(workspace: str, run: StudyRun) -> Promotion:
    """Register a run's model as a candidate, and make it the champion if it wins."""
    corpus, study = Corpus(workspace), run.stored.result.study
    with corpus.workspace.lock(f"promotion-{study}", "judging a candidate"):
        version = Registry(corpus.workspace, study).add(run.stored, run.model_uri)
        return promote_if_better(corpus, study, version.version, keep_rollback=True)


@retrying_task("report")
def update_report(workspace: str, private: bool | None = False) -> Path:
    return write_reports(Corpus(workspace), private=private)


def _model_key(config: StudyConfig) -> object:
    """Return the versions of the models to fit, and a hash of each file of a trained model."""
    if not isinstance(config, PredictionConfig):
        return None
    versions = {spec.name: spec.version for spec in config.specs}
    if member := getattr(config, "member", None):
        return [versions, file_digests(Path(member))]
    return versions or file_digests(Path(config.model))
