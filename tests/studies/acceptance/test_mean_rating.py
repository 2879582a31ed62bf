"""Tests of the acceptance study with the mean rating as its target."""

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression

from helpers import peerscope, write
from paper_helpers import import_year
from peerscope import AcceptanceConfig, Corpus, PeerscopeError, load_predictor, study_acceptance
from peerscope.reports.write import write_report
from peerscope.studies.promotion import Candidate, judge
from peerscope.studies.store import ResultStore

CONFIG = AcceptanceConfig(train="iclr2020", test="iclr2021", target="rating")
RATINGS = {2020: ("1, 3", "6, 8"), 2021: ("5, 5", "6, 6")}
"""Each year has the ratings of its rejected and of its accepted papers."""


@pytest.fixture(scope="module")
def rated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rated")
    corpus = Corpus(folder / "workspace")
    for year, ratings in RATINGS.items():
        import_year(corpus, folder, year, papers=63, signal=1)
        rows = (f'p{year}-{n},"{ratings[n % 3 == 0]}"' for n in range(60))
        write(folder / f"{year}.csv", "\n".join(["forum,ratings", *rows]))
        manifest = f'[[source]]\nname = "s{year}"\npath = "{year}.csv"\nvenue = "iclr{year}"\n'
        manifest += f'seen = {year}-03-01\nscores = [{{ order = "ascending" }}]\n'
        corpus.import_paths(write(folder / f"{year}.toml", manifest))
    return corpus


@pytest.fixture(scope="module")
def stored(rated):
    store = ResultStore(rated.workspace)
    store.write(folder := store.folder("acceptance", 0), study_acceptance(rated, CONFIG))
    return store.set_run(folder, "abc123")


def test_a_model_of_one_scale_predicts_another_years_ratings_on_theirs(stored):
    result, papers = stored.result, stored.result.predictions.frame
    assert result.metrics["mae"].high < 0.3 and result.metrics["rating_spearman"].low > 0.7
    # A third of the papers are one point above the others, which are 5.
    venue = result.tables["venues"].iloc[0]
    assert (venue["rating_mean"], venue["mae_points_baseline"]) == pytest.approx((16 / 3, 4 / 9))
    assert result.metrics["rmse"].baseline == pytest.approx(np.sqrt(59 / 60))
    assert (papers["predicted_rating"].round() == papers["mean_rating"]).all()
    assert result.dropped.counts()["no ratings"].total() == 6
    assert result.audit.verdict == "clean" and result.command.endswith("--target mean_rating")


def test_the_report_shows_it_as_a_regression(rated, stored):
    page = write_report(rated).read_text()
    assert "The mean rating from papers as submitted" in page and "Toward a higher rating" in page
    assert str(stored.result.metrics["mae"]) in page and "ROC curve" not in page


def test_a_users_regressor_is_measured_and_a_table_of_ratings_leaks(rated):
    ratings = rated.table("review_ratings").groupby("paper_id")[["rating_final"]].mean()
    result = study_acceptance(rated, CONFIG, features=ratings, model=DummyRegressor())
    assert result.metrics["mae"].value == pytest.approx(result.metrics["mae"].baseline)
    assert (result.audit.verdict, result.audit.findings[0].check) == ("leaks", "single_feature")


def test_its_saved_model_is_never_read_as_a_probability(rated, stored):
    folder = stored.folder / "model"
    again = study_acceptance(rated, AcceptanceConfig(model=str(folder), target="mean-rating"))
    assert again.metrics["mae"].value == pytest.approx(stored.result.metrics["mae"].value)
    assert load_predictor(folder).card.predicts_rating
    candidate = Candidate(1, folder, "clean", ("iclr2021",), "submission", False)
    with pytest.raises(PeerscopeError, match="not the probability of acceptance"):
        judge(rated, "acceptance", candidate, None)
    paper = rated.workspace.root.parent / "papers-2021" / "p2021-0.md"
    refused = peerscope("assess", paper, "--model", folder, "-w", rated.workspace.root, status=2)
    assert "predicts the mean rating" in refused.stderr


def test_mistakes_are_named(rated, corpus, add_papers):
    for options, message in (({"model": "svm"}, "a classifier"), ({"by_domain": True}, "go with")):
        with pytest.raises(PeerscopeError, match=message):
            AcceptanceConfig.from_options({"target": "rating"} | options)
    with pytest.raises(PeerscopeError, match="must be a scikit-learn regressor"):
        study_acceptance(rated, CONFIG, model=LogisticRegression())
    add_papers(2020, papers=18)
    with pytest.raises(PeerscopeError, match="The papers of iclr2020 have no ratings"):
        study_acceptance(corpus, AcceptanceConfig(target="mean_rating"))
