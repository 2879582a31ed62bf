"""What a crawl did."""

from dataclasses import dataclass, field

from peerscope.core.errors import Problem

STOPPED = "The crawl stopped"


@dataclass(frozen=True)
class Losses:
    first_pdfs: int = 0
    """Papers with no PDF, held or still on offer, that is known to be from before the reviews."""
    first_reviews: int = 0
    """Reviews with no version known from before the rebuttals."""


@dataclass
class VenueCrawl:
    papers: int
    notes: int
    new_notes: int
    private_notes: int
    vanished: int
    complete: bool
    new_revisions: int = 0
    revisions_owed: int = 0
    """Notes whose earlier versions are left for a later crawl to ask for."""
    closed_history: list[str] = field(default_factory=list)
    new_pdfs: int = 0
    pdfs_owed: int = 0
    lost: Losses = field(default_factory=Losses)


@dataclass
class CrawlResult:
    venues: dict[str, VenueCrawl]
    requests: dict[str, int]
    problems: list[Problem]
    """If the crawl was stopped, the last one says why."""

    @property
    def stopped(self) -> str | None:
        return next((own.message for own in self.problems if own.file == STOPPED), None)
