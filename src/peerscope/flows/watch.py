"""Define the scheduled flow, which crawls due venues and emits events to start follow-up jobs."""

from typing import Any

from prefect import State
from prefect.events import emit_event
from prefect.events.worker import EventsWorker

from peerscope.core import alerts, clock, progress
from peerscope.core.errors import ServiceError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.crawl.config import CrawlConfig
from peerscope.corpus.cycle.health import check_health
from peerscope.corpus.cycle.watch import DAY, STUDIES, CycleJob, Watch, WatchedVenue
from peerscope.corpus.journal import UNFINISHED, Journal
from peerscope.flows.orphans import KILLED
from peerscope.flows.outcome import Outcome, reporting
from peerscope.flows.unattended import deployed_flow, open_flow_corpus, skip
from peerscope.tasks.corpus import crawl_venues

EVENTS = {
    "papers": "peerscope.pdfs.new",
    "rebuttals": "peerscope.discussion.ended",
    "retrain": "peerscope.decisions.settled",
    "train": "peerscope.decisions.settled",
}


@deployed_flow("peerscope-watch")
def watch_flow(crawl_now: bool = False) -> State[Any] | None:
    """Crawl the venues that the calendar says are due, and trigger parsing, studies or training.

    Args:
        crawl_now: Crawl every watched venue, due or not.
    """
    corpus = open_flow_corpus()
    watch = Watch(corpus)
    due = [year for year in watch.venues if crawl_now or watch.next_crawl(year) <= watch.now]
    name = f"crawl {', '.join(year.venue for year in due)}" if due else "check what is due"
    with (
        reporting(corpus.workspace, name) as outcome,
        corpus.workspace.try_lock("watch") as is_free,
    ):
        if not is_free:
            return skip(outcome, "An earlier run is still crawling.")
        errors = [error for year in due if (error := _crawl(corpus, year, outcome))]
        (watch := Watch(corpus)).update_decisions()
        for year in watch.venues:
            when = clock.format_time(max(watch.next_crawl(year), watch.now + watch.tick))
            _tell(outcome, f"{year.venue} is next due on {when}.")
        for job in watch.jobs():
            if _should_start(corpus, watch, job):
                _tell(outcome, f"This run asks for {job}.")
                _emit_job_event(job)
        EventsWorker.drain_all(timeout=30)
        if errors:
            raise ServiceError(" ".join(errors))
        if faults := " ".join(check_health(corpus).faults):
            _tell(outcome, faults)
            _alert_daily(watch, faults)
        else:
            alerts.heartbeat()
    return None


def _tell(outcome: Outcome, sentence: str) -> None:
    progress.say(sentence)
    outcome.add(sentence)


def _crawl(corpus: Corpus, watched: WatchedVenue, outcome: Outcome) -> str | None:
    """Crawl a venue. Return any error as text, so that the other venues are still crawled."""
    settings, journal = corpus.workspace.settings.cycle, Journal(corpus.workspace)
    config = CrawlConfig(pdfs=settings.pdfs, max_downloads=settings.downloads_per_tick)
    journal.update_venue(watched.venue, error=UNFINISHED)
    try:
        workspace, is_new = str(corpus.workspace.root), not watched.sweeps
        result = crawl_venues(workspace, [watched.group], config, may_be_absent=is_new)
    except Exception as error:
        reason: str | None = str(error) or type(error).__name__
    else:
        for problem in result.problems:
            progress.say(str(problem))
        outcome.add_crawl(result)
        if not (reason := result.stopped) and not result.venues:
            _tell(outcome, f"{watched.venue} is not public yet.")
            journal.update_venue(watched.venue, looked_at=clock.now())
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
            alerts.alert(str(job), KILLED)
            journal.update_job(job.key, "failed" if entry.kills else "owed", KILLED, killed=True)
        return not ((entry := journal.job(job.key)) and entry.is_over)


def _emit_job_event(job: CycleJob) -> None:
    emit_event(
        EVENTS[job.kind],
        {"prefect.resource.id": f"peerscope.{job.kind}.{job.venue}", "peerscope.job": job.key},
        payload={"venue": job.venue, "target": job.target, "job": job.key},
    )


def _alert_daily(watch: Watch, faults: str) -> None:
    """Send an alert, unless the same one was sent within the last day."""
    last = watch.journal.job("alert")
    if not last or last.note != faults or watch.now >= last.at + DAY:
        alerts.alert("the check of the cycle", faults)
        watch.journal.update_job("alert", "done", faults)
