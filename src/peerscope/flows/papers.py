"""Parse papers and compute their features, in threads or on Dask, for any flow that needs them."""

from collections import deque
from dataclasses import replace
from typing import Any

from prefect import flow
from prefect.context import FlowRunContext
from prefect.futures import PrefectFuture
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from peerscope.core import progress
from peerscope.core.errors import Problem, ServiceError, require_extra
from peerscope.core.extraction_settings import ExtractionSettings
from peerscope.core.text import count
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.extraction import ParseResults
from peerscope.features.table import FeatureStore
from peerscope.flows.outcome import reporting
from peerscope.tasks.corpus import compute_features, parse_papers

_SECONDS_TO_CONNECT = 15


def prepare_papers(corpus: Corpus, venues: list[str]) -> list[Problem]:
    """Parse new files and compute their features, in batched tasks. Return the unreadable files."""
    workspace, features = str(corpus.workspace.root), FeatureStore(corpus)
    if corpus.unparsed_files(venues):
        runner = _task_runner(corpus.extraction.settings)
        extract_flow.with_options(task_runner=runner)(workspace, venues)
    documents = corpus.table("documents", venues)
    for hashes in progress.in_batches("Computing features", features.pending(documents)):
        compute_features(workspace, hashes)
    features.write_tables(venues)
    return [
        Problem(f"The {row['format']} file of {row['paper_id']} in {row['venue']}", row["error"])
        for row in documents[documents["error"].notna()].to_dict("records")
    ]


@flow(name="peerscope-extract", persist_result=False)
def extract_flow(workspace: str, venues: list[str]) -> None:
    """Parse the venues' new files. The tasks only read files; the flow stores their results."""
    corpus = Corpus(workspace)
    extraction = corpus.extraction
    settings, max_pending = extraction.settings, 2
    if settings.dask:  # Dask runs a task on each thread of its workers.
        settings, max_pending = replace(settings, workers=1), 2 * _dask_threads()
    batches = corpus.unparsed_files(venues)
    pending: deque[PrefectFuture[ParseResults]] = deque()
    total = sum(map(len, batches))
    with (
        reporting(corpus.workspace, f"parse {count(total, 'new file')}") as outcome,
        progress.bar("Parsing papers", total) as advance,
    ):
        while batches or pending:
            while batches and len(pending) < max_pending:
                pending.append(parse_papers.submit(extraction.folder, batches.pop(0), settings))
            extraction.store(parsed := pending.popleft().result())
            advance(len(parsed))
        outcome.add(f"The run parsed {count(total, 'new file')} of {', '.join(venues)}.")


def _task_runner(settings: ExtractionSettings) -> TaskRunner[Any]:
    if not settings.dask:
        return ThreadPoolTaskRunner(max_workers=1)  # Each task uses every core.
    require_extra("dask", "prefect_dask", "The setting extraction.dask")
    from distributed import Client
    from prefect_dask.task_runners import DaskTaskRunner

    if settings.dask == "local":
        cluster = {"n_workers": settings.processes, "threads_per_worker": 1}
        quiet = {"env": {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL"}}
        return DaskTaskRunner(cluster_kwargs={**cluster, **quiet, "dashboard_address": None})
    try:
        with Client(settings.dask, timeout=_SECONDS_TO_CONNECT) as client:  # type: ignore[no-untyped-call]
            if not client.nthreads():
                progress.say(f"Dask at {settings.dask} has no workers yet. Waiting for one.")
    except (OSError, ValueError) as error:
        raise ServiceError(f"Dask at {settings.dask} can't be reached: {error}") from None
    return DaskTaskRunner(address=settings.dask)


def _dask_threads() -> int:
    """Return the number of threads of all the workers in the current flow's Dask cluster."""
    context = FlowRunContext.get()
    runner: Any = context and context.task_runner
    return max(sum(runner.client.nthreads().values()), 1)
