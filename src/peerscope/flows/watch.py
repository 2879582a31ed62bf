"""Define the scheduled flow, which crawls due venues and emits events to start follow-up jobs."""

from contextlib import suppress
from uuid import UUID

from prefect import get_client
from prefect.events import emit_event
from prefect.events.worker import EventsWorker
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed

from peerscope.core import alerts, clock, progress
from peerscope.core.errors import ServiceError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.crawl.config import CrawlConfig
from peerscope.corpus.crawl.site import NotPublicError
from peerscope.corpus.cycle.health import check_health
from peerscope.corpus.cycle.watch import DAY, STUDIES, CycleJob, Watch, WatchedVenue
from peerscope.corpus.journal import UNFINISHED, Journal
from peerscope.flows.unattended import deployed_flow, open_flow_corpus
from peerscope.tasks.corpus import crawl_venues

EVENTS = {
    "papers": "peerscope.pdfs.new",
    "rebuttals": "peerscope.discussion.ended",
    "retrain": "peerscope.decisions.settled",
    "train": "peerscope.decisions.settled",
}
_KILLED_MESSAGE = "Its process is gone, perhaps because memory ran out."


@deployed_flow("peerscope-watch")
def watch_flow(crawl_now: bool = False) -> None:
    """Crawl the venues that the calendar says are due, and trigger parsing, studies or training.

    Args:
        crawl_now: Crawl every watched venue, due or not.
    """
    corpus = open_flow_corpus()
    with corpus.workspace.try_lock("watch") as acquired:
        if not acquired:
            progress.say("An earlier run is still crawling.")
            return
        watch, errors = Watch(corpus), list[str]()
        for watched in watch.venues:
            if crawl_now or (due := watch.next_crawl(watched)) <= watch.now:
                errors += filter(None, [_crawl(corpus, watched)])
            else:
                progress.say(f"{watched.venue} is next due on {clock.format_time(due)}.")
        (watch := Watch(corpus)).update_decisions()
        for job in watch.jobs():
            if _should_start(corpus, watch, job):
                _emit_job_event(job)
        EventsWorker.drain_all(timeout=30)
        faults = check_health(corpus).faults
    if errors:
        raise ServiceError(" ".join(errors))
    if faults:
        _alert_daily(watch, " ".join(faults))
    else:
        alerts.heartbeat()


def _crawl(corpus: Corpus, watched: WatchedVenue) -> str | None:
    """Crawl a venue. Return any error as text, so that the other venues are still crawled."""
    settings, journal = corpus.workspace.settings.cycle, Journal(corpus.workspace)
    config = CrawlConfig(pdfs=settings.pdfs, max_downloads=settings.downloads_per_tick)
    journal.update_venue(watched.venue, error=UNFINISHED)
    try:
        result = crawl_venues(str(corpus.workspace.root), [watched.group], config)
    except Exception as error:
        if isinstance(error, NotPublicError) and not watched.sweeps:
            progress.say(f"{watched.venue} is not public yet.")
            journal.update_venue(watched.venue, looked_at=clock.now(), error=None)
            return None
        reason: str | None = str(error) or type(error).__name__
    else:
        for problem in result.problems:
            progress.say(str(problem))
        reason = result.stopped
    journal.update_venue(watched.venue, error=reason)
    return reason and f"{watched.venue}: {reason}"


def _should_start(corpus: Corpus, watch: Watch, job: CycleJob) -> bool:
    """Return whether a job should start, and record a crash if its last run was killed.

    New PDFs make a new job on each scheduled run. Those never queue, or they would fill the worker.
    """
    workspace, journal = corpus.workspace, watch.journal
    if workspace.is_locked(job.key) or (job.kind == "papers" and workspace.is_locked(STUDIES)):
        return False
    with workspace.try_lock(job.key) as acquired:
        if not acquired:
            return False
        if not (entry := journal.job(job.key)):
            journal.update_job(job.key, "owed")
        elif entry.state == "running":
            alerts.alert(str(job), _KILLED_MESSAGE)
            _mark_crashed(UUID(entry.note))
            journal.update_job(
                job.key, "failed" if entry.kills else "owed", _KILLED_MESSAGE, killed=True
            )
        return not ((entry := journal.job(job.key)) and entry.is_over)


def _mark_crashed(run: UUID) -> None:
    with suppress(ObjectNotFound), get_client(sync_client=True) as client:
        if (state := client.read_flow_run(run).state) and not state.is_final():
            client.set_flow_run_state(run, Crashed(message=_KILLED_MESSAGE), force=True)


def _emit_job_event(job: CycleJob) -> None:
    progress.say(f"Starting {job}.")
    emit_event(
        EVENTS[job.kind],
        {"prefect.resource.id": f"peerscope.{job.kind}.{job.venue}", "peerscope.job": job.key},
        payload={"venue": job.venue, "target": job.target, "job": job.key},
    )


def _alert_daily(watch: Watch, faults: str) -> None:
    """Send an alert, unless the same one was sent within the last day."""
    progress.say(faults)
    last = watch.journal.job("alert")
    if not last or last.note != faults or watch.now >= last.at + DAY:
        alerts.alert("the check of the cycle", faults)
        watch.journal.update_job("alert", "done", faults)
