"""One snapshot of some venues, in the order in which things get overwritten."""

import errno
from collections.abc import Sequence

from peerscope.core.errors import Problem, ServiceError
from peerscope.core.workspace import Workspace
from peerscope.corpus.crawl.config import CrawlConfig
from peerscope.corpus.crawl.connection import Connection
from peerscope.corpus.crawl.credentials import Credentials
from peerscope.corpus.crawl.downloads import Downloader
from peerscope.corpus.crawl.estimate import CrawlEstimate, estimate
from peerscope.corpus.crawl.losses import count_losses
from peerscope.corpus.crawl.overwritten import Overwritten
from peerscope.corpus.crawl.replies import CrawlStoppedError
from peerscope.corpus.crawl.result import STOPPED, CrawlResult, VenueCrawl
from peerscope.corpus.crawl.review_form import ask_for_missing_scale, record_review_form
from peerscope.corpus.crawl.revisions import Fetched, RevisionFetcher
from peerscope.corpus.crawl.session import Session
from peerscope.corpus.crawl.site import Site, find_site
from peerscope.corpus.crawl.survey import Urgency
from peerscope.corpus.crawl.sweep import Swept, sweep
from peerscope.corpus.crawl.wanted import current_files, first_files
from peerscope.corpus.cycle.journal import Journal
from peerscope.corpus.facts import Resolved, venue_facts
from peerscope.corpus.families import group_id
from peerscope.corpus.phases import Calendar
from peerscope.corpus.record.store import Record


def crawl(workspace: Workspace, venues: Sequence[str], config: CrawlConfig) -> CrawlResult:
    """Add a snapshot to the record. The tables follow when they are next read."""
    session = _open(workspace)
    downloader = Downloader(session, config.max_downloads)
    sweeps: list[Swept] = []
    results: dict[str, VenueCrawl] = {}
    histories: dict[str, Fetched] = {}
    with workspace.lock("crawl", "crawling"):
        try:
            sites = _sites(session, venues)
            downloader.resume()
            for site in sites:
                sweeps.append(swept := sweep(session, site, config.limit))
                counts = (swept.notes, swept.new_notes, swept.private, swept.vanished)
                results[site.venue] = VenueCrawl(len(swept.survey.papers), *counts, swept.complete)
            for swept in sweeps:
                record_review_form(session, swept.site, swept.survey)
                facts = _resolved(session, swept.site).facts
                ask_for_missing_scale(session, swept.site.venue, swept.survey, facts)
            _fetch_the_rest(session, downloader, sweeps, histories, config)
        except CrawlStoppedError as error:
            session.problems.append(_stopped(str(error)))
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            session.problems.append(_stopped("The disk is full. Make room."))
        for swept in sweeps:
            result, calendar = results[swept.site.venue], _calendar(session, swept.site)
            result.new_pdfs = downloader.stored[swept.site.venue]
            result.pdfs_owed = len(first_files(session, swept, calendar)) + sum(
                len(current_files(session, [swept], urgency)) for urgency in Urgency
            )
            history = histories.get(swept.site.venue, Fetched())
            result.new_revisions, result.revisions_owed = history.revisions, len(history.owed)
            result.closed_history = history.closed
            result.lost = count_losses(session, swept, calendar, history.owed)
            pdfs = {"pdfs_owed": result.pdfs_owed, "new_pdfs": result.new_pdfs}
            if swept.complete:
                Journal(workspace).note_venue(
                    swept.site.venue, error=None, papers=result.papers, **pdfs
                )
    return CrawlResult(results, dict(session.connection.requests), session.problems)


def dry_run(
    workspace: Workspace, venues: Sequence[str], config: CrawlConfig
) -> dict[str, CrawlEstimate]:
    """Ask only for each venue's size and its first page of notes, and store nothing."""
    session = _open(workspace)
    try:
        return {site.venue: estimate(session, site, config) for site in _sites(session, venues)}
    except CrawlStoppedError as error:
        raise ServiceError(str(error)) from None


def _open(workspace: Workspace) -> Session:
    connection = Connection(Credentials.from_environment(), workspace.settings.crawl)
    return Session(workspace, Record(workspace), connection)


def _sites(session: Session, venues: Sequence[str]) -> list[Site]:
    groups = dict.fromkeys(group_id(venue, session.workspace.settings) for venue in venues)
    return [find_site(session.connection, group) for group in groups]


def _fetch_the_rest(
    session: Session,
    downloader: Downloader,
    sweeps: list[Swept],
    histories: dict[str, Fetched],
    config: CrawlConfig,
) -> None:
    now = sweeps[0].site.found_at

    def fetch_current(urgency: Urgency, label: str) -> None:
        if config.pdfs:
            downloader.fetch(current_files(session, sweeps, urgency), label, now)

    fetch_current(Urgency.UNDER_REVIEW, "Downloading papers under review")
    fetch_current(Urgency.AWAITING_CAMERA_READY, "Downloading accepted papers")
    requests_left = session.workspace.settings.crawl.max_revision_requests
    for swept in sweeps if config.revisions else ():
        resolved = _resolved(session, swept.site)
        overwritten = Overwritten(swept.survey, Calendar(resolved.facts), resolved.release)
        fetcher = RevisionFetcher(session, swept.site, overwritten)
        histories[swept.site.venue] = fetcher.fetched
        requests_left -= fetcher.fetch(requests_left)
    for swept in sweeps if config.pdfs else ():
        files = first_files(session, swept, _calendar(session, swept.site))
        downloader.fetch(files, "Downloading first versions", now)
    fetch_current(Urgency.SETTLED, "Downloading the other papers")


def _calendar(session: Session, site: Site) -> Calendar:
    return Calendar(_resolved(session, site).facts)


def _resolved(session: Session, site: Site) -> Resolved:
    with session.record.snapshot() as snapshot:
        return venue_facts(snapshot, site.venue, session.workspace.settings)


def _stopped(reason: str) -> Problem:
    return Problem(STOPPED, f"{reason} Running it again continues where it was.")
