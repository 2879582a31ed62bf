"""Options and exit statuses that the commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.core.names import is_model_uri

if TYPE_CHECKING:
    from peerscope.core import workspace
    from peerscope.corpus.corpus import Corpus
    from peerscope.tracking.champion import Champion

EXIT_SOME_FAILED = 1
EXIT_MISTAKE = 2

Workspace = Annotated[
    Path | None,
    typer.Option(
        "--workspace",
        "-w",
        metavar="FOLDER",
        help="The workspace. By default $PEERSCOPE_WORKSPACE, or ./peerscope-workspace.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on stdout.")]
Model = Annotated[
    str,
    typer.Option(
        help="auto (ridge, beside the next four), logistic_regression, svm, random_forest, "
        "gradient_boosting, ridge, best, words; or a trained model's folder or MLflow URI."
    ),
]
Input = Annotated[
    str, typer.Option("--input", help="What the model reads: features, abstract or body.")
]
Phase = Annotated[
    str | None,
    typer.Option(help="submission (the default), review, discussion, decision or latest."),
]
Source = Annotated[
    str | None, typer.Option(metavar="NAME", help="Read only the inputs of this named import.")
]
Train = Annotated[
    str | None,
    typer.Option(metavar="VENUES", help="Separated by commas. Without --test: folds by paper."),
]
Test = Annotated[
    str | None,
    typer.Option(metavar="VENUES", help="By default the latest years that have both classes."),
]
Folds = Annotated[int, typer.Option(help="How many, for --train alone.")]
Sample = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="At most so many papers on each side; 0 is all. By default all for acceptance, and "
        "10,000 otherwise.",
    ),
]
Holdout = Annotated[
    bool, typer.Option("--holdout", help="Test on each venue's fixed fifth, as a candidate is.")
]
IncludePrivate = Annotated[
    bool,
    typer.Option("--include-private", help="Use the notes that the public can't read, and say so."),
]
Rerun = Annotated[bool, typer.Option("--rerun", help="Make a new run even if nothing changed.")]
Price = Annotated[
    str | None,
    typer.Option(metavar="IN,OUT", help="An endpoint's dollars for a million tokens; else 1,4."),
]
Yes = Annotated[bool, typer.Option("--yes", help="Send threads to a labeller on another machine.")]
Seed = Annotated[int, typer.Option(help="For folds, samples, models and intervals.")]


def require_html(output: Path | None) -> None:
    from peerscope.core.errors import InputError

    if output and output.suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(
            f"The page is HTML, so name it {output.stem}.html. A browser can print it."
        )


def require_sheet(output: Path | None) -> None:
    from peerscope.core.errors import InputError

    if output and output.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"The sheet {output} must end in .csv or .xlsx.")


def fetched_model(model: str, folder: Path | None) -> str:
    """A local folder in place of an MLflow URI."""
    if not is_model_uri(model):
        return model
    opened = open_workspace(folder)

    from peerscope.tracking.runs import Tracker

    return str(Tracker(opened, "acceptance").fetch_model(model))


def champion_for(model: str | None, opened: "workspace.Workspace", study: str) -> "Champion | None":
    """Unless `model` names another."""
    from peerscope.core import environment
    from peerscope.core.errors import InputError
    from peerscope.tracking import location
    from peerscope.tracking.champion import champion_of

    if model not in (None, location.CHAMPION):
        return None
    environment.confine_to(opened)
    location.follow_move(opened)
    if not (champion := champion_of(opened, study)) and model:
        raise InputError(f"There is no champion yet. Run `peerscope models refit {study}`.")
    return champion


def open_workspace(
    folder: Path | None, *, finishes_forgetting: bool = True
) -> "workspace.Workspace":
    """Refuses a workspace that is damaged or of a newer format, before anything is written."""
    from peerscope.core import environment, workspace
    from peerscope.corpus.record.store import Record
    from peerscope.tracking.location import follow_move

    opened = workspace.Workspace(folder)
    (record := Record(opened)).check()
    environment.confine_to(opened)
    follow_move(opened)
    if finishes_forgetting and record.erasure_plan_path.exists():
        _finish_forgetting(opened)
    return opened


def _finish_forgetting(opened: "workspace.Workspace") -> None:
    from peerscope.core import progress
    from peerscope.core.errors import WorkspaceError
    from peerscope.corpus.forgetting.run import finish_forgetting

    try:
        if done := finish_forgetting(opened):
            progress.say(f"The interrupted erasure of {done.item} is now finished.")
            for model in done.models:
                progress.say(f"  The model {model} has learnt from its paper.")
            for file in done.still_in:
                progress.say(f"  {file} still holds it.")
    except WorkspaceError as error:
        progress.say(f"Warning: {error}")


def open_corpus(folder: Path | None, *, needs_data: bool = False) -> "Corpus":
    opened = open_workspace(folder)
    if needs_data:
        require_data(opened)
    from peerscope.corpus.corpus import Corpus

    return Corpus(opened)


def require_data(opened: "workspace.Workspace") -> list[str]:
    """The workspace's venues; an error if there are none."""
    from peerscope.core.errors import InputError
    from peerscope.corpus.record.store import Record

    with Record(opened).snapshot() as snapshot:
        venues = list(snapshot.venue_fingerprints())
    if not venues:
        raise InputError(
            f"The workspace {opened.root} is empty. Add data with `peerscope fetch`, "
            "`peerscope import` or `peerscope crawl`, or try `peerscope run --demo`."
        )
    return venues
