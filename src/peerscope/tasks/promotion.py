"""The task that enters a candidate in the registry and judges it."""

from peerscope.corpus.corpus import Corpus
from peerscope.tasks.options import plain_task
from peerscope.tasks.studies import StudyRun
from peerscope.tracking.promotion import Promotion, put_forward
from peerscope.tracking.registry import Registry


@plain_task("judge")
def enter_and_judge(workspace: str, run: StudyRun) -> Promotion:
    corpus, study = Corpus(workspace), run.stored.result.study
    with corpus.workspace.lock(f"promotion-{study}", "judging a candidate"):
        version = Registry(corpus.workspace, study).add(run.stored, run.model_uri)
        return put_forward(corpus, study, version.version, again=False)
