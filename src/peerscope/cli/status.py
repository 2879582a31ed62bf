"""`status`: what the workspace holds, and which studies that allows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.cli.health import show_health
from peerscope.cli.options import EXIT_SOME_FAILED, Json, Workspace, open_corpus
from peerscope.cli.printing import show, show_json, show_table, show_wrapped
from peerscope.core.clock import from_milliseconds
from peerscope.core.names import STUDY_NAMES
from peerscope.core.text import count

if TYPE_CHECKING:
    from peerscope.corpus.corpus import Corpus
    from peerscope.corpus.cycle.health import Health
    from peerscope.corpus.status import VenueStatus

_BATCHES_SHOWN = 10


def status(
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 if a crawl is overdue or a job has failed.")
    ] = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Show what the workspace holds, and how its crawls stand.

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
        show_health(health)
    raise typer.Exit(EXIT_SOME_FAILED if check and health.faults else 0)


def _show_status(corpus: "Corpus", health: "Health", as_json: bool) -> None:
    from peerscope.corpus.status import venue_statuses
    from peerscope.studies.study import get_study

    venues = venue_statuses(corpus)
    ready = {name: get_study(name).readiness(corpus, None) for name in STUDY_NAMES}
    with corpus.record.snapshot() as snapshot:
        batches = snapshot.batches()
    if as_json:
        show_json({"venues": venues, "studies": ready, "batches": batches, "health": health})
        return
    show(f"Workspace {corpus.workspace.root}\n")
    if venues:
        show_venues(venues)
        show()
        for study, state in ready.items():
            show_wrapped(f"{study.removesuffix('s').capitalize()} study: {state.message}")
        for line in notice_lines(corpus, list(venues)):
            show_wrapped(line)
    else:
        show("It is empty. Add data with `fetch`, `import` or `crawl`, or try `run --demo`.")
    if health.started:
        show()
        show_health(health)
    if batches:
        show()
        rows = [
            (
                batch.id,
                f"{from_milliseconds(batch.added_at):%Y-%m-%d %H:%M}",
                batch.sightings,
                batch.description + " (undone)" * batch.retracted,
            )
            for batch in batches[-_BATCHES_SHOWN:]
        ]
        show_table([("batch", "added (UTC)", "sightings", "from"), *rows])


def show_venues(venues: Mapping[str, "VenueStatus"]) -> None:
    header = (
        "venue",
        "papers",
        "decided",
        "accepted",
        "reviews",
        "comments",
        "documents",
        "as submitted",
    )
    rows = [
        (
            name + " (synthetic)" * s.synthetic,
            *(
                s.papers,
                s.decided,
                s.accepted,
                s.reviews,
                s.comments,
                s.documents,
                s.first_versions,
            ),
        )
        for name, s in venues.items()
    ]
    show_table([header, *rows])


def notice_lines(corpus: "Corpus", venues: Sequence[str]) -> list[str]:
    """One line for each kind of notice in each venue. `tables/notices` has them all."""
    lines = [
        f"In {venue}, {count(n, 'note')} can't be read by the public. Studies, reports and exports "
        "leave private notes out, unless they are given --include-private."
        for venue, n in sorted(Counter(corpus.withheld(venues)["venue"]).items())
    ]
    for (venue, kind), found in corpus.table("notices", venues).groupby(["venue", "kind"]):
        shown = found.head(5 if kind == "unused rating" else 1).fillna("")
        examples = "; ".join((shown["item"].str[:60] + ": " + shown["detail"]).str.rstrip(": "))
        more = f"; {len(found) - len(shown):,} more" if len(found) > len(shown) else ""
        lines.append(f"Notice for {venue}, {kind}: {examples}{more}.")
    return lines
