"""The task that runs a study and logs it, unless the same one has been run before."""

from dataclasses import dataclass, replace

from peerscope.core import progress
from peerscope.core.errors import ServiceError
from peerscope.corpus.corpus import Corpus
from peerscope.studies.catalogue import STUDIES
from peerscope.studies.config import StudyConfig
from peerscope.studies.private import naming_private_notes
from peerscope.studies.store import ResultStore, StoredResult
from peerscope.tasks.options import plain_task
from peerscope.tracking.runs import Tracker


@dataclass(frozen=True)
class StudyRun:
    stored: StoredResult
    reused: bool
    """Nothing had changed, so this is the earlier run."""
    model_uri: str | None = None
    """Where the model is in the registry, if it is."""


@plain_task("study")
def run_study(
    workspace: str, config: StudyConfig, among: list[str] | None = None, rerun: bool = False
) -> StudyRun:
    corpus, study = Corpus(workspace), STUDIES[config.study]
    tracker = Tracker(corpus.workspace, config.study)
    model = config.model
    if config.names_model_uri:
        config = config.model_copy(update={"model": str(tracker.fetch_model(model))})
    with naming_private_notes(corpus, config.include_private):
        dataset = study.prepare(corpus, config, among)
    for note in dataset.notes:
        progress.say(f"Note: {note}")
    asked = dataset.config.model_copy(update={"model": model})
    trained = card.model_dump() if (card := config.card) else None
    identity = [study.version, asked.model_dump(), dataset.provenance.fingerprint, trained]
    store = ResultStore(corpus.workspace)
    folder = store.folder(config.study, [*identity, dataset.notes])
    with corpus.workspace.lock(folder.name, "running the same study"):
        earlier = None if rerun else store.find(folder)
        if earlier and tracker.has_run(earlier.run_id):
            return StudyRun(store.mark_logged(folder, earlier.run_id), reused=True)
        # Imported late: a rerun with nothing to do needs neither scikit-learn nor matplotlib.
        from peerscope.reports.study_plots import figure_files

        if rerun or not (result := store.unlogged(folder)):
            result = study.evaluate(dataset)
            result = replace(result, config=asked.model_dump(mode="json"), command=asked.command())
            store.write(folder, result)
        progress.say("Logging the run to MLflow")
        try:
            run_id = tracker.log(result, folder / "model", figure_files(result))
        except ServiceError as error:
            raise ServiceError(
                f"{error}\nThe result is kept, and the same command logs it."
            ) from None
        return StudyRun(store.mark_logged(folder, run_id), reused=False)
