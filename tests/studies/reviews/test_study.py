import shutil

import mlflow
import openpyxl
import pandas as pd
import pytest

from helpers import peerscope, review, write, write_notes
from peerscope import Corpus, ReviewsConfig, study_reviews
from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.reports.spreadsheets import write_sheet
from peerscope.reports.write import write_report
from peerscope.simulator.config import DemoConfig
from peerscope.simulator.load import load_demo
from peerscope.studies.reviews.dataset import prepare
from peerscope.studies.reviews.fits import Fitter
from peerscope.studies.reviews.sheet import MISTAKES, draw_review_sheet, score_sheet
from peerscope.studies.reviews.table import select_form, with_masks
from peerscope.studies.store import ResultStore
from peerscope.tracking.results import log_result
from peerscope.tracking.runs import Tracker
from review_helpers import import_cycle

QUICK = {"hard_instances": False, "folds": 2}


@pytest.fixture(scope="module")
def cycle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cycle")
    import_cycle(corpus := Corpus(folder / "workspace"), folder, papers=240)
    return corpus


@pytest.fixture(scope="module")
def result(cycle):
    result, store = study_reviews(cycle, ReviewsConfig(folds=3)), ResultStore(cycle.workspace)
    store.write(folder := store.folder("reviews", 0), result)
    store.set_run(folder, "abc123")
    return result


def test_both_tasks_are_fitted_on_folds_by_paper(result):
    score, decision = result.metrics["score_accuracy"], result.metrics["decision_accuracy"]
    assert score.low > 0.6 > score.baseline and decision.low > 0.8
    assert (score.n, decision.n, decision.baseline) == (600, 240, pytest.approx(2 / 3))
    assert result.metrics["ratings_decision_accuracy"].value > 0.99
    assert result.metrics["rating_spearman"].low > 0.5
    assert (result.predictions.frame.groupby("paper_id")["fold"].nunique() == 1).all()


def test_states_are_recorded_and_their_inference_and_the_mask_are_measured(result):
    counts = result.tables["counts"].query("what == 'state_by_venue'")
    assert dict(zip(counts["row"], counts["n"], strict=True)) == {
        "S0T0": 375,
        "S0T1": 75,
        "S1T1": 75,
        "S1T0": 75,
    }
    inference, [mask] = result.tables["inference"], result.tables["mask"].to_dict("records")
    assert (inference["state"] == inference["inferred_state"]).all() and inference["n"].sum() == 600
    assert (mask["with_addition"], mask["found"], mask["added_words_removed"]) == (150, 1, 1)
    assert mask["first_words_lost"] == mask["false_alarms"] == 0


def test_without_first_versions_an_edited_reviews_state_is_unknown(corpus, tmp_path):
    import_cycle(corpus, tmp_path, papers=32, first_texts=False)
    reviews = prepare(corpus, ReviewsConfig()).rows
    assert reviews["state"].value_counts().to_dict() == {"S0T0": 50, "unknown": 30}
    assert reviews["first_text"].isna().all()
    with pytest.raises(NotEnoughDataError, match="nobody edited later, which is a selection"):
        prepare(corpus, ReviewsConfig(phase="review"))
    default = study_reviews(corpus, ReviewsConfig(**QUICK))
    assert (default.audit.verdict, default.counts["n_test_reviews"]) == ("unverified", 80)
    assert default.metrics["score_auc"] == default.metrics["masked_score_auc"]


def test_every_scenario_has_its_n_baseline_and_auc(result):
    scenarios = (
        result.tables["scenarios"].set_index(["task", "trained_on", "tested_on"]).sort_index()
    )
    assert len(scenarios.loc["score"]) == 3 * 4 and len(scenarios.loc["decision"]) == 4 * 4
    assert scenarios.loc["score", "easy"]["n"].to_dict() == {
        "easy": 375,
        "hard": 150,
        "hard + hardest": 225,
        "hardest": 75,
    }
    assert scenarios[["baseline", "accuracy", "auc", "fold_sd"]].notna().all(axis=None)
    assert len(result.tables["pairs"]) == 6 and len(result.tables["paddings"]) == 3
    errors = result.tables["errors"].query("task == 'score' and tested_on == 'all'")
    right = errors["n"][errors["true"] == errors["predicted"]].sum()
    assert right / 600 == pytest.approx(result.metrics["score_accuracy"].value)
    predictions = result.predictions.frame.query("task == 'score' and label == 0 and guess == 3")
    [size] = errors.query("true == 0 and predicted == 3")["error"]
    assert size == pytest.approx((predictions["chance_3"] - predictions["chance_0"]).mean())


def test_the_default_reads_first_versions_with_the_other_forms_beside_them(cycle, result):
    masked, stored = (
        study_reviews(cycle, ReviewsConfig(**{flag: True}, hard_instances=False, folds=3))
        for flag in ("masked", "stored")
    )
    verdicts = [run.audit.verdict for run in (result, masked, stored)]
    assert verdicts == ["clean", "unverified", "leaks"]
    assert (result.data.phase, result.counts["n_first_versions"]) == ("review", 600)
    assert result.tables["counts"].equals(stored.tables["counts"])
    assert masked.metrics["score_accuracy"] == result.metrics["masked_score_accuracy"]
    assert stored.metrics["score_accuracy"] == result.metrics["stored_score_accuracy"]
    assert stored.command.count("--stored") == 1


def test_a_first_version_comes_with_its_first_rating_and_a_late_one_is_masked(cycle):
    def read(**options):
        dataset = prepare(cycle, ReviewsConfig(**options))
        return select_form(dataset.rows, dataset.form).set_index("review_id").loc["p0-2"]

    first, latest, stored = read(), read(phase="latest"), read(stored=True)
    assert first["rating"] + 1 == latest["rating"] == stored["rating"]
    assert first["text"] == latest["text"] and "I raise my score" in stored["text"]


def test_the_mask_takes_an_addition_out_of_a_part_too(corpus):
    parts = {"summary": "It prunes.", "strengths": "Neat. I give it 8/10.", "weaknesses": "Small."}
    parts["questions"] = "Why does it work on so few of the tasks?\n\nUpdate: I raise my score."
    reviews = pd.DataFrame([parts | {"title": "", "text": "\n\n".join(parts.values())}])
    [masked] = select_form(with_masks(corpus.workspace, reviews), "masked")[list(parts)].to_numpy()
    assert list(masked) == ["It prunes.", "Neat.", "Small.", parts["questions"].split("\n")[0]]


def test_a_later_year_and_a_saved_model(tmp_path):
    load_demo(corpus := Corpus(tmp_path), DemoConfig(papers_per_year=30, years=(2023, 2024)))
    trained = study_reviews(corpus, ReviewsConfig(hard_instances=False, titles=True))
    assert (trained.config["train"], trained.config["test"]) == (["demo2023"], ["demo2024"])
    trained.predictor.save(folder := tmp_path / "saved")
    reloaded = study_reviews(corpus, ReviewsConfig(model=str(folder)))
    assert reloaded.metrics["score_auc"] == trained.metrics["score_auc"]
    assert "ratings_decision_accuracy" not in reloaded.metrics
    with pytest.raises(NotEnoughDataError, match="the model was trained on it"):
        prepare(corpus, ReviewsConfig(model=str(folder), test="demo2023"))


@pytest.fixture
def tracker(corpus, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    yield Tracker(corpus.workspace, "reviews")
    mlflow.set_tracking_uri(None)


def test_a_network_trains_once_and_its_validation_reaches_the_result_and_mlflow(
    cycle, tracker, monkeypatch
):
    fits, fit = [], Fitter.fit
    monkeypatch.setattr(Fitter, "fit", lambda *a, **k: fits.append(a) or fit(*a, **k))
    result = study_reviews(cycle, ReviewsConfig(model="deepsentipeer", holdout=True, epochs=3))
    assert len(fits) == 1 and set(result.tables["texts"]["text"]) == {"early", "masked", "stored"}
    training = result.tables["training"]
    assert training.groupby("task")["kept"].sum().to_dict() == {"decision": 1, "score": 1}
    assert not any("score ended no better than chance" in note for note in result.notes)
    with tracker.start_run("network") as run_id:
        log_result(tracker, run_id, result)
    logged = tracker.client.get_metric_history(run_id, "score/validation_spearman")
    expected = training.query("task == 'score'").set_index("step")["validation_spearman"]
    assert {metric.step: metric.value for metric in logged} == pytest.approx(expected.to_dict())


def test_the_result_says_when_a_network_ends_no_better_than_chance(corpus, tmp_path):
    import_cycle(corpus, tmp_path, papers=60, signal=0)
    result = study_reviews(corpus, ReviewsConfig(model="cnn_gru", holdout=True, epochs=1))
    assert any("score ended no better than chance" in note for note in result.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "gpt"}, "nor one of auto, words, best, bert"),
        ({"stored": True, "masked": True}, "--stored or --masked, not both"),
        ({"epochs": 2}, "--epochs is only for bert"),
        ({"model": "habnet", "padding": "zero"}, "--padding is only for"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        ReviewsConfig.parse(options, "The options")


def test_the_report_shows_the_result(cycle, result):
    page = write_report(cycle).read_text()
    assert f"the rating for {result.metrics['score_accuracy'].value:.1%}" in page
    for part in (
        "borderline merged",
        "clear reject against clear accept",
        "How well masking works",
        "Words added later",
    ):
        assert part in page


@pytest.fixture
def sheet(cycle, result, tmp_path):
    drawn = draw_review_sheet(
        cycle, ResultStore(cycle.workspace).last("reviews", "abc"), each=2, seed=0
    )
    write_sheet(drawn, tmp_path / "sheet.xlsx")
    return drawn


def test_a_sheet_is_blind_and_its_scores_give_the_tables(cycle, result, sheet, tmp_path):
    assert list(sheet) == ["code", "score", "doubt", "text"] and len(sheet) == 16
    assert not sheet["text"].str.contains("Update").any()
    book = openpyxl.load_workbook(tmp_path / "sheet.xlsx")
    for row in range(2, 17):
        book.active.cell(row, 2, 8), book.active.cell(row, 3, "X" if row < 6 else None)
    book.save(tmp_path / "sheet.xlsx")
    scored = score_sheet(cycle.workspace, tmp_path / "sheet.xlsx")
    answers, tables = scored.answers, scored.tables()
    assert (scored.blank, scored.problems, tables["with doubt"]["n"]) == (1, [], 4)
    assert set(zip(answers["true"], answers["predicted"], strict=True)) == set(MISTAKES)
    assert (
        tables["all"]["right"] == (answers["true"] == 3).sum() == tables["all"]["confusion"][3][3]
    )
    assert list(answers["kind"] == "discrepant") == list(~answers["doubt"] & (answers["true"] != 3))
    predictions = result.predictions.frame.merge(answers, left_on="item_id", right_on="review_id")
    margin = predictions.apply(
        lambda r: r[f"chance_{r['predicted']}"] - r[f"chance_{r['true']}"], axis=1
    )
    means = margin.groupby([predictions["true"], predictions["error"]]).mean().unstack()
    assert (means["highest"] > means["lowest"]).all()


def test_scores_and_doubts_are_read_as_people_write_them(cycle, sheet, tmp_path):
    cells = ["6?,", "6/10,\u2610", "6.00,?", "6: Marginally above,\u2714", "1\u20134,no"]
    rows = [f"{code},{cell}" for code, cell in zip(sheet["code"], cells, strict=False)]
    scored = score_sheet(
        cycle.workspace, write(tmp_path / "s.csv", "\n".join(["code,score,doubt", *rows]))
    )
    assert list(scored.answers["given"]) == [2, 2, 2, 2, 0]
    assert list(scored.answers["doubt"]) == [True, False, True, True, False]


def test_a_private_review_is_in_no_export(cycle, result, tmp_path):
    corpus = Corpus(shutil.copytree(cycle.workspace.root, tmp_path / "copy"))
    hidden = review("p7-1", "p7", 5, "2020-12-01", readers=["Program_Chairs"])
    corpus.import_paths(write_notes(tmp_path / "hidden.jsonl", hidden))
    peerscope("export", "-w", corpus.workspace.root)
    [file] = corpus.workspace.exports.glob("all/reviews-*/predictions.csv")
    assert "p7-2," in file.read_text() and "p7-1," not in file.read_text()


def test_bad_rows_of_a_sheet_are_listed_and_the_rest_is_scored(cycle, sheet, tmp_path):
    codes = list(sheet["code"])
    rows = [
        f"{codes[0]};7-10;",
        f"{codes[0]};3;",
        f"{codes[1]};11;",
        f"{codes[2]};5;maybe",
        "r0-1;5;",
    ]
    scored = score_sheet(
        cycle.workspace, write(tmp_path / "s.csv", "\n".join(["Code;Score;Doubt", *rows]))
    )
    assert list(scored.answers["given"]) == [3]
    assert [problem.place for problem in scored.problems] == [f"line {n}" for n in range(3, 7)]
    with pytest.raises(InputError, match="no review has a score yet"):
        score_sheet(cycle.workspace, tmp_path / "sheet.xlsx")
