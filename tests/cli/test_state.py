"""Private results, erasures, killed runs and a damaged database, through Prefect and MLflow."""

import json
import os
import signal

import mlflow
import pytest

from helpers import files_in, peerscope, python, review, write_notes
from peerscope import Corpus, load_predictor
from peerscope.core.workspace import Workspace
from peerscope.tracking.runs import Tracker
from review_helpers import import_cycle

QUICK = ("--train", "iclr2021", "--folds", 2, "--no-hard-instances")


def mlflow_client(root):
    return mlflow.MlflowClient(f"sqlite:///{root}/mlflow/mlflow.db")


@pytest.mark.flow
def test_a_private_result_is_marked_everywhere_and_an_erasure_reaches_it(tmp_path):
    import_cycle(corpus := Corpus(root := tmp_path / "workspace"), tmp_path, papers=30)
    private_reviews = [review(f"Secret{n}x", f"p{n}", 6, number=9, readers=[]) for n in range(30)]
    corpus.import_paths(write_notes(tmp_path / "private_reviews.jsonl", *private_reviews))

    def printed(*args):
        return json.loads(peerscope(*args, "--json", "-w", root).stdout)

    def files_with(needle, *folders):
        files = {path: raw for folder in folders for path, raw in files_in(root / folder).items()}
        return [path for path, content in files.items() if needle.encode() in content]

    usual = printed("study", "reviews", *QUICK)
    assert sum(usual["dropped"]["private"].values()) == 30
    assert files_with("Secret", "results", "mlflow", "reports") == []

    run = printed("study", "reviews", *QUICK, "--include-private")["run_id"]
    logged = mlflow_client(root).get_run(run)
    assert (logged.data.tags["private"], "PRIVATE" in logged.info.run_name) == ("true", True)
    assert "Private data." in (root / "reports" / "report-private.html").read_text()
    assert files_with(run, "reports") == [root / "reports" / "report-private.html"]
    assert printed("export")["held_back"] == 30
    assert files_with("Secret", "exports") == files_with(run, "exports") == []
    printed("export", "--include-private")
    assert "**Private data.**" in (root / "exports/all-private/README.md").read_text()
    assert all(files_with("Secret7x", folder) for folder in ("exports", "mlflow"))

    erased = printed("forget", "p7")
    assert {f"models:/{logged.outputs.model_outputs[0].model_id}", usual["model"]} <= set(
        erased["models"]
    )
    assert files_with("Secret7x", ".") == erased["still_in"] == []
    for needle in ('"p7"', ",p7,", ",p7\n", "p7-1"):
        assert files_with(needle, "results", "mlflow", "exports") == []
    assert files_with('"p8"', "results")
    assert files_with(",p8,", "mlflow")
    assert len(load_predictor(usual["model"]).card.training_ids) == 29
    assert printed("report")["report"]


KILLED = """
import os, signal, sys
from peerscope.core.workspace import Workspace
from peerscope.tracking.runs import Tracker
with Tracker(Workspace(sys.argv[1]), "reviews").start_run("killed") as run:
    print(run, flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_killed_run_ends_as_killed_and_a_damaged_database_is_named(tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    import_cycle(Corpus(root := tmp_path / "workspace"), tmp_path, papers=3)
    with Tracker(Workspace(root), "acceptance").start_run("still at work") as living:
        done = python("-c", KILLED, root)
        assert done.returncode == -signal.SIGKILL
        Tracker(Workspace(root), "rebuttals")
        states = [
            mlflow_client(root).get_run(run).info.status for run in (done.stdout.strip(), living)
        ]
    assert states == ["KILLED", "RUNNING"]
    assert list(root.glob("locks/run-*")) == []

    (root / "mlflow" / "artifacts").mkdir(exist_ok=True)
    for size in (5000, 0):
        os.truncate(database := root / "mlflow" / "mlflow.db", size)
        refused = peerscope("models", "list", "-w", root, status=2)
        assert f"{database} is damaged" in refused.stderr
        assert "iclr2021" in peerscope("status", "-w", root).stdout
        assert "Chance of acceptance" in peerscope("advise", "p1", "-w", root).stdout
