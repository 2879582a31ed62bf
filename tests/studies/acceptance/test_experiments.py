import json
import shutil
import sys

import numpy as np
import pytest

from helpers import decision, peerscope, submission, unique_text, write, write_notes
from peerscope import AcceptanceConfig, PeerscopeError, load_predictor, study_acceptance
from peerscope.reports.sections.acceptance.plots import acceptance_plots
from peerscope.reports.write import write_report
from peerscope.studies.acceptance.dataset import prepare
from peerscope.studies.store import ResultStore

YEARS = {"train": "iclr2020", "test": "iclr2021"}


def study(corpus, model="logistic_regression", **options):
    return study_acceptance(corpus, AcceptanceConfig(model=model, **options))


@pytest.fixture
def two_years(corpus, tmp_path, two_measured_years):
    shutil.copytree(two_measured_years, tmp_path, dirs_exist_ok=True)
    return corpus


@pytest.mark.parametrize(
    ("venues", "balance", "counts"),
    [
        (YEARS, "natural", (90, 30, 90, 30)),
        (YEARS, "balanced", (60, 30, 60, 30)),
        (YEARS, "balanced-test", (90, 30, 60, 30)),
        ({"train": "iclr2020"}, "balanced", (60, 30, 60, 30)),
        ({"train": "iclr2020"}, "balanced_test", (90, 30, 60, 30)),
    ],
)
def test_natural_and_balanced_sets(two_years, venues, balance, counts):
    result = study(two_years, balance=balance, **venues)
    assert tuple(result.counts.values()) == (*counts, 0)
    n_papers = len(two_years.table("papers", result.data.venues))
    used = {paper for split in result.splits for paper in split.train + split.test}
    assert len(used) + result.dropped.total == n_papers
    frame = result.predictions.frame
    assert np.average(frame["label"], weights=frame["weight"]) == pytest.approx(1 / 3)
    assert (frame["probability"] < frame["score"] - 1e-9).all() == (balance == "balanced")


def test_each_domain_gets_a_model_or_a_sentence(corpus, add_papers):
    add_papers(2020, papers=150)
    result = study(corpus, train="iclr2020", by_domain=True)
    table = result.tables["domains"].set_index("domain")
    assert table["n_test"].to_dict() == {"CV": 72, "LLM": 72, "other": 6, "all together": 150}
    assert np.isnan(table["auc"]["other"]) and "Too small" in table["note"]["other"]
    assert table["auc"]["all together"] == result.metrics["auc"].value
    alone = study(corpus, train="iclr2020", domain="llm")
    assert table["auc"]["LLM"] == alone.metrics["auc"].value > 0.8
    assert "--by-domain" in result.command.split()
    with pytest.raises(PeerscopeError, match="There are: CV, LLM, other"):
        study(corpus, domain="biology")
    store = ResultStore(corpus.workspace)
    store.write(folder := store.folder("acceptance", 0), result)
    store.set_run(folder, "run")
    page = write_report(corpus).read_text()
    assert "Too small to measure" in page and f"{table['auc']['CV']:.3f}" in page


def test_importance_by_group(two_years):
    tables = study(two_years, model="random_forest").tables
    groups, features = tables["groups"].set_index("group"), tables["importance"]
    assert set(groups.index[:2]) == {"structure", "writing quality"}
    assert groups["gini"].sum() == pytest.approx(1) == features["gini"].sum()


def test_the_growth_of_domains(two_years):
    rows = json.loads(peerscope("domains", "--json", "-w", two_years.workspace.root).stdout)
    assert [row for row in rows["domains"] if row["domain"] == "LLM"] == [
        {"venue": v, "domain": "LLM", "papers": 42, "share": 42 / 90, "decided": 42, "accepted": 14}
        for v in ("iclr2020", "iclr2021")
    ]


@pytest.mark.parametrize(
    ("method", "text"), [("ridge", "abstract"), ("ridge", "body"), ("words", "body")]
)
def test_a_word_model_reads_the_text_and_is_saved_as_json(two_years, tmp_path, method, text):
    result = study(two_years, model="auto" if method == "ridge" else method, input=text)
    assert result.method == method and result.metrics["auc"].low > 0.75
    assert {"splendid", "work"} <= set(" ".join(result.tables["terms"]["term"][:4]).split())
    plots = [plot for group in acceptance_plots(result).values() for plot in group]
    assert plots and all(plot.render("svg") for plot in plots)
    result.predictor.save(tmp_path / "model")
    assert {path.suffix for path in (tmp_path / "model").iterdir()} == {".json"}
    reloaded = study(two_years, model=str(tmp_path / "model"), test="iclr2021")
    assert reloaded.config["input"] == text
    assert reloaded.predictions.frame["score"].tolist() == pytest.approx(
        result.predictions.frame["score"].tolist()
    )


def test_the_words_come_from_the_train_set_alone(two_years, add_papers, tmp_path):
    before = study(two_years, input="body", **YEARS)
    for path in add_papers(2021).glob("*.md"):
        write(path, path.read_text() + " Only the test says this.")
    two_years.import_paths(path.parent, venue="iclr2021", phase="review")
    after = study(two_years, input="body", phase="review", **YEARS)
    assert after.data.fingerprint != before.data.fingerprint
    saved = []
    for result in (before, after):
        result.predictor.save(tmp_path / "model")
        saved.append((tmp_path / "model/model.json").read_text())
    assert saved[0] == saved[1]


def test_recorded_abstracts_go_before_those_in_files(corpus, add_papers, tmp_path):
    add_papers(2021, papers=30)
    notes = [
        note
        for n in range(40)
        for note in (
            submission(f"f{n}", abstract=unique_text(n)),
            decision(f"f{n}", "Reject" if n % 2 else "Accept (Poster)"),
        )
    ]
    corpus.import_paths(write_notes(tmp_path / "notes.jsonl", *notes))
    dataset = prepare(corpus, AcceptanceConfig(input="abstract"))
    assert set(dataset.rows["paper_id"]) == {f"f{n}" for n in range(40)}
    assert dataset.dropped.total == 30


def test_a_resubmission_under_a_new_title_leaves_the_train_set(two_years, tmp_path):
    old = (tmp_path / "papers-2020/p2020-7.md").read_text().split("\n", 1)[1]
    write(tmp_path / "new/again.md", f"# Quite another name for it\n{old}\n{unique_text(0, 200)}")
    write(tmp_path / "new/labels.csv", "file,forum_id,label\nagain.md,again,accept")
    two_years.import_paths(tmp_path / "new", venue="iclr2021", phase="submission")
    for text in ("features", "abstract"):
        [drop] = study(two_years, input=text, **YEARS).dropped.drops
        assert (drop.reason, drop.ids) == ("same paper as one in the test set", ("p2020-7",))
        study(two_years, input=text, train="iclr2020").predictor.save(tmp_path / text)
        [drop] = study(two_years, model=str(tmp_path / text), test="iclr2021").dropped.drops
        assert (drop.reason, drop.ids) == ("the model was trained on it", ("again",))
    with pytest.raises(PeerscopeError, match="reads the abstract, not the body"):
        study(two_years, model=str(tmp_path / "abstract"), input="body")


def test_a_score_too_good_gets_a_note_and_few_papers_get_fewer_folds(corpus, add_papers):
    add_papers(2020, papers=150, signal=1), add_papers(2021, papers=18)
    assert "Suspect a leak" in study(corpus, train="iclr2020").notes[0]
    few = study(corpus, train="iclr2021", folds=20)
    assert len(few.splits) == 6


def test_late_files_in_one_class_make_the_rest_a_selection(two_years, add_papers, tmp_path):
    folder = add_papers(2022, papers=150)
    two_years.undo()
    for n in range(0, 120, 3):
        path = folder / f"p2022-{n}.md"
        write(path, path.read_text().replace("\n\n", "\n\nFirstname Lastname\n\n", 1))
    two_years.import_paths(folder, venue="iclr2022", phase="submission")
    finding = study(two_years, train="iclr2021", test="iclr2022").audit.findings[0]
    assert (finding.check, finding.verdict, finding.size) == ("left_out", "unverified", 0.5)


@pytest.mark.long
def test_the_best_model_stacks_numbers_words_and_real_embeddings(corpus, add_papers, tmp_path):
    add_papers(2020, papers=45), add_papers(2021, papers=21)
    result = study(corpus, model="best")
    members = result.tables["members"].set_index("member")
    assert list(members.index) == ["numbers", "phrases", "embedding"]
    assert (members > 0).all().all()
    assert result.metrics["auc"].value > 0.8 and result.audit.verdict == "clean"
    result.predictor.save(tmp_path / "model")
    test = prepare(corpus, AcceptanceConfig(model="best")).rows.query("venue == 'iclr2021'")
    scores = result.predictions.frame["score"].to_numpy()
    assert load_predictor(tmp_path / "model").predict(test) == pytest.approx(scores)
    draft = tmp_path / f"papers-2021/{test['paper_id'].iloc[0]}.md"
    flags = ("--model", tmp_path / "model", "--json", "-w", corpus.workspace.root)
    probability = json.loads(peerscope("assess", draft, *flags).stdout)["probability"]
    assert probability == pytest.approx(scores[0], abs=0.04)


def test_without_the_extra_the_stack_runs_and_says_what_it_lacks(two_years, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    result = study(two_years, model="best")
    assert list(result.tables["members"]["member"]) == ["numbers", "phrases"]
    assert ".[embeddings]" in result.notes[0]


def test_a_method_that_cannot_read_the_input():
    with pytest.raises(PeerscopeError, match="svm can't read the input 'body'; use auto, words"):
        AcceptanceConfig.parse({"model": "svm", "input": "body"}, "Options")
