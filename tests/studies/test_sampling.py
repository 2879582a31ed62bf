import numpy as np
import pytest

from peerscope import Corpus, RebuttalsConfig, ReviewsConfig, study_reviews
from peerscope.core import spill, stored_texts
from peerscope.models import ngrams
from peerscope.simulator.config import DemoConfig
from peerscope.simulator.load import load_demo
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
def test_every_paper_is_used_unless_a_sample_is_asked_for(demo, study, config):
    sampled, whole = (study.prepare(demo, config(sample=size)) for size in (50, None))
    kept, all_rows = sampled.rows, whole.rows
    assert kept.groupby(kept["venue"] == "demo2024")["paper_id"].nunique().tolist() == [50, 40]
    assert sampled.dropped.counts()["not in the sample"].total() == len(all_rows) - len(kept) > 0
    assert study.prepare(demo, sampled.config).provenance == sampled.provenance
    assert all_rows["paper_id"].nunique() == len(demo.table("papers")) == 120


def test_papers_that_a_model_was_trained_on_dont_use_the_sample_up(demo, tmp_path):
    venues = "demo2022,demo2023,demo2024"
    model = study_reviews(
        demo, ReviewsConfig(train=venues, hard_instances=False, sample=50)
    ).predictor
    model.save(tmp_path)
    test = reviews.prepare(demo, ReviewsConfig(model=str(tmp_path), test=venues, sample=50)).rows
    assert test["paper_id"].nunique() == len(model.card.training_ids) == 50
    assert not set(test["paper_id"]) & set(model.card.training_ids)


def test_a_study_on_disk_in_many_blocks_gives_the_result_of_one_in_memory(demo, monkeypatch):
    config = ReviewsConfig(hard_instances=False)
    in_memory = study_reviews(demo, config)
    for module, name in ((spill, "MAX_MEMORY"), (ngrams, "BLOCK_ROWS"), (stored_texts, "BATCH")):
        monkeypatch.setattr(module, name, 50)
    on_disk = study_reviews(demo, config)
    assert on_disk.data == in_memory.data
    scores = (result.predictions.frame["score"] for result in (on_disk, in_memory))
    np.testing.assert_allclose(*scores, atol=0.01)
