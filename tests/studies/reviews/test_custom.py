"""Tests of a user's own features or model in the review study."""

import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from peerscope import Corpus, PeerscopeError, ReviewsConfig, study_reviews
from peerscope.reports.sections import get_section
from peerscope.studies.reviews.audit import _check_custom
from peerscope.studies.reviews.custom import with_custom
from peerscope.studies.reviews.dataset import prepare
from review_helpers import WORDS, import_cycle

CONFIG = ReviewsConfig(folds=2, masked=True)


@pytest.fixture(scope="module")
def cycle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cycle")
    import_cycle(corpus := Corpus(folder / "workspace"), folder, papers=150)
    return corpus


@pytest.fixture(scope="module")
def dataset(cycle):
    return prepare(cycle, CONFIG)


def verdict(text):
    return next(at for at, word in enumerate(WORDS) if word in text)


def test_a_users_feature_and_model_predict_both_targets(cycle):
    model = DecisionTreeClassifier(min_samples_leaf=12)
    result = study_reviews(cycle, CONFIG, features={"verdict": verdict}, model=model)
    assert result.metrics["score_accuracy"].value == pytest.approx(0.775, abs=0.06)
    assert result.metrics["score_features_gain"].low > 0.3
    assert result.metrics["decision_features_gain"].low > 0.1
    assert result.method == "DecisionTreeClassifier" and not hasattr(model, "tree_")
    assert "leaks" not in {finding.verdict for finding in result.audit.findings}
    assert "features (verdict) and model (DecisionTreeClassifier)" in get_section(result).headline()


def test_a_pipeline_with_a_vectoriser_reads_the_texts(cycle):
    model = make_pipeline(CountVectorizer(vocabulary=WORDS), MultinomialNB())
    metrics = study_reviews(cycle, CONFIG, model=model).metrics
    assert metrics["score_accuracy"].low > 0.65 and metrics["decision_auc"].low > 0.85


def test_a_table_joins_the_default_model_and_one_with_the_rating_leaks(cycle, dataset):
    result = study_reviews(cycle, CONFIG, features=dataset.rows[["review_id", "rating"]])
    assert result.method == "words" and result.metrics["score_features_gain"].low > 0.05
    assert result.audit.verdict == "leaks"
    assert result.audit.findings[0].message.startswith("For the score: The feature own_rating")


def test_a_table_of_noise_is_unverified_unless_its_gaps_show_the_decision(dataset):
    papers = dataset.rows.drop_duplicates("paper_id").set_index("paper_id")
    noise = papers[[]].assign(noise=[at % 7 for at in range(150)])
    worst = []
    for table in (noise, noise[papers["label"] == 1]):
        custom = with_custom(dataset, table, None)
        findings = _check_custom(custom.rows, custom.features)
        worst.append({(f.check, f.verdict) for f in findings if f.verdict != "clean"})
    assert worst[0] == {("outside_column", "unverified")} and ("missing", "leaks") in worst[1]


def test_a_function_never_reads_an_update_even_in_a_study_of_stored_reviews(cycle):
    stored = prepare(cycle, ReviewsConfig(stored=True))
    custom = with_custom(stored, {"update": lambda text: "Update" in text}, None)
    assert any("Update" in text for text in stored.rows["text"]) and not custom.rows["update"].any()


def test_mistakes_are_named(dataset):
    words = make_pipeline(CountVectorizer(), LogisticRegression())
    for features, model, message in (
        (None, Ridge(), "classifier with predict_proba"),
        (None, LogisticRegression, r"Write LogisticRegression\(\)"),
        ({"length": len}, words, "reads texts, so it takes no features"),
    ):
        with pytest.raises(PeerscopeError, match=message):
            with_custom(dataset, features, model)
