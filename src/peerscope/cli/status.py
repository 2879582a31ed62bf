"""Define `status` and `domains`, the commands that summarise what a workspace holds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.cli.loading import open_corpus
from peerscope.cli.options import EXIT_SOME_FAILED, Json, Workspace
from peerscope.cli.printing import show, show_json, show_table, show_wrapped
from peerscope.core.clock import format_time, from_milliseconds
from peerscope.core.names import STUDY_NAMES
from peerscope.core.text import count

if TYPE_CHECKING:
    from peerscope.corpus.corpus import Corpus
    from peerscope.corpus.cycle.health import Health
    from peerscope.corpus.status import VenueStatus

_BATCHES_SHOWN, _GAPS_SHOWN = 10, 5


def status(
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 if a crawl is overdue or a job has failed.")
    ] = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Show the workspace's venues, which studies can run, and the state of crawls and jobs.

    \b
    Examples:
      peerscope status
      peerscope status --check
    """
    corpus = open_corpus(workspace)

    from peerscope.corpus.cycle.health import check_health

    health = check_health(corpus)
    if not check:
        _show_status(corpus, health, as_json)
    elif as_json:
        show_json({"health": health})
    else:
        _show_health(health)
    raise typer.Exit(EXIT_SOME_FAILED if check and health.faults else 0)


def _show_status(corpus: "Corpus", health: "Health", as_json: bool) -> None:
    from peerscope.corpus.status import venue_statuses
    from peerscope.studies.study import get_study

    venues = venue_statuses(corpus)
    readiness = {name: get_study(name).readiness(corpus, None) for name in STUDY_NAMES}
    with corpus.record.snapshot() as snapshot:
        batches = snapshot.batches()
    if as_json:
        show_json({"venues": venues, "studies": readiness, "batches": batches, "health": health})
        return
    show(f"Workspace {corpus.workspace.root}\n")
    if venues:
        show_venues(venues)
        show()
        for study, state in readiness.items():
            show_wrapped(f"{study.removesuffix('s').capitalize()} study: {state.message}")
        for line in notice_lines(corpus, list(venues)):
            show_wrapped(line)
    else:
        show("It is empty. Add data with `fetch`, `import` or `crawl`, or try `run --demo`.")
    if health.started:
        show()
        _show_health(health)
    if batches:
        show()
        rows = []
        for batch in batches[-_BATCHES_SHOWN:]:
            added = f"{from_milliseconds(batch.added_at):%Y-%m-%d %H:%M}"
            source = f"{batch.description} (undone)" if batch.retracted else batch.description
            rows.append((batch.id, added, batch.sightings, source))
        show_table([("batch", "added (UTC)", "sightings", "from"), *rows])


def show_venues(venues: Mapping[str, "VenueStatus"]) -> None:
    columns = ("papers", "decided", "accepted", "reviews", "comments", "documents")
    rows = []
    for name, venue in venues.items():
        label = f"{name} (synthetic)" if venue.synthetic else name
        rows.append((label, *(getattr(venue, column) for column in columns), venue.first_versions))
    show_table([("venue", *columns, "as submitted"), *rows])


def notice_lines(corpus: "Corpus", venues: Sequence[str]) -> list[str]:
    """Return a line per venue and kind of notice (a data warning). `tables/notices` has all."""
    lines = [
        f"In {venue}, {count(n, 'note')} can't be read by the public. Studies, reports and exports "
        "leave private notes out, unless they are given --include-private."
        for venue, n in sorted(Counter(corpus.withheld(venues)["venue"]).items())
    ]
    for (venue, kind), notices in corpus.table("notices", venues).groupby(["venue", "kind"]):
        shown = notices.head(5 if kind == "unused rating" else 1).fillna("")
        examples = "; ".join((shown["item"].str[:60] + ": " + shown["detail"]).str.rstrip(": "))
        omitted = f"; {len(notices) - len(shown):,} more" if len(notices) > len(shown) else ""
        lines.append(f"Notice for {venue}, {kind}: {examples}{omitted}.")
    return lines


def _show_health(health: "Health") -> None:
    """Print each venue's crawls and gaps, then the unfinished jobs and the faults."""
    rows = []
    for name, venue in health.venues.items():
        last = format_time(venue.last_snapshot) if venue.last_snapshot else "none"
        due = format_time(venue.next_crawl) if venue.next_crawl else "by hand"
        pdfs = "" if venue.pdfs_owed is None else venue.pdfs_owed
        rows.append((name, last, "OVERDUE" if venue.overdue else due, len(venue.gaps), pdfs))
    show_table([("crawled", "last snapshot", "next crawl", "gaps", "PDFs pending"), *rows])
    for name, venue in health.venues.items():
        for start, end in venue.gaps[-_GAPS_SHOWN:]:
            show(f"Gap in {name}: no snapshot between {format_time(start)} and {format_time(end)}.")
    for job in health.jobs:
        if job.state not in ("done", "failed"):
            show_wrapped(f"{job.state.capitalize()}: {job.job}. {job.note}", hang="  ")
    for fault in health.faults or ["Nothing is overdue, and nothing has failed."]:
        show_wrapped(fault, hang="  ")


def domains(workspace: Workspace = None, as_json: Json = False) -> None:
    """Count each venue's papers by research domain, such as LLM, from keywords in their titles.

    \b
    Example:
      peerscope domains --json
    """
    corpus = open_corpus(workspace, needs_data=True)

    from peerscope.features.domains import domain_growth

    growth = domain_growth(corpus)
    if as_json:
        show_json({"domains": growth.to_dict("records")})
        return
    simulated = corpus.table("venues").query("synthetic")["venue"].tolist()
    rows = []
    for venue, counts in growth.groupby("venue"):
        cells = map("{:>6,} {:>4.0%}".format, counts["papers"], counts["share"])
        rows.append((f"{venue} (synthetic)" if venue in simulated else venue, *cells))
    show_table([("venue", *(f"{name:>11}" for name in growth["domain"].unique())), *rows])
    show("Papers with a title in the record, and their share of the venue.")
