"""`peerscope.log`, with a real MLflow on SQLite. Each logging starts a process, so few do it."""

import os
import shutil
from dataclasses import replace

import mlflow
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from helpers import submission, write, write_notes
from peerscope import AcceptanceConfig, Corpus, PeerscopeError, log, study_acceptance
from peerscope.reports.export import ExportOptions, export
from peerscope.studies.store import ResultStore
from peerscope.tasks.studies import run_study
from peerscope.tracking.registry import Registry

CONFIG = AcceptanceConfig(train="iclr2020", test="iclr2021", model="svm")


@pytest.fixture(scope="module")
def studied(two_measured_years, tmp_path_factory):
    folder = shutil.copytree(two_measured_years, tmp_path_factory.mktemp("log") / "copy")
    return study_acceptance(Corpus(folder / "workspace"), CONFIG)


@pytest.fixture
def result(studied, corpus, monkeypatch):
    """A result whose workspace is that of the test's own `corpus`."""
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return replace(studied, workspace=shutil.copytree(studied.workspace, corpus.workspace.root))


def runs(corpus):
    client = mlflow.MlflowClient(f"sqlite:///{corpus.workspace.mlflow}/mlflow.db")
    experiment = client.get_experiment_by_name("peerscope-acceptance")
    return {run.info.run_id: run for run in client.search_runs([experiment.experiment_id])}


def report(corpus, name="report.html"):
    return (corpus.workspace.reports / name).read_text()


@pytest.mark.long
def test_a_result_is_one_run_that_stands_beside_the_commands(corpus, result):
    run_id = log(result)
    run = runs(corpus)[run_id]
    assert run.data.metrics["auc"] == result.metrics["auc"].value and run.outputs.model_outputs
    assert run.data.tags["origin"] == "python" and "command" not in run.data.tags
    assert "from Python" in run.info.run_name and "logged from Python" in report(corpus)
    assert "peerscope study" not in report(corpus) + run.data.tags["mlflow.note.content"]

    command = run_study(str(corpus.workspace.root), CONFIG)
    assert not command.reused
    assert log(study_acceptance(corpus, CONFIG), name="<Mine>") == run_id
    assert runs(corpus).keys() == {run_id, command.stored.run_id}
    assert runs(corpus)[run_id].info.run_name == "<Mine>"
    page = report(corpus)
    assert page.index(f'id="run-{command.stored.run_id}"') < page.index(f'id="run-{run_id}">&lt;Mi')
    assert Registry(corpus.workspace, "acceptance").list_versions() == []


@pytest.mark.long
def test_an_own_model_is_left_out_and_the_users_mlflow_is_left_alone(
    corpus, result, tmp_path, capfd
):
    own = study_acceptance(corpus, CONFIG, features={"length": len}, model=GaussianNB())
    mlflow.set_tracking_uri(uri := f"sqlite:///{tmp_path}/mine.db")
    try:
        experiment = mlflow.create_experiment("mine", str(tmp_path / "mine"))
        with mlflow.start_run(experiment_id=experiment) as mine:
            variables = dict(os.environ)
            capfd.readouterr()
            run_id = log(own)
            assert capfd.readouterr() == ("", "") and dict(os.environ) == variables
            assert mlflow.active_run() is mine and mlflow.get_tracking_uri() == uri
        assert len(mlflow.search_runs(search_all_experiments=True)) == 1
    finally:
        mlflow.set_tracking_uri(None)
    run = runs(corpus)[run_id]
    assert run.data.metrics["auc"] == own.metrics["auc"].value and not run.outputs.model_outputs
    assert run.data.tags["own_features"].startswith("length #")
    assert "features (length) and model (GaussianNB), from Python" in run.info.run_name
    assert "The model is not stored" in report(corpus) and own.predictor


@pytest.mark.long
def test_a_private_result_stays_private_and_forget_reaches_it(corpus, result, tmp_path):
    closed = submission("closed") | {"readers": ["ICLR.cc/2021/Conference"]}
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", closed))
    private = study_acceptance(corpus, CONFIG.model_copy(update={"include_private": True}))
    run_id = log(private, name="Mine")
    assert runs(corpus)[run_id].info.run_name == "Mine, PRIVATE"
    assert run_id in report(corpus, "report-private.html") and run_id not in report(corpus)
    public, full = (
        export(each, tmp_path / name, ExportOptions("csv")).card.read_text()
        for name, each in (("public", corpus), ("full", corpus.with_private()))
    )
    assert run_id not in public and run_id in full and "logged from Python" in full

    corpus.forget(paper := "p2021-77")
    assert paper in set(private.predictions.frame["paper_id"])
    (stored,) = ResultStore(corpus.workspace).current()
    (logged,) = corpus.workspace.mlflow.rglob("predictions.csv")
    assert paper not in stored.result.predictions.frame.to_csv() + logged.read_text()


def test_a_result_from_before_an_erasure_is_refused(corpus, result):
    corpus.forget("p2020-77")
    with pytest.raises(PeerscopeError, match="has erased since"):
        log(result)
    assert not corpus.workspace.results.exists()


def test_a_result_replaces_only_one_with_its_name_or_its_call(corpus, result):
    store, logged = ResultStore(corpus.workspace), replace(result, command="", predictor=None)
    private = replace(logged, data=replace(logged.data, private=True))

    def with_feature(description):
        return replace(logged, data=replace(logged.data, custom={"features": description}))

    for run_id, each, name in (
        ("command", result, ""),
        ("plain", logged, ""),
        ("seed", replace(logged, config=logged.config | {"seed": 99}), ""),
        ("length", with_feature("length #1"), ""),
        ("edited", with_feature("length #2"), ""),
        ("other", with_feature("other #2"), ""),
        ("draft", logged, "Mine"),
        ("final", logged, "Mine"),
        ("private", private, "Mine"),
    ):
        store.write(folder := store.folder("acceptance", run_id), each)
        store.set_run(folder, run_id, name)
    shown = [stored.run_id for stored in store.current()]
    assert shown == ["private", "final", "other", "edited", "seed", "plain", "command"]
    assert store.last("acceptance").run_id == "command"
    assert store.last("acceptance", "fin").name == "Mine"
    assert str(corpus.workspace.root) not in (folder / "result.json").read_text()


@pytest.mark.long
def test_a_failure_is_explained_and_leaves_the_report_as_it_was(corpus, result):
    database = write(corpus.workspace.mlflow / "mlflow.db", "This is no database. " * 100)
    with pytest.raises(PeerscopeError, match=r"could not be logged\. MLflow's database .* damaged"):
        log(result)
    database.unlink()
    with pytest.raises(PeerscopeError, match=r"(?s)could not be logged\. .*KeyError"):
        log(replace(result, tables={}))
    assert ResultStore(corpus.workspace).current() == []


def test_bad_arguments_are_named(studied, tmp_path):
    for given, name, words in (
        (studied.metrics, None, "of the type dict"),
        (replace(studied, tables={"../up": studied.tables["venues"]}), None, "'../up' must be"),
        (replace(studied, tables={"mine": pd.DataFrame({"x": [1, "a"]})}), None, "'mine' can't"),
        (studied, " ", "one line"),
        (studied, "two\nlines", "one line"),
        (replace(studied, workspace=tmp_path / "moved"), None, "workspace of this result is gone"),
    ):
        with pytest.raises(PeerscopeError, match=words):
            log(given, name=name)
