"""What the commands print on stdout."""

import json
import shutil
import textwrap
from collections.abc import Iterable, Sequence

import orjson
import typer

from peerscope.cli.options import EXIT_SOME_FAILED
from peerscope.core import progress
from peerscope.core.errors import Problem
from peerscope.core.text import count, to_printable

_PROBLEMS_SHOWN, _KEPT = 50, "; everything else was kept"


def show(text: str = "") -> None:
    print(to_printable(text), flush=True)


def show_wrapped(text: str, indent: str = "", hang: str = "") -> None:
    width = min(shutil.get_terminal_size((100, 24)).columns, 100)
    show(
        textwrap.fill(
            text,
            width,
            initial_indent=indent,
            subsequent_indent=indent + hang,
            break_long_words=False,
            break_on_hyphens=False,
        )
    )


def show_json(value: object) -> None:
    """In ASCII, which every locale can print."""
    print(json.dumps(orjson.loads(orjson.dumps(value))), flush=True)


def show_table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    """The first row is the header. Columns of whole numbers are set flush right."""
    table = list(rows)
    numeric = [any(type(cell) is int for cell in column) for column in zip(*table, strict=True)]
    texts = [[f"{cell:,}" if type(cell) is int else str(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    for row in texts:
        cells = zip(row, widths, numeric, strict=True)
        show(
            indent
            + "  ".join(t.rjust(w) if right else t.ljust(w) for t, w, right in cells).rstrip()
        )


def fail_on(problems: Sequence[Problem], rest: str = _KEPT) -> None:
    """List what failed, and exit with 1 if anything did."""
    list_problems(problems, rest)
    if problems:
        raise typer.Exit(EXIT_SOME_FAILED)


def list_problems(problems: Sequence[Problem], rest: str = _KEPT) -> None:
    if not problems:
        return
    progress.say(f"\n{count(len(problems), 'problem')}{rest}:")
    for problem in problems[:_PROBLEMS_SHOWN]:
        progress.say(f"  {problem}")
    if problems[_PROBLEMS_SHOWN:]:
        progress.say(f"  and {len(problems) - _PROBLEMS_SHOWN:,} more; --json lists them all")
