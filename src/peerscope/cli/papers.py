"""`features`: the command that reads papers without a workspace."""

from pathlib import Path
from typing import Annotated

import typer

from peerscope.cli.options import EXIT_SOME_FAILED, Json, Workspace
from peerscope.cli.printing import show, show_json, show_table
from peerscope.core import progress
from peerscope.core.errors import InputError


def features(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="PDFs, Markdown, or MinerU's files or folders."),
    ],
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Compute the 29 features of papers.

    Nothing is stored. A feature that the format can't give is null.
    """
    from peerscope.corpus.documents.read import load_document
    from peerscope.corpus.readers.streams import UnreadableError
    from peerscope.features.catalogue import FEATURES
    from peerscope.features.paper import paper_features

    if not any(file.exists() for file in files):
        raise InputError(f"{files[0]} doesn't exist.")
    failed = False
    for file in files:
        try:
            values = paper_features(load_document(file))
        except UnreadableError as error:
            failed = True
            progress.say(f"{file}: {error}")
            if as_json:
                show_json({"file": str(file), "error": str(error)})
            continue
        if as_json:
            show_json({"file": str(file), "features": values})
        else:
            show(str(file))
            show_table(((f.group, f.name, _short(values[f.name])) for f in FEATURES), indent="  ")
    if failed:
        raise typer.Exit(EXIT_SOME_FAILED)


def _short(value: float | None) -> str:
    return "null" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.4g}"
