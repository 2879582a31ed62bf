"""The scheduled flow: crawl what is due, and announce whatever work the record calls for."""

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
from peerscope.flows.unattended import deployed_flow, own_corpus
from peerscope.tasks.corpus import crawl_venues

EVENTS = {
    "papers": "peerscope.pdfs.new",
    "rebuttals": "peerscope.discussion.ended",
    "retrain": "peerscope.decisions.settled",
    "train": "peerscope.decisions.settled",
}
_GONE = "Its process is gone, perhaps for want of memory."


@deployed_flow("peerscope-watch")
def watch_flow(crawl_now: bool = False) -> None:
    """Crawl the venues that the calendar says are due, and start the work that follows.

    Args:
        crawl_now: Crawl every watched venue, due or not.
    """
    corpus = own_corpus()
    with corpus.workspace.try_lock("watch") as is_ours:
        if not is_ours:
            progress.say("An earlier run is still crawling.")
            return
        watch, errors = Watch(corpus), list[str]()
        for own in watch.venues:
            if crawl_now or (due := watch.next_crawl(own)) <= watch.now:
                errors += filter(None, [_crawl(corpus, own)])
            else:
                progress.say(f"{own.venue} is next due on {clock.format_time(due)}.")
        (watch := Watch(corpus)).update_decisions()
        for job in watch.jobs():
            if _is_owed(corpus, watch, job):
                _announce(job)
        EventsWorker.drain_all(timeout=30)
        faults = check_health(corpus).faults
    if errors:
        raise ServiceError(" ".join(errors))
    if faults:
        _alert_daily(watch, " ".join(faults))
    else:
        alerts.heartbeat()


def _crawl(corpus: Corpus, own: WatchedVenue) -> str | None:
    """Returns why it failed. One venue's failure doesn't keep the other from its crawl."""
    settings, journal = corpus.workspace.settings.cycle, Journal(corpus.workspace)
    config = CrawlConfig(pdfs=settings.pdfs, max_downloads=settings.downloads_per_tick)
    journal.update_venue(own.venue, error=UNFINISHED)
    try:
        result = crawl_venues(str(corpus.workspace.root), [own.group], config)
    except Exception as error:
        if isinstance(error, NotPublicError) and not own.sweeps:
            progress.say(f"{own.venue} is not public yet.")
            journal.update_venue(own.venue, looked_at=clock.now(), error=None)
            return None
        reason: str | None = str(error) or type(error).__name__
    else:
        for problem in result.problems:
            progress.say(str(problem))
        reason = result.stopped
    journal.update_venue(own.venue, error=reason)
    return reason and f"{own.venue}: {reason}"


def _is_owed(corpus: Corpus, watch: Watch, job: CycleJob) -> bool:
    """New PDFs make a new job each tick, so those don't queue: they would fill the worker."""
    workspace, journal = corpus.workspace, watch.journal
    if workspace.is_locked(job.key) or (job.kind == "papers" and workspace.is_locked(STUDIES)):
        return False
    with workspace.try_lock(job.key) as is_ours:
        if not is_ours:
            return False
        if not (noted := journal.job(job.key)):
            journal.update_job(job.key, "owed")
        elif noted.state == "running":
            alerts.alert(str(job), _GONE)
            _mark_crashed(UUID(noted.note))
            journal.update_job(job.key, "failed" if noted.kills else "owed", _GONE, killed=True)
        return not ((noted := journal.job(job.key)) and noted.is_over)


def _mark_crashed(run: UUID) -> None:
    with suppress(ObjectNotFound), get_client(sync_client=True) as client:
        if (state := client.read_flow_run(run).state) and not state.is_final():
            client.set_flow_run_state(run, Crashed(message=_GONE), force=True)


def _announce(job: CycleJob) -> None:
    progress.say(f"Starting {job}.")
    emit_event(
        EVENTS[job.kind],
        {"prefect.resource.id": f"peerscope.{job.kind}.{job.venue}", "peerscope.job": job.key},
        payload={"venue": job.venue, "target": job.target, "job": job.key},
    )


def _alert_daily(watch: Watch, faults: str) -> None:
    progress.say(faults)
    last = watch.journal.job("alert")
    if not last or last.note != faults or watch.now >= last.at + DAY:
        alerts.alert("the check of the cycle", faults)
        watch.journal.update_job("alert", "done", faults)
