"""Print text, tables, JSON and lists of problems for the commands."""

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

_PROBLEMS_SHOWN, _DEFAULT_SUFFIX = 50, "; everything else was kept"


def show(text: str = "") -> None:
    print(to_printable(text), flush=True)


def show_wrapped(text: str, indent: str = "", hang: str = "") -> None:
    """Print a wrapped paragraph. Lines after the first are indented further by `hang`."""
    width = min(shutil.get_terminal_size((100, 24)).columns, 100)
    wrapper = textwrap.TextWrapper(width, indent, indent + hang)
    wrapper.break_long_words = wrapper.break_on_hyphens = False
    show(wrapper.fill(text))


def show_json(value: object) -> None:
    """Print a value as JSON in ASCII, which every locale can encode."""
    print(json.dumps(orjson.loads(orjson.dumps(value))), flush=True)


def show_table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    """Print a table whose first row is the header. Columns of integers are right-aligned."""
    table = list(rows)
    numeric = [any(type(cell) is int for cell in column) for column in zip(*table, strict=True)]
    texts = [[f"{cell:,}" if type(cell) is int else str(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    for row in texts:
        cells = zip(row, widths, numeric, strict=True)
        padded = (text.rjust(width) if right else text.ljust(width) for text, width, right in cells)
        show(indent + "  ".join(padded).rstrip())


def fail_on(problems: Sequence[Problem], suffix: str = _DEFAULT_SUFFIX) -> None:
    """List the problems under a heading that ends in `suffix`, and exit with 1 if there are any."""
    list_problems(problems, suffix)
    if problems:
        raise typer.Exit(EXIT_SOME_FAILED)


def list_problems(problems: Sequence[Problem], suffix: str = _DEFAULT_SUFFIX) -> None:
    if not problems:
        return
    progress.say(f"\n{count(len(problems), 'problem')}{suffix}:")
    for problem in problems[:_PROBLEMS_SHOWN]:
        progress.say(f"  {problem}")
    if problems[_PROBLEMS_SHOWN:]:
        progress.say(f"  and {len(problems) - _PROBLEMS_SHOWN:,} more; --json lists them all")
