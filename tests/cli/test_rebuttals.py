"""Test `study rebuttals` with a labeller, and its sheet."""

import json

import mlflow
import pandas as pd
import pytest

from helpers import peerscope
from peerscope import Corpus
from rebuttal_helpers import endpoint, import_threads

pytestmark = pytest.mark.flow


def test_from_the_cost_estimate_to_the_study_and_a_scored_sheet(tmp_path):
    import_threads(Corpus(workspace := tmp_path / "workspace"), tmp_path, papers=50)

    def printed(*words):
        return json.loads(peerscope(*words, "--json", "-w", workspace).stdout)

    assert printed("status")["studies"]["rebuttals"]["ready"]
    refused = peerscope("study", "rebuttals", "--train", "iclr2026", "-w", workspace, status=2)
    assert "were frozen" in refused.stderr
    with endpoint() as (name, requests):
        study = ("study", "rebuttals", "--labeller", name, "--share", 0.5, "--no-representation")
        cost = printed(*study, "--dry-run")
        assert cost["threads"] == 75 and not requests
        run = printed(*study, "--input", "edited")
        assert len(requests) == cost["requests"]
        sheet = printed("sheet", "export", "--study", "rebuttals", "--threads", 4)
        pd.read_excel(sheet["sheet"], dtype=object).fillna(2).to_excel(sheet["sheet"], index=False)
        shown = peerscope("sheet", "score", sheet["sheet"], "--labeller", name, "-w", workspace)
    assert "on 4 threads" in shown.stdout and name in shown.stdout
    assert run["metrics"]["rise_auc"] > 0.9 and run["audit"]["verdict"] == "leaks"
    logged = mlflow.MlflowClient(f"sqlite:///{workspace}/mlflow/mlflow.db").get_run(run["run_id"])
    assert logged.data.metrics["rise_auc"] == run["metrics"]["rise_auc"]
    assert "--input ratings,edited" in logged.data.tags["command"]
    assert "The takeaways of Li et al." in (workspace / "reports/report.html").read_text()
