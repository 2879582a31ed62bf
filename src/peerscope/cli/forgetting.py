"""The command `forget`, the only one that erases from the record, the append-only raw data."""

from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.cli.loading import open_workspace
from peerscope.cli.options import Json, Workspace
from peerscope.cli.printing import show, show_json, show_wrapped
from peerscope.core.text import count

if TYPE_CHECKING:
    from peerscope.corpus.forgetting.run import ErasureResult


def forget(
    item: Annotated[str, typer.Argument(metavar="ID", help="The note's or paper's OpenReview id.")],
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Erase a note (such as a review), or a paper with its notes and files, from the workspace.

    This can't be undone, and later imports skip the id. For an id that starts with a
    dash, write: peerscope forget -- -ID

    \b
    Example:
      peerscope forget aB3dE5gH7j
    """
    opened = open_workspace(workspace, resume_erasure=False)

    from peerscope.corpus.corpus import Corpus
    from peerscope.corpus.forgetting import run

    result = run.forget(opened, item)
    comments = Corpus(opened).table("comments", columns=["comment_id", "reply_to"])
    replies = list(comments["comment_id"][comments["reply_to"] == item])
    if as_json:
        show_json(vars(result) | {"replies": replies})
        return
    _show_result(result)
    if replies:
        show_wrapped(f"The replies to it stay, and may quote it: {', '.join(replies)}.")
    show_wrapped(
        "It can't reach backups, files outside the workspace or an MLflow server of yours."
    )


def _show_result(result: "ErasureResult") -> None:
    from_record = f"{count(result.erased, 'sighting')} in the record, and " if result.erased else ""
    show_wrapped(
        f"Erased {result.item}: {from_record}whatever held it in files, tables, caches, results, "
        "exports, reports and MLflow."
    )
    for heading, places in (
        ("These models were trained on its paper. Delete or retrain them:", result.models),
        ("These files still hold it, and were left as they are:", result.still_in),
    ):
        if places:
            show("\n  ".join([heading, *places]))
