"""Candidates and champions, in a real MLflow on SQLite."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
import requests
from scipy.special import expit

from helpers import environment, labelled_folder, markdown, peerscope, write
from peerscope import AcceptanceConfig, Corpus, PeerscopeError, study_acceptance, study_reviews
from peerscope.core.errors import ServiceError
from peerscope.evaluation.drift import calibration_drift, feature_drift
from peerscope.evaluation.intervals import Estimate
from peerscope.evaluation.metrics import plain_auc
from peerscope.features.catalogue import NAMES
from peerscope.models.predictor import Card
from peerscope.simulator.config import DemoConfig
from peerscope.simulator.load import load_demo
from peerscope.studies import promotion
from peerscope.studies.acceptance import evaluate as acceptance
from peerscope.studies.acceptance.config import SPECS
from peerscope.studies.promotion import Candidate, candidate_config, judge, needed_gain
from peerscope.studies.splitting import in_holdout
from peerscope.tasks.studies import register_and_judge, run_study
from peerscope.tracking.champion import get_champion
from peerscope.tracking.models import log_model
from peerscope.tracking.registry import ModelVersion, Registry, count_tries, promote_if_better
from peerscope.tracking.runs import Tracker
from rebuttal_helpers import import_threads
from stacks.base import free_port, kill_family, until


def with_papers(folder, years=(2021, 2022)):
    corpus = Corpus(folder / "workspace")
    for year in years:
        papers = labelled_folder(folder / str(year), year, 100)
        corpus.import_paths(papers, venue=f"iclr{year}", phase="submission")
    return corpus


def save_candidate(result, folder, version):
    result.predictor.save(folder := folder / f"model{version}")
    return Candidate(version, folder, "clean", result.data.venues, result.data.phase, False)


def test_the_holdout_is_a_fifth_and_the_same_in_every_release():
    assert np.mean([in_holdout(f"paper{n}") for n in range(5000)]) == pytest.approx(0.2, abs=0.02)
    assert [n for n in range(20) if in_holdout(f"p{n}")] == [13, 17, 18]


def test_only_a_clear_gain_without_a_leak_promotes(tmp_path):
    corpus = with_papers(tmp_path)
    result = study_acceptance(corpus, candidate_config("acceptance", "svm", None, None, ""))
    assert not any(map(in_holdout, result.predictor.card.training_ids))
    assert all(map(in_holdout, result.predictions.frame["paper_id"]))
    assert result.command.count("--holdout") == 1 and len(result.data.venues) == 2
    good = save_candidate(result, tmp_path, 1)
    blind = study_acceptance(corpus, candidate_config("acceptance", "auto", "abstract", None, ""))
    blind = save_candidate(blind, tmp_path, 2)
    for candidate, champion, promoted, words in (
        (good, None, True, "over chance"),
        (good, blind, True, "over version 2"),
        (blind, None, False, "it needs over"),
        (blind, good, False, "it needs over"),
        (good, good, False, "gain of 0.000"),
        (replace(good, audit="leaks"), blind, False, "leaks"),
        (replace(good, synthetic=True), blind, False, "synthetic"),
    ):
        decision = judge(corpus, "acceptance", candidate, champion)
        assert decision.promoted == promoted and words in decision.reason


@pytest.mark.parametrize(
    ("score", "rival", "words"),
    [
        (lambda good, noise: expit(good - 0.5), None, None),
        (lambda good, noise: expit(good + 3), None, "Brier score"),
        (lambda good, noise: expit((good - 0.5 + 2 * noise) / 9), None, "over the word count"),
        (lambda good, noise: expit(noise - good / 4), lambda good: expit(-good), "than chance"),
    ],
)
def test_a_candidate_that_loses_to_a_trivial_baseline_is_refused(monkeypatch, score, rival, words):
    rng, labels = np.random.default_rng(0), np.arange(2000) % 2
    good, noise = labels + rng.normal(size=2000), rng.normal(size=2000)
    papers = pd.DataFrame({"venue": "iclr2021", "paper_id": range(2000), "label": labels})
    papers = papers.assign(item_id=papers["paper_id"], word_count=good + noise[::-1] / 2)
    scored = [papers.assign(score=score(good, noise)), rival and papers.assign(score=rival(good))]
    monkeypatch.setattr(promotion, "score_holdout", lambda _, study, folder, *args: scored[folder])
    monkeypatch.setattr(Card, "read", lambda folder: SimpleNamespace(base_rate=0.5))
    new, old = (Candidate(n, n, "clean", ("iclr2021",), "submission", False) for n in (0, 1))
    corpus = SimpleNamespace(venues=lambda: ["iclr2021"])
    decision = judge(corpus, "acceptance", new, rival and old)
    assert decision.metrics["holdout_gain"].low > 0 and decision.promoted == (not words)
    assert (words or "it needs over") in decision.reason


def retrain(corpus, model, inputs=""):
    workspace = str(corpus.workspace.root)
    run = run_study(workspace, candidate_config("acceptance", model, inputs, "", ""))
    return register_and_judge.fn(workspace, run)


@pytest.mark.long
def test_a_deleted_run_is_made_again_and_a_former_champion_keeps_its_reason(tmp_path):
    corpus = with_papers(tmp_path)
    first, refused = retrain(corpus, "svm").version, retrain(corpus, "auto", "abstract").version
    client = (registry := Registry(corpus.workspace, "acceptance")).tracker.client
    promoted = client.get_run(first.run_id).data
    assert first.champion and promoted.tags["holdout_set"].startswith(
        f"{promoted.metrics['n_test']:.0f} papers"
    )
    assert "alias `champion`" in client.get_registered_model(first.name).description

    client.delete_run(refused.run_id)
    again = retrain(corpus, "auto", "abstract").version
    assert again.version == 3 and client.get_run(again.run_id).data.tags["promotion"] == "refused"
    assert promote_if_better(corpus, registry, refused.version, force=True).version.champion

    assert registry.roll_back().version == first.version
    client.delete_run(again.run_id)
    assert "rolled back" in retrain(corpus, "auto", "abstract").decision.reason
    promote_if_better(corpus, registry, retrain(corpus, "ridge").version.version, force=True)
    assert not promote_if_better(corpus, registry, first.version).decision.promoted
    now = client.get_run(first.run_id).data
    assert (now.tags, now.metrics) == (promoted.tags, promoted.metrics)
    history = client.get_model_version(first.name, first.version).description
    assert history.index("promoted.") < history.index("refused.")


def test_of_100_equal_candidates_hardly_ever_is_one_promoted():
    """The champion's and each candidate's AUC on a hold-out err by the same deviation."""
    rng, deviation, cycles = np.random.default_rng(0), 0.01, 2000
    gains = rng.normal(0, deviation, (cycles, 100)) - rng.normal(0, deviation, (cycles, 1))
    reach = 1.96 * deviation * 2**0.5
    needed = [needed_gain(Estimate(0, -reach, reach, 500), number) for number in range(1, 101)]
    assert needed[0] == pytest.approx(reach, rel=0.001) and needed[-1] < 2.3 * reach
    assert (gains > needed).any(axis=1).mean() < 0.05
    assert (gains > reach).any(axis=1).mean() > 0.3


@pytest.mark.long
def test_100_equal_candidates_are_judged_on_one_holdout(monkeypatch):
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    papers = pd.DataFrame({"venue": "iclr2021", "paper_id": range(400), "label": labels})
    papers = papers.assign(item_id=papers["paper_id"], length=1.0)
    scored = [papers.assign(score=expit(labels + rng.normal(size=400))) for _ in range(100)]
    monkeypatch.setattr(promotion, "score_holdout", lambda _, study, folder, *args: scored[folder])
    corpus = SimpleNamespace(venues=lambda: ["iclr2021"])
    weak = int(np.argsort([plain_auc(labels, frame["score"].to_numpy()) for frame in scored])[10])
    monkeypatch.setattr(promotion, "_find_trivial_defeat", lambda *args: "")
    monkeypatch.setattr(Card, "read", lambda folder: SimpleNamespace(base_rate=0.5))
    candidates = [Candidate(n, n, "clean", ("iclr2021",), "submission", False) for n in range(100)]
    decisions = [
        judge(corpus, "acceptance", candidate, candidates[weak], number)
        for number, candidate in enumerate(candidates, 1)
    ]
    assert sum(decision.metrics["holdout_gain"].low > 0 for decision in decisions) >= 3
    assert not any(decision.promoted for decision in decisions)


def test_tries_count_from_the_last_new_cycle_and_survive_a_deletion():
    def version(number, venues, audit="clean"):
        return ModelVersion("m", number, "", False, {"venues": venues, "audit": audit})

    versions = [version(1, "iclr2021"), version(2, "iclr2021"), version(3, "iclr2021,iclr2022")]
    assert [count_tries(versions[:n], [versions[n - 1]]) for n in (1, 2, 3)] == [1, 2, 1]
    versions += [version(4, "iclr2022", "leaks"), version(7, "iclr2021")]
    assert count_tries(versions, [versions[-1], versions[2]]) == 4


def test_a_candidate_of_the_review_study_is_masked_and_judged_on_decisions(corpus, tmp_path):
    load_demo(corpus, DemoConfig(years=(2023,), papers_per_year=150))
    result = study_reviews(corpus, candidate_config("reviews", "auto", None, None, ""))
    assert result.audit.verdict != "leaks" and not any(map(in_holdout, result.splits[0].train))
    holdout_auc = judge(corpus, "reviews", save_candidate(result, tmp_path, 1), None).metrics[
        "holdout_auc"
    ]
    assert holdout_auc.value == pytest.approx(result.metrics["decision_auc"].value)


def test_drift_is_found_where_it_was_planted():
    rng, venues = np.random.default_rng(0), np.repeat(["iclr2021", "iclr2022"], 1000)
    later = venues == "iclr2022"
    scores = pd.DataFrame({"venue": venues, "paper_id": 0, "item_id": 0, "score": 0.3})
    scores["label"] = (rng.random(2000) < 0.3 + 0.2 * later).astype(int)
    scores = scores.assign(
        moved=rng.normal(size=2000) + later, steady=rng.normal(size=2000), flat=1
    )
    shifts = feature_drift(scores).set_index("feature")
    assert shifts["drifted"].to_dict() == {"moved": True, "steady": False}
    assert shifts["shift"]["moved"] == pytest.approx(1, abs=0.15)
    assert calibration_drift({"champion": scores})["drifted"].tolist() == [False, True]


def test_a_result_that_mlflow_missed_is_logged_later_without_fitting_again(tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    workspace = str(with_papers(tmp_path, [2021]).workspace.root)
    config = candidate_config("acceptance", "svm", None, None, "")

    def down(*args):
        raise ServiceError("MLflow is down.")

    with monkeypatch.context() as patch, pytest.raises(PeerscopeError, match="result is kept"):
        patch.setattr(Tracker, "log_files", down)
        run_study(workspace, config)
    monkeypatch.setattr(acceptance, "FittedPapers", down)
    assert run_study(workspace, config).stored.result.metrics["auc"].value > 0.8


@pytest.mark.long
def test_a_study_reruns_for_a_new_model_version_or_new_weights(tmp_path, monkeypatch):
    corpus = with_papers(tmp_path)
    workspace, config = (
        str(corpus.workspace.root),
        AcceptanceConfig(model="ridge", train="iclr2021", test="iclr2022"),
    )
    first = run_study(workspace, config)
    assert run_study(workspace, config).reused
    monkeypatch.setitem(SPECS, "ridge", replace(SPECS["ridge"], version=2))
    assert not run_study(workspace, config).reused

    folder = shutil.copytree(first.stored.folder / "model", tmp_path / "model")
    retest = AcceptanceConfig(model=str(folder), test="iclr2022")
    before = run_study(workspace, retest).stored.result.predictions.frame["score"]
    assert run_study(workspace, retest).reused
    weights = json.loads((folder / "model.json").read_text())
    write(folder / "model.json", json.dumps(weights | {"intercept": weights["intercept"] + 1}))
    after = run_study(workspace, retest).stored.result.predictions.frame["score"]
    assert (after > before).all()

    tracker = Tracker(corpus.workspace, "acceptance")
    with tracker.start_run("changed weights") as run_id:
        log_model(tracker, run_id, folder)
    old, new = (tracker.fetch_model(f"runs:/{run}/model") for run in (first.stored.run_id, run_id))
    assert Card.read(old) == Card.read(new)
    assert (old / "model.json").read_text() != (new / "model.json").read_text()


@pytest.mark.long
def test_mlflow_is_asked_for_the_champion_only_after_its_database_changed(tmp_path, monkeypatch):
    corpus, questions, ask = with_papers(tmp_path), [], Registry.get_champion
    workspace = corpus.workspace
    assert get_champion(workspace, "acceptance") is None and not workspace.mlflow.exists()
    run = run_study(str(workspace.root), candidate_config("acceptance", "svm", "", "", "iclr2021"))
    monkeypatch.setattr(Registry, "get_champion", lambda self: questions.append(1) or ask(self))
    assert [get_champion(workspace, "acceptance") for _ in range(3)] == [None] * 3
    assert len(questions) == 1
    uri = register_and_judge.fn(str(workspace.root), run).version.uri
    questions.clear()
    assert [get_champion(workspace, "acceptance").uri for _ in range(3)] == [uri] * 3
    assert len(questions) == 1
    shutil.rmtree(get_champion(workspace, "acceptance").folder)
    assert Card.read(get_champion(workspace, "acceptance").folder).method == "svm"


@pytest.mark.flow
def test_assess_triage_and_mlflows_server_use_the_champion(tmp_path):
    corpus = with_papers(tmp_path)

    def output(*words, status=0):
        done = peerscope(*words, "-w", corpus.workspace.root, status=status)
        return " ".join((done.stdout + done.stderr).split())

    draft = write(tmp_path / "draft.md", markdown(sentences=70))
    assert "no champion yet" in output("assess", draft, "--model", "champion", status=2)
    shown = output("models", "refit", "acceptance", "--model", "svm", "--train", "iclr2021")
    assert "acceptance/1 is the champion" in shown and "Calibration" in shown
    assert "champion, models:/peerscope-acceptance/1" in output("assess", draft)
    assert "champion, models:/peerscope-acceptance/1" in output("triage", "iclr2022")
    assert "was trained on iclr2021" in output(
        "triage", "iclr2021", "--model", "champion", status=2
    )
    assert "no earlier champion" in output("models", "rollback", "acceptance", status=2)
    assert "has no version 9" in output("models", "promote", "acceptance", 9, status=2)
    assert "does not go with" in output("models", "refit", "advise", "--model", "svm", status=2)

    port, store = free_port(), f"sqlite:///{corpus.workspace.mlflow}/mlflow.db"
    words = ["models", "serve", "-m", "models:/peerscope-acceptance@champion", "--port", str(port)]
    env = environment(MLFLOW_TRACKING_URI=store, MLFLOW_DISABLE_TELEMETRY="true")
    env["PATH"] = f"{sys.executable.rpartition('/')[0]}:{env['PATH']}"
    server = subprocess.Popen(["mlflow", *words, "--env-manager", "local"], env=env, cwd=tmp_path)
    try:
        rows = [
            json.loads(output("features", draft, "--json").partition("}}")[0] + "}}")["features"]
        ]
        assert set(rows[0]) == set(NAMES)
        address = f"http://127.0.0.1:{port}/invocations"
        reply = until(lambda: [requests.post(address, json={"dataframe_records": rows})], "it", 180)
        assert reply[0].json()["predictions"][0] > 0.5
    finally:
        kill_family(psutil.Process(server.pid))
        server.wait()


@pytest.mark.flow
def test_advise_uses_the_champion_of_the_rebuttal_study(corpus, tmp_path):
    import_threads(corpus, tmp_path)
    flags = ("-w", corpus.workspace.root, "--json")
    refit = peerscope("models", "refit", "rebuttals", "--input", "rebuttal", *flags)
    printed = json.loads(refit.stdout)
    assert printed["promotion"]["promoted"]
    advice = json.loads(peerscope("advise", "p3", *flags).stdout)
    assert "champion" in advice["notes"][0]
    assert advice["model"]["rise"]["n"] == printed["metrics"]["n_train"] < 450


@pytest.mark.flow
@pytest.mark.ranks
@pytest.mark.usefixtures("warm_ranks")
def test_a_recipe_is_a_candidate_too(tmp_path):
    root = with_papers(tmp_path, [2021]).workspace.root
    words = ("models", "refit", "acceptance", "--recipe", "tiny", "--set", "pretrain.epochs=0")
    printed = json.loads(peerscope(*words, "-w", root, "--json").stdout)
    judged = printed["promotion"]
    assert judged["uri"] == "models:/peerscope-acceptance/1" and "over chance" in judged["reason"]
    assert judged["metrics"]["holdout_auc"]["n"] == sum(
        in_holdout(f"p2021-{n}") for n in range(100)
    )
