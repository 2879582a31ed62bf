"""`domains`: papers by domain and year."""

from peerscope.cli.options import Json, Workspace, open_corpus
from peerscope.cli.printing import show, show_json, show_table


def domains(workspace: Workspace = None, as_json: Json = False) -> None:
    """Count each venue's papers by domain.

    \b
    Example:
      peerscope domains --json
    """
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
