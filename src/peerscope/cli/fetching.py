"""`fetch`: public ICLR data, without an account."""

from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.cli.options import Json, Workspace, open_corpus, open_workspace
from peerscope.cli.printing import fail_on, show, show_json, show_table, show_wrapped
from peerscope.cli.status import notice_lines, show_venues
from peerscope.core.text import count

if TYPE_CHECKING:
    from peerscope.corpus.corpus import Corpus
    from peerscope.corpus.fetch.run import FetchResult


def fetch(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="By default every source.", show_default=False),
    ] = None,
    only_list: Annotated[
        bool, typer.Option("--list", help="Describe the sources, and download nothing.")
    ] = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Download public ICLR data from GitHub, and import it.

    It needs git, and no account. Running it again fetches only what is missing.

    \b
    Examples:
      peerscope fetch --list
      peerscope fetch
      peerscope fetch submissions-2018 decisions-2017-2022
    """
    from peerscope.corpus.fetch.catalogue import fetched_names, public_sources
    from peerscope.corpus.record.store import Record

    sources = public_sources(names or ())
    if only_list:
        held = fetched_names(Record(open_workspace(workspace)), sources)
        if as_json:
            listed = [
                source.model_dump(exclude={"imports", "only", "needs"})
                | {"paths": source.paths, "fetched": source.name in held}
                for source in sources
            ]
            show_json({"sources": listed})
            return
        rows = [
            (
                s.name,
                max(round(s.megabytes), 1),
                s.licence,
                "yes" if s.name in held else "no",
                s.about,
            )
            for s in sources
        ]
        show_table([("name", "MB", "licence", "fetched", "content"), *rows])
        show("\nWith --json it also gives each one's repository, commit, paths, years and date.")
        return

    from peerscope.corpus.fetch import run

    corpus = open_corpus(workspace)
    result = run.fetch(corpus, names or ())
    if as_json:
        show_json(result)
    else:
        show_fetch(corpus, result)
        if result.fetched or result.held:
            show("\nNext, `peerscope run` runs the studies on this data.")
    if not (result.fetched or result.held):
        fail_on(result.problems, rest="")
    fail_on(result.problems)


def show_fetch(corpus: "Corpus", result: "FetchResult") -> None:
    from peerscope.corpus.status import venue_statuses

    outcome = f"Fetched {count(len(result.fetched), 'source')}."
    if result.held:
        outcome += f" The workspace held {len(result.held)} already."
    if result.failed:
        outcome += f" Failed: {', '.join(result.failed)}. The same command will try again."
    show_wrapped(outcome)
    if venues := venue_statuses(corpus):
        show()
        show_venues(venues)
    if result.fetched and (remarks := [*result.remarks, *notice_lines(corpus, list(venues))]):
        show()
        for remark in remarks:
            show_wrapped(remark)
