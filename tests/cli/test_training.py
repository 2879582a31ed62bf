"""`train` with real Prefect, MLflow and DeepSpeed, and the commands that take its models."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from types import SimpleNamespace

import mlflow
import pandas as pd
import pytest

from helpers import REPOSITORY, peerscope, write
from pdfs import save, whole_paper
from peerscope import Corpus
from peerscope.simulator.config import DemoConfig
from peerscope.simulator.load import load_demo

pytestmark = [pytest.mark.flow, pytest.mark.ranks]
ON_THE_CPU = {"CUDA_VISIBLE_DEVICES": ""}
VISION = """
extends = "tiny"
model = "random:qwen2.5-vl"
images = "figures"
image_size = 56
pretrain.epochs = 0
"""


def client(workspace):
    uri = f"sqlite:///{workspace}/mlflow/mlflow.db"
    return mlflow.MlflowClient(uri, uri)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    home, workspace = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("tiny")
    load_demo(Corpus(workspace), DemoConfig(papers_per_year=30))
    words = ("train", "tiny", "--ranks", 2, "--zero", 3, "--json", "-w", workspace)
    done = peerscope(*words, cwd=home, HOME=str(home), **ON_THE_CPU)
    return SimpleNamespace(done=done, run=json.loads(done.stdout), home=home, workspace=workspace)


def test_tiny_prints_its_run_and_auc_and_nothing_of_a_library(tiny):
    metrics, audit = tiny.run["metrics"], tiny.run["audit"]
    assert metrics["auc_low"] <= metrics["auc"] <= metrics["auc_high"]
    assert metrics["n_truncated"] == len(tiny.run["tables"]["truncated"]) > 0
    assert audit["verdict"] == "clean" and "pretraining" in [f["check"] for f in audit["findings"]]
    ours = r"([A-Z][a-z-]+ing\b| +[\d,]+ of ).*"
    assert [line for line in tiny.done.stderr.splitlines() if not re.fullmatch(ours, line)] == []
    assert list(tiny.home.iterdir()) == []


def test_the_result_stands_beside_a_ridge_regression_and_says_if_it_is_chance(tiny):
    metrics, notes = tiny.run["metrics"], " ".join(tiny.run["notes"])
    assert metrics["auc_over_linear"] == pytest.approx(metrics["auc"] - metrics["linear_auc"])
    assert ("no better than chance" in notes) == (metrics["auc_low"] <= 0.5)
    assert f"{metrics['n_validation']:.0f} training papers were held out for validation" in notes
    history = client(tiny.workspace).get_metric_history
    assert len(history(tiny.run["run_id"], "finetune/validation_auc")) == 4


def test_it_is_one_flow_whose_steps_and_model_are_in_mlflow(tiny):
    with closing(sqlite3.connect(tiny.workspace / "prefect" / "prefect.db")) as db:
        tasks = {name for (name,) in db.execute("SELECT name FROM task_run")}
    assert tasks > {
        "build-data",
        "pre-train",
        "fine-tune",
        "predict",
        "evaluate",
        "audit",
        "register",
    }
    ours, run_id = client(tiny.workspace), tiny.run["run_id"]
    run = ours.get_run(run_id)
    assert (run.info.status, run.data.params["recipe.launch.zero"]) == ("FINISHED", "3")
    for stage in ("pretrain", "finetune"):
        for name in ("loss", "tokens_per_second", "memory_gb"):
            history = sorted(
                ours.get_metric_history(run_id, f"{stage}/{name}"), key=lambda m: m.step
            )
            steps = tiny.run["tables"][f"{stage}_steps"]
            assert [m.value for m in history] == pytest.approx([step[name] for step in steps])
    assert tiny.run["model_uri"] == "models:/peerscope-tiny/1"
    assert ours.get_model_version("peerscope-tiny", "1").run_id == run_id
    assert "Loss in fine-tuning" in (tiny.workspace / "reports" / "report.html").read_text()


@pytest.mark.usefixtures("warm_ranks")
def test_study_triage_and_assess_take_the_model_in_a_moved_workspace(tiny, tmp_path):
    moved = shutil.copytree(tiny.workspace, tmp_path / "moved")
    shutil.rmtree(moved / "training")

    def printed(*words, model):
        return json.loads(
            peerscope(*words, "--model", model, "--json", "-w", moved, **ON_THE_CPU).stdout
        )

    study = printed("study", "acceptance", "--test", "demo2024", model=tiny.run["model_uri"])
    assert study["metrics"]["auc"] == pytest.approx(tiny.run["metrics"]["auc"], abs=0.01)
    assert study["config"]["input"] == "title_abstract_intro"
    member = ("--member", tiny.run["model_uri"], "--test", "demo2024")
    best = printed("study", "acceptance", *member, model="best")
    assert best["config"]["member"] == tiny.run["model_uri"] and "member_gain" in best["metrics"]
    write(tmp_path / "next" / "new.md", "# New\n\n# Abstract\n\nWe study things.\n")
    write(moved / "peerscope.toml", "[venues.demo2025]\nsynthetic = true\n")
    Corpus(moved).import_paths(tmp_path / "next", venue="demo2025", phase="submission")
    triage = printed("triage", "demo2025", model=f"runs:/{tiny.run['run_id']}/model")
    assert (len(triage["papers"]), triage["held_out"]) == (1, tiny.run["metrics"]["n_test"])
    draft = printed("assess", save(tmp_path, whole_paper()), model=tiny.run["model"])
    assert 0 < draft["probability"] < 1 and "reads only the start" in " ".join(draft["notes"])


@pytest.mark.usefixtures("warm_ranks")
def test_a_comparison_is_one_run_with_its_arms_under_it(tiny, tmp_path):
    workspace = shutil.copytree(tiny.workspace, tmp_path / "copy")
    words = ("train", write(tmp_path / "vl.toml", VISION), "--arms", "fine_tuned,text_only")
    done = peerscope(*words, "--json", "-w", workspace, "--balance", "balanced-test", **ON_THE_CPU)
    comparison, ours = json.loads(done.stdout), client(workspace)
    table = pd.DataFrame(comparison["tables"]["comparison"]).set_index("arm")
    assert table["n_test"].nunique() == 1 and set(table["accuracy_baseline"]) == {0.5}
    assert table["auc_gain"]["text_only"] == pytest.approx(table["auc"].diff().iloc[1])
    for arm, run_id in table["run_id"].items():
        tags = ours.get_run(run_id).data.tags
        assert (tags["mlflow.parentRunId"], tags["arm"]) == (comparison["run_id"], arm)
    assert {"comparison.html", "comparison.csv"} < {
        f.path for f in ours.list_artifacts(comparison["run_id"])
    }
    page = (workspace / "reports" / comparison["page"]).read_text()
    assert "Synthetic data" in page and "text alone, fine-tuned" in page
    assert ("data:image/jpeg" in page) == bool(comparison["tables"]["image_cases"])

    model = ("--model", "models:/peerscope-vl/1", "-w", workspace)
    assert "Chance of" in peerscope("assess", save(tmp_path, whole_paper()), *model).stdout
    text = write(tmp_path / "draft.md", "# A draft\n\n# Abstract\n\nShort.\n")
    assert "reads the first figures of a PDF" in peerscope("assess", text, *model, status=2).stderr


@pytest.mark.usefixtures("warm_ranks")
def test_a_failed_run_is_marked_in_mlflow_with_its_error(tiny, tmp_path):
    workspace = shutil.copytree(tiny.workspace, tmp_path / "copy")
    words = ("train", "tiny", "--set", "finetune.learning_rate=1e30", "-w", workspace)
    done = peerscope(*words, status=2, **ON_THE_CPU)
    assert "Pre-training is done already" in done.stderr
    assert "Lower finetune.learning_rate" in done.stderr.splitlines()[-1]
    experiment = client(workspace).get_run(tiny.run["run_id"]).info.experiment_id
    [run] = client(workspace).search_runs([experiment], "attributes.status = 'FAILED'")
    assert "is not a number at step" in run.data.tags["error"]


def test_the_dry_run_prints_its_plan_and_starts_nothing(tiny):
    words = ("train", "tiny", "--dry-run", "--seed", 1, "-w", tiny.workspace)
    before = sorted(tiny.workspace.glob("training/*tune-*"))
    plan = peerscope(*words).stdout
    assert re.search(r"epochs +steps +GB per GPU +GB host +GB disk", plan) and "It fits." in plan
    assert sorted(tiny.workspace.glob("training/*tune-*")) == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["huge"], "neither a file nor one of"),
        (["tiny", "--set", "epochs"], "--set takes KEY=VALUE"),
        (["tiny", "--set", "finetune.epochz=1"], "unknown key 'finetune.epochz'"),
        (["tiny", "small", "--demo"], "Name one recipe, or add --compare"),
        (["tiny"], "is empty"),
    ],
)
def test_a_mistake_gets_one_message(tmp_path, words, message):
    assert message in peerscope("train", *words, "-w", tmp_path, status=2).stderr


def test_the_slurm_script_passes_on_its_arguments_and_its_nodes(tmp_path):
    write(tmp_path / "peerscope", '#!/bin/sh\nprintf "%s\\n" "$@"\n').chmod(0o755)
    slurm = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "SLURM_JOB_NUM_NODES": "4"}
    script = [REPOSITORY / "infra" / "train.sbatch", "my recipe.toml"]
    printed = subprocess.check_output(script, env=slurm, text=True)
    assert printed.splitlines() == ["train", "my recipe.toml", "--set", "launch.nodes=4"]
