import json
import re
import subprocess
import sys
from importlib import metadata

import pandas as pd
import pytest

import peerscope as package
from helpers import (
    DISCUSSED,
    REPOSITORY,
    comment,
    decision,
    markdown,
    peerscope,
    review,
    submission,
    write,
    write_notes,
)


def test_help_imports_nothing_heavy():
    check = "import sys, peerscope.cli.main; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", check], capture_output=True, text=True
    ).stdout.split()
    assert "typer" in modules
    assert not {"pandas", "numpy", "pydantic", "prefect", "mlflow", "matplotlib"} & set(modules)


def test_every_public_name_can_be_imported():
    assert all(getattr(package, name).__name__ == name for name in package.__all__)


def test_no_run_time_dependency_is_under_the_agpl():
    locked = re.findall(
        r"^([\w.-]+)==[^;\n]+$", (REPOSITORY / "requirements/run.txt").read_text(), re.M
    )
    assert len(locked) > 100
    for name in locked:
        about = metadata.metadata(name)
        stated = [
            about.get("License-Expression", ""),
            about.get("License", "")[:100],
            *about.get_all("Classifier", []),
        ]
        assert not re.search("AGPL|Affero", " ".join(stated)), name


def test_status_of_nothing_creates_nothing(tmp_path):
    assert json.loads(peerscope("status", "--json", cwd=tmp_path).stdout)["venues"] == {}
    assert list(tmp_path.iterdir()) == []


def test_a_mistyped_file_of_reviews_is_named_though_there_is_no_workspace(tmp_path):
    done = peerscope("advise", "reveiws", cwd=tmp_path, status=2)
    assert "'reveiws' is neither a file nor a forum" in done.stderr


def test_import_status_and_undo(tmp_path):
    write_notes(
        tmp_path / "n.jsonl", submission("a"), review("r", "a", 5), decision("a", "Accept (Oral)")
    )
    write(tmp_path / "t.csv", "id,label\nb,\x1b[31mmaybe")
    assert "Batch 1: 3 notes" in peerscope("import", "n.jsonl", cwd=tmp_path).stdout
    partly = peerscope("import", "t.csv", "--venue", "iclr2021", cwd=tmp_path, status=1)
    assert "t.csv, line 2: unknown decision" in partly.stderr
    assert "\x1b" not in partly.stdout + partly.stderr
    assert "Retracted batch 2" in peerscope("import", "--undo", cwd=tmp_path).stdout
    status = peerscope(
        "status", "--json", PEERSCOPE_WORKSPACE=str(tmp_path / "peerscope-workspace")
    )
    counts = json.loads(status.stdout)["venues"]["iclr2021"]
    assert [counts[name] for name in ("papers", "accepted", "reviews", "documents")] == [1, 1, 1, 0]
    assert (
        "needs PDFs or full texts"
        in peerscope("--workspace", tmp_path / "peerscope-workspace", "status").stdout
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("import nothing.csv", "nothing.csv doesn't exist"),
        ("import . --phase late", "phase: Input should be 'submission'"),
        ("import . --venue 2025", "'2025' is not a venue"),
        ("import . --complete", "needs `seen`"),
        ("import --undo x", "batch's number"),
        ("run", "is empty"),
        ("study acceptance --model forest", "random_forest"),
        ("study acceptance --train iclr2020 --test iclr2020", "in both the train and the test set"),
        ("features nothing.pdf", "doesn't exist"),
    ],
)
def test_a_mistake_exits_with_2_and_one_message(tmp_path, words, message):
    done = peerscope(*words.split(), "--json", cwd=tmp_path, status=2)
    assert done.stdout == "" and done.stderr.count("\n") == 1 and message in done.stderr


def test_features_prints_a_line_for_each_file_and_goes_on_after_a_bad_one(tmp_path):
    files = [write(tmp_path / "bad.pdf", "%PDF-\n%%EOF"), write(tmp_path / "good.md", markdown())]
    bad, good = map(
        json.loads, peerscope("features", *files, "--json", status=1).stdout.splitlines()
    )
    assert bad == {"file": str(files[0]), "error": "it is a damaged PDF"}
    assert len(good["features"]) == 29 and good["features"]["total_pages"] is None


@pytest.fixture
def mixed(corpus, tmp_path):
    notes = [
        decision("-a", "Reject") | {"readers": ["ICLR.cc/2021/Conference"]},
        comment("below", "-a", "d--a"),
        *(
            submission("-a", title="=1+1 <script>"),
            review("open", "-a", 5),
            review("open", "-a", 6, DISCUSSED),
        ),
        review(
            "private", "-a", 1, number=2, text="Confidential.", readers=["ICLR.cc/2021/Conference"]
        ),
        *(
            comment("answer", "-a", "private"),
            submission("deleted") | {"ddate": 1},
            review("x", "deleted", 3),
        ),
    ]
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes), name="<b>mine</b>")
    return corpus.workspace


def test_export_leaves_out_what_is_private_or_vanished(mixed):
    peerscope("export", "-w", mixed.root)
    everything = "".join(path.read_text() for path in mixed.exports.glob("all/*.csv"))
    assert "open" in everything
    assert not re.search("private|Confidential|deleted|answer|below|reject", everything)
    papers = pd.read_csv(mixed.exports / "all/papers.csv")
    assert papers[["paper_id", "title"]].values.tolist() == [["-a", "'=1+1 <script>"]]


def test_export_as_of_a_phase_in_parquet_is_exact(mixed, tmp_path):
    peerscope(
        "export", tmp_path / "out", "--format", "parquet", "--phase", "review", "-w", mixed.root
    )
    assert pd.read_parquet(tmp_path / "out/reviews.parquet")["rating"].tolist() == [5]
    assert pd.read_parquet(tmp_path / "out/papers.parquet")["title"].tolist() == ["=1+1 <script>"]


def test_the_report_without_a_study_shows_the_corpus_and_no_markup_comes_alive(mixed):
    peerscope("report", "-w", mixed.root)
    page = (mixed.reports / "report.html").read_text()
    assert "No study has run yet" in page and "&lt;b&gt;mine" in page


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# " + "x" * (1 << 20), "larger than 1 MiB"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("lock_wait_seconds =\xa05", "has a no-break space"),
        ("domains = \u201cown.csv\u201d", "has a left double quotation mark"),
    ],
    ids=["size", "nesting", "space", "quotes"],
)
def test_settings_that_cant_be_read_are_refused_with_the_cause(mixed, content, message):
    write(mixed.root / "peerscope.toml", content)
    assert message in peerscope("status", "-w", mixed.root, status=2).stderr
