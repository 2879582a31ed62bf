"""The command `crawl`, which adds a snapshot of OpenReview to the record, the raw data store."""

from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.cli.loading import open_workspace
from peerscope.cli.options import Json, Workspace
from peerscope.cli.printing import fail_on, show, show_json, show_wrapped
from peerscope.core.text import count

if TYPE_CHECKING:
    from peerscope.core.settings import Settings
    from peerscope.corpus.crawl.config import CrawlConfig
    from peerscope.corpus.crawl.result import CrawlResult
    from peerscope.corpus.crawl.run import CrawlEstimate

NoPdfs = Annotated[bool, typer.Option("--no-pdfs", help="Crawl without downloading PDFs.")]
Limit = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Crawl at most N papers of each venue.")
]
MaxDownloads = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="Make at most N requests for PDFs in all.")
]


def crawl(
    venues: Annotated[
        list[str],
        typer.Argument(metavar="VENUE...", help="iclr2026, or an id like ICLR.cc/2026/Conference."),
    ],
    no_pdfs: NoPdfs = False,
    no_revisions: Annotated[
        bool, typer.Option("--no-revisions", help="Don't ask for notes' earlier versions.")
    ] = False,
    limit: Limit = None,
    max_downloads: MaxDownloads = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only estimate the requests, hours and gigabytes.")
    ] = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Add a snapshot of OpenReview's notes (submissions, reviews, comments) and PDFs to the record.

    Set OPENREVIEW_USERNAME and OPENREVIEW_PASSWORD, or OPENREVIEW_TOKEN. A crawl can be
    interrupted at any time; running it again resumes it.

    \b
    Examples:
      peerscope crawl iclr2026 --dry-run
      peerscope crawl iclr2025 iclr2026 --no-pdfs
    """
    opened = open_workspace(workspace)
    config = build_crawl_config(
        opened.settings, venues, no_pdfs, limit, max_downloads, no_revisions
    )

    from peerscope.corpus.crawl import run

    if dry_run:
        estimates = run.dry_run(opened, venues, config)
        if as_json:
            show_json({"venues": estimates})
        else:
            _show_estimates(estimates)
        return
    result = run.crawl(opened, venues, config)
    if as_json:
        show_json(result)
    elif result.venues:
        show_crawl(result)
        show("\n`peerscope status` brings the tables up to date, and reports anything unknown.")
    fail_on(result.problems)


def build_crawl_config(
    settings: "Settings",
    venues: list[str],
    no_pdfs: bool,
    limit: int | None,
    max_downloads: int | None,
    no_revisions: bool = False,
) -> "CrawlConfig":
    """Return the crawl's config, after refusing a misspelt venue or a missing account."""
    from peerscope.corpus.crawl.config import CrawlConfig, Credentials
    from peerscope.corpus.families import group_id

    for spelling in venues:
        group_id(spelling, settings)
    Credentials.from_environment()
    return CrawlConfig(
        pdfs=not no_pdfs, revisions=not no_revisions, limit=limit, max_downloads=max_downloads
    )


def show_crawl(result: "CrawlResult") -> None:
    """Print for each venue what the crawl stored, what is pending and what is lost."""
    for venue, stats in result.venues.items():
        part = "" if stats.complete else " (cut short by --limit)"
        show(f"\n{venue}: {count(stats.papers, 'paper')} with {count(stats.notes, 'note')}{part}")
        lines = [
            f"New or changed: {count(stats.new_notes, 'note')}, {count(stats.new_pdfs, 'PDF')}, "
            f"{count(stats.new_revisions, 'earlier version')}."
        ]
        if stats.pdfs_owed:
            lines.append(f"Still to download: {count(stats.pdfs_owed, 'PDF')}.")
        if stats.revisions_owed:
            notes = count(stats.revisions_owed, "note")
            lines.append(f"The next crawl goes on asking for earlier versions: {notes} to go.")
        if stats.vanished:
            lines.append(f"Gone since the last crawl: {count(stats.vanished, 'note')}, now marked.")
        if stats.private_notes:
            lines.append(f"Not public, and so not stored: {count(stats.private_notes, 'note')}.")
        if stats.closed_history:
            kinds = " or ".join(stats.closed_history)
            lines.append(f"The venue shows no earlier versions of {kinds}.")
        if stats.lost.first_pdfs or stats.lost.first_reviews:
            lines.append(
                "This crawl came too late for the PDF as submitted of "
                f"{count(stats.lost.first_pdfs, 'paper')}, and for the text and score before the "
                f"rebuttal of {count(stats.lost.first_reviews, 'review')}. They were overwritten, "
                "or can no longer be told from later versions. Only an earlier snapshot has them."
            )
        for line in lines:
            show_wrapped(line, "  ")


def _show_estimates(estimates: "dict[str, CrawlEstimate]") -> None:
    for venue, cost in estimates.items():
        requests = count(cost.listing_requests, "request")
        show(f"{venue}: {count(cost.papers, 'paper')}, about {requests} for notes")
        if cost.pdfs:
            show_wrapped(
                f"{count(cost.pdfs, 'PDF')} in {count(cost.download_requests, 'request')}: about "
                f"{cost.gigabytes:,.1f} GB and {cost.hours:,.1f} hours, or "
                f"{cost.hours_one_by_one:,.1f} hours if each file counts against the quota.",
                "  ",
            )
        if cost.edited_notes:
            show_wrapped(
                f"Earlier versions of about {count(cost.edited_notes, 'edited note')} cost this "
                f"crawl at most {count(cost.revision_requests, 'request')}, and far fewer if the "
                "venue keeps them private.",
                "  ",
            )
