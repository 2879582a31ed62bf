"""Define the `peerscope` command. Subcommands import lazily, so that `--help` stays fast."""

import gc
import io
import os
import sqlite3
import sys
from typing import Annotated

import typer

import peerscope
from peerscope.cli import (
    advise,
    assess,
    backups,
    benchmark,
    crawling,
    doctor,
    forgetting,
    importing,
    outputs,
    papers,
    registry,
    running,
    services,
    sheets,
    status,
    training,
    triage,
)
from peerscope.cli.options import EXIT_USER_ERROR, Workspace
from peerscope.cli.study import StudyCommands
from peerscope.core import progress
from peerscope.core.errors import PeerscopeError, describe_os_error

app = typer.Typer(
    help="The science of peer review, on a record of when each fact was known.",
    epilog="New here? Try: peerscope run --demo",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
study = typer.Typer(
    cls=StudyCommands, help="Run one study, and log it to MLflow.", no_args_is_help=True
)
sheet = typer.Typer(help="Export or evaluate a sheet for blind scoring.", no_args_is_help=True)
sheet.command("export")(sheets.export)
sheet.command("score")(sheets.score)
models = typer.Typer(help="Manage the candidate and champion models.", no_args_is_help=True)
models.command("list")(registry.list_)
models.command("refit")(registry.refit)
models.command("promote")(registry.promote)
models.command("rollback")(registry.rollback)

app.command("run")(running.run)
app.command("fetch")(importing.fetch)
app.command("crawl")(crawling.crawl)
app.command("import")(importing.import_)
app.command("status")(status.status)
app.command("extract")(papers.extract)
app.command("features")(papers.features)
app.add_typer(study, name="study")
app.command("train")(training.train)
app.add_typer(benchmark.app, name="benchmark")
app.command("domains")(status.domains)
app.command("triage")(triage.triage)
app.command("assess")(assess.assess)
app.command("advise")(advise.advise)
app.add_typer(models, name="models")
app.add_typer(sheet, name="sheet")
app.command("report")(outputs.report)
app.command("export")(outputs.export)
app.command("doctor")(doctor.doctor)
app.command("up")(services.up)
app.command("ui")(services.ui)
app.command("deploy")(services.deploy)
app.command("backup")(backups.backup)
app.command("verify")(backups.verify)
app.command("forget")(forgetting.forget)


def _print_version(requested: bool) -> None:
    if requested:
        print(f"peerscope {peerscope.__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    workspace: Workspace = None,
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    if workspace:
        os.environ["PEERSCOPE_WORKSPACE"] = str(workspace)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Titles aren't ASCII; a locale may be.
    gc.set_threshold(50_000)  # Parsed JSON is millions of small objects, with no cycles.
    progress.enable()
    try:
        app(prog_name="peerscope")
    except PeerscopeError as error:
        progress.say(f"Error: {error}")
        sys.exit(EXIT_USER_ERROR)
    except (OSError, sqlite3.Error) as error:
        progress.say(f"Error: {describe_os_error(error)}")
        sys.exit(EXIT_USER_ERROR)
