"""Define the options and exit statuses that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from peerscope.core.errors import InputError

EXIT_SOME_FAILED = 1
EXIT_USER_ERROR = 2

Workspace = Annotated[
    Path | None,
    typer.Option(
        "--workspace",
        "-w",
        metavar="FOLDER",
        help="Use this workspace. The default is $PEERSCOPE_WORKSPACE, or ./peerscope-workspace.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on stdout.")]
Input = Annotated[
    str, typer.Option("--input", help="What the model reads: features, abstract or body.")
]
Phase = Annotated[
    str | None,
    typer.Option(help="Data as of: submission (default), review, discussion, decision or latest."),
]
Source = Annotated[
    str | None, typer.Option(metavar="NAME", help="Read only the inputs of this named import.")
]
Test = Annotated[
    str | None,
    typer.Option(metavar="VENUES", help="Test on these (default: latest years with both classes)."),
]
IncludePrivate = Annotated[
    bool,
    typer.Option("--include-private", help="Use non-public notes too; mark the output private."),
]
Price = Annotated[
    str | None,
    typer.Option(metavar="IN,OUT", help="An endpoint's dollars per million tokens. Default: 1,4."),
]
Yes = Annotated[bool, typer.Option("--yes", help="Allow sending threads to a remote labeller.")]
Seed = Annotated[int, typer.Option(help="Seed the folds, samples, models and intervals.")]


def require_html(output: Path | None) -> None:
    if output and output.suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(
            f"The page is HTML, so name it {output.stem}.html. A browser can print it."
        )


def require_sheet(output: Path | None) -> None:
    if output and output.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"The sheet {output} must end in .csv or .xlsx.")
