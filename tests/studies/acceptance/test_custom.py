"""Tests of a custom feature or model in the acceptance study."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from peerscope import AcceptanceConfig, PeerscopeError, study_acceptance

CONFIG = AcceptanceConfig(train="iclr2020", test="iclr2021", model="logistic_regression")
PRAISE = {"praise": lambda text: text.count("Splendid")}


def test_a_custom_feature_and_model_get_the_studys_splits_and_audit(corpus, add_papers):
    add_papers(2020, signal=0.6)
    add_papers(2021, signal=0.6)
    plain = study_acceptance(corpus, CONFIG)
    joined = study_acceptance(corpus, CONFIG, features=PRAISE)
    custom = study_acceptance(corpus, CONFIG, features=PRAISE, model=GaussianNB())
    words = study_acceptance(
        corpus,
        CONFIG.model_copy(update={"input": "body"}),
        model=make_pipeline(CountVectorizer(min_df=5), LogisticRegression()),
    )
    assert (joined.method, custom.method) == ("logistic_regression", "GaussianNB")
    assert "praise" in joined.predictor.card.inputs and "praise" not in plain.predictor.card.inputs
    assert custom.tables["importance"].set_index("feature")["group"]["praise"] == "own"
    for result in (joined, custom, words):
        assert result.splits == plain.splits and result.metrics["auc"].low > 0.5
        assert result.audit.verdict == "clean" and "your own" in result.notes[0]
        assert "shuffled_labels" in {finding.check for finding in result.audit.findings}


def test_a_custom_feature_that_knows_the_decision_leaks(corpus, add_papers):
    add_papers(2020, signal=1)
    add_papers(2021, signal=1)
    worst = study_acceptance(corpus, CONFIG, features=PRAISE).audit.findings[0]
    assert (worst.verdict, worst.check) == ("leaks", "single_feature") and "praise" in worst.message


def test_a_table_is_unverified_at_best_and_leaks_by_its_values_or_its_gaps(corpus, add_papers):
    add_papers(2020, signal=0)
    add_papers(2021, signal=0)
    papers = corpus.view("latest").outcomes.set_index("paper_id")
    accepted = papers["label"] == "accept"
    noise = pd.DataFrame({"total_words": np.random.default_rng(0).random(180)}, papers.index)
    has_row = accepted | (np.arange(180) % 2 == 0)
    fair, told, gaps = (
        study_acceptance(corpus, CONFIG, features=table)
        for table in (noise, accepted.to_frame(), noise[has_row])
    )
    assert [(r.audit.verdict, r.audit.findings[0].check) for r in (fair, told, gaps)] == [
        ("unverified", "outside_column"),
        ("leaks", "single_feature"),
        ("leaks", "missing"),
    ]
    assert fair.metrics["features_gain"].low < 0 < 0.3 < told.metrics["features_gain"].low
    assert "own_total_words" in fair.predictor.card.inputs
    assert f"has a row for {has_row.sum()} of the 180 papers" in gaps.notes[1]


def test_mistakes_are_named(corpus, add_papers):
    add_papers(2020, papers=30)
    for options, custom, message in (
        ({}, {"features": {"label": len}}, "already uses the name 'label'"),
        ({}, {"features": {"loud": str.upper}}, "must give a number"),
        ({}, {"features": {"none": lambda text: None}}, "no number for any paper"),
        ({}, {"model": LinearSVC()}, "with predict_proba"),
        ({"input": "body"}, {"model": GaussianNB()}, "was given texts, and its fit raised"),
        ({"input": "body"}, {"features": PRAISE}, "go with the input 'features'"),
    ):
        with pytest.raises(PeerscopeError, match=message):
            study_acceptance(corpus, AcceptanceConfig(**options), **custom)
