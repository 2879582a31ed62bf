import json

import mlflow
import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import brier_score_loss, roc_auc_score

from helpers import peerscope, write
from peerscope import PeerscopeError
from peerscope.benchmark.baselines import baseline_scores
from peerscope.benchmark.catalogue import TASKS, get_task
from peerscope.benchmark.dataset import load_task
from peerscope.benchmark.evaluate import evaluate
from peerscope.benchmark.scores import align_scores, read_scores
from peerscope.tracking.location import tracking_uri


def noise(data):
    return np.random.default_rng(0).random(len(data.test))


def write_scores(path, ids, scores):
    return write(path, "id,score\n" + "".join(map("{},{}\n".format, ids, scores)))


def failed_checks(entry):
    return [finding.check for finding in entry.audit.findings if finding.verdict == "leaks"]


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_the_metric_and_its_paired_leads_match_the_libraries(demo, task):
    data = load_task(demo, task)
    labels, scores = data.test["label"], noise(data)
    measure = roc_auc_score if task.metric == "auc" else lambda *pair: spearmanr(*pair)[0]
    entry, _ = evaluate(data, "noise", scores)
    metric = entry.metrics[task.metric]
    assert metric.low < metric.value == pytest.approx(measure(labels, scores))
    for name, theirs in baseline_scores(data).items():
        lead = entry.metrics[f"{task.metric}_over_{name}"]
        assert lead.value == pytest.approx(metric.value - measure(labels, theirs))
    if task.metric == "auc":
        assert entry.metrics["brier"].value == pytest.approx(brier_score_loss(labels, scores))
    assert entry.audit.verdict == "unverified"


def test_the_audit_finds_labels_and_later_facts_in_the_scores(demo):
    data = load_task(demo, get_task("rating-rise"))
    labels, replied = (data.test[name].to_numpy(float) for name in ("label", "reviewer_replied"))
    assert failed_checks(evaluate(data, "labels", labels)[0]) == ["too_good"]
    assert "known_leak" in failed_checks(evaluate(data, "replies", replied)[0])
    reverse, _ = evaluate(data, "reversed", -labels)
    assert "worse than chance" in reverse.notes(data)[-1] and "brier" not in reverse.metrics


@pytest.mark.parametrize(
    "text",
    [
        "id,score\na,0.5\nb,-2e-1\n",
        "\ufeffMy model\r\n\r\nScore;ID;note\r\n0,5; a ;x\r\n\u22120,2;b;y\r\n",
        '[{"id": "a", "score": 0.5}, {"id": "b", "score": -0.2}]',
    ],
)
def test_a_table_is_read_however_it_was_saved(tmp_path, text):
    assert read_scores(write(tmp_path / "scores", text)) == {"a": 0.5, "b": -0.2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,score\n", "no rows"),
        ("id,chance\na,1\n", "no column 'score', only id, chance"),
        ("id,score\na,1\na,2\n", r"repeats an id in 1 row \(a in line 3\)"),
        ("id,score\n,1\n", "1 row without an id"),
        ("id,score\na,nan\nb,\nc,high\nd,inf\n", "not a finite number in 4 rows"),
        ("id;score\na;0.5\nb;1,234\n", "decimal point in line 2, and one has a comma in line 3"),
        ("id,score\na,1\nb,0,5\n", "line 3"),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(PeerscopeError, match=message):
        read_scores(write(tmp_path / "scores.csv", text))


def test_scores_are_matched_by_id_and_must_cover_exactly_the_test_split(demo, tmp_path):
    data = load_task(demo, get_task("acceptance-abstract"))
    ids, scores = list(data.test["id"]), noise(data)
    backwards = dict(zip(ids[::-1], scores[::-1], strict=True))
    assert list(align_scores(backwards, data, tmp_path)) == list(scores)
    for given, message in (
        (ids[1:], rf"missing 1 id \({ids[0]}\)"),
        ([*ids, "other"], r"1 unknown id \('other'\)"),
        ([*ids, *data.train["id"]], "in the train split"),
        (data.test["paper_id"], "OpenReview's ids"),
    ):
        with pytest.raises(PeerscopeError, match=message):
            align_scores(dict.fromkeys(given, 0.5), data, tmp_path)


def test_the_commands_list_export_and_fill_a_leaderboard(demo, tmp_path):
    def run(*words, **options):
        return peerscope("benchmark", *words, "-w", demo.workspace.root, **options)

    listed = json.loads(run("list", "--json").stdout)["tasks"]
    assert [task["name"] for task in listed] == [task.name for task in TASKS]
    assert "There are: acceptance-text" in run("export", "other", tmp_path, status=2).stderr
    exported = json.loads(run("export", "rating-rise", tmp_path, "--json").stdout)
    data = load_task(demo, get_task("rating-rise"))
    assert exported["data"]["synthetic"] and exported["metrics"]["n_test"] == len(data.test)

    file = write_scores(tmp_path / "mine.csv", data.test["id"], noise(data))
    scoring = ("score", "rating-rise", file, "--name")
    assert "Only our own" in run(*scoring, "baseline: mine", status=2).stderr
    result = json.loads(run(*scoring, "Ann's model", "--json").stdout)
    assert result["config"] == exported["config"] and not result["reused"]
    again = run(*scoring, "Ann's model").stdout
    assert "SYNTHETIC" in again and f"{result['run_id']} (these scores were logged" in again

    client = mlflow.MlflowClient(tracking_uri(demo.workspace))
    assert result["experiment"] == f"peerscope-benchmark-{data.edition}"
    experiment = client.get_experiment_by_name(result["experiment"])
    runs = {run.info.run_name: run for run in client.search_runs([experiment.experiment_id])}
    assert sorted(runs) == ["Ann's model", "baseline: ratings", "baseline: rebuttal"]
    assert len(client.search_runs([experiment.experiment_id])) == 3
    assert runs["Ann's model"].data.metrics == pytest.approx(result["metrics"])
    assert runs["Ann's model"].data.tags["audit"] == "unverified"
