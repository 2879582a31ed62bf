"""The commands that start real Prefect and MLflow, each in a process of its own."""

import html
import json
import re
import shlex
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import mlflow
import nbclient
import nbformat
import pandas as pd
import pytest

from helpers import REPOSITORY, command, environment, labelled_folder, markdown, peerscope, write
from peerscope import Corpus, paper_inputs

pytestmark = pytest.mark.flow


def client(workspace):
    return mlflow.MlflowClient(f"sqlite:///{workspace}/mlflow/mlflow.db")


def runs(workspace):
    experiment = client(workspace).get_experiment_by_name("peerscope-acceptance")
    return client(workspace).search_runs([experiment.experiment_id], order_by=["start_time"])


def history(workspace, table):
    with closing(sqlite3.connect(workspace / "prefect" / "prefect.db")) as db:
        return db.execute(f"SELECT name, state_type FROM {table}").fetchall()


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    home, folder = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("demo")
    done = peerscope("run", "--demo", cwd=folder, HOME=str(home))
    return SimpleNamespace(
        done=done, home=home, folder=folder, workspace=folder / "peerscope-workspace"
    )


@pytest.fixture
def moved(demo, tmp_path):
    """A copy of the demo's workspace, in a folder whose name needs quoting."""
    return shutil.copytree(demo.workspace, tmp_path / "moved é 100%")


def test_the_demo_ends_with_its_figures_the_report_and_mlflow(demo):
    out = demo.done.stdout
    assert len(out.splitlines()) <= 30
    words = " ".join(out.split())
    assert words.count("? (SYNTHETIC data)") == words.count("Leakage audit:") == 5
    assert "audit: clean" in words and "This result leaks" in words and "Left out: " in words
    assert f"Report: {demo.workspace}/reports/report.html" in out
    assert out.endswith("peerscope ui\n")


def test_no_library_writes_to_the_terminal_or_outside_the_workspace(demo):
    ours = (
        r"(Starting|Simulating|Deriving|Parsing|Computing|Masking|Fitting|Auditing|Logging|Writing"
        r"|Anonymising|Counting|Note:|Measuring|Finding|Testing|Estimating|Learning| +[\d,]+ of) .*"
    )
    assert [line for line in demo.done.stderr.splitlines() if not re.fullmatch(ours, line)] == []
    assert list(demo.home.iterdir()) == [] and list(demo.folder.iterdir()) == [demo.workspace]


def test_prefect_ran_the_flow_and_its_extraction_with_the_papers_in_batches(demo):
    assert [state for _, state in history(demo.workspace, "flow_run")] == ["COMPLETED"] * 2
    tasks = [name for name, _ in history(demo.workspace, "task_run")]
    assert 2 <= sum(name.startswith("parse-papers") for name in tasks) < 20


def test_each_study_is_a_whole_mlflow_run(demo):
    clean, leaky = runs(demo.workspace)
    assert (clean.data.tags["audit"], leaky.data.tags["audit"]) == ("clean", "leaks")
    assert (
        0.5 < clean.data.metrics["auc_low"] < clean.data.metrics["auc"] < leaky.data.metrics["auc"]
    )
    assert clean.data.params["test"] == "demo2024" and clean.data.params["phase"] == "submission"
    assert clean.data.tags["synthetic"] == "true" and clean.data.tags["record_batch"] == "1"
    assert clean.data.tags["data_fingerprint"] != leaky.data.tags["data_fingerprint"]
    assert clean.data.tags["code_version"].startswith("0.")
    files = Path(client(demo.workspace).download_artifacts(clean.info.run_id, ""))
    assert (files / "figures/roc.png").read_bytes().startswith(b"\x89PNG")
    assert len(pd.read_csv(files / "predictions.csv")) == clean.data.metrics["n_test"]
    assert not list(demo.workspace.rglob("*.pkl"))


def test_the_report_is_one_file_that_needs_no_network(demo):
    page = (demo.workspace / "reports/report.html").read_text()
    links = re.findall(r'(?:src|href)="(.{5})', page)
    assert links.count("data:") > 25 and set(links) == {"data:", "#run-", "#data"}
    for run in runs(demo.workspace):
        assert f"AUC {run.data.metrics['auc']:.3f}" in page


def test_a_command_from_the_report_repeats_its_result_in_any_folder(moved, tmp_path):
    peerscope("report", "-w", moved)
    page = (moved / "reports/report.html").read_text()
    commands = re.findall(r'class="command">(.*?)</code>.*?MLflow run (\w+)', page, re.S)
    assert len(commands) == 5
    for line, run_id in commands:
        _, *words = shlex.split(html.unescape(line))
        assert json.loads(peerscope(*words, "--json", cwd=tmp_path).stdout)["run_id"] == run_id


def test_the_example_notebook_ends_with_a_run_a_plot_and_a_table(demo, tmp_path):
    notebook = nbformat.read(REPOSITORY / "examples/rebuttal_hypothesis.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    workspace = shutil.copytree(demo.workspace, tmp_path / "peerscope-workspace")
    (folder := tmp_path / "examples").mkdir()
    kernel = nbclient.NotebookClient(notebook)
    kernel.execute(cwd=folder, env=environment(IPYTHONDIR=str(tmp_path / "ipython")))
    outputs = {cell.id: cell.outputs for cell in notebook.cells if cell.cell_type == "code"}
    assert [
        each for cell in outputs.values() for each in cell if each.get("name") == "stderr"
    ] == []

    (logged,) = outputs["log"]
    run = client(workspace).get_run(run_id := logged.data["text/plain"].strip("'"))
    low, high = (run.data.metrics[f"within_effect_appendix_{end}"] for end in ("low", "high"))
    assert low < 0 < high and run.data.metrics["within_effect_answering_low"] > 0
    page = (workspace / "reports/report.html").read_text()
    assert f'id="run-{run_id}">Does pointing' in page and "peerscope study rebuttals" in page
    assert "image/png" in outputs["plot"][0].data and (folder / "effects.pdf").exists()
    table = (folder / "effects.tex").read_text()
    assert f"[$-${-low:.3f}, {high:.3f}]" in table and "Simulated data.}" in table


@pytest.mark.own_prefect
def test_after_a_move_a_rerun_redoes_nothing_and_the_models_load(demo, moved):
    done = peerscope("run", "--demo", "--json", "-w", moved)
    # The report's commands name the workspace, so it is written again.
    assert re.sub("Note: .*\n", "", done.stderr) == "Starting Prefect\nWriting the report\n"
    *acceptance, reviews, rebuttals, reliability = json.loads(done.stdout)["runs"]
    assert reliability["reused"] and reliability["model"] is None
    assert rebuttals["reused"] and reviews["reused"] and reviews["config"]["test"] == ["demo2024"]
    assert [(run["run_id"], run["reused"]) for run in acceptance] == [
        (r.info.run_id, True) for r in runs(demo.workspace)
    ]
    run = runs(str(moved).replace("%", "%25"))[0]
    assert run.info.artifact_uri.startswith(moved.as_uri())
    (folder,) = moved.glob(
        f"mlflow/artifacts/*/models/{run.outputs.model_outputs[0].model_id}/artifacts"
    )
    features = pd.read_parquet(moved / "tables/features").query(
        "venue == 'demo2024' and version == 1"
    )
    documents = Corpus(moved).extraction.documents(list(features["sha256"]))
    rows = pd.DataFrame(paper_inputs(documents[sha256]) for sha256 in features["sha256"])
    served = pd.Series(mlflow.pyfunc.load_model(str(folder)).predict(rows), features["paper_id"])
    logged = pd.read_csv(next(moved.rglob(f"{run.info.run_id}/artifacts/predictions.csv")))
    assert served[logged["paper_id"]].to_numpy() == pytest.approx(logged["score"].to_numpy())


def test_a_runs_command_repeats_its_figures_and_so_does_its_model(demo, moved):
    first = runs(demo.workspace)[0]
    args = shlex.split(first.data.tags["command"])[1:]
    repeat = json.loads(peerscope(*args, "--rerun", "--json", "-w", moved).stdout)
    assert repeat["run_id"] != first.info.run_id and repeat["metrics"] == first.data.metrics
    assert repeat["audit"]["verdict"] == "clean" and repeat["audit"]["findings"]
    model = f"runs:/{first.info.run_id}/model"
    saved = json.loads(
        peerscope("study", "acceptance", "--model", model, "--json", "-w", moved).stdout
    )
    assert saved["metrics"]["auc"] == first.data.metrics["auc"]
    peerscope("export", "-w", moved)
    assert len(list(moved.glob("exports/all/acceptance-*/folds.csv"))) == 3
    assert len(list(moved.glob("exports/all/reviews-*/predictions.csv"))) == 1


def test_the_flow_imports_custom_papers_redoes_only_the_new_and_reports_the_unreadable(
    moved, tmp_path
):
    folder = labelled_folder(tmp_path / "iclr2021", 2021)
    first = json.loads(peerscope("run", "--import", folder, "--json", "-w", moved).stdout)["runs"][
        0
    ]
    assert first["data"]["venues"] == ["iclr2021"] and first["audit"]["verdict"] == "unverified"
    write(folder / "new.md", markdown())
    write(folder / "bad.pdf", "%PDF-")
    with (folder / "labels.csv").open("a") as labels:
        labels.write("\nnew.md,new,accept\nbad.pdf,bad,reject")
    done = peerscope("run", "--import", folder, "--verbose", "-w", moved, status=1)
    assert "Parsing papers (2)\nComputing features\n" in done.stderr
    assert "file of bad in iclr2021: it is truncated" in done.stderr
    assert "41 papers" in done.stdout and first["run_id"] not in done.stdout


def test_a_study_without_data_exits_with_2_but_the_report_is_written(tmp_path):
    Corpus(tmp_path / "w").import_paths(write(tmp_path / "iclr2021.csv", "id,label\na,accept"))
    done = peerscope("run", "-w", tmp_path / "w", status=2)
    for need in ("acceptance", "PDFs or full texts", "the reviews of", "answered reviews"):
        assert need in done.stderr
    assert (tmp_path / "w/reports/report.html").exists()


def servers_of(workspace):
    def is_ours(process):
        try:
            ours = str(workspace).encode() in (process / "environ").read_bytes()
            return ours and b"flows.server" in (process / "cmdline").read_bytes()
        except OSError:
            return False

    return list(filter(is_ours, Path("/proc").glob("[0-9]*")))


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="it looks for processes in /proc")
@pytest.mark.own_prefect
def test_a_killed_run_leaves_no_server_behind_and_the_next_one_finishes(tmp_path):
    args = command(
        "run", "--import", labelled_folder(tmp_path / "iclr2021", 2021), "-w", tmp_path / "w"
    )
    with subprocess.Popen(args, env=environment(), stderr=subprocess.PIPE, text=True) as run:
        assert any(line.startswith("Fitting") for line in run.stderr)
        assert len(servers_of(tmp_path)) == 1
        run.kill()
    for _ in range(300):
        if not servers_of(tmp_path):
            break
        time.sleep(0.1)
    assert servers_of(tmp_path) == []
    assert "MLflow run" in peerscope("run", "--verbose", "-w", tmp_path / "w").stdout
