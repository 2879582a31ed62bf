"""The report as one HTML page that needs no network."""

import base64
from collections.abc import Sequence

import jinja2
import pandas as pd

import peerscope
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.status import venue_statuses
from peerscope.features.catalogue import FEATURES
from peerscope.reports import wording
from peerscope.reports.acceptance_plots import acceptance_plots
from peerscope.reports.corpus_plots import corpus_plots
from peerscope.reports.plot import Plot
from peerscope.studies.store import StoredResult


def render_page(corpus: Corpus, results: Sequence[StoredResult], stamp: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("peerscope.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        image=_image, number=_number, whole="{:,}".format, rows=lambda t: t.to_dict("records")
    )
    statuses = venue_statuses(corpus)
    sources = corpus.table("sources").fillna("")
    credits = sources.groupby(["source", "origin", "licence"])["venue"].agg(", ".join).reset_index()
    return environment.get_template("report.html").render(
        stamp=stamp,
        version=peerscope.__version__,
        batch=corpus.refresh().batch,
        statuses=statuses,
        corpus_plots=corpus_plots(corpus, statuses),
        credits=credits,
        results=results,
        result_plots=acceptance_plots,
        definitions={feature.name: feature.definition for feature in FEATURES},
        wording=wording,
    )


def _image(plot: Plot) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(plot.render("svg")).decode()


def _number(value: float | None) -> str:
    return "\u2013" if pd.isna(value) else f"{value:.3f}"
