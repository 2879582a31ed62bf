"""Running a crawl of OpenReview, soonest-overwritten data first, or estimating its cost."""

import errno
import math
from collections.abc import Sequence
from dataclasses import dataclass

from peerscope.core.errors import Problem, ServiceError
from peerscope.core.workspace import Workspace
from peerscope.corpus.crawl import downloads
from peerscope.corpus.crawl.config import CrawlConfig, Credentials
from peerscope.corpus.crawl.connection import Connection
from peerscope.corpus.crawl.overwritten import EditDetector, count_losses
from peerscope.corpus.crawl.replies import CrawlStoppedError
from peerscope.corpus.crawl.result import STOPPED, CrawlResult, VenueCrawl
from peerscope.corpus.crawl.review_form import ask_for_missing_scale, record_review_form
from peerscope.corpus.crawl.revisions import RevisionFetcher, RevisionResult
from peerscope.corpus.crawl.session import Session
from peerscope.corpus.crawl.site import Site, find_site
from peerscope.corpus.crawl.survey import Survey, Urgency
from peerscope.corpus.crawl.sweep import SweepResult, survey_first_page, sweep
from peerscope.corpus.facts import ResolvedFacts, venue_facts
from peerscope.corpus.families import group_id
from peerscope.corpus.journal import Journal
from peerscope.corpus.phases import Calendar
from peerscope.corpus.record.store import Record

# ICLR 2025's PDFs weigh 71 GB for 11,672 papers. The quota is what users reported in 2026.
_GIGABYTES_PER_PDF = 71 / 11_672
_DOWNLOADS_PER_HOUR = 36


@dataclass(frozen=True)
class CrawlEstimate:
    """A `CrawlEstimate` holds what crawling one venue will cost in requests, time and disk."""

    papers: int
    listing_requests: int
    pdfs: int
    """The number of papers without a crawled PDF. Re-uploads of other papers are not counted."""
    download_requests: int
    hours: float
    hours_one_by_one: float
    """The time needed if zips fail, or if each file in a zip counts against the quota."""
    gigabytes: float
    edited_notes: int
    """About how many submissions and reviews were changed after they became public."""
    revision_requests: int
    """The most requests for those notes' histories. Private or already fetched ones need fewer."""


def crawl(workspace: Workspace, venues: Sequence[str], config: CrawlConfig) -> CrawlResult:
    """Crawl the venues into the record, the raw data store. Tables are derived when next read."""
    session = _open_session(workspace)
    downloader = downloads.Downloader(session, config.max_downloads)
    sweeps: list[SweepResult] = []
    results: dict[str, VenueCrawl] = {}
    histories: dict[str, RevisionResult] = {}
    with workspace.lock("crawl", "crawling"):
        try:
            sites = _find_sites(session, venues)
            downloader.resume()
            for site in sites:
                sweeps.append(swept := sweep(session, site, config.limit))
                counts = (swept.notes, swept.new_notes, swept.private, swept.vanished)
                results[site.venue] = VenueCrawl(len(swept.survey.papers), *counts, swept.complete)
            for swept in sweeps:
                record_review_form(session, swept.site, swept.survey)
                facts = _resolve_facts(session, swept.site).facts
                ask_for_missing_scale(session, swept.site.venue, swept.survey, facts)
            _fetch_pdfs_and_revisions(session, downloader, sweeps, histories, config)
        except CrawlStoppedError as error:
            session.problems.append(_stop_problem(str(error)))
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            session.problems.append(_stop_problem("The disk is full. Make room."))
        for swept in sweeps:
            venue = swept.site.venue
            result, calendar = results[venue], _calendar(session, swept.site)
            result.new_pdfs = downloader.stored[venue]
            result.pdfs_owed = len(downloads.pending_first_pdfs(session, swept, calendar))
            for urgency in Urgency:
                result.pdfs_owed += len(downloads.pending_current_pdfs(session, [swept], urgency))
            history = histories.get(venue, RevisionResult())
            result.new_revisions, result.revisions_owed = history.revisions, len(history.pending)
            result.closed_history = history.closed
            result.lost = count_losses(session, swept, calendar, history.pending)
            if swept.complete:
                pdfs = {"pdfs_owed": result.pdfs_owed, "new_pdfs": result.new_pdfs}
                Journal(workspace).update_venue(venue, error=None, papers=result.papers, **pdfs)
    return CrawlResult(results, dict(session.connection.requests), session.problems)


def dry_run(
    workspace: Workspace, venues: Sequence[str], config: CrawlConfig
) -> dict[str, CrawlEstimate]:
    """Estimate each venue's crawl from its size and first page of notes, and store nothing."""
    session = _open_session(workspace)
    try:
        sites = _find_sites(session, venues)
        return {
            site.venue: estimate_crawl(session, site, config, survey_first_page(session, site))
            for site in sites
        }
    except CrawlStoppedError as error:
        raise ServiceError(str(error)) from None


def _open_session(workspace: Workspace) -> Session:
    connection = Connection(Credentials.from_environment(), workspace.settings.crawl)
    return Session(workspace, Record(workspace), connection)


def _find_sites(session: Session, venues: Sequence[str]) -> list[Site]:
    groups = dict.fromkeys(group_id(venue, session.workspace.settings) for venue in venues)
    return [find_site(session.connection, group) for group in groups]


def _fetch_pdfs_and_revisions(
    session: Session,
    downloader: downloads.Downloader,
    sweeps: list[SweepResult],
    histories: dict[str, RevisionResult],
    config: CrawlConfig,
) -> None:
    """Fetch PDFs and revisions, starting with those that will be overwritten soonest."""
    now = sweeps[0].site.found_at

    def fetch_current(urgency: Urgency, label: str) -> None:
        if config.pdfs:
            downloader.fetch(downloads.pending_current_pdfs(session, sweeps, urgency), label, now)

    fetch_current(Urgency.UNDER_REVIEW, "Downloading papers under review")
    fetch_current(Urgency.AWAITING_CAMERA_READY, "Downloading accepted papers")
    requests_left = session.workspace.settings.crawl.max_revision_requests
    for swept in sweeps if config.revisions else ():
        resolved = _resolve_facts(session, swept.site)
        edits = EditDetector(swept.survey, Calendar(resolved.facts), resolved.release)
        fetcher = RevisionFetcher(session, swept.site, edits)
        histories[swept.site.venue] = fetcher.result
        requests_left -= fetcher.fetch(requests_left)
    for swept in sweeps if config.pdfs else ():
        files = downloads.pending_first_pdfs(session, swept, _calendar(session, swept.site))
        downloader.fetch(files, "Downloading first versions", now)
    fetch_current(Urgency.SETTLED, "Downloading the other papers")


def _calendar(session: Session, site: Site) -> Calendar:
    return Calendar(_resolve_facts(session, site).facts)


def _resolve_facts(session: Session, site: Site) -> ResolvedFacts:
    with session.record.snapshot() as snapshot:
        return venue_facts(snapshot, site.venue, session.workspace.settings)


def _stop_problem(reason: str) -> Problem:
    return Problem(STOPPED, f"{reason} Running it again continues where it was.")


def estimate_crawl(
    session: Session, site: Site, config: CrawlConfig, survey: Survey
) -> CrawlEstimate:
    """Estimate a crawl from the venue's size, and from a `survey` of its first page."""
    settings = session.workspace.settings.crawl
    papers = min(sum(site.counts.values()), config.limit or 10**9)
    edited = round(papers * _edited_per_paper(session, site, survey)) if config.revisions else 0
    stored = len(downloads.stored_pdfs(session, site.venue))
    pdfs = max(papers - stored, 0) if config.pdfs else 0
    requests = math.ceil(pdfs / downloads.FILES_PER_ZIP) if site.api == 2 else pdfs
    pages = math.ceil(papers / settings.page_size) + len(site.counts)
    return CrawlEstimate(
        papers=papers,
        listing_requests=pages + math.ceil(pdfs / downloads.FILES_PER_ZIP),
        pdfs=pdfs,
        download_requests=requests,
        hours=round(requests / _DOWNLOADS_PER_HOUR, 1),
        hours_one_by_one=round(pdfs / _DOWNLOADS_PER_HOUR, 1),
        gigabytes=round(pdfs * _GIGABYTES_PER_PDF, 1),
        edited_notes=edited,
        revision_requests=min(edited, settings.max_revision_requests),
    )


def _edited_per_paper(session: Session, site: Site, survey: Survey) -> float:
    resolved = _resolve_facts(session, site)
    release = resolved.release or survey.release()
    edited = EditDetector(survey, Calendar(resolved.facts), release).changed_notes()
    return len(edited) / max(len(survey.papers), 1)
