"""Render the report as one HTML page that needs no network, or as a file per plot and table."""

import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

import peerscope
from peerscope.core import atomic, progress
from peerscope.core.cache import StageCache
from peerscope.core.digests import fingerprint
from peerscope.core.text import format_range
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.status import VenueStatus, venue_statuses
from peerscope.evaluation.calibration import calibration_error
from peerscope.features.catalogue import FEATURES
from peerscope.features.domains import domain_growth
from peerscope.models.specs import model_label
from peerscope.reports import wording
from peerscope.reports.corpus_plots import corpus_plots
from peerscope.reports.html import HtmlRenderer
from peerscope.reports.latex import metrics_table
from peerscope.reports.plot import Plot
from peerscope.reports.sections import get_section
from peerscope.reports.spreadsheets import write_table
from peerscope.reports.table import Table
from peerscope.studies.store import StoredResult, visible_results


def render_page(
    corpus: Corpus, results: Sequence[StoredResult], page_fingerprint: str, cache: StageCache
) -> str:
    """Return the report's HTML. The parts with plots are slow to draw, so `cache` keeps them."""
    statuses, growth = venue_statuses(corpus, only_visible=True), domain_growth(corpus)
    state = corpus.refresh()

    def render_result(stored: StoredResult) -> list[str]:
        renderer = HtmlRenderer(stored.result.data.data_flags, stored.result.audit)
        return [_render_answer(renderer, stored), _render_section(renderer, stored, corpus)]

    parts = [
        cache.get_or_compute(
            fingerprint([each.run_id, each.name, each.result.data, *_repeating(each, corpus)]),
            lambda each=each: render_result(each),  # type: ignore[misc]
        )
        for each in results
    ]
    credits = wording.source_credits(corpus.visible("sources"))
    return HtmlRenderer().render(
        "report.html",
        fingerprint=page_fingerprint,
        private=corpus.shows_private or any(stored.result.data.private for stored in results),
        version=peerscope.__version__,
        batch=state.batch,
        statuses=statuses,
        venues=format_range(list(statuses)),
        corpus=cache.get_or_compute(
            fingerprint([state, statuses, growth.to_csv(), credits, corpus.shows_private]),
            lambda: _render_corpus(HtmlRenderer(), corpus, statuses, growth),
        ),
        results=[(stored, get_section(stored.result)) for stored in results],
        answers=[answer for answer, _ in parts],
        sections=[section for _, section in parts],
    )


def _render_answer(renderer: HtmlRenderer, stored: StoredResult) -> str:
    section = get_section(stored.result)
    return renderer.render("answer.html", stored=stored, result=stored.result, section=section)


def _render_section(renderer: HtmlRenderer, stored: StoredResult, corpus: Corpus) -> str:
    command, is_current = _repeating(stored, corpus)
    return renderer.render(
        [f"{stored.result.study}/section.html", "section.html"],
        stored=stored,
        result=stored.result,
        section=get_section(stored.result),
        command=command,
        is_current=is_current,
        calibration_error=calibration_error,
        definitions={feature.name: feature.definition for feature in FEATURES},
        model_label=model_label,
    )


def _repeating(stored: StoredResult, corpus: Corpus) -> tuple[str, bool]:
    """Return the command that repeats a result from any folder, and whether its data is current."""
    workspace, result = shlex.quote(str(corpus.workspace.root)), stored.result
    command = result.command and f"{result.command} --workspace {workspace}"
    return command, result.data.batch == corpus.refresh().batch


def _render_corpus(
    renderer: HtmlRenderer,
    corpus: Corpus,
    statuses: Mapping[str, VenueStatus],
    growth: pd.DataFrame,
) -> str:
    return renderer.render(
        "corpus.html",
        venues=_venue_table(statuses),
        growth=growth,
        plots=corpus_plots(corpus, statuses, growth),
        credits=wording.source_credits(corpus.visible("sources")),
    )


def _venue_table(statuses: Mapping[str, VenueStatus]) -> pd.DataFrame:
    venues = pd.DataFrame({"venue": venue, **asdict(status)} for venue, status in statuses.items())
    return venues.drop(columns="notices", errors="ignore")


def write_plots_and_tables(
    corpus: Corpus, folder: Path, plot_format: str | None, table_format: str | None
) -> list[Path]:
    """Write each section's plots and tables to a folder. Delete the folders of stale results.

    The LaTeX tables are those of the page. The CSV files have every table and column of a result.
    """
    paths = []
    for section, plots, page_tables, frames in _section_contents(corpus):
        progress.say(f"Writing {section}")
        for plot in plots if plot_format else ():
            paths.append(folder / section / f"{plot.name}.{plot_format}")
            atomic.write_bytes(paths[-1], plot.render(str(plot_format)))
        for table in page_tables if table_format == "tex" else ():
            paths.append(folder / section / f"{table.name}.tex")
            atomic.write_bytes(paths[-1], table.to_latex().encode())
        for name, frame in frames.items():
            if table_format == "csv" and len(frame):
                paths.append(folder / section / f"{name}.csv")
                write_table(frame, paths[-1])
    for stale in set(folder.glob("*-*")) - {path.parent for path in paths}:
        if re.fullmatch(r"[a-z]+-[0-9a-f]{32}-[a-z]+(-synthetic)?(-private)?", stale.name):
            shutil.rmtree(stale)
    return paths


def _section_contents(
    corpus: Corpus,
) -> Iterator[tuple[str, list[Plot], list[Table], dict[str, pd.DataFrame]]]:
    """Yield the folder name, plots, page tables and frames of the corpus and of each result."""
    statuses, growth = venue_statuses(corpus, only_visible=True), domain_growth(corpus)
    _render_corpus(renderer := HtmlRenderer(draws=False), corpus, statuses, growth)
    frames = {"venues": _venue_table(statuses), "domains": growth}
    yield "corpus", corpus_plots(corpus, statuses, growth), renderer.tables, frames
    for stored in visible_results(corpus):
        result, section = stored.result, get_section(stored.result)
        renderer = HtmlRenderer(result.data.data_flags, result.audit, draws=False)
        _render_section(renderer, stored, corpus)
        metrics = metrics_table(result.metrics)
        frames = {"metrics": metrics, "published": pd.DataFrame(section.published_figures())}
        verdict = str(result.audit.verdict)
        frames = {name: frame.assign(audit=verdict) for name, frame in frames.items()}
        flags = [flag for flag, value in result.data.tags.items() if value == "true"]
        folder = "-".join([result.study, stored.run_id, verdict, *flags])
        yield folder, section.plots(), renderer.tables, frames | result.tables
