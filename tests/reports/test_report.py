"""The report of all three studies, on a simulated conference whose names try to be markup."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pypdfium2
import pytest

from helpers import peerscope, submission, write_notes
from peerscope import (
    Corpus,
    RebuttalsConfig,
    study_acceptance,
    study_rebuttals,
    study_reviews,
    to_latex,
)
from peerscope.evaluation.audit.findings import Audit, Finding, Verdict
from peerscope.reports import wording
from peerscope.reports.sections import get_section
from peerscope.reports.write import write_report
from peerscope.simulator.config import DemoConfig
from peerscope.simulator.load import load_demo
from peerscope.studies.store import ResultStore

pytestmark = pytest.mark.long
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    load_demo(corpus := Corpus(folder / "workspace"), DemoConfig(papers_per_year=40))
    store = ResultStore(corpus.workspace)
    results = {
        "acceptance": study_acceptance(corpus),
        "reviews": study_reviews(corpus),
        "rebuttals": study_rebuttals(corpus, RebuttalsConfig(representation=False)),
    }
    for name, result in results.items():
        store.write(store.folder(name, 0), result)
        store.set_run(store.folder(name, 0), name[:3])
    notes = write_notes(folder / "n.jsonl", submission("a", title=MARKUP))
    corpus.import_paths(notes, name=MARKUP, origin=MARKUP)
    return corpus, results


def test_each_finding_has_its_interval_and_verdict_before_all_else(studied):
    corpus, results = studied
    page = write_report(corpus).read_text()
    opening = page[page.index("<h2>Findings") : page.index("<h2>The corpus")]
    for study, metric in zip(results, ("auc", "score_accuracy", "rise_auc"), strict=True):
        estimate = results[study].metrics[metric]
        assert f"{estimate.value:.1%} ({estimate.low:.1%} to {estimate.high:.1%})" in opening
        assert f"audit: {results[study].audit.verdict}" in opening
    leaking = replace(results["reviews"], audit=Audit((Finding("phase", Verdict.LEAKS, "Late."),)))
    assert wording.describe_verdict(leaking).startswith("The inputs give the outcome away")
    assert "found nothing" in wording.describe_verdict(results["acceptance"])


def test_the_published_figures_stand_beside_ours(studied):
    _, results = studied
    rows = [
        row
        for name in ("reviews", "acceptance")
        for row in get_section(results[name]).published_figures()
    ]
    assert [row.published for row in rows] == [0.495, 0.769, 0.83, 0.773, 0.61]
    assert rows[2].ours == results["acceptance"].metrics["auc"].value


def test_plots_and_tables_are_saved_as_files(studied):
    corpus, results = studied

    def saved(*flags):
        done = peerscope("report", *flags, "--json", "-w", corpus.workspace.root)
        files = map(Path, json.loads(done.stdout)["files"])
        return {f"{file.parent.name.split('-')[0]}/{file.name}": file for file in files}

    files = saved("--plots", "pdf", "--tables", "csv") | saved("--tables", "latex")
    text = (
        pypdfium2.PdfDocument(files["corpus/rating_shifts.pdf"])[0].get_textpage().get_text_range()
    )
    assert "Ratings before and after" in text and "mean rating" in text
    metrics = pd.read_csv(files["acceptance/metrics.csv"], index_col="metric")
    assert metrics["low"]["auc"] == pytest.approx(results["acceptance"].metrics["auc"].low)
    verdict = results["acceptance"].audit.verdict
    assert set(metrics["audit"]) == {verdict}
    assert files["acceptance/metrics.csv"].parent.name.endswith(f"-{verdict}-synthetic")
    assert files["rebuttals/effects.tex"].read_text() == to_latex(
        results["rebuttals"].tables["effects"]
    )


@pytest.mark.browser
@pytest.mark.parametrize("width", [360, 1280])
def test_in_a_browser_it_fits_the_screen_asks_for_nothing_and_runs_nothing(studied, width):
    from playwright.sync_api import sync_playwright

    address, events = write_report(studied[0]).as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        page.on("request", lambda request: events.append(request.url))
        for kind in ("dialog", "console", "pageerror"):
            page.on(kind, lambda event: events.append(str(event)))
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(e => e.open = true)")
        widths = page.evaluate("[...document.images].map(e => e.naturalWidth)")
        assert len(widths) > 20 and min(widths) > 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert MARKUP in page.inner_text("body") and page.locator("script").count() == 0
        for link in page.locator("a").all():
            assert page.locator(link.get_attribute("href")).count() == 1
    assert events == [address]


def test_a_forgotten_review_is_in_no_new_export(studied, tmp_path):
    corpus = Corpus(shutil.copytree(studied[0].workspace.root, tmp_path / "copy"))
    forgotten, kept = studied[1]["rebuttals"].predictions.frame["item_id"].iloc[[0, -1]]
    corpus.forget(forgotten)
    peerscope("export", "--venue", "demo2021,demo2022,demo2023,demo2024", "-w", tmp_path / "copy")
    for study in ("reviews", "rebuttals"):
        [file] = corpus.workspace.exports.glob(f"all/{study}-*/predictions.csv")
        assert kept in file.read_text() and forgotten not in file.read_text()
