"""The report as one HTML page that needs no network."""

import base64
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

import peerscope
from peerscope.core.cache import StageCache
from peerscope.core.digests import fingerprint
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.status import venue_statuses
from peerscope.evaluation.calibration import calibration_error
from peerscope.features.catalogue import FEATURES
from peerscope.models.specs import model_label
from peerscope.reports import wording
from peerscope.reports.corpus_plots import corpus_plots
from peerscope.reports.plot import Plot
from peerscope.reports.sections import get_section
from peerscope.reports.templating import render
from peerscope.studies.acceptance.growth import domain_growth
from peerscope.studies.store import StoredResult


def render_page(
    corpus: Corpus, results: Sequence[StoredResult], stamp: str, cache: StageCache
) -> str:
    """Return the report. The parts with plots are slow to draw, so `cache` keeps them."""
    statuses, growth = venue_statuses(corpus, only_visible=True), domain_growth(corpus)
    state = corpus.refresh()

    def corpus_figures() -> str:
        return render("figures.html", FILTERS, plots=corpus_plots(corpus, statuses, growth))

    corpus_key = fingerprint([state, statuses, growth.to_csv(), corpus.shows_private])
    return render(
        "report.html",
        FILTERS,
        growth=growth,
        stamp=stamp,
        private=corpus.shows_private or any(s.result.data.private for s in results),
        version=peerscope.__version__,
        batch=state.batch,
        statuses=statuses,
        corpus_figures=cache.get_or_compute(corpus_key, corpus_figures),
        credits=wording.credits(corpus.visible("sources")),
        results=results,
        sections=[_study_section(stored, state.batch, cache) for stored in results],
        get_section=get_section,
        wording=wording,
    )


def _study_section(stored: StoredResult, batch: int | None, cache: StageCache) -> str:
    is_current = stored.result.data.batch == batch
    result = stored.result

    def html() -> str:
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

    return str(cache.get_or_compute(fingerprint([stored.run_id, is_current, result.data]), html))


def _image(plot: Plot) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(plot.render("svg")).decode()


def _number(value: float | None) -> str:
    return "\u2013" if pd.isna(value) else f"{value:.3f}"


def _percent(value: float | None) -> str:
    return "\u2013" if pd.isna(value) else f"{value:.1%}"


def _points(value: float | None) -> str:
    return "\u2013" if pd.isna(value) else f"{100 * value:+.1f}"


FILTERS: dict[str, Callable[..., Any]] = {
    "image": _image,
    "number": _number,
    "percent": _percent,
    "points": _points,
    "whole": "{:,}".format,
    "rows": lambda table: table.to_dict("records"),
}
