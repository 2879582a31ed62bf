"""Run a study's steps as tasks, compare its model with the champion, and write the report."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from prefect.context import FlowRunContext

from peerscope.corpus.corpus import Corpus
from peerscope.reports.write import write_reports
from peerscope.studies.config import StudyConfig
from peerscope.studies.study import PredictionStudy
from peerscope.tasks.links import flow_run_address
from peerscope.tasks.retries import retrying_task
from peerscope.tracking.registry import Promotion, Registry, promote_if_better
from peerscope.tracking.study_job import StudyJob, StudyRun

R = TypeVar("R")


def run_study(
    workspace: str, config: StudyConfig, venues: list[str] | None = None, rerun: bool = False
) -> StudyRun:
    """Run a study and log it to MLflow, unless its code, config and data have been run before."""
    job = StudyJob(Corpus(workspace), config, venues, flow_run_address())
    if not rerun and (earlier := job.find_unchanged()):
        return earlier
    _run_step(StudyJob.prepare, job)
    with job.lock():
        if not rerun and (earlier := job.find_earlier()):
            return earlier
        steps = [StudyJob.evaluate]
        if not rerun and job.load_unlogged():
            steps = []
        elif isinstance(job.study, PredictionStudy):
            steps = [StudyJob.fit, StudyJob.evaluate, StudyJob.audit]
        with job.start_run():
            for step in steps:
                _run_step(step, job)
            return _run_step(StudyJob.log, job)


def _run_step(step: Callable[[StudyJob], R], job: StudyJob) -> R:
    """Run a step as a task, or as a plain call if no flow is running."""
    if not FlowRunContext.get():
        return step(job)
    return retrying_task(step.__name__, f"{step.__name__} {job.config.study}")(step)(job)


@retrying_task("judge")
def register_and_judge(workspace: str, run: StudyRun) -> Promotion:
    """Register a run's model as a candidate, and make it the champion if it wins."""
    corpus, study = Corpus(workspace), run.stored.result.study
    with corpus.workspace.lock(f"promotion-{study}", "judging a candidate"):
        registry = Registry(corpus.workspace, study, flow_run_address())
        version = registry.add(run.stored, run.model_uri)
        return promote_if_better(corpus, registry, version.version, keep_rollback=True)


@retrying_task("report")
def update_report(workspace: str, private: bool | None = False) -> Path:
    return write_reports(Corpus(workspace), private=private)
