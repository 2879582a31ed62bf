"""`study NAME`: a command for each study, with a flag for each field of its config."""

import inspect
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer
from typer.core import TyperGroup

from peerscope.cli.loading import open_workspace, require_data
from peerscope.cli.options import Json, Workspace
from peerscope.cli.printing import fail_on, show_json, show_wrapped
from peerscope.cli.results import run_as_json, show_locations, show_run
from peerscope.core.names import STUDY_NAMES

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

    from peerscope.studies.study import Study

_Rerun = Annotated[bool, typer.Option("--rerun", help="Make a new run even if nothing changed.")]


class StudyCommands(TyperGroup):
    """This command group imports each study lazily, so that the other commands start fast."""

    def list_commands(self, ctx: object) -> list[str]:
        return list(STUDY_NAMES)

    def get_command(self, ctx: object, cmd_name: str) -> Any:
        return _command(cmd_name) if cmd_name in STUDY_NAMES else None


@cache
def _command(name: str) -> Any:
    from peerscope.studies.study import get_study

    study = get_study(name)

    def command(**options: Any) -> None:
        _run(study, **options)

    flags = [_flag(*item) for item in study.config.model_fields.items()]
    # The flags that every study has come last.
    flags.sort(key=lambda flag: flag.name in ("seed", "include_private"))
    if study.dry_run_help:
        dry_run = Annotated[bool, typer.Option("--dry-run", help=study.dry_run_help)]
        flags.append(_parameter("dry_run", dry_run, False))
    flags += [_parameter("rerun", _Rerun, False), _parameter("workspace", Workspace, None)]
    flags.append(_parameter("as_json", Json, False))
    command.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(name, help=inspect.getdoc(study))(command)
    return typer.main.get_command(app)


def _flag(name: str, field: "FieldInfo") -> inspect.Parameter:
    """Turn a config field into an option. Typer only parses numbers; the config validates."""
    types = set(_leaf_types(field.annotation))
    is_list = "tuple" in str(field.annotation)
    kind = next((kind for kind in (bool, int, float) if kind in types and not is_list), str)
    flag = f"--{name.replace('_', '-')}"
    if kind is bool and field.default is not False:
        flag += f"/--no-{flag[2:]}"
    option = typer.Option(flag, help=field.description, metavar="A,B" if is_list else None)
    return _parameter(name, Annotated[kind | None, option], None if is_list else field.default)


def _leaf_types(annotation: Any) -> Iterator[object]:
    """Yield the types nested in an annotation, including the types of a `Literal`'s values."""
    for argument in get_args(annotation):
        yield from _leaf_types(argument)
    yield annotation if isinstance(annotation, type) else type(annotation)


def _parameter(name: str, annotation: Any, default: object) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)


def _run(
    study: "Study[Any, Any]",
    rerun: bool,
    workspace: Workspace,
    as_json: bool,
    dry_run: bool = False,
    **options: Any,
) -> None:
    from peerscope.corpus.corpus import Corpus
    from peerscope.corpus.venues import require_venues
    from peerscope.flows.session import prefect_session

    config = study.config.from_options({k: v for k, v in options.items() if v is not None})
    study.check(opened := open_workspace(workspace), config)
    require_venues(config.named_venues, require_data(opened))
    if dry_run:
        estimate = study.dry_run(Corpus(opened), config)
        return show_json(estimate) if as_json else show_wrapped(estimate.notice)
    with prefect_session(opened):
        from peerscope.flows.main import study_flow

        outcome = study_flow(str(opened.root), config, rerun)
    if as_json:
        show_json(run_as_json(outcome.runs[0]) | {"problems": outcome.unreadable})
    else:
        show_run(outcome.runs[0])
        show_locations(opened, outcome.report)
    return fail_on(outcome.unreadable)
