"""`report` and `export`: the commands that write files for people."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from peerscope.cli.options import Json, Workspace, open_corpus
from peerscope.cli.printing import show, show_json, show_table
from peerscope.core.text import count


class FileFormat(StrEnum):
    CSV = "csv"
    PARQUET = "parquet"


def report(
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            dir_okay=False,
            help="By default reports/report.html in the workspace.",
        ),
    ] = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Write the HTML report of the corpus and its results."""
    corpus = open_corpus(workspace, needs_data=True)

    from peerscope.reports.write import write_report

    path = write_report(corpus, output)
    if as_json:
        show_json({"report": str(path)})
    else:
        show(f"Report: {path}")


def export(
    folder: Annotated[
        Path | None,
        typer.Argument(
            file_okay=False, help="By default exports/all or exports/PHASE in the workspace."
        ),
    ] = None,
    file_format: Annotated[FileFormat, typer.Option("--format")] = FileFormat.CSV,
    venue: Annotated[
        str | None, typer.Option(help="Only these venues, separated by commas.")
    ] = None,
    phase: Annotated[
        str | None, typer.Option(help="The tables as they stood in this phase, not every version.")
    ] = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Write tables, predictions and folds as CSV or Parquet.

    Full texts, and notes that are private or have vanished, are left out.
    """
    corpus = open_corpus(workspace, needs_data=True)

    from peerscope.reports import export as exporting

    folder = folder or corpus.workspace.exports / (phase or "all")
    venues = venue.split(",") if venue else None
    written, held_back = exporting.export(corpus, folder, file_format, venues, phase)
    if as_json:
        show_json({"files": {str(path): n for path, n in written.items()}, "held_back": held_back})
        return
    show(f"Exported to {folder}\n")
    show_table([("file", "rows"), *((path.relative_to(folder), n) for path, n in written.items())])
    if held_back:
        show(f"\nLeft out {count(held_back, 'note')}: private, vanished, or below such a one.")
