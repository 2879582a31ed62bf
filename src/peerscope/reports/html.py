"""Render the templates of pages with plots and tables, each of which can be saved from the page."""

import base64
import hashlib
from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import Any

import pandas as pd

from peerscope.core.data_flags import data_flags_suffix
from peerscope.evaluation.audit.findings import Audit
from peerscope.reports import wording
from peerscope.reports.plot import Plot
from peerscope.reports.table import FORMATS, MISSING, Table
from peerscope.reports.templating import render

_SCRIPT = files(__package__).joinpath("templates/save.js").read_text("utf-8")
_SCRIPT_DIGEST = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
"""The page's security policy names this digest, so that no other script can run."""


def _or_missing(write: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda value: MISSING if pd.isna(value) else write(value)


def _data_uri(content: bytes | str, media_type: str) -> str:
    data = content.encode() if isinstance(content, str) else content
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


class HtmlRenderer:
    """An `HtmlRenderer` renders templates, and collects in `tables` those that they show.

    A saved table names `data_flags` and any leak in `audit`. Without `draws`, plots stay blank.
    """

    def __init__(
        self, data_flags: str = "", audit: Audit | None = None, *, draws: bool = True
    ) -> None:
        self.tables: list[Table] = []
        self._draws, self._data_flags = draws, data_flags
        self._leaks = bool(audit and audit.leaks)

    def render(self, template: str | list[str], **values: object) -> str:
        filters: dict[str, Callable[..., Any]] = {
            **{name: _or_missing(FORMATS[name]) for name in ("number", "percent", "whole")},
            "image": self._image,
            "data_uri": _data_uri,
            "rows": lambda frame: frame.to_dict("records"),
            "as_table": self.make_table,
        }
        shared = {"script": _SCRIPT, "script_digest": _SCRIPT_DIGEST, "wording": wording}
        return render(template, filters, **shared, **values)

    def _image(self, plot: Plot) -> str:
        return _data_uri(plot.render(), "image/svg+xml") if self._draws else ""

    def make_table(
        self, rows: Any, name: str, title: str, columns: Mapping[str, Any], note: str
    ) -> Table:
        title += data_flags_suffix(self._data_flags) + (" (LEAKS)" if self._leaks else "")
        table = Table(name, title, pd.DataFrame(rows), columns, note)
        if table.shown:
            self.tables.append(table)
        return table
