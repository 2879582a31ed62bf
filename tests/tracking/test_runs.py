"""What a study's run shows in MLflow, so that a comparison of runs is safe."""

import time

import mlflow
import numpy as np
import pandas as pd
import pytest

from helpers import labelled_folder, write
from peerscope import AcceptanceConfig, RebuttalsConfig, ReviewsConfig, load_predictor
from peerscope.core.errors import InputError
from peerscope.core.stored_texts import with_plain_texts
from peerscope.core.workspace import Workspace
from peerscope.reports.sections import get_section
from peerscope.simulator.config import DemoConfig
from peerscope.simulator.load import load_demo
from peerscope.studies.acceptance import dataset as papers
from peerscope.studies.acceptance import evaluate
from peerscope.studies.study import get_study
from peerscope.tasks.studies import run_study
from peerscope.tracking.location import how_to_open
from peerscope.tracking.models import log_model
from peerscope.tracking.runs import DESCRIPTION_TAG, Tracker


@pytest.fixture
def tracker(corpus, tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    for year, phase in ((2020, "submission"), (2021, "submission"), (2022, "decision")):
        corpus.import_paths(
            labelled_folder(tmp_path / str(year), year), venue=f"iclr{year}", phase=phase
        )
    return Tracker(corpus.workspace, "acceptance")


def study(tracker, **options):
    run = run_study(str(tracker.workspace.root), AcceptanceConfig(model="svm", **options))
    return run, tracker.client.get_run(run.stored.run_id)


def all_runs(tracker):
    return tracker.client.search_runs([tracker.experiment_id])


def digests(run):
    return {given.dataset.name: given.dataset.digest for given in run.inputs.dataset_inputs}


@pytest.mark.long
def test_runs_on_the_same_test_papers_and_no_others_share_a_digest(tracker):
    _, later = study(tracker, train="iclr2020", test="iclr2021")
    _, folds = study(tracker, train="iclr2021", seed=1)
    _, sampled = study(tracker, train="iclr2020", test="iclr2021", sample=39)
    assert (
        digests(later)["test papers"]
        == digests(folds)["test papers"]
        != digests(sampled)["test papers"]
    )
    assert digests(later)["train papers"] != digests(folds)["train papers"]
    assert later.data.params["test_set"] == f"40 papers, #{digests(later)['test papers'][:8]}"
    model = tracker.client.get_logged_model(later.outputs.model_outputs[0].model_id)
    assert {metric.dataset_digest for metric in model.metrics} == {digests(later)["test papers"]}
    assert "test_set" in tracker.client.get_experiment(tracker.experiment_id).tags[DESCRIPTION_TAG]
    assert len(list(tracker.workspace.mlflow.rglob("card.json"))) == 3


def test_a_leak_is_in_the_name_the_description_and_the_plots(tracker):
    run, logged = study(tracker, train="iclr2022", phase="latest")
    result = run.stored.result
    assert logged.info.run_name.startswith("LEAKS: svm") and logged.data.params["audit"] == "leaks"
    description = logged.data.tags[DESCRIPTION_TAG]
    assert description.startswith("**LEAKS") and result.audit.leaks[0] in description
    plots = get_section(result).plots()
    assert plots and all(b"LEAKS: " in plot.render() for plot in plots[:2])


def test_a_run_spans_the_work_and_a_failure_leaves_a_failed_one(tracker, monkeypatch):
    with pytest.raises(InputError):
        study(tracker, train="iclr2019")
    assert not all_runs(tracker)

    def fail(*args):
        times.append(time.time() * 1000)
        raise MemoryError("It is too much.")

    for module, name in ((papers, "prepare"), (evaluate, "run_folds"), (evaluate, "audit_study")):
        times = []
        with monkeypatch.context() as patch, pytest.raises(MemoryError) as error:
            patch.setattr(module, name, fail)
            study(tracker, train="iclr2020")
        failed = all_runs(tracker)[0]
        assert failed.info.start_time <= times[0] <= failed.info.end_time + 1
        assert failed.info.status == "FAILED" and failed.data.params["train"] == "iclr2020"
        assert failed.data.tags[DESCRIPTION_TAG] == "**Failed.** It is too much."
        assert failed.info.run_id in error.value.__notes__[0]
    assert len(all_runs(tracker)) == 3


@pytest.mark.long
def test_a_rerun_reads_no_data_until_data_or_settings_change(
    tracker, corpus, tmp_path, monkeypatch
):
    for _ in range(2):  # The first study adds tables of its own.
        study(tracker, train="iclr2020")
    calls, prepare = [], papers.prepare
    monkeypatch.setattr(papers, "prepare", lambda *args: calls.append(1) or prepare(*args))
    assert study(tracker, train="iclr2020")[0].reused and not calls
    write(corpus.workspace.root / "peerscope.toml", 'domains = "domains.csv"')
    for times, keyword in enumerate(("graph", "vision"), 1):
        write(corpus.workspace.root / "domains.csv", f"domain,keywords\nMine,{keyword}")
        study(tracker, train="iclr2020")
        assert len(calls) == times
    more = labelled_folder(tmp_path / "more", 2020, 44)
    corpus.import_paths(more, venue="iclr2020", phase="submission")
    assert study(tracker, train="iclr2020")[0].stored.result.counts["n_test"] == 44


@pytest.mark.long
@pytest.mark.parametrize(
    "config",
    [
        AcceptanceConfig(),
        AcceptanceConfig(model="svm"),
        ReviewsConfig(hard_instances=False),
        RebuttalsConfig(representation=False),
    ],
    ids=lambda config: f"{config.study}-{config.model}",
)
def test_the_signature_changes_no_prediction_and_the_example_is_valid(corpus, tmp_path, config):
    load_demo(corpus, DemoConfig(years=(2023,), papers_per_year=100))
    definition, tracker = get_study(config.study), Tracker(corpus.workspace, config.study)
    dataset = definition.prepare(corpus, config, None)
    definition.fit(dataset).measure().predictor.save(tmp_path / "model")
    with tracker.start_run("model") as run_id:
        log_model(tracker, run_id, tmp_path / "model")
    served, rows = (
        mlflow.pyfunc.load_model(f"runs:/{run_id}/model"),
        getattr(dataset, "studied", dataset.rows),
    )
    rows = with_plain_texts(rows)
    np.testing.assert_allclose(
        served.predict(rows), load_predictor(tmp_path / "model").predict(rows)
    )
    [probability] = served.predict(pd.DataFrame(served.input_example))
    assert 0 <= probability <= 1


def test_the_command_that_opens_mlflow_is_short(tmp_path, monkeypatch):
    for name in ("MLFLOW_TRACKING_URI", "PEERSCOPE_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    assert how_to_open(Workspace()).endswith("peerscope ui")
    assert how_to_open(Workspace(tmp_path / "my runs")).endswith("peerscope ui -w 'my runs'")
