"""The report of all three studies, on a simulated conference whose names try to be markup."""

import html
import json
import re
import shutil
import subprocess
from base64 import b64decode
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pypdfium2
import pytest
from PIL import Image

from helpers import peerscope, submission, write_notes
from pages import in_chromium
from peerscope import (
    Corpus,
    RebuttalsConfig,
    study_acceptance,
    study_rebuttals,
    study_reviews,
)
from peerscope.evaluation.audit.findings import Audit, Finding, Verdict
from peerscope.reports import wording
from peerscope.reports.html import HtmlRenderer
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


def test_it_opens_with_each_question_its_answer_a_plot_and_how_far_to_trust_it(studied):
    corpus, results = studied
    page = html.unescape(write_report(corpus).read_text())
    opening = page[page.index('id="findings"') : page.index("<h2>Contents")]
    cards = dict(zip(results, opening.split('class="finding answer"')[1:], strict=True))
    for study, card in cards.items():
        assert "? <span" in card and "How far to trust it" in card
        assert f'badge {results[study].audit.verdict}"' in card
    assert f"{results['acceptance'].metrics['auc'].value:.0%} of the time" in cards["acceptance"]
    assert "<img" in cards["acceptance"] and "about leakage alone" in cards["acceptance"]
    assert f"{results['reviews'].metrics['score_accuracy'].value:.0%} of the" in cards["reviews"]
    assert "rebuttal" in cards["rebuttals"] and "observational" in cards["rebuttals"]
    text = re.sub(r"<[^>]*>", " ", page)
    assert not re.findall(
        r"as stored|importer's|nil at|S[01]T[01]|\bnan\b|(?<![+-])\d{3}\.0\b(?!%)", text
    )


def test_a_result_that_leaks_answers_nothing_and_its_plots_and_tables_say_so(studied):
    audit = Audit((Finding("phase", Verdict.LEAKS, "Late."),))
    leaking = replace(studied[1]["reviews"], audit=audit)
    assert wording.describe_doubt(leaking).startswith("The inputs give the outcome away")
    assert get_section(leaking).answer().startswith("This result leaks")
    assert {plot.warning for plot in get_section(leaking).plots()} == {"LEAKS: Late."}
    table = HtmlRenderer("", audit).make_table([{"n": 1}], "t", "Counts", {"n": "Papers"}, "")
    assert "Counts (LEAKS)" in table.to_latex()


def test_the_published_figures_stand_beside_ours(studied):
    _, results = studied
    rows = [
        row
        for name in ("reviews", "acceptance")
        for row in get_section(results[name]).published_figures()
    ]
    assert [row.published for row in rows] == [0.495, 0.769, 0.83, 0.773, 0.61]
    assert rows[2].ours == results["acceptance"].metrics["auc"].value


def saved(corpus, *flags):
    done = peerscope("report", *flags, "--json", "-w", corpus.workspace.root)
    files = map(Path, json.loads(done.stdout)["files"])
    return {f"{file.parent.name.split('-')[0]}/{file.name}": file for file in files}


def test_plots_and_tables_are_saved_as_files(studied):
    corpus, results = studied
    files = saved(corpus, "--plots", "pdf", "--tables", "csv")
    text = (
        pypdfium2.PdfDocument(files["corpus/rating_shifts.pdf"])[0].get_textpage().get_text_range()
    )
    assert "Ratings before and after" in text and "reviews that have both ratings" in text
    metrics = pd.read_csv(files["acceptance/metrics.csv"], index_col="metric")
    assert metrics["low"]["auc"] == pytest.approx(results["acceptance"].metrics["auc"].low)
    verdict = results["acceptance"].audit.verdict
    assert set(metrics["audit"]) == {verdict}
    assert files["acceptance/metrics.csv"].parent.name.endswith(f"-{verdict}-synthetic")


def test_the_latex_tables_are_the_pages_and_each_fits_the_text_in_readable_type(studied, tmp_path):
    page = write_report(studied[0]).read_text()
    linked = [b64decode(data).decode() for data in re.findall(r'x-tex;base64,([^"]*)', page)]
    files = saved(studied[0], "--tables", "latex").values()
    assert len(linked) > 30 and sorted(linked) == sorted(file.read_text() for file in files)
    # This prints each table's width before it is scaled, as a share of the text's.
    preamble = (
        r"\documentclass{article}\usepackage{booktabs,graphicx}\setlength{\textwidth}{5.5in}"
        r"\let\resize\resizebox\renewcommand{\resizebox}[3]{\sbox0{#3}"
        r"\typeout{WIDTH \the\numexpr\wd0/\numexpr\linewidth/100\relax\relax}\resize{#1}{#2}{#3}}"
    )
    body = "\\clearpage\n".join(linked)
    (tmp_path / "paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    log = subprocess.check_output(command, cwd=tmp_path, text=True)
    widths = [int(width) for width in re.findall(r"WIDTH (\d+)", log)]
    assert len(widths) >= len(linked) and max(widths) <= 135
    assert "Overfull" not in log and "Float too large" not in log


@pytest.mark.browser
@pytest.mark.parametrize("width", [360, 390, 1280])
def test_in_a_browser_it_fits_the_screen_and_runs_no_script_of_the_data(studied, width):
    with in_chromium(write_report(studied[0]), width) as page:
        widths = page.evaluate("[...document.images].map(e => e.naturalWidth)")
        assert len(widths) > 20 and min(widths) > 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert MARKUP in page.inner_text("body") and page.locator("script").count() == 1
        for link in page.locator("a:not([download])").all():
            assert page.locator(link.get_attribute("href")).count() == 1
        wide = page.locator("figure", has_text="What in a rebuttal goes").locator(".scroll")
        for position in (0, 9999):
            wide.evaluate(f"e => e.scrollLeft = {position}")
            cells = wide.locator("tr").nth(1).locator("td")
            name, verdict = cells.first.bounding_box(), cells.last.bounding_box()
            assert 0 <= name["x"] < verdict["x"] - name["width"] - 60
            assert verdict["x"] + verdict["width"] <= width


@pytest.mark.browser
def test_a_plot_and_a_table_are_saved_from_the_page(studied):
    with in_chromium(write_report(studied[0]), 1280) as page:

        def download(label):
            with page.expect_download() as started:
                page.get_by_text(label, exact=True).first.click()
            return started.value.path()

        picture = Image.open(download("PNG"))
        assert picture.width == 2400 and len(picture.convert("L").getcolors()) > 20
        assert "Lines are 95% intervals." in download("SVG").read_text()
        metrics = pd.read_csv(download("CSV"), index_col="Metric")
    assert metrics["Value"]["AUC"] == pytest.approx(studied[1]["acceptance"].metrics["auc"].value)


def test_a_forgotten_review_is_in_no_new_export(studied, tmp_path):
    corpus = Corpus(shutil.copytree(studied[0].workspace.root, tmp_path / "copy"))
    forgotten, kept = studied[1]["rebuttals"].predictions.frame["item_id"].iloc[[0, -1]]
    corpus.forget(forgotten)
    peerscope("export", "--venue", "demo2021,demo2022,demo2023,demo2024", "-w", tmp_path / "copy")
    for study in ("reviews", "rebuttals"):
        [file] = corpus.workspace.exports.glob(f"all/{study}-*/predictions.csv")
        assert kept in file.read_text() and forgotten not in file.read_text()
