"""`import`: adding to the record, and retracting a batch."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.cli.options import Json, Workspace, open_corpus
from peerscope.cli.printing import fail_on, show, show_json, show_wrapped
from peerscope.cli.status import notice_lines, show_venues
from peerscope.core.errors import InputError
from peerscope.core.text import count

if TYPE_CHECKING:
    from peerscope.corpus.corpus import Corpus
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
        str | None, typer.Option(help="For content that doesn't name its venue: iclr2025.")
    ] = None,
    phase: Annotated[
        str | None,
        typer.Option(help="When the content is from: submission, review, discussion or decision."),
    ] = None,
    seen: Annotated[
        str | None, typer.Option(metavar="DATE", help="When it was saved, in UTC: 2024-11-04.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="A name, for `study --source` and credits.")
    ] = None,
    complete: Annotated[
        bool,
        typer.Option("--complete", help="It holds every note that the venue showed when --seen."),
    ] = False,
    all_accepted: Annotated[
        bool,
        typer.Option("--all-accepted", help="It lists every accepted paper; others were not."),
    ] = False,
    local_ids: Annotated[
        bool,
        typer.Option("--local-ids", help="Each venue numbers its papers anew: store VENUE-ID."),
    ] = False,
    undo: Annotated[
        bool,
        typer.Option("--undo", help="Retract the last batch, or the one whose number follows."),
    ] = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Add notes, tables, PDFs or texts to the record.

    \b
    Examples:
      peerscope import forums/
      peerscope import pdfs/ --venue iclr2025 --phase submission
      peerscope import sources.toml
      peerscope import --undo 3
    """
    said = {"venue": venue, "phase": phase, "seen": seen, "name": source, "complete": complete}
    said |= {"local_ids": local_ids, "all_accepted": all_accepted}
    said = {key: value for key, value in said.items() if value}
    words = [str(path) for path in paths or []]
    if undo:
        if said or len(words) > 1 or not all(word.isdecimal() for word in words):
            raise InputError(
                "--undo takes at most a batch's number. `peerscope status` lists them."
            )
        batch = open_corpus(workspace, needs_data=True).undo(int(words[0]) if words else None)
        if as_json:
            show_json({"retracted": batch.id})
        else:
            show(
                f"Retracted batch {batch.id} ({batch.description}). Importing it again restores it."
            )
        return
    if not words:
        raise InputError("Name a file, a folder or a manifest to import.")
    corpus = open_corpus(workspace)
    result = corpus.import_paths(*words, **said)
    if as_json:
        show_json({**vars(result), "notices": notice_lines(corpus, result.venues)})
    else:
        show_import(corpus, result)
    fail_on(result.problems)


def show_import(corpus: "Corpus", result: "ImportResult") -> None:
    from peerscope.corpus.status import venue_statuses

    if result.batch is None:
        show("Nothing new: the record already holds all of this.")
    else:
        new = ", ".join(count(n, _NOUNS[kind]) for kind, n in result.new.items()) or "no new note"
        show(
            f"Batch {result.batch}: {new}"
            + (f"; {result.known:,} known already." if result.known else ".")
        )
    if result.venues:
        show()
        show_venues({v: s for v, s in venue_statuses(corpus).items() if v in result.venues})
    remarks = [*result.remarks, *notice_lines(corpus, result.venues)]
    if remarks:
        show()
    for remark in remarks:
        show_wrapped(remark)
    found = result.found
    show()
    show(
        f"Found {count(found.papers, 'paper')}, {count(found.reviews, 'review')}, "
        f"{count(found.ratings, 'rating')} and {count(found.decisions, 'decision')}."
    )
