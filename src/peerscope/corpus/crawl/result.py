"""The result of a crawl: what it stored for each venue, and what is pending or lost."""

from dataclasses import dataclass, field

from peerscope.core.errors import Problem

STOPPED = "The crawl stopped"


@dataclass(frozen=True)
class Losses:
    """`Losses` counts the first versions that were overwritten before any crawl saw them."""

    first_pdfs: int = 0
    """Papers with no PDF, stored or still available, known to be from before the reviews."""
    first_reviews: int = 0
    """Reviews with no version known from before the rebuttals."""


@dataclass
class VenueCrawl:
    """A `VenueCrawl` counts what a crawl listed and stored for one venue."""

    papers: int
    notes: int
    new_notes: int
    private_notes: int
    vanished: int
    """Notes that the previous complete crawl listed, and this one did not."""
    complete: bool
    new_revisions: int = 0
    revisions_owed: int = 0
    """Notes whose earlier versions are left for a later crawl to ask for."""
    closed_history: list[str] = field(default_factory=list)
    """The kinds of note (submissions, reviews) whose edit history the venue keeps private."""
    new_pdfs: int = 0
    pdfs_owed: int = 0
    lost: Losses = field(default_factory=Losses)


@dataclass
class CrawlResult:
    """A `CrawlResult` holds the counts by venue, the requests by path, and the problems."""

    venues: dict[str, VenueCrawl]
    requests: dict[str, int]
    problems: list[Problem]
    """If the crawl was stopped, the last problem says why."""

    @property
    def stopped(self) -> str | None:
        return next((p.message for p in self.problems if p.file == STOPPED), None)
