import numpy as np
import pandas as pd
import pytest
import skops.io

from helpers import labelled_folder, markdown, write
from peerscope import AcceptanceConfig, Corpus, PeerscopeError, load_predictor, study_acceptance
from peerscope.models.specs import MODELS, WHITE_BOX
from peerscope.models.white_box import WhiteBox
from peerscope.reports.sections import get_section
from peerscope.studies.acceptance.dataset import prepare
from peerscope.studies.store import ResultStore

WHITE_BOX_MODELS = [spec.name for spec in MODELS if spec.kind == WHITE_BOX]

FAST = {"model": "logistic_regression"}
YEARS = {"train": "iclr2020", "test": "iclr2021"}


def add_year(corpus, year, phase="submission", **shape):
    folder = labelled_folder(corpus.workspace.root.parent / f"{year}-{phase}", year, **shape)
    corpus.import_paths(folder, venue=f"iclr{year}", phase=phase)
    return folder


def study(corpus, **options):
    return study_acceptance(corpus, AcceptanceConfig(**options))


@pytest.fixture
def two_years(corpus):
    add_year(corpus, 2020)
    add_year(corpus, 2021)
    return corpus


def test_it_learns_a_planted_signal_and_states_everything_about_it(two_years):
    result = study(two_years)
    assert (result.config["train"], result.config["test"]) == (["iclr2020"], ["iclr2021"])
    assert result.metrics["auc"].low > 0.85 and result.audit.verdict == "clean"
    assert (
        result.metrics["accuracy"].baseline,
        result.metrics["macro_f1"].baseline,
    ) == pytest.approx((0.5, 1 / 3))
    assert result.counts == {
        "n_truncated": 0,
        "n_train": 40,
        "n_train_accepted": 20,
        "n_test": 40,
        "n_test_accepted": 20,
    }
    methods = result.tables["methods"].set_index("method")
    assert list(methods.index) == ["ridge", *WHITE_BOX_MODELS] and result.method == "ridge"
    assert "rating_spearman" not in result.metrics
    importance = result.tables["importance"].set_index("feature")
    assert set(importance.index[:2]) == {
        "total_words",
        "avg_sentence_length",
    }  # Both follow length.
    assert np.isnan(importance["permutation"]["total_pages"])
    assert result.predictor.card.training_ids == tuple(sorted(result.splits[0].train))


def test_without_a_signal_the_auc_is_a_half(corpus):
    add_year(corpus, 2020, papers=200, signal=0)
    result = study(corpus, **FAST)
    assert result.metrics["auc"].low < 0.5 < result.metrics["auc"].high
    assert len(result.splits) == 5 and result.predictions.frame["paper_id"].is_unique
    assert len(result.predictions) == len(result.predictor.card.training_ids) == 200


def test_the_test_sets_labels_do_not_affect_the_model(two_years, tmp_path):
    before = study(two_years, **YEARS)
    flipped = "".join(f"p2021-{n},{'reject' if n % 2 else 'accept'}\n" for n in range(40))
    two_years.import_paths(
        write(tmp_path / "t.csv", "id,label\n" + flipped), venue="iclr2021", seen="2022-01-01"
    )
    after = study(two_years, **YEARS)
    assert after.predictions.frame["score"].equals(before.predictions.frame["score"])
    assert after.metrics["auc"].value == pytest.approx(1 - before.metrics["auc"].value)
    assert after.data.fingerprint != before.data.fingerprint


def test_every_paper_is_scored_trained_on_or_dropped_with_a_reason(two_years, tmp_path):
    write(tmp_path / "more" / "again.md", markdown("A LONG ENOUGH TITLE: number 3 of 2021"))
    write(tmp_path / "more" / "other.md", markdown())
    write(tmp_path / "more" / "broken.pdf", "%PDF-1.5 and no more")
    labels = "again.md,again,reject\nother.md,gone,withdrawn\nother.md,desk,desk reject\n"
    labels += "broken.pdf,broken,accept\n,bare,accept"
    write(tmp_path / "more" / "labels.csv", "file,forum_id,label\n" + labels)
    two_years.import_paths(tmp_path / "more", venue="iclr2020", phase="submission")
    result = study(two_years, **YEARS, **FAST)
    assert {drop.ids: drop.reason for drop in result.dropped.drops} == {
        ("again",): "same paper as one in the test set",
        ("gone",): "withdrawn before a decision",
        ("desk",): "desk-rejected",
        ("broken",): "unreadable file",
        ("bare",): "no full text",
    }
    assert result.counts["n_train"] + result.counts["n_test"] + result.dropped.total == 85


def test_later_versions_are_read_only_when_asked_for(two_years):
    early = study(two_years, **FAST)
    add_year(two_years, 2021, "decision", signal=90)
    again, late = study(two_years, **FAST), study(two_years, phase="latest", **FAST)
    assert (again.metrics, again.data.fingerprint) == (early.metrics, early.data.fingerprint)
    assert (late.audit.verdict, late.metrics["word_count_auc"].value) == ("leaks", 1)


@pytest.mark.parametrize(("phase", "verdict"), [("decision", "leaks"), ("unknown", "unverified")])
def test_venues_that_lack_first_versions_are_studied_on_their_last_and_it_says_so(
    corpus, phase, verdict
):
    add_year(corpus, 2020)
    add_year(corpus, 2021, phase)
    result = study(corpus, **YEARS, **FAST)
    assert (result.data.phase, result.audit.verdict) == ("latest", verdict)
    assert result.notes[0].startswith("In iclr2021")
    assert prepare(corpus, AcceptanceConfig()).provenance.venues == ("iclr2020",)
    with pytest.raises(PeerscopeError, match="0 accepted and 0 rejected papers by the submission"):
        study(corpus, **YEARS, phase="submission")


def test_the_default_test_set_grows_until_it_holds_a_fifth(two_years):
    add_year(two_years, 2022, papers=4)
    assert prepare(two_years, AcceptanceConfig()).config.test == ("iclr2021", "iclr2022")
    assert prepare(two_years, AcceptanceConfig(test="iclr2021")).config.train == ("iclr2020",)


def test_too_few_papers_are_an_error_with_the_counts(corpus):
    add_year(corpus, 2020, papers=6)
    with pytest.raises(PeerscopeError, match="3 accepted and 3 rejected"):
        study(corpus)


def test_synthetic_venues_are_never_mixed_with_real_ones(two_years):
    write(two_years.workspace.root / "peerscope.toml", "[venues.iclr2021]\nsynthetic = true")
    corpus = Corpus(two_years.workspace.root)
    assert prepare(corpus, AcceptanceConfig()).provenance.venues == ("iclr2020",)
    with pytest.raises(PeerscopeError, match="not both"):
        study(corpus, **YEARS)


def test_a_trained_model_is_tested_only_on_papers_that_it_has_not_seen(two_years, tmp_path):
    trained = study(two_years, **YEARS, **FAST)
    trained.predictor.save(tmp_path / "model")
    reused = study(two_years, model=str(tmp_path / "model"), test="iclr2020,iclr2021")
    assert reused.metrics == trained.metrics
    assert reused.dropped.counts() == {"the model was trained on it": {"accept": 20, "reject": 20}}


def test_a_stored_result_comes_back_whole(two_years):
    result, store = study(two_years, **FAST), ResultStore(two_years.workspace)
    folder = store.folder("acceptance", "identity")
    store.write(folder, result)
    assert store.current() == []
    loaded = store.set_run(folder, "run").result
    for name in ("config", "data", "metrics", "counts", "splits", "dropped", "audit", "notes"):
        assert getattr(loaded, name) == getattr(result, name)
    assert loaded.predictions.frame.equals(result.predictions.frame)


def training_rows():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"a": rng.normal(size=60), "b": np.nan, "paper_id": [f"p{n}" for n in range(60)]}
    )
    return rows.assign(label=(rows["a"] > 0).astype(int), a=rows["a"].mask(rows.index < 3))


@pytest.mark.parametrize("method", WHITE_BOX_MODELS)
def test_a_saved_model_predicts_the_same_and_is_no_pickle(tmp_path, method):
    rows = training_rows()
    model = WhiteBox(method, ["a", "b"]).fit(rows)
    model.save(tmp_path)
    loaded = load_predictor(tmp_path)
    assert (loaded.predict(rows) == model.predict(rows)).all()
    assert loaded.card == model.card and (loaded.card.inputs, loaded.card.phase) == (
        ("a",),
        "unknown",
    )
    assert {path.name for path in tmp_path.iterdir()} == {"card.json", "model.skops"}


def test_a_model_file_with_foreign_types_is_refused(tmp_path):
    WhiteBox("svm", ["a"]).fit(training_rows()).save(tmp_path)
    skops.io.dump(training_rows, tmp_path / "model.skops")
    with pytest.raises(PeerscopeError, match="can't be loaded"):
        load_predictor(tmp_path)


def test_the_summary_says_when_the_test_papers_are_a_sample(two_years):
    whole, sampled = (get_section(study(two_years, **FAST, sample=n)).trust() for n in (None, 16))
    assert "sample" not in whole and "16 papers of iclr2021" in sampled
    assert "a sample, drawn from 40 decided papers" in sampled
