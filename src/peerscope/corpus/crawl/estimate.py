"""What a crawl will cost, from the venue's count of submissions and its first page of them."""

import math
from dataclasses import dataclass

from peerscope.corpus.crawl.config import CrawlConfig
from peerscope.corpus.crawl.downloads import FILES_IN_A_ZIP
from peerscope.corpus.crawl.overwritten import Overwritten
from peerscope.corpus.crawl.session import Session
from peerscope.corpus.crawl.site import Site
from peerscope.corpus.crawl.sweep import sample
from peerscope.corpus.facts import venue_facts
from peerscope.corpus.phases import Calendar
from peerscope.corpus.record.entries import Kind

# ICLR 2025's PDFs weigh 71 GB for 11,672 papers. The quota is what users reported in 2026.
_GIGABYTES_A_PDF = 71 / 11_672
_DOWNLOADS_AN_HOUR = 36


@dataclass(frozen=True)
class CrawlEstimate:
    papers: int
    listing_requests: int
    pdfs: int
    """Papers without a crawled file. New uploads of the others come on top."""
    download_requests: int
    hours: float
    hours_one_by_one: float
    """If zips fail, or each file in one counts against the quota."""
    gigabytes: float
    edited_notes: int
    """About how many submissions and reviews were changed after they became public."""
    revision_requests: int
    """The most that this crawl spends on them. A closed history or an earlier crawl saves some."""


def estimate(session: Session, site: Site, config: CrawlConfig) -> CrawlEstimate:
    settings = session.workspace.settings.crawl
    papers = min(sum(site.counts.values()), config.limit or 10**9)
    edited = round(papers * _edited_notes_a_paper(session, site)) if config.revisions else 0
    with session.record.snapshot() as snapshot:
        held = {
            s.paper for s in snapshot.sightings(site.venue, kind=Kind.FILE) if "pdf" in s.payload
        }
    owed = max(papers - len(held), 0) if config.pdfs else 0
    downloads = math.ceil(owed / FILES_IN_A_ZIP) if site.api == 2 else owed
    pages = math.ceil(papers / settings.page_size) + len(site.counts)
    return CrawlEstimate(
        papers=papers,
        listing_requests=pages + math.ceil(owed / FILES_IN_A_ZIP),
        pdfs=owed,
        download_requests=downloads,
        hours=round(downloads / _DOWNLOADS_AN_HOUR, 1),
        hours_one_by_one=round(owed / _DOWNLOADS_AN_HOUR, 1),
        gigabytes=round(owed * _GIGABYTES_A_PDF, 1),
        edited_notes=edited,
        revision_requests=min(edited, settings.max_revision_requests),
    )


def _edited_notes_a_paper(session: Session, site: Site) -> float:
    survey = sample(session, site)
    with session.record.snapshot() as snapshot:
        resolved = venue_facts(snapshot, site.venue, session.workspace.settings)
    release = resolved.release or survey.release()
    edited = Overwritten(survey, Calendar(resolved.facts), release).notes()
    return len(edited) / max(len(survey.papers), 1)
