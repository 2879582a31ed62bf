import pytest

from peerscope import Corpus, RebuttalsConfig, ReviewsConfig, study_reviews
from peerscope.simulator.config import DemoConfig
from peerscope.simulator.load import load_demo
from peerscope.studies import sampling
from peerscope.studies.rebuttals import dataset as rebuttals
from peerscope.studies.reviews import dataset as reviews


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    corpus = Corpus(tmp_path_factory.mktemp("sampling"))
    load_demo(corpus, DemoConfig(years=(2022, 2023, 2024), papers_per_year=40))
    return corpus


@pytest.mark.parametrize(
    ("study", "config"),
    [(reviews, ReviewsConfig), (rebuttals, RebuttalsConfig)],
)
def test_a_large_split_is_sampled_counted_and_repeatable(demo, monkeypatch, study, config):
    monkeypatch.setattr(sampling, "MAX_PAPERS", 50)
    sampled, whole = (study.prepare(demo, config(sample=size)) for size in (None, 0))
    kept, all_rows = sampled.rows, whole.rows
    assert kept.groupby(kept["venue"] == "demo2024")["paper_id"].nunique().tolist() == [50, 40]
    assert sampled.dropped.counts()["not in the sample"].total() == len(all_rows) - len(kept) > 0
    assert "at most 50 at random" in sampled.notes[0] and "--sample 50" in sampled.config.command()
    assert study.prepare(demo, sampled.config).provenance == sampled.provenance
    assert all_rows["paper_id"].nunique() == len(demo.table("papers")) == 120


def test_papers_that_a_model_was_trained_on_dont_use_the_sample_up(demo, monkeypatch, tmp_path):
    monkeypatch.setattr(sampling, "MAX_PAPERS", 50)
    venues = "demo2022,demo2023,demo2024"
    model = study_reviews(demo, ReviewsConfig(train=venues, hard_instances=False)).predictor
    model.save(tmp_path)
    test = reviews.prepare(demo, ReviewsConfig(model=str(tmp_path), test=venues)).rows
    assert test["paper_id"].nunique() == len(model.card.training_ids) == 50
    assert not set(test["paper_id"]) & set(model.card.training_ids)
