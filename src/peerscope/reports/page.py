"""Render the report as one HTML page that needs no network, or as a file per plot and table."""

import base64
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

import peerscope
from peerscope.core import atomic, progress
from peerscope.core.cache import StageCache
from peerscope.core.digests import fingerprint
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.status import venue_statuses
from peerscope.evaluation.calibration import calibration_error
from peerscope.features.catalogue import FEATURES
from peerscope.features.domains import domain_growth
from peerscope.models.specs import model_label
from peerscope.reports import wording
from peerscope.reports.corpus_plots import corpus_plots
from peerscope.reports.latex import metrics_table
from peerscope.reports.plot import Plot
from peerscope.reports.sections import get_section
from peerscope.reports.spreadsheets import write_table
from peerscope.reports.templating import render
from peerscope.studies.store import StoredResult, visible_results

_MISSING = "\u2013"
FILTERS: dict[str, Callable[..., Any]] = {
    "image": lambda plot: "data:image/svg+xml;base64," + base64.b64encode(plot.render()).decode(),
    "number": lambda value: _MISSING if pd.isna(value) else f"{value:.3f}",
    "percent": lambda value: _MISSING if pd.isna(value) else f"{value:.1%}",
    "points": lambda value: _MISSING if pd.isna(value) else f"{100 * value:+.1f}",
    "whole": "{:,}".format,
    "rows": lambda table: table.to_dict("records"),
}
"""The HTML templates format plots, numbers and tables with these Jinja filters."""


def render_page(
    corpus: Corpus, results: Sequence[StoredResult], page_fingerprint: str, cache: StageCache
) -> str:
    """Return the report's HTML. The parts with plots are slow to draw, so `cache` keeps them."""
    statuses, growth = venue_statuses(corpus, only_visible=True), domain_growth(corpus)
    state = corpus.refresh()
    corpus_figures = cache.get_or_compute(
        fingerprint([state, statuses, growth.to_csv(), corpus.shows_private]),
        lambda: render("figures.html", FILTERS, plots=corpus_plots(corpus, statuses, growth)),
    )
    return render(
        "report.html",
        FILTERS,
        growth=growth,
        fingerprint=page_fingerprint,
        private=corpus.shows_private or any(stored.result.data.private for stored in results),
        version=peerscope.__version__,
        batch=state.batch,
        statuses=statuses,
        corpus_figures=corpus_figures,
        credits=wording.source_credits(corpus.visible("sources")),
        results=results,
        sections=[_render_section(stored, state.batch, cache) for stored in results],
        get_section=get_section,
        wording=wording,
    )


def _render_section(stored: StoredResult, batch: int | None, cache: StageCache) -> str:
    result, is_current = stored.result, stored.result.data.batch == batch

    def compute() -> str:
        return render(
            [f"{result.study}/section.html", "section.html"],
            FILTERS,
            stored=stored,
            result=result,
            section=get_section(result),
            is_current=is_current,
            calibration_error=calibration_error,
            definitions={feature.name: feature.definition for feature in FEATURES},
            model_label=model_label,
            wording=wording,
        )

    key = fingerprint([stored.run_id, stored.name, is_current, result.data])
    return str(cache.get_or_compute(key, compute))


def write_plots_and_tables(
    corpus: Corpus, folder: Path, plot_format: str | None, table_format: str | None
) -> list[Path]:
    """Write each section's plots and tables to a folder. Delete the folders of stale results."""
    paths = []
    for section, plots, tables in _section_contents(corpus):
        progress.say(f"Writing {section}")
        for plot in plots if plot_format else ():
            paths.append(folder / section / f"{plot.name}.{plot_format}")
            atomic.write_bytes(paths[-1], plot.render(str(plot_format)))
        for name, table in tables.items():
            if table_format and len(table):
                paths.append(folder / section / f"{name}.{table_format}")
                write_table(table, paths[-1])
    for stale in set(folder.glob("*-*")) - {path.parent for path in paths}:
        if re.fullmatch(r"[a-z]+-[0-9a-f]{32}-[a-z]+(-synthetic)?(-private)?", stale.name):
            shutil.rmtree(stale)
    return paths


def _section_contents(corpus: Corpus) -> Iterator[tuple[str, list[Plot], dict[str, pd.DataFrame]]]:
    """Yield the folder name, plots and tables of the corpus, and then of each result."""
    statuses, growth = venue_statuses(corpus, only_visible=True), domain_growth(corpus)
    venues = pd.DataFrame({"venue": venue, **asdict(status)} for venue, status in statuses.items())
    tables = {"venues": venues.drop(columns="notices"), "domains": growth}
    yield "corpus", corpus_plots(corpus, statuses, growth), tables
    for stored in visible_results(corpus):
        result, section = stored.result, get_section(stored.result)
        metrics = metrics_table(result.metrics)
        tables = {"metrics": metrics, "published": pd.DataFrame(section.published_figures())}
        verdict = str(result.audit.verdict)
        tables = {name: table.assign(audit=verdict) for name, table in tables.items()}
        flags = [flag for flag, value in result.data.tags.items() if value == "true"]
        folder = "-".join([result.study, stored.run_id, verdict, *flags])
        yield folder, section.plots(), tables | result.tables
