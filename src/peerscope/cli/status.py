"""`status`: what the workspace holds, and which studies that allows."""

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from peerscope.cli.options import Json, Workspace, open_corpus
from peerscope.cli.printing import show, show_json, show_table, show_wrapped

if TYPE_CHECKING:
    from peerscope.corpus.corpus import Corpus
    from peerscope.corpus.status import VenueStatus

_BATCHES_SHOWN = 10


def status(workspace: Workspace = None, as_json: Json = False) -> None:
    """Show what the workspace holds."""
    corpus = open_corpus(workspace)

    from peerscope.corpus.status import venue_statuses
    from peerscope.studies.acceptance.readiness import readiness

    venues, ready = venue_statuses(corpus), readiness(corpus)
    with corpus.record.snapshot() as snapshot:
        batches = snapshot.batches()
    if as_json:
        show_json({"venues": venues, "studies": {"acceptance": ready}, "batches": batches})
        return
    show(f"Workspace {corpus.workspace.root}\n")
    if venues:
        show_venues(venues)
        show()
        show_wrapped(f"Acceptance study: {ready.message}")
        for line in notice_lines(corpus, list(venues)):
            show_wrapped(line)
    else:
        show("It is empty. Add data with `peerscope import` or `crawl`, or try `run --demo`.")
    if batches:
        show()
        rows = [
            (
                batch.id,
                f"{dt.datetime.fromtimestamp(batch.added_at / 1000, dt.UTC):%Y-%m-%d %H:%M}",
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
    lines = []
    for (venue, kind), found in corpus.table("notices", venues).groupby(["venue", "kind"]):
        shown = found.head(5 if kind == "unused rating" else 1).fillna("")
        examples = "; ".join((shown["item"].str[:60] + ": " + shown["detail"]).str.rstrip(": "))
        more = f"; {len(found) - len(shown):,} more" if len(found) > len(shown) else ""
        lines.append(f"Notice for {venue}, {kind}: {examples}{more}.")
    return lines


def domains(workspace: Workspace = None, as_json: Json = False) -> None:
    """Count each venue's papers by domain."""
    corpus = open_corpus(workspace, needs_data=True)

    from peerscope.studies.acceptance.growth import domain_growth

    growth = domain_growth(corpus)
    if as_json:
        show_json({"domains": growth.to_dict("records")})
        return
    simulated = corpus.table("venues").query("synthetic")["venue"].tolist()
    rows = [
        (
            str(venue) + " (synthetic)" * (venue in simulated),
            *(
                f"{n:>6,} {share:>4.0%}"
                for n, share in zip(own["papers"], own["share"], strict=True)
            ),
        )
        for venue, own in growth.groupby("venue")
    ]
    show_table([("venue", *(f"{name:>11}" for name in growth["domain"].unique())), *rows])
    show("Papers with a title in the record, and their share of the venue.")
