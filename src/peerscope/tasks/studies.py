"""Tasks that run a study and log it, unless the same one has been run before."""

from dataclasses import dataclass, replace
from pathlib import Path

from peerscope.core import progress
from peerscope.corpus.corpus import Corpus
from peerscope.models.predictor import Card
from peerscope.studies import acceptance
from peerscope.studies.acceptance.config import AcceptanceConfig
from peerscope.studies.acceptance.dataset import prepare
from peerscope.studies.store import ResultStore, StoredResult
from peerscope.tasks.options import plain_task
from peerscope.tracking.runs import Tracker


@dataclass(frozen=True)
class StudyRun:
    stored: StoredResult
    reused: bool
    """Nothing had changed, so this is the earlier run."""


@plain_task("acceptance-study")
def run_acceptance(
    workspace: str, config: AcceptanceConfig, among: list[str] | None = None, rerun: bool = False
) -> StudyRun:
    corpus = Corpus(workspace)
    tracker = Tracker(corpus.workspace, acceptance.NAME)
    model = config.model
    if config.names_model_uri:
        config = config.model_copy(update={"model": str(tracker.fetch_model(model))})
    dataset = prepare(corpus, config, among)
    for note in dataset.notes:
        progress.say(f"Note: {note}")
    asked = dataset.config.model_copy(update={"model": model})
    trained = None if config.methods else Card.read(Path(config.model)).model_dump()
    identity = [acceptance.VERSION, asked.model_dump(), dataset.provenance.fingerprint, trained]
    store = ResultStore(corpus.workspace)
    folder = store.folder(acceptance.NAME, [*identity, dataset.notes])
    with corpus.workspace.lock(folder.name, "running the same study"):
        earlier = None if rerun else store.find(folder)
        if earlier and tracker.has_run(earlier.run_id):
            return StudyRun(store.mark_logged(folder, earlier.run_id), reused=True)
        # Imported late: a rerun with nothing to do needs neither scikit-learn nor matplotlib.
        from peerscope.reports.acceptance_plots import acceptance_plots
        from peerscope.studies.acceptance.study import evaluate

        result = replace(
            evaluate(dataset), config=asked.model_dump(mode="json"), command=asked.command()
        )
        store.write(folder, result)
        progress.say("Logging the run to MLflow")
        figures = {f"{plot.name}.png": plot.render("png") for plot in acceptance_plots(result)}
        run_id = tracker.log(result, folder / "model", figures)
        return StudyRun(store.mark_logged(folder, run_id), reused=False)
