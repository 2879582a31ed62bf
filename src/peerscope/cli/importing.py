"""`import` and `fetch` add user files or public ICLR data to the record, the raw data store."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.cli.loading import open_corpus, open_workspace
from peerscope.cli.options import Json, Workspace
from peerscope.cli.printing import fail_on, show, show_json, show_table, show_wrapped
from peerscope.cli.status import notice_lines, show_venues
from peerscope.core.errors import InputError
from peerscope.core.text import count

if TYPE_CHECKING:
    from peerscope.corpus.corpus import Corpus
    from peerscope.corpus.fetch.run import FetchResult
    from peerscope.corpus.importers.run import ImportResult

_NOUNS = {
    "note": "note",
    "row": "table row",
    "scores": "score list",
    "file": "file",
    "venue": "venue fact",
}


def import_(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH...", help="Files, folders or TOML manifests.", show_default=False
        ),
    ] = None,
    venue: Annotated[
        str | None, typer.Option(help="The venue, such as iclr2025, if the content names none.")
    ] = None,
    phase: Annotated[
        str | None,
        typer.Option(help="The content's phase: submission, review, discussion or decision."),
    ] = None,
    seen: Annotated[
        str | None, typer.Option(metavar="DATE", help="The UTC date of saving: 2024-11-04.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its name in `study --source` and credits.")
    ] = None,
    complete: Annotated[
        bool,
        typer.Option("--complete", help="The files hold all of the venue's notes as of --seen."),
    ] = False,
    all_accepted: Annotated[
        bool,
        typer.Option("--all-accepted", help="Treat papers missing from this list as not accepted."),
    ] = False,
    local_ids: Annotated[
        bool,
        typer.Option("--local-ids", help="Ids repeat across venues, so store them as VENUE-ID."),
    ] = False,
    undo: Annotated[
        bool,
        typer.Option("--undo", help="Retract the last import, or the batch with the given number."),
    ] = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Import OpenReview notes (submissions, reviews, comments), tables, PDFs or texts.

    \b
    Examples:
      peerscope import forums/
      peerscope import pdfs/ --venue iclr2025 --phase submission
      peerscope import sources.toml
      peerscope import --undo 3
    """
    options = {"venue": venue, "phase": phase, "seen": seen, "name": source, "complete": complete}
    options |= {"local_ids": local_ids, "all_accepted": all_accepted}
    options = {key: value for key, value in options.items() if value}
    arguments = [str(path) for path in paths or []]
    if undo:
        if options or len(arguments) > 1 or not all(map(str.isdecimal, arguments)):
            raise InputError(
                "--undo takes at most a batch's number. `peerscope status` lists them."
            )
        batch_id = int(arguments[0]) if arguments else None
        batch = open_corpus(workspace, needs_data=True).undo(batch_id)
        if as_json:
            show_json({"retracted": batch.id})
        else:
            show(
                f"Retracted batch {batch.id} ({batch.description}). Importing it again restores it."
            )
        return
    if not arguments:
        raise InputError("Name a file, a folder or a manifest to import.")
    corpus = open_corpus(workspace)
    result = corpus.import_paths(*arguments, **options)
    if as_json:
        show_json({**vars(result), "notices": notice_lines(corpus, result.venues)})
    else:
        show_import(corpus, result)
    fail_on(result.problems)


def show_remarks(remarks: list[str]) -> None:
    if remarks:
        show()
    for remark in remarks:
        show_wrapped(remark)


def show_import(corpus: "Corpus", result: "ImportResult") -> None:
    from peerscope.corpus.status import venue_statuses

    if result.batch is None:
        show("Nothing new: the record already holds all of this.")
    else:
        new = ", ".join(count(n, _NOUNS[kind]) for kind, n in result.new.items()) or "no new note"
        known = f"; {result.known:,} known already" if result.known else ""
        show(f"Batch {result.batch}: {new}{known}.")
    statuses = {}
    if result.venues:
        statuses = {v: s for v, s in venue_statuses(corpus).items() if v in result.venues}
        show()
        show_venues(statuses)
    show_remarks([*result.remarks, *notice_lines(corpus, result.venues)])
    counts = result.found
    show()
    show(
        f"Found {count(counts.papers, 'paper')}, {count(counts.reviews, 'review')}, "
        f"{count(counts.ratings, 'rating')} and {count(counts.decisions, 'decision')}."
    )
    if counts.papers > sum(status.papers for status in statuses.values()):
        show("Those are the files' own counts. The table above joins what they say of one paper.")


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
        done = fetched_names(Record(open_workspace(workspace)), sources)
        if as_json:
            listed = [
                source.model_dump(exclude={"imports", "only", "needs"})
                | {"paths": source.paths, "fetched": source.name in done}
                for source in sources
            ]
            show_json({"sources": listed})
            return
        rows: list[tuple[object, ...]] = [("name", "MB", "licence", "fetched", "content")]
        for source in sources:
            size, status = max(round(source.megabytes), 1), "yes" if source.name in done else "no"
            rows.append((source.name, size, source.licence, status, source.about))
        show_table(rows)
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
        fail_on(result.problems, suffix="")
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
    if result.fetched:
        show_remarks([*result.remarks, *notice_lines(corpus, list(venues))])
