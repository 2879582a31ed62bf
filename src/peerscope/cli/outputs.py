"""Define `report` and `export`, the commands that write the HTML report and a data set."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from peerscope.cli.loading import open_corpus
from peerscope.cli.options import IncludePrivate, Json, Workspace, require_html
from peerscope.cli.printing import show, show_json, show_table
from peerscope.core.data_flags import PRIVATE_NOTE
from peerscope.core.text import count


def report(
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", dir_okay=False, help="Default: WORKSPACE/reports/report.html."
        ),
    ] = None,
    plots: Annotated[
        Literal["svg", "pdf", "png"] | None, typer.Option(help="Also save each plot as a file.")
    ] = None,
    tables: Annotated[
        Literal["csv", "latex"] | None, typer.Option(help="Also save each table as a file.")
    ] = None,
    include_private: IncludePrivate = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Write the HTML report of the corpus and its results.

    \b
    Examples:
      peerscope report -o iclr.html
      peerscope report --plots pdf --tables latex
    """
    require_html(output)
    corpus = open_corpus(workspace, needs_data=True).with_private(include_private)

    from peerscope.reports.write import write_report

    path, files = write_report(corpus, output), []
    folder = path.with_name(f"{path.stem}-files")
    if plots or tables:
        from peerscope.reports.page import write_plots_and_tables

        files = write_plots_and_tables(
            corpus, folder, plots, "tex" if tables == "latex" else tables
        )
    if as_json:
        show_json({"report": str(path), "files": list(map(str, files))})
        return
    show(f"Report: {path}")
    if files:
        show(f"{count(len(files), 'file')} in {folder}")


def export(
    folder: Annotated[
        Path | None,
        typer.Argument(file_okay=False, help="Default: exports/all or exports/PHASE in WORKSPACE."),
    ] = None,
    file_format: Annotated[Literal["csv", "parquet"], typer.Option("--format")] = "csv",
    venue: Annotated[
        str | None, typer.Option(help="Export only these venues, separated by commas.")
    ] = None,
    phase: Annotated[
        str | None, typer.Option(help="Export the tables as of this phase, not every version.")
    ] = None,
    full_texts: Annotated[
        bool, typer.Option("--full-texts", help="Add the papers' texts. Their authors own them.")
    ] = False,
    withdrawn: Annotated[
        bool, typer.Option("--withdrawn", help="Keep withdrawn papers, with their notes.")
    ] = False,
    include_private: IncludePrivate = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Write a data set to share, with a data card that credits its sources.

    It has the tables, and each study's predictions and folds. Notes (submissions, reviews and
    comments) that have vanished from OpenReview are always left out.

    \b
    Examples:
      peerscope export shared/ --format parquet
      peerscope export --venue iclr2024 --phase review --withdrawn
    """
    corpus = open_corpus(workspace, needs_data=True).with_private(include_private)

    from peerscope.reports import export as exporting

    name = phase or "all"
    folder = folder or corpus.workspace.exports / (f"{name}-private" if include_private else name)
    venues = venue.split(",") if venue else None
    options = exporting.ExportOptions(file_format, venues, phase, full_texts, withdrawn)
    result = exporting.export(corpus, folder, options)
    if as_json:
        files = {str(path): n for path, n in result.files.items()}
        omitted = {"held_back": result.held_back, "withdrawn": result.withdrawn}
        show_json({"files": files, "card": str(result.card), **omitted})
        return
    show(f"Exported to {folder}\n")
    show_table([("file", "rows"), *((p.relative_to(folder), n) for p, n in result.files.items())])
    show(f"\nIts data card, with credits and licences: {result.card}")
    if result.held_back:
        reason = "vanished" if include_private else "private, vanished"
        show(f"Left out {count(result.held_back, 'note')}: {reason}, or replies to such notes.")
    if corpus.shows_private:
        show(PRIVATE_NOTE)
    if result.withdrawn:
        show(f"Left out {count(result.withdrawn, 'withdrawn paper')}, which --withdrawn keeps.")
