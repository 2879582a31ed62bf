"""What an export says of itself: a card for people, and a list of its files for programs."""

import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import orjson

import peerscope
from peerscope.core import atomic
from peerscope.core.errors import InputError
from peerscope.core.text import to_printable
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.importers.exports import CARD_FILE, PACKAGE_FILE, PACKAGE_NAME, exported_files
from peerscope.corpus.view import View
from peerscope.reports import wording
from peerscope.reports.sections import get_section
from peerscope.reports.templating import render


def clear(folder: Path, coming: Sequence[str]) -> None:
    """Delete the files of an earlier export. No other file may stand in the way of the `coming`."""
    earlier = exported_files(folder)
    paths = [] if earlier is None else [*earlier, folder / CARD_FILE, folder / PACKAGE_FILE]
    for name in (CARD_FILE, PACKAGE_FILE, *coming):
        if (folder / name).exists() and folder / name not in paths:
            raise InputError(f"{folder} has a {name} of its own. Choose another folder.")
    for path in (own for own in paths if own.resolve().is_relative_to(folder.resolve())):
        path.unlink(missing_ok=True)
        if path.parent != folder:
            with suppress(OSError):  # A result's folder goes with its last file.
                path.parent.rmdir()


def write_list(folder: Path, files: Mapping[Path, int]) -> None:
    """As a Frictionless data package."""
    paths = {path.relative_to(folder): rows for path, rows in files.items()}
    resources = [
        {"name": "-".join(path.with_suffix("").parts), "path": path.as_posix(), "rows": rows}
        for path, rows in paths.items()
    ]
    package = orjson.dumps(
        {"name": PACKAGE_NAME, "resources": resources}, option=orjson.OPT_INDENT_2
    )
    atomic.write_bytes(folder / PACKAGE_FILE, package)


def write_card(
    corpus: Corpus, view: View, folder: Path, files: Mapping[Path, int], **facts: object
) -> Path:
    card = render(
        "data_card.md",
        {"text": _as_text, "shareable": _shareable},
        version=peerscope.__version__,
        view=view,
        synthetic=corpus.visible("venues", view.venues).query("synthetic")["venue"].tolist(),
        credits=wording.credits(corpus.visible("sources", view.venues)),
        files={path.relative_to(folder).as_posix(): rows for path, rows in files.items()},
        get_section=get_section,
        **facts,
    )
    atomic.write_bytes(folder / CARD_FILE, card.encode())
    return folder / CARD_FILE


def _shareable(command: str) -> str:
    """Without the paths and addresses of this machine."""
    return shlex.join("..." if "/" in word else word for word in shlex.split(command))


def _as_text(value: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(to_printable(value).split()))
