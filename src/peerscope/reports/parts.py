"""The report's plots and tables as files of their own, for a paper or a talk."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from peerscope.core import atomic, progress
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.status import venue_statuses
from peerscope.reports.corpus_plots import corpus_plots
from peerscope.reports.plot import Plot
from peerscope.reports.sections import get_section
from peerscope.reports.spreadsheets import write_table
from peerscope.studies.acceptance.growth import domain_growth
from peerscope.studies.store import visible_results


def write_parts(
    corpus: Corpus, folder: Path, plot_format: str | None, table_format: str | None
) -> list[Path]:
    """Files of results that the report no longer shows are removed."""
    written = []
    for section, plots, tables in _sections(corpus):
        progress.say(f"Writing {section}")
        for plot in plots if plot_format else ():
            written.append(folder / section / f"{plot.name}.{plot_format}")
            atomic.write_bytes(written[-1], plot.render(str(plot_format)))
        for name, table in tables.items() if table_format else ():
            if len(table):
                written.append(folder / section / f"{name}.{table_format}")
                write_table(table, written[-1])
    current = {path.parent for path in written}
    for earlier in set(folder.glob("*-*")) - current:
        if re.fullmatch(r"[a-z]+-[0-9a-f]{32}-[a-z]+(-synthetic)?(-private)?", earlier.name):
            shutil.rmtree(earlier)
    return written


def _sections(corpus: Corpus) -> Iterator[tuple[str, list[Plot], dict[str, pd.DataFrame]]]:
    statuses, growth = venue_statuses(corpus, only_visible=True), domain_growth(corpus)
    venues = pd.DataFrame({"venue": venue, **asdict(own)} for venue, own in statuses.items())
    tables = {"venues": venues.drop(columns="notices"), "domains": growth}
    yield "corpus", corpus_plots(corpus, statuses, growth), tables
    for stored in visible_results(corpus):
        result, section = stored.result, get_section(stored.result)
        metrics = pd.DataFrame({"metric": name, **asdict(e)} for name, e in result.metrics.items())
        tables = {"metrics": metrics, "published": pd.DataFrame(section.published_figures())}
        verdict = str(result.audit.verdict)
        tables = {name: table.assign(audit=verdict) for name, table in tables.items()}
        flags = [flag for flag, value in result.data.tags.items() if value == "true"]
        folder = "-".join([result.study, stored.run_id, verdict, *flags])
        yield folder, section.plots(), tables | result.tables
