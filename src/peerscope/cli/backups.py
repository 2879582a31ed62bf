"""The commands `backup` and `verify`, for the record: the append-only store of raw data."""

from pathlib import Path
from typing import Annotated

import typer

from peerscope.cli.options import Json, Workspace
from peerscope.cli.printing import fail_on, show, show_json
from peerscope.core.text import count


def backup(
    folder: Annotated[Path, typer.Argument(help="An empty folder, or a backup to update.")],
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Back up the record (the raw data), even while it is in use. Only new files are copied.

    The copy is a workspace. To restore it, copy its folder back.

    \b
    Example:
      peerscope backup /mnt/other-disk/peerscope
    """
    from peerscope.core import workspace as workspaces
    from peerscope.corpus.record.backup import back_up

    result = back_up(workspaces.Workspace(workspace), folder)
    if as_json:
        show_json(result)
    else:
        files = count(result.files, "new file")
        show(f"Backed up to batch {result.batches:,}, with {files}: {folder}")
    fail_on(result.problems)


def verify(
    folder: Annotated[
        Path | None, typer.Argument(help="A backup. By default the workspace itself.")
    ] = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Check every note version and file in the workspace's record, or a backup, against its hash.

    \b
    Examples:
      peerscope verify
      peerscope verify /mnt/other-disk/peerscope
    """
    from peerscope.core import workspace as workspaces
    from peerscope.corpus.record import backup as backups

    result = backups.verify(opened := workspaces.Workspace(folder or workspace))
    if as_json:
        show_json(result)
    elif not result.problems:
        files = count(result.files, "file")
        show(f"{opened.root} is whole, to batch {result.batches:,}, with {files}.")
    fail_on(result.problems, " found")
